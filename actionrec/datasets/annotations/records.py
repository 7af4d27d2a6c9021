"""Annotations as the rest of the program sees them, and as each format's reader finds them."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from actionrec.datasets.clips import Clip, tidy
from actionrec.datasets.tables import ContentError

type Box = tuple[float, float, float, float]  # left, top, width and height, in the video's pixels

_LATE_SECONDS = 1.0  # a bout may start this long after its video's end without being reported


@dataclass(frozen=True)
class Bout:
    """A stretch of time in which one behaviour goes on. A point event ends where it starts."""

    start: float  # seconds from the start of the video
    end: float
    label: str
    who: str = ""  # the person, animal or region, where a recording tells several apart
    score: float = 1.0  # how sure a recognizer was, from 0 to 1
    box: Box | None = None  # where `who` is at the bout's middle


@dataclass(frozen=True)
class Recording:
    """A whole video and its bouts, which may overlap and are sorted by start, end and label."""

    clip: Clip  # its id, source, subject and roles; it has no label and no range
    bouts: tuple[Bout, ...]


@dataclass(frozen=True)
class Sheet:
    """What one file says about one video, before that video has been looked for."""

    names: tuple[str, ...]  # as the file has it; several if played in a row, none if it has none
    bouts: list[Bout] = field(default_factory=list)
    subject: str = ""
    role: str = ""
    lengths: tuple[float, ...] = ()  # seconds of each of `names`, if the file records them
    total_length: float = 0.0  # seconds of all that was played, if `names` may leave some out
    in_frames: bool = False  # the bouts count frames from 0, and need the video's rate
    naming: Literal["path", "id", "upload"] = "path"  # how the names relate to those on disk


def checked(bout: Bout, line: int = 0) -> Bout:
    """Return a bout that a file gave with its text tidied, or refuse it."""
    label = tidy(bout.label).replace("\n", " ")
    if not math.isfinite(bout.start + bout.end + bout.score):
        raise ContentError(f"a bout of '{label}' has a time or score that is not a number", line)
    if not label:
        raise ContentError(f"the bout that starts at {bout.start:g} has no label", line)
    if bout.end < bout.start:
        raise ContentError(
            f"a bout of '{label}' ends ({bout.end:g}) before it starts ({bout.start:g})", line
        )
    return Bout(bout.start, bout.end, label, tidy(bout.who), bout.score, bout.box)


def in_order(bouts: list[Bout]) -> tuple[Bout, ...]:
    """Sort bouts, and keep once any that two files or two rows both give."""
    return tuple(sorted(dict.fromkeys(bouts), key=lambda b: (b.start, b.end, b.label, b.who)))


class Late(NamedTuple):
    """Bouts that start after their video has ended."""

    number: int  # how many there are
    text: str  # a message about them


def late_bouts(recording: Recording, seconds: float) -> Late | None:
    """Find times that are plainly in another unit, or about another video."""
    late = [bout for bout in recording.bouts if bout.start > seconds + _LATE_SECONDS]
    if not late:
        return None
    text = (
        f"it ends at {seconds:.1f} s, but {len(late)} of its {len(recording.bouts)} bouts start "
        f"later, the last at {late[-1].start:g} s. Are the times in seconds, and of this video?"
    )
    return Late(len(late), text)


def milliseconds_of(bout: Bout) -> tuple[int, int]:
    """Return the start and end for a format that has no point events: they last a millisecond."""
    start = round(bout.start * 1000)
    return start, max(round(bout.end * 1000), start + 1)


def from_milliseconds(start: float, end: float) -> tuple[float, float]:
    """Undo `milliseconds_of`, giving seconds."""
    start, end = round(start), round(end)
    return start / 1000, (start if end == start + 1 else end) / 1000
