"""Decoded pictures brought to the working range, rate, orientation, crop and size."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from actionrec.arrays import Array
from actionrec.errors import ClipError
from actionrec.settings.schema import Video
from actionrec.video.decode import Picture, decode_path

_EARLY = 1e-6  # seconds: a frame this close before a limit is on it


class Frame(NamedTuple):
    image: Array  # (height, width) grey or (height, width, 3) RGB, uint8
    time: float  # seconds from the start of the video
    number: int  # among the video's decoded frames, from 0
    zoom: float  # from the upright picture to the image
    corner: tuple[int, int]  # of the crop, after the zoom

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]

    def place(self, boxes: Array) -> Array:
        """Bring (left, top, right, bottom) boxes from the upright picture to the image."""
        return boxes * self.zoom - np.tile(self.corner, 2)


@dataclass(frozen=True)
class Span:
    """Part of a video: seconds with the end left out, and frame numbers with the last included."""

    start: float = 0.0
    end: float = math.inf
    first: int = 0
    last: int = -1  # to the end


WHOLE = Span()


def read_frames(
    path: Path, settings: Video, span: Span = WHOLE, *, colour: bool = False, seek: bool = True
) -> Iterator[Frame]:
    """The working frames of a file or picture folder. After a seek, numbers count from there."""
    counted = span.first or span.last >= 0 or settings.first_frame or settings.last_frame >= 0
    pictures = decode_path(path, settings.picture_rate, span.start if seek and not counted else 0)
    return working_frames(pictures, settings, span, colour=colour)


def working_frames(
    pictures: Iterable[Picture], settings: Video, span: Span = WHOLE, *, colour: bool = False
) -> Iterator[Frame]:
    first = max(span.first, settings.first_frame)
    last = min((n for n in (span.last, settings.last_frame) if n >= 0), default=math.inf)
    interval = 1 / settings.rate if settings.rate else 0
    shaper, previous, due = None, 0.0, -math.inf
    for number, picture in enumerate(pictures):
        if number > last or picture.time >= span.end - _EARLY:
            break
        gap, previous = picture.time - previous, picture.time
        # Keep the frame that is nearer to the time due than the one after it will be.
        if number >= first and picture.time >= max(span.start - _EARLY, due - gap / 2):
            shaper = shaper or _Shaper(picture, settings, colour)
            due = picture.time + interval
            yield Frame(shaper.shape(picture), picture.time, number, shaper.zoom, shaper.corner)
    if shaper is None:
        raise ClipError(f"it has no frames in the range asked for (read to {previous:.1f} s)")


class _Shaper:
    """Turns, crops and scales every picture as the first one calls for."""

    def __init__(self, picture: Picture, settings: Video, colour: bool) -> None:
        self._colour, self._reformatter = colour, VideoReformatter()
        self._turns = round(picture.frame.rotation / 90) % 4
        aspect = picture.pixel_aspect if settings.square else 1
        stored = np.array([picture.frame.width * aspect, picture.frame.height])
        upright = stored[::-1] if self._turns % 2 else stored
        box = np.array(settings.crop or (0, 0, *upright), float).reshape(2, 2)
        if (box.sum(axis=0) > upright + 0.5).any() or not box[1].all():
            raise ClipError(
                f"video.crop {list(settings.crop)} does not lie within its "
                f"{upright[0]:.0f}x{upright[1]:.0f} frames"
            )
        side = box[1].min()
        zoom = max(min(side, settings.max_size or side), settings.min_size) / side
        self._size = tuple(max(round(length * zoom), 1) for length in stored)
        (left, top), (width, height) = np.rint(box * zoom).astype(int)
        self.zoom, self.corner = float(zoom), (int(left), int(top))
        self._crop = np.s_[top : top + height, left : left + width]

    def shape(self, picture: Picture) -> Array:
        if self._colour:
            image = self._convert(picture, "rgb24")
        elif self._size == (picture.frame.width, picture.frame.height):
            # By way of colour, as OpenCV goes: FFmpeg's own grey differs by up to two levels.
            image = cv2.cvtColor(self._convert(picture, "bgr24"), cv2.COLOR_BGR2GRAY)
        else:
            image = self._convert(picture, "gray")
        return np.ascontiguousarray(np.rot90(image, self._turns)[self._crop])

    def _convert(self, picture: Picture, kind: str) -> Array:
        width, height = self._size
        return self._reformatter.reformat(
            picture.frame, width, height, kind, interpolation="AREA", threads=1
        ).to_ndarray()
