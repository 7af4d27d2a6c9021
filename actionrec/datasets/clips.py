"""A clip, a data set, and the ids and name patterns that apply to every way of listing one."""

import math
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from actionrec.errors import UsageError, some_of
from actionrec.settings.schema import Data
from actionrec.video.frames import Span

TRAIN, TEST, UNUSED = "1", "2", "0"  # a clip's role in one split, as HMDB51 writes it
ROLE_WORDS = {
    **dict.fromkeys(("train", "training", "val", "valid", "validation"), TRAIN),
    **dict.fromkeys(("test", "testing"), TEST),
}
_RESERVED_ID = "index"  # a stage folder's own file


@dataclass(frozen=True)
class Clip:
    id: str  # a relative path; until `with_ids` it has the file's suffix and no range
    source: str  # absolute path of a video or of a folder of pictures
    label: str = ""
    subject: str = ""
    roles: str = ""  # a character for each given split
    start: float = 0.0
    end: float = math.inf
    first: int = 0
    last: int = -1
    size: int = 0  # this and the next two identify the source's content
    modified: int = 0
    digest: str = ""

    @property
    def span(self) -> Span:
        return Span(self.start, self.end, self.first, self.last)

    @property
    def content(self) -> str:
        """Equal for clips with the same pixels, whatever they are called."""
        return f"{self.digest} {self.start:.6f} {self.end:.6f} {self.first} {self.last}"


@dataclass(frozen=True)
class Dataset:
    clips: list[Clip]
    absent: int = 0  # clips that the official lists name and the videos lack


def tidy(text: str) -> str:
    """The same text however it was typed: no outer spaces, and accents composed."""
    return unicodedata.normalize("NFC", text).strip()


def with_ids(clips: list[Clip]) -> list[Clip]:
    """Drop the suffix and add the range. Ids that would collide, even by case, stay apart."""

    def name(clip: Clip, *, suffix: bool) -> str:
        path = PurePosixPath(clip.id)
        stem = str(path if suffix or Path(clip.source).is_dir() else path.with_suffix(""))
        if clip.last >= 0:
            return f"{stem}@f{clip.first + 1}-{clip.last + 1}"
        if clip.start or clip.end < math.inf:
            return f"{stem}@{clip.start:.10g}-{clip.end:.10g}".removesuffix("inf")
        return stem

    short = [name(clip, suffix=False) for clip in clips]
    uses = Counter([_RESERVED_ID, *(tidy(each).casefold() for each in short)])
    taken, named = Counter([_RESERVED_ID]), []
    for clip, plain in zip(clips, short, strict=True):
        chosen = plain if uses[tidy(plain).casefold()] == 1 else name(clip, suffix=True)
        while taken[key := tidy(chosen).casefold()]:
            chosen += "~"
        taken[key] += 1
        named.append(replace(clip, id=chosen))
    return sorted(named, key=lambda clip: clip.id)


def with_patterns(clips: list[Clip], data: Data) -> list[Clip]:
    """Take labels and subjects from file names, by each expression's first group."""
    for key in ("label", "subject"):
        if pattern := getattr(data, key):
            names = [Path(clip.source).name for clip in clips]
            values = [tidy(m[1] or "") if (m := re.search(pattern, n)) else "" for n in names]
            if misfits := [name for name, value in zip(names, values, strict=True) if not value]:
                raise UsageError(f"the {key} pattern '{pattern}' does not match {some_of(misfits)}")
            clips = [replace(c, **{key: v}) for c, v in zip(clips, values, strict=True)]  # type: ignore[arg-type]
    return clips
