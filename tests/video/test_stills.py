import av
import cv2
import numpy as np
import pytest
from PIL import Image

from actionrec.errors import ClipError
from actionrec.video.decode import decode_live, duration, holds_video, pictures_in
from actionrec.video.frames import Span, read_frames
from tests.helpers import full_rate, moving_patch, shared

FRAMES = np.array(moving_patch("right", frames=12))


def images(path, span=None):
    return np.array([frame.image for frame in read_frames(path, full_rate(), span or Span())], int)


def write_stack(path, frames):
    first, *rest = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=rest)
    return path


def write_folder(folder, frames):
    folder.mkdir()
    for n, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"{n}.png"), frame)
    return folder


def write_deep_video(path, frames, pixels="gray16le"):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", rate=25)
        encoder = stream.codec_context
        encoder.height, encoder.width, encoder.pix_fmt = *frames[0].shape, pixels
        for image in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "gray16le")))
        container.mux(stream.encode())
    return path


WRITERS = {"a.tif": write_stack, "folder": write_folder, "a.mkv": write_deep_video}


def assert_looks_like(found, frames):
    assert np.corrcoef(found.ravel(), frames.ravel())[0, 1] > 0.995
    assert 0.9 < found.std() / frames.std() < 1.4


def test_a_tiff_stack_is_a_video_and_a_folder_of_them_is_not(tmp_path):
    stack = write_stack(tmp_path / "clip1.tif", FRAMES)
    np.testing.assert_array_equal(images(stack), FRAMES)
    np.testing.assert_array_equal(images(stack, Span(0.2, 0.4)), FRAMES[5:10])
    assert duration(stack, 6) == 2
    assert holds_video(stack)
    assert not holds_video(write_stack(tmp_path / "one.tif", FRAMES[:1]))
    assert pictures_in(tmp_path) == []


@pytest.mark.filterwarnings("ignore:Corrupt EXIF data")
def test_a_stack_that_is_cut_short_is_an_error(tmp_path):
    stack = write_stack(tmp_path / "a.tif", FRAMES)
    stack.write_bytes(stack.read_bytes()[: stack.stat().st_size // 2])
    with pytest.raises(ClipError, match="cut short"):
        images(stack)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(("black", "step"), [(7000, 3), (0, 16)])
def test_a_narrow_range_is_stretched_whatever_hot_pixels_say(tmp_path, name, black, step):
    deep = black + step * FRAMES.astype(np.uint16)
    deep[:, 5, 5] = 65535
    path = WRITERS[name](tmp_path / name, deep)
    assert_looks_like(images(path)[:, 6:], FRAMES[:, 6:])
    np.testing.assert_array_equal(images(path, Span(0.2)), images(path)[5:])


@pytest.mark.parametrize("name", WRITERS)
def test_levels_come_from_the_whole_video_and_a_full_range_is_kept(tmp_path, name):
    frames = np.concatenate([FRAMES[:1] * 0, FRAMES])
    (tmp_path / "full").mkdir()
    narrow = WRITERS[name](tmp_path / name, 7000 + 4 * frames.astype(np.uint16))
    full = WRITERS[name](tmp_path / "full" / name, 257 * (frames // 2).astype(np.uint16))
    assert_looks_like(images(narrow), frames)
    np.testing.assert_allclose(images(full), frames // 2, atol=1)


def test_other_kinds_of_deep_picture(tmp_path):
    deep = 900 + 4 * FRAMES.astype(np.uint16)
    assert_looks_like(images(write_stack(tmp_path / "a.tif", np.float32(FRAMES / 1e3))), FRAMES)
    assert_looks_like(images(write_folder(tmp_path / "a", np.stack([deep] * 3, -1))), FRAMES)
    assert_looks_like(images(write_deep_video(tmp_path / "a.mkv", deep * 4, "gray12le")), FRAMES)
    live = decode_live(str(write_deep_video(tmp_path / "b.mkv", deep)))
    assert_looks_like(np.array([picture.render() for picture in live]), FRAMES)


def touch(folder, *patterns, numbers=range(1, 4)):
    names = [pattern.format(n) for pattern in patterns for n in numbers]
    for name in names:
        (folder / name).touch()
    return names


@pytest.mark.parametrize(
    ("wanted", "others"),
    [
        ("img_{:05}.jpg", ["flow_x_{:05}.jpg", "flow_y_{:05}.jpg"]),
        ("{}.jpg", ["{}_mask.png"]),
        ("rgb{}.png", ["ir{}.png"]),
        ("frame_{}.png", ["frame_{}_depth.png", "poster2.jpg"]),
    ],
)
def test_the_pictures_are_told_from_other_series(tmp_path, wanted, others):
    touch(tmp_path, *others)
    names = touch(tmp_path, wanted)
    assert [path.name for path in pictures_in(tmp_path)] == names


@pytest.mark.parametrize(
    "patterns",
    [
        ("left{}.png", "right{}.png"),
        ("cam1_{}.png", "cam2_{}.png"),
        ("flow_x_{}.jpg", "flow_y_{}.jpg"),
    ],
)
def test_series_with_no_plain_pictures_are_refused_by_name(tmp_path, patterns):
    names = touch(tmp_path, *patterns)
    with pytest.raises(ClipError, match=f"several series.*{names[0]}, {names[3]}"):
        images(tmp_path)


@pytest.mark.parametrize(
    "names",
    [
        ["12h00m58s_1.jpg", "12h00m58s_2.jpg", "12h00m59s_1.jpg", "12h00m59s_2.jpg"],
        ["f1_ab3c.jpg", "f2_9xq.jpg", "f3_k2.jpg"],
        ["f1.jpg", "f2.jpg", "f3.png", "f4.png"],
        ["f1.jpg", "f2.jpg", "f3.png", "f4.jpg"],
    ],
)
def test_one_series_with_irregular_names_stays_whole(tmp_path, names):
    touch(tmp_path, *names)
    assert [path.name for path in pictures_in(tmp_path)] == names


@pytest.mark.parametrize(
    ("name", "count"), [("stack.tif", 14), ("rawframes", 25), ("thermal16.mkv", 20)]
)
def test_the_ordinary_files_have_their_frames_and_contrast(name, count):
    found = images(shared(f"ordinary/{name}"))
    assert len(found) == count
    assert np.ptp(found) > 150
