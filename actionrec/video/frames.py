"""Decoded pictures brought to the working range, rate, orientation, crop and size."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from actionrec.arrays import Array
from actionrec.errors import ClipError, NoFrames
from actionrec.settings.schema import Video
from actionrec.video.between import Between
from actionrec.video.decode import decode_path
from actionrec.video.picture import MAX_SIDE, Picture, View, damage
from actionrec.video.rate import at_rate

_EARLY = 1e-6  # seconds: a frame this close before a limit is on it
_CHECK_EVERY = 4  # working frames from one check for stillness to the next
_CHECKS_TO_REST = 3  # a video is at rest once this many checks in a row find it still

# A function that takes grey images in turn, and says whether nothing has moved since the last.
type StillTest = Callable[[Array], bool]


class Frame(NamedTuple):
    """A picture at the working size, with its place in the video."""

    image: Array  # (height, width) grey or (height, width, 3) RGB, uint8
    time: float  # seconds from the start of the video
    number: int  # among the video's decoded frames, from 0
    zoom: float  # the scale factor from the upright picture to the image
    corner: tuple[int, int]  # the crop's left and top, in pixels after the zoom
    picture: Picture  # the whole upright picture, which `render` gives in any other shape
    between: bool = False  # drawn between two pictures of a slow video; `number` is the earlier's
    actor: Array | None = None  # the box to describe: left, top, right and bottom in the image

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]

    def place(self, boxes: Array) -> Array:
        """Map (n, 4) boxes of left, top, right and bottom from the upright picture to the image."""
        return boxes * self.zoom - np.tile(self.corner, 2)


@dataclass(frozen=True)
class Span:
    """Part of a video: seconds with the end left out, and frame numbers with the last included."""

    start: float = 0.0
    end: float = math.inf
    first: int = 0
    last: int = -1  # -1 reads to the end


WHOLE = Span()


def read_frames(
    path: Path,
    settings: Video,
    span: Span = WHOLE,
    *,
    colour: bool = False,
    seek: bool = True,
    is_still: StillTest | None = None,
) -> Iterator[Frame]:
    """Give the working frames of a file, a TIFF stack or a folder of pictures.

    A span holds the frames that a read of the whole gives there, with the same times and
    numbers. Without `seek`, all that comes before the span is decoded too. For `is_still`, see
    `working_frames`.
    """
    start, first = (span.start, max(span.first, settings.first_frame)) if seek else (0, 0)
    pictures = decode_path(path, settings.picture_rate, start, first)
    return working_frames(pictures, settings, span, colour=colour, is_still=is_still)


def working_frames(
    pictures: Iterable[Picture],
    settings: Video,
    span: Span = WHOLE,
    *,
    colour: bool = False,
    is_still: StillTest | None = None,
) -> Iterator[Frame]:
    """Bring pictures near the working rate, and those in the span to the working size.

    With `is_still`, only every fourth picture is shrunk while the video rests. Its image stands
    for the three before it, unless something has moved.
    """
    shaper, held, still_checks = None, list[Picture](), 0
    for count, picture in enumerate(_wanted(pictures, settings, span)):
        shaper = shaper or _Shaper(picture.view, settings, colour)
        is_checked = count % _CHECK_EVERY == 0
        if still_checks >= _CHECKS_TO_REST and not is_checked:
            held.append(picture)
            continue
        frame = shaper.frame(picture)
        if is_checked and is_still:
            still_checks = still_checks + 1 if is_still(frame.image) else 0
        while held:
            stand_in = frame.image if still_checks else None
            yield shaper.frame(held.pop(0), stand_in)
        yield frame
    if shaper:
        yield from map(shaper.frame, held)


def _wanted(pictures: Iterable[Picture], settings: Video, span: Span) -> Iterator[Picture]:
    """Give the pictures at the working rate that lie in the span, in the settings' view."""
    first = max(span.first, settings.first_frame)
    last = min((n for n in (span.last, settings.last_frame) if n >= 0), default=math.inf)
    if settings.luma or not settings.square:
        pictures = _viewed(pictures, settings)
    reached, began = 0.0, math.inf
    for picture in at_rate(pictures, settings.rate, even=settings.even):
        reached = picture.time
        if picture.number > last or picture.time >= span.end - _EARLY:
            if picture.damaged_at is not None and picture.damaged_at >= began:
                raise damage(picture.damaged_at)
            break
        if picture.number >= first and picture.time >= span.start - _EARLY:
            began = min(began, picture.time)
            yield picture
    if began == math.inf:
        raise NoFrames(f"it has no frames in the range asked for (read to {reached:.1f} s)")


def _viewed(pictures: Iterable[Picture], settings: Video) -> Iterator[Picture]:
    """Give pictures a view that makes grey, and treats oblong pixels, as the settings say."""
    view = None
    for picture in pictures:
        if view is None:
            aspect = picture.view.pixel_aspect if settings.square else 1.0
            view = replace(picture.view, pixel_aspect=aspect, luma=settings.luma)
        yield Picture(
            picture.time, picture.number, picture.frame, view, picture.skipped, picture.damaged_at
        )


class _Shaper:
    """Crops and scales the pictures of one video to the working size."""

    def __init__(self, view: View, settings: Video, colour: bool) -> None:
        self._colour = colour
        upright = np.array(view.upright)
        box = np.array(settings.crop or (0, 0, *upright), float).reshape(2, 2)
        corner, size = box
        if (corner + size > upright + 0.5).any() or not size.all():
            raise ClipError(
                f"video.crop {list(settings.crop)} does not lie within its "
                f"{upright[0]:.0f}x{upright[1]:.0f} frames"
            )
        zoom = settings.zoom_for(size.min())
        (left, top), (width, height) = np.rint(box * zoom).astype(int).tolist()
        if zoom > 1 and max(width, height) > MAX_SIDE:
            raise ClipError(
                f"its {size[0]:.0f}x{size[1]:.0f} frames would be {width}x{height} at the "
                f"working size; the limit is {MAX_SIDE} pixels a side"
            )
        self._zoom, self._corner = zoom, (left, top)
        self._box, self._size = None, (round(upright[0] * zoom), round(upright[1] * zoom))
        self._crop = np.s_[top : top + height, left : left + width]
        if zoom > 1 and max(self._size) > MAX_SIDE:  # enlarge the crop alone, not all around it
            self._box, self._size, self._crop = settings.crop, (width, height), np.s_[:, :]

    def frame(self, picture: Picture, image: Array | None = None) -> Frame:
        """Make a picture's frame. An `image` that is known to look the same is used as it is."""
        if image is None:
            whole = picture.render(self._box, self._size, self._colour)
            image = np.ascontiguousarray(whole[self._crop])
        drawn = isinstance(picture, Between)
        return Frame(image, picture.time, picture.number, self._zoom, self._corner, picture, drawn)
