"""Working frames from whatever a caller gives: a file, a folder of pictures, or arrays."""

import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from actionrec.arrays import Array
from actionrec.errors import UsageError
from actionrec.motion.stillness import StillGate
from actionrec.settings.schema import Settings
from actionrec.video.decode import decode_arrays
from actionrec.video.frames import WHOLE, Frame, Span, StillTest, read_frames, working_frames

type StrPath = str | os.PathLike[str]
# A file, a picture folder, or uint8 frames (grey or RGB)
type VideoLike = StrPath | Iterable[Array]


def frames_of(
    video: VideoLike, settings: Settings, rate: float | None = None, span: Span = WHOLE
) -> Iterator[Frame]:
    """Read the working frames of a path or of arrays. `rate` is that of pictures or arrays."""
    if not 0 <= span.start < span.end:
        raise UsageError(f"{span.start} to {span.end} is not a range of seconds")
    shaping = with_picture_rate(settings, rate).video
    is_still = still_test(settings)
    if isinstance(video, str | os.PathLike):
        return read_frames(Path(video), shaping, span, is_still=is_still)
    pictures = decode_arrays(video, shaping.picture_rate)
    return working_frames(pictures, shaping, span, is_still=is_still)


def still_test(settings: Settings) -> StillTest | None:
    """Tell still frames as the method's extractor does, so that a resting video is cheap to read.

    Actors and regions are cut from the full-size picture, where smaller motion shows.
    """
    section = settings.dense if settings.method == "fisher" else settings.sparse
    return None if settings.people.is_on else StillGate(section.still_change).is_still


def with_picture_rate(settings: Settings, rate: float | None) -> Settings:
    """Give the settings for pictures or arrays that have `rate` frames a second."""
    if rate is not None and not 0 < rate < math.inf:
        raise UsageError(f"rate must be a positive number of frames a second, not {rate}")
    video = msgspec.structs.replace(
        settings.video, picture_rate=rate or settings.video.picture_rate
    )
    return msgspec.structs.replace(settings, video=video)
