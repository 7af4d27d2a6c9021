"""From a file's own clock, which may count frames or span several videos, to each video's."""

import math
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from actionrec.datasets.annotations.records import Bout, Sheet
from actionrec.datasets.tables import ContentError
from actionrec.errors import ClipError, some_of
from actionrec.settings.schema import Video
from actionrec.video.decode import duration, frame_rate

_SLACK_SECONDS = 1.0  # two programs may disagree on a video's length by this much


def bouts_by_video(sheet: Sheet, sources: list[str], video: Video) -> list[list[Bout]]:
    """Return the bouts of each of a sheet's videos, in seconds from that video's start."""

    def measure(what: Callable[[Path, float], float], source: str, purpose: str) -> float:
        if not os.path.exists(source):
            name = os.path.basename(source)
            raise ContentError(f"{name} is needed to {purpose}; give --videos FOLDER")
        try:
            return what(Path(source), video.picture_rate)
        except ClipError as error:
            raise ContentError(f"{source} is needed to {purpose}, but {error}") from None

    bouts = sheet.bouts
    if sheet.in_frames:
        rate = measure(frame_rate, sources[0], "turn frame numbers into times")
        bouts = [replace(bout, start=bout.start / rate, end=bout.end / rate) for bout in bouts]
    if any(bout.end == math.inf for bout in bouts):
        whole = measure(duration, sources[0], "end a bout that has no times")
        bouts = [replace(bout, end=whole) if bout.end == math.inf else bout for bout in bouts]
    purpose = "tell where one video ends and the next begins"
    lengths = sheet.lengths[:-1] or [measure(duration, source, purpose) for source in sources[:-1]]
    if sheet.total_length and os.path.exists(sources[-1]):
        named = sum(lengths) + measure(duration, sources[-1], purpose)
        _refuse_unnamed_videos(sheet, sheet.total_length - named)
    pieces, origin = [], 0.0
    for length in [*lengths, math.inf]:
        pieces.append([part for bout in bouts if (part := _within(bout, origin, length))])
        origin += length
    return pieces


def _refuse_unnamed_videos(sheet: Sheet, unnamed_seconds: float) -> None:
    """A video with no events may have been played first, which would shift every time."""
    latest = max((bout.start for bout in sheet.bouts), default=0.0)
    earliest = min((bout.start for bout in sheet.bouts), default=0.0)
    could_be_shifted = latest if len(sheet.names) > 1 else earliest
    if _SLACK_SECONDS < unnamed_seconds <= could_be_shifted:
        raise ContentError(
            f"{unnamed_seconds:.0f} s of other video were played with {some_of(sheet.names)}, "
            "and the export does not say when; give the project file"
        )


def _within(bout: Bout, origin: float, length: float) -> Bout | None:
    """Return the part of a bout in the video that starts at `origin`, timed from there."""
    start, end = round(bout.start - origin, 6), round(bout.end - origin, 6)
    if start >= length or end < 0 or start < end == 0:
        return None
    return replace(bout, start=max(start, 0.0), end=min(end, length))
