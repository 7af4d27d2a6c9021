"""Grey images straight from a decoded frame's brightness plane, with no conversion of colour."""

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane

from actionrec.arrays import Array

# The pixel formats whose first plane is brightness, at a byte for each pixel
_PLANAR = frozenset(
    f"{family}{sampling}p" for family in ("yuv", "yuvj") for sampling in (411, 420, 422, 440, 444)
) | {"nv12", "nv21", "yuv410p", "yuva420p"}
_FULL_RANGE = 2  # FFmpeg's number for levels from 0 to 255
_BLACK, _WHITE = 16, 235  # the levels of limited-range video
_GAIN = 255 / (_WHITE - _BLACK)


def luma_image(frame: av.VideoFrame, size: tuple[int, int]) -> Array | None:
    """Give a frame's brightness at this width and height, as uint8 from 0 (black) to 255.

    The result is None if the frame has no such plane to read.
    """
    pixels = frame.format.name
    if pixels not in _PLANAR or (plane := VideoPlane(frame, 0)).line_size <= 0:
        return None
    rows = np.frombuffer(plane, np.uint8, plane.height * plane.line_size)
    image = _resized(rows.reshape(plane.height, -1)[:, : plane.width], size)
    if frame.color_range == _FULL_RANGE or pixels.startswith("yuvj"):
        return image.copy()
    return cv2.addWeighted(image, _GAIN, image, 0, -_BLACK * _GAIN)


def _resized(image: Array, size: tuple[int, int]) -> Array:
    """Halve, which OpenCV does very quickly, until a bilinear step would miss no pixel."""
    width, height = size
    while True:
        rows, columns = image.shape
        halved = (
            columns // 2 if columns >= 2 * width else columns,
            rows // 2 if rows >= 2 * height else rows,
        )
        if halved == (columns, rows):
            return image if halved == size else cv2.resize(image, size)
        image = cv2.resize(image, halved)
