import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from actionrec.errors import ClipError
from actionrec.settings.schema import Video
from actionrec.video.decode import decode_arrays
from actionrec.video.frames import read_frames, working_frames
from tests.helpers import shared, texture, write_clip

GREY = texture(96, 128)
COLOUR = np.dstack([texture(96, 128, seed) for seed in range(3)])


def first_frame(path, colour=False, **settings):
    return next(read_frames(path, Video(**settings), colour=colour))


def with_matrix(path, a, b, c, d):
    """Write a display matrix into an MP4 file's track header."""
    data = bytearray(path.read_bytes())
    matrix = [a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30]
    struct.pack_into(">9i", data, data.rindex(b"tkhd") + 44, *matrix)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((1, 0, 0, 1), GREY),
        ((-1, 0, 0, 1), np.fliplr(GREY)),
        ((1, 0, 0, -1), np.flipud(GREY)),
        ((-1, 0, 0, -1), np.rot90(GREY, 2)),
        ((0, -1, 1, 0), np.rot90(GREY)),
        ((0, 1, -1, 0), np.rot90(GREY, -1)),
        ((0, 1, 1, 0), GREY.T),
        ((0, -1, -1, 0), np.rot90(GREY, 2).T),
    ],
)
def test_all_eight_orientations_are_shown_as_a_player_shows_them(tmp_path, matrix, shown):
    path = write_clip(tmp_path / "a.mov", [GREY], codec="png", pixels="gray")
    frame = first_frame(with_matrix(path, *matrix))
    np.testing.assert_array_equal(frame.image, shown)
    assert frame.picture.size == shown.shape[::-1]
    np.testing.assert_array_equal(frame.picture.render((10, 20, 30, 40)), shown[20:60, 10:40])


def test_a_picture_is_rendered_from_its_full_size_whatever_the_working_size():
    frame = next(working_frames(decode_arrays([COLOUR], 25), Video(max_size=24)))
    picture, part = frame.picture, COLOUR[20:60, 10:70]
    assert (frame.size, picture.size) == ((32, 24), (128, 96))
    np.testing.assert_array_equal(picture.render(colour=True), COLOUR)
    np.testing.assert_array_equal(picture.render((10, 20, 60, 40), colour=True), part)
    halved = cv2.cvtColor(part, cv2.COLOR_RGB2GRAY).reshape(20, 2, 30, 2).mean(axis=(1, 3))
    np.testing.assert_allclose(picture.render((10, 20, 60, 40), (30, 20)), halved, atol=1)


def test_a_box_beyond_the_edge_repeats_the_edge():
    picture, padded = next(decode_arrays([GREY], 25)), np.pad(GREY, 50, mode="edge")
    np.testing.assert_array_equal(picture.render((-5, 80, 20, 30)), padded[130:160, 45:65])
    np.testing.assert_array_equal(picture.render((140, -30, 9, 9)), padded[20:29, 190:199])


def test_boxes_are_in_square_pixels_unless_the_settings_say_otherwise(tmp_path):
    def widen(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    path = write_clip(tmp_path / "a.mp4", [GREY], prepare=widen)
    for square, width in ((True, 192), (False, 128)):
        frame = first_frame(path, square=square)
        assert frame.picture.size == (width, 96)
        np.testing.assert_array_equal(frame.picture.render((90, 0, 30, 96)), frame.image[:, 90:120])


def test_ycgco_video_has_its_own_colours(tmp_path):
    red, green, blue = COLOUR.transpose(2, 0, 1) / 4
    luma = red + 2 * green + blue
    planes = np.rint([luma, 128 - red + 2 * green - blue, 128 + 2 * red - 2 * blue])
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("libx264", rate=25, options={"qp": "0"})
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = 128, 96, "yuv444p"
        frame = av.VideoFrame.from_ndarray(planes.clip(0, 255).astype(np.uint8), "yuv444p")
        for tagged in (encoder, frame):
            tagged.colorspace, tagged.color_range = 8, 2
        container.mux([*stream.encode(frame), *stream.encode()])
    frame = first_frame(tmp_path / "a.mkv")
    assert np.abs(frame.image - luma).mean() < 1
    np.testing.assert_allclose(frame.picture.render(colour=True), COLOUR.astype(int), atol=2)
    assert first_frame(tmp_path / "a.mkv", max_size=48).size == (64, 48)


def test_thin_frames_are_refused_before_they_are_enlarged():
    for shape, cause in (((2, 4096), "at least 8 pixels"), ((16, 4096), "would be 36864x144")):
        pictures = decode_arrays([np.zeros(shape, np.uint8)], 25)
        with pytest.raises(ClipError, match=cause):
            next(working_frames(pictures, Video(min_size=144)))
    with pytest.raises(ClipError, match="4096x2"):
        first_frame(shared("ordinary/thin.mkv"))


def test_a_small_crop_is_enlarged_without_the_picture_around_it():
    settings = Video(crop=(8, 4, 2, 2), min_size=200, max_size=200)
    image = next(working_frames(decode_arrays([GREY], 25), settings)).image
    np.testing.assert_array_equal(image[::199, ::199], GREY[4:6, 8:10])
