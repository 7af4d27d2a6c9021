import av
import cv2
import numpy as np
import pytest

from actionrec.settings.schema import Video
from actionrec.video.frames import read_frames
from actionrec.video.luma import luma_image
from tests.helpers import texture, write_clip


@pytest.mark.parametrize(
    ("codec", "pixels"),
    [("mpeg4", "yuv420p"), ("mjpeg", "yuvj422p"), ("ffv1", "yuv444p"), ("ffv1", "bgr0")],
)
@pytest.mark.parametrize("side", [0, 45, 30, 120])
def test_the_brightness_plane_gives_the_grey_that_conversion_gives(tmp_path, codec, pixels, side):
    image = cv2.GaussianBlur(np.dstack([texture(90, 118, seed) for seed in range(3)]), (0, 0), 2)
    image[:30, :30], image[-30:, -30:] = 0, 255
    path = write_clip(tmp_path / "a.avi", [image] * 2, codec=codec, pixels=pixels)
    direct, converted = (
        next(read_frames(path, Video(luma=luma, min_size=side, max_size=side))).image.astype(int)
        for luma in (True, False)
    )
    assert np.abs(direct - converted).mean() < 2
    assert direct[2, 2] <= 1
    assert direct[-3, -3] >= 254


def test_shrinking_misses_no_thin_line():
    for column in range(100, 112):
        planes = np.zeros((1080, 1280), np.uint8)
        planes[:720, column] = 255
        frame = av.VideoFrame.from_ndarray(planes, "yuvj420p")
        assert luma_image(frame, (213, 120)).max() > 10
