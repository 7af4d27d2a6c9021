import wave
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from actionrec.errors import ClipError
from actionrec.video.decode import decode_arrays
from actionrec.video.frames import Span, read_frames, working_frames
from tests.helpers import full_rate, moving_patch, shared, texture, write_clip

FRAMES = moving_patch("right", frames=50, speed=0.5)


def images(path, span=None, **settings):
    return np.array(
        [f.image for f in read_frames(path, full_rate(**settings), span or Span())], int
    )


def times(path, span=None, **settings):
    return [f.time for f in read_frames(path, full_rate(**settings), span or Span())]


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.webm", "libvpx-vp9", "yuv420p"),
        ("a.mp4", "libx264", "yuv420p10le"),
        ("a.avi", "libx264", "yuv420p"),
        ("a.mov", "mjpeg", "yuvj420p"),
        ("a.ts", "mpeg2video", "yuv420p"),
        ("a.mpg", "mpeg1video", "yuv420p"),
        ("a.flv", "libx264", "yuv420p"),
        ("a.wmv", "wmv2", "yuv420p"),
        ("a.h264", "libx264", "yuv420p"),
        ("http:a %d.mkv", "ffv1", "gray"),
    ],
)
def test_containers_and_codecs_give_the_same_frames_and_times(tmp_path, name, codec, pixels):
    path = write_clip(tmp_path / name, FRAMES, codec=codec, pixels=pixels)
    assert np.abs(images(path) - FRAMES).mean() < 6
    np.testing.assert_allclose(times(path), np.arange(50) / 25, atol=1e-3)
    np.testing.assert_allclose(times(path, Span(1.6, 1.8)), np.arange(40, 45) / 25, atol=1e-3)


def test_wide_pixels_are_made_square(tmp_path):
    def widen(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    assert images(write_clip(tmp_path / "a.mp4", FRAMES[:2], prepare=widen)).shape == (2, 96, 168)


@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "a.mkv"])
def test_gaps_keep_their_times_and_are_not_filled(tmp_path, name):
    ticks = [0, 1, 2, 4, 5, 9, 10, 20, 21]
    path = write_clip(tmp_path / name, FRAMES[:9], ticks=ticks)
    np.testing.assert_allclose(times(path), np.divide(ticks, 25))


def test_sound_that_outlasts_the_pictures_is_no_truncation(tmp_path):
    def add_sound(container, _):
        sound = container.add_stream("aac", rate=8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 32000), np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts = 8000, 0
        container.mux([*sound.encode(frame), *sound.encode()])

    assert len(times(write_clip(tmp_path / "a.mkv", FRAMES, prepare=add_sound))) == 50


@pytest.mark.parametrize(
    ("rate", "kept"), [(24, 24), (25, 25), (30, 30), (50, 25), (60, 30), (120, 30)]
)
def test_whole_frames_are_skipped_to_stay_near_the_working_rate(rate, kept):
    frames = working_frames(decode_arrays([FRAMES[0]] * rate, rate), full_rate())
    assert [frame.number for frame in frames] == list(range(0, rate, rate // kept))


def test_size_crop_and_frame_range(tmp_path):
    large = [cv2.resize(frame, None, fx=5, fy=5) for frame in FRAMES[:6]]
    path = write_clip(tmp_path / "a.mkv", large, codec="ffv1", pixels="gray")
    assert images(path).shape == (6, 240, 280)
    cropped = images(path, crop=(30, 10, 100, 80), first_frame=2, last_frame=4)
    np.testing.assert_array_equal(cropped, np.array(large)[2:5, 10:90, 30:130])
    with pytest.raises(ClipError, match="does not lie within its 560x480 frames"):
        images(path, crop=(500, 0, 100, 80))
    with pytest.raises(ClipError, match="no frames in the range"):
        images(path, Span(60, 61))


def test_a_folder_of_pictures_is_read_in_number_order(tmp_path):
    for n, frame in enumerate(FRAMES[:12]):
        cv2.imwrite(str(tmp_path / f"frame{n}.PNG"), frame)
    (tmp_path / "Thumbs.db").write_bytes(b"\0")
    (tmp_path / "._frame1.png").write_bytes(b"\0")
    np.testing.assert_array_equal(images(tmp_path), FRAMES[:12])


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.avi", {}), ("a.mkv", {}), ("a.mp4", {}), ("a.mp4", {"movflags": "faststart"})],
)
def test_a_truncated_file_is_an_error(tmp_path, name, options):
    path = write_clip(tmp_path / name, [texture(64, 64, n) for n in range(50)], options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ClipError, match="cut short"):
        images(path)


def test_other_bad_files_say_which_they_are(tmp_path):
    (tmp_path / "empty.avi").touch()
    (tmp_path / "text.avi").write_text("these are my notes\n" * 9)
    (tmp_path / "noise.avi").write_bytes(bytes(range(256)) * 9)
    with wave.open(str(tmp_path / "sound.avi"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    write_clip(tmp_path / "vast.avi", [np.zeros((2, 9000), np.uint8)], codec="ffv1")
    causes = {
        "empty": "the file is empty",
        "text": "is text",
        "noise": "not a video",
        "sound": "sound but no video",
    }
    for name, cause in (causes | {"vast": "limit is 8192", "absent": "No such file"}).items():
        with pytest.raises(ClipError, match=cause):
            images(tmp_path / f"{name}.avi")


@pytest.mark.parametrize(
    ("name", "shape", "last"),
    [
        *(
            (n, (89, 144, 180), 3.52)
            for n in ("av1.mp4", "vp9.webm", "hevc-10bit.mp4", "latin1-title.avi", "rotated.mp4")
        ),
        ("large-60fps.mp4", (105, 240, 300), 3.467),
        ("variable-rate.mp4", (60, 144, 180), 3.52),
        ("header-counts-more.avi", (40, 240, 320), 1.567),
    ],
)
def test_the_awkward_files_are_read_whole_and_in_silence(name, shape, last, capfd, caplog):
    path = shared(f"awkward/{name}")
    assert images(path).shape == shape
    assert times(path)[-1] == pytest.approx(last, abs=1e-3)
    assert not capfd.readouterr().err
    assert not caplog.text
