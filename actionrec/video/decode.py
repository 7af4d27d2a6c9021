"""Pictures and their times from a file, a folder of pictures or arrays."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

import numpy as np

from actionrec.arrays import Array
from actionrec.errors import ClipError
from actionrec.video.containers import open_file, video_stream
from actionrec.video.depth import (
    FULL_SCALE,
    Levels,
    deep_image,
    find_levels,
    is_deep,
    sample_numbers,
)
from actionrec.video.live import decode_live, is_live
from actionrec.video.picture import Picture, View, check_size, frame_of
from actionrec.video.seeking import LEAD_IN_FRAMES, list_frames, pictures_from
from actionrec.video.stills import Stills, is_stack, pictures_in

__all__ = [
    "Picture",
    "decode_arrays",
    "decode_live",
    "decode_path",
    "duration",
    "entry_times",
    "frame_rate",
    "holds_video",
    "is_live",
    "pictures_in",
]

# FFmpeg's names for the formats of single pictures and of text art, which it opens as videos.
_STILL_FORMATS = re.compile(r"^(image2|tty|bin|xbin|adf|idf)$|_pipe$")


def holds_video(path: Path) -> bool:
    """Whether a file holds moving pictures, whatever it is called."""
    with suppress(ClipError, OSError), open_file(path) as container:
        if _STILL_FORMATS.search(container.format.name):
            return is_stack(path)
        return video_stream(container) is not None
    return False


def decode_path(
    path: Path, picture_rate: float, seek: float = 0, first: int = 0
) -> Iterator[Picture]:
    """Decode a local file, a TIFF stack or a folder of pictures.

    Parameters
    ----------
    picture_rate
        Frames a second of a stack or folder.
    seek, first
        Pictures before this many seconds, or before this frame number, may be left out. The
        rest have the same times and numbers as in a read from the start.
    """
    with _explaining_os_errors():
        if _is_stills(path):
            stills = Stills(path)
            reached = max(min(seek * picture_rate, stills.count), min(first, stills.count))
            start = max(int(reached) - LEAD_IN_FRAMES, 0)
            yield from _numbered(stills.images(start), picture_rate, start)
            return
        pictures = pictures_from(path, seek, first)
        head = next(pictures)
        levels = _levels(path, path.stat().st_mtime_ns) if is_deep(head.frame) else FULL_SCALE
        for picture in chain([head], pictures):
            yield levels.apply_to(picture)


def decode_arrays(frames: Iterable[Array], rate: float) -> Iterator[Picture]:
    """Take uint8 arrays, (height, width) grey or (height, width, 3) RGB, as frames."""
    return _numbered(frames, rate, 0)


def duration(path: Path, picture_rate: float) -> float:
    """Give the seconds from a video's first frame to the end of its last, on the frames' clock.

    A file's packets are read, since headers are often wrong, but only the first few are decoded.
    """
    with _explaining_os_errors():
        if _is_stills(path):
            return Stills(path).count / picture_rate
        listed = list_frames(path)
        return float(listed.times[-1]) + listed.usual_step


def entry_times(path: Path) -> Array:
    """Give the seconds from which a file is cheapest to read. Still pictures have no such times."""
    with _explaining_os_errors():
        return np.zeros(0) if _is_stills(path) else list_frames(path).entry_times


def frame_rate(path: Path, picture_rate: float) -> float:
    """Give a video's usual frames a second, from the times of the frames in its first minute."""
    with _explaining_os_errors():
        return picture_rate if _is_stills(path) else 1 / list_frames(path, 0).usual_step


def _is_stills(path: Path) -> bool:
    return path.is_dir() or (path.is_file() and is_stack(path))


@contextmanager
def _explaining_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ClipError(f"cannot be read: {error.strerror}") from error


def _numbered(images: Iterable[Array], rate: float, first: int) -> Iterator[Picture]:
    view, skipped = None, [number / rate for number in range(first)]
    for number, image in enumerate(map(np.ascontiguousarray, images), first):
        if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)):
            raise ClipError(
                f"frame {number} is {image.dtype} of shape {image.shape}; "
                "give uint8 of (height, width) or (height, width, 3)"
            )
        check_size(image.shape[1], image.shape[0])
        view = view or View((image.shape[1], image.shape[0]))
        yield Picture(number / rate, number, frame_of(image), view, skipped)
        skipped = []


@lru_cache(maxsize=16)
def _levels(path: Path, modified: int) -> Levels:
    """Find a deep video's levels from pictures all through it. `modified` only keys the cache."""

    def samples() -> Iterator[Array]:
        count = len(list_frames(path).ticks)
        for number in sample_numbers(count):
            with suppress(ClipError):  # damage is reported by the read that meets it
                later = (p for p in pictures_from(path, 0, number) if p.number >= number)
                yield from (deep_image(picture.frame) for picture in islice(later, 1))

    return find_levels(samples())
