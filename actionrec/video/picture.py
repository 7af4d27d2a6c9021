"""A decoded picture, which is turned upright, cropped and scaled only when that is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from actionrec.arrays import Array
from actionrec.errors import ClipError
from actionrec.video.luma import luma_image

type Size = tuple[int, int]  # width and height, in pixels
type Box = Sequence[float]  # left, top, width and height, in pixels of the upright picture

MIN_SIDE, MAX_SIDE = 8, 8192  # pixels

# Colour spaces have the numbers that ITU-T H.273 gives them.
_UNSPECIFIED, _YCGCO = 2, 8
_SPACES_OF_THE_SCALER = frozenset([0, 1, 2, 4, 5, 6, 7, 9])
_RGB_FROM_YCGCO = np.array([[1, -1, 1, 0], [1, 1, 0, -128], [1, -1, -1, 256]], np.float32)


def check_size(width: int, height: int) -> None:
    """Refuse frames that are too large to work on, or too small to show any action."""
    if max(width, height) > MAX_SIDE:
        raise ClipError(f"its frames are {width}x{height}; the limit is {MAX_SIDE} pixels a side")
    if min(width, height) < MIN_SIDE:
        raise ClipError(
            f"its frames are {width}x{height}; motion needs at least {MIN_SIDE} pixels a side"
        )


def damage(seconds: float) -> ClipError:
    """Make the error for a video with a part that cannot be decoded."""
    return ClipError(f"it is damaged: decoding fails at {seconds:.1f} s")


def frame_of(image: Array) -> av.VideoFrame:
    """Wrap a uint8 image, (height, width) grey or (height, width, 3) RGB, as FFmpeg's frame."""
    return av.VideoFrame.from_ndarray(image, "gray" if image.ndim == 2 else "rgb24")


@dataclass(frozen=True)
class View:
    """How a player shows a video's stored pictures. The first picture decides for them all."""

    stored: Size
    pixel_aspect: float = 1.0  # a stored pixel's width over its height
    transposed: bool = False  # rows become columns, before the flips
    flip_x: bool = False
    flip_y: bool = False
    luma: bool = False  # grey is the brightness plane where there is one, and is not converted
    _scalers: dict[tuple[Size, str], VideoReformatter] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )

    @classmethod
    def of(cls, frame: av.VideoFrame, pixel_aspect: float = 1.0) -> Self:
        """Read the orientation, one of eight, from a frame's display matrix."""
        check_size(frame.width, frame.height)
        stored = frame.width, frame.height
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls(stored, pixel_aspect)
        # The stored point (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            return cls(stored, pixel_aspect, transposed=True, flip_x=c < 0, flip_y=b < 0)
        return cls(stored, pixel_aspect, flip_x=a < 0, flip_y=d < 0)

    @property
    def upright(self) -> tuple[float, float]:
        """The width and height that a player shows, before rounding."""
        width, height = self.stored[0] * self.pixel_aspect, self.stored[1]
        return (height, width) if self.transposed else (width, height)

    def show(self, frame: av.VideoFrame, size: Size, colour: bool) -> Array:
        """Turn a whole frame upright and scale it to `size`. The result may not be contiguous."""
        size = (size[1], size[0]) if self.transposed else size
        if colour and frame.colorspace == _YCGCO:
            ranges = {"src_color_range": frame.color_range, "dst_color_range": "JPEG"}
            planes = self._scale(frame, size, "yuv444p", **ranges)
            image = cv2.transform(np.dstack(tuple(planes)), _RGB_FROM_YCGCO)
        elif colour:
            image = self._scale(frame, size, "rgb24")
        elif self.luma and (luma := luma_image(frame, size)) is not None:
            image = luma
        elif size == (frame.width, frame.height):
            # By way of colour, as OpenCV goes: FFmpeg's own grey differs by up to two levels.
            image = cv2.cvtColor(self._scale(frame, size, "bgr24"), cv2.COLOR_BGR2GRAY)
        else:
            image = self._scale(frame, size, "gray")
        if self.transposed:
            image = image.swapaxes(0, 1)
        row_step = -1 if self.flip_y else 1
        column_step = -1 if self.flip_x else 1
        return image[::row_step, ::column_step]

    def _scale(self, frame: av.VideoFrame, size: Size, pixels: str, **options: Any) -> Array:
        if (size, pixels) not in self._scalers:  # setting one up costs more than using it
            self._scalers[size, pixels] = VideoReformatter()
        space = frame.colorspace
        if space not in _SPACES_OF_THE_SCALER:  # brightness is the first plane in all of them
            frame.colorspace = _UNSPECIFIED
        try:
            scaled = self._scalers[size, pixels].reformat(
                frame, size[0], size[1], pixels, interpolation="AREA", threads=1, **options
            )
        except av.FFmpegError as error:
            raise ClipError(
                f"FFmpeg cannot convert its {frame.format.name} pixels; encode it again as H.264"
            ) from error
        finally:
            frame.colorspace = space
        return scaled.to_ndarray()


@dataclass(frozen=True, eq=False)
class Picture:
    """One picture of a video as the decoder gave it."""

    time: float  # seconds from the video's first picture
    number: int  # among all the video's pictures, from 0
    frame: av.VideoFrame
    view: View
    # The first picture after a seek has the times of all the pictures before it.
    skipped: Sequence[float] = field(default=(), repr=False)
    damaged_at: float | None = None  # the last time so far at which decoding failed

    @property
    def size(self) -> Size:
        """The width and height of the upright picture at its full size."""
        width, height = self.view.upright
        return round(width), round(height)

    def render(
        self, box: Box | None = None, size: Size | None = None, colour: bool = False
    ) -> Array:
        """Make an upright image of the picture, or of a part of it.

        Parameters
        ----------
        box
            Left, top, width and height in pixels of the upright, full-size picture, which are
            rounded. Beyond the picture's edge, the edge is repeated. None is the whole picture.
        size
            The width and height of the result. None keeps the size of the box.
        colour
            Whether to give RGB rather than grey.

        Returns
        -------
        uint8 array of shape (height, width), or (height, width, 3) in colour
        """
        if box is None:
            return np.ascontiguousarray(self.view.show(self.frame, size or self.size, colour))
        left, top = round(box[0]), round(box[1])
        width, height = max(round(box[2]), 1), max(round(box[3]), 1)
        whole = self._whole_in_colour if colour else self._whole_in_grey
        rows = np.arange(top, top + height).clip(0, whole.shape[0] - 1)
        columns = np.arange(left, left + width).clip(0, whole.shape[1] - 1)
        part = whole[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        if part.shape[:2] != (height, width):
            part = part.take(rows - rows[0], axis=0).take(columns - columns[0], axis=1)
        size = size or (width, height)
        method = cv2.INTER_AREA if size[0] < width else cv2.INTER_LINEAR
        return cv2.resize(part, size, interpolation=method)

    @cached_property
    def _whole_in_grey(self) -> Array:
        return self.view.show(self.frame, self.size, colour=False)

    @cached_property
    def _whole_in_colour(self) -> Array:
        return self.view.show(self.frame, self.size, colour=True)
