"""Conversion of deep pictures, which have more than 8 bits a sample, to 8 bits.

Thermal and scientific cameras use only a narrow range of their values, so that range is stretched.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import av
import cv2
import numpy as np

from actionrec.arrays import Array
from actionrec.video.picture import Picture, frame_of

_SAMPLES = 8  # pictures, spread over a video, that its levels are taken from
_FULL_SCALE = 65535
_NARROW = 0.25  # a range up to this share of the full scale is narrow, as 14 bits stored in 16 are
_LEAST_SPAN = 255  # integer levels from black to white; stretching fewer would show only noise


@dataclass(frozen=True)
class Levels:
    """The values that become black and white. They hold for a whole video, lest it flicker."""

    black: float
    white: float

    def apply(self, image: Array) -> Array:
        """Bring an image of any depth to uint8."""
        scaled = (image.astype(np.float32) - self.black) * (255 / (self.white - self.black))
        return np.rint(np.nan_to_num(scaled).clip(0, 255)).astype(np.uint8)

    def apply_to(self, picture: Picture) -> Picture:
        """Bring a deep picture to 8 bits. FFmpeg does that itself for the full scale."""
        if self is FULL_SCALE:
            return picture
        return replace(picture, frame=frame_of(self.apply(deep_image(picture.frame))))


FULL_SCALE = Levels(0, _FULL_SCALE)


def sample_numbers(count: int) -> list[int]:
    """Choose the pictures, evenly spread among `count`, to give to `find_levels`."""
    return np.unique(np.linspace(0, count - 1, _SAMPLES).astype(int)).tolist()


def find_levels(samples: Iterable[Array]) -> Levels:
    """Stretch the range that these images use, unless they are uint16 and use much of it."""
    darkest, brightest, dtype = np.inf, -np.inf, None
    for image in samples:
        # The median leaves out a sensor's dead and hot pixels.
        smooth = cv2.medianBlur(np.nan_to_num(image.astype(np.float32), posinf=0, neginf=0), 3)
        darkest, brightest = min(darkest, float(smooth.min())), max(brightest, float(smooth.max()))
        dtype = image.dtype
    span = brightest - darkest
    if dtype is None:
        return FULL_SCALE
    if dtype.kind == "f":
        return Levels(darkest, darkest + (span or 1))
    if dtype.itemsize == 2 and dtype.kind == "u" and span > _NARROW * _FULL_SCALE:
        return FULL_SCALE
    return Levels(darkest, darkest + max(span, _LEAST_SPAN))


def following_levels(pictures: Iterable[Picture]) -> Iterator[Picture]:
    """Bring a live source to 8 bits. Its future is unknown, so its levels widen as they must."""
    levels = None
    for picture in pictures:
        if levels is not FULL_SCALE:
            is_raw = is_deep(picture.frame)
            needed = find_levels([deep_image(picture.frame)]) if is_raw else FULL_SCALE
            if levels is None or needed is FULL_SCALE:
                levels = needed
            else:
                levels = Levels(min(levels.black, needed.black), max(levels.white, needed.white))
        yield (levels or FULL_SCALE).apply_to(picture)


def is_deep(frame: av.VideoFrame) -> bool:
    """Whether a frame may hold a sensor's raw counts. Colour of 10 bits is graded for viewing."""
    components = frame.format.components
    return bool(components) and components[0].bits > (8 if len(components) == 1 else 10)


def deep_image(frame: av.VideoFrame) -> Array:
    """Give a deep frame's values on a 16-bit scale, as grey or RGB."""
    return frame.to_ndarray(format="gray16le" if len(frame.format.components) < 3 else "rgb48le")
