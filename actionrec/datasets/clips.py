"""A clip, a data set, and the ids and name patterns that apply to every way of listing one."""

import math
import os
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace

from actionrec.errors import UsageError, some_of
from actionrec.settings.schema import Data
from actionrec.text import legible
from actionrec.video.frames import Span

TRAIN, TEST, UNUSED = "1", "2", "0"  # a clip's role in one split, as HMDB51 writes it
VALIDATION = "v"  # only until `with_validation_settled` makes it one of those
ROLE_WORDS = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validate", "validation"), VALIDATION),
    **dict.fromkeys(("test", "testing"), TEST),
}
_ROLE_ENDING = re.compile(r"[-_ ]?(set|split|data|videos|clips)$")
_RESERVED_ID = "index"  # a stage folder's own file


@dataclass(frozen=True)
class Clip:
    """A video or a range of one, with what is known about it. Times are in seconds."""

    id: str  # a relative path; until `with_ids` it has the file's suffix and no range
    source: str  # absolute path of a video or of a folder of pictures
    label: str = ""
    subject: str = ""
    roles: str = ""  # a character for each given split
    start: float = 0.0
    end: float = math.inf
    first: int = 0  # frame number, from 0
    last: int = -1  # the last frame that is included, or -1 for the end
    size: int = 0  # this and the next two identify the source's content
    modified: int = 0
    digest: str = ""

    @property
    def span(self) -> Span:
        return Span(self.start, self.end, self.first, self.last)

    @property
    def content(self) -> str:
        """A key that is equal for clips with the same pixels, whatever they are called."""
        return f"{self.digest} {self.start:.6f} {self.end:.6f} {self.first} {self.last}"


@dataclass(frozen=True)
class Dataset:
    """The clips of an experiment, in the order of their ids."""

    clips: list[Clip]
    absent: int = 0  # clips that the lists name and the videos lack


def tidy(text: str) -> str:
    """Normalise text however it was typed: strip outer spaces, and compose accents."""
    return unicodedata.normalize("NFC", legible(text).replace("\0", "")).strip()


def folded(text: str) -> str:
    """Return a key that is equal for names that differ only in case or in their encoding."""
    return tidy(text).casefold()


def role_named(word: str) -> str:
    """Return the role that a word such as `Train`, `val` or `test_set` gives, or else ""."""
    return ROLE_WORDS.get(_ROLE_ENDING.sub("", word.lower()), "")


def with_validation_settled(clips: list[Clip]) -> list[Clip]:
    """Test on the validation clips if others train and none can be tested; else train on them.

    Test clips whose labels are withheld, as in a competition, cannot be tested on.
    """
    roles = {clip.roles for clip in clips if clip.label} or {clip.roles for clip in clips}
    settled = TEST if TRAIN in roles and TEST not in roles else TRAIN
    return [replace(clip, roles=settled) if clip.roles == VALIDATION else clip for clip in clips]


def with_ids(clips: list[Clip]) -> list[Clip]:
    """Give clips their final ids, such as `run/a@1.5-3`, and sort them by those.

    An id loses its suffix and gains its range. Ids that would then collide, even by case, keep
    the suffix, and gain a `~` if that is not enough.
    """

    def name(clip: Clip, *, suffix: bool) -> str:
        keeps_suffix = suffix or os.path.isdir(clip.source)
        stem = clip.id if keeps_suffix else os.path.splitext(clip.id)[0]
        if clip.last >= 0:
            return f"{stem}@f{clip.first + 1}-{clip.last + 1}"
        if clip.start or clip.end < math.inf:
            return f"{stem}@{clip.start:.10g}-{clip.end:.10g}".removesuffix("inf")
        return stem

    short = [name(clip, suffix=False) for clip in clips]
    uses = Counter([_RESERVED_ID, *map(folded, short)])
    taken, named = Counter([_RESERVED_ID]), []
    for clip, plain in zip(clips, short, strict=True):
        chosen = plain if uses[folded(plain)] == 1 else name(clip, suffix=True)
        while taken[key := folded(chosen)]:
            chosen += "~"
        taken[key] += 1
        named.append(replace(clip, id=chosen))
    return sorted(named, key=lambda clip: clip.id)


def with_patterns(clips: list[Clip], data: Data) -> list[Clip]:
    """Take labels and subjects from file names, by each expression's first group.

    Subjects that differ only in case, wherever they came from, are one and get one spelling.
    """
    if data.label:
        labels = _parts_of_names(clips, "label", data.label)
        clips = [replace(clip, label=label) for clip, label in zip(clips, labels, strict=True)]
    subjects = [clip.subject for clip in clips]
    if data.subject:
        subjects = _parts_of_names(clips, "subject", data.subject)
    return [
        clip if subject == clip.subject else replace(clip, subject=subject)
        for clip, subject in zip(clips, spelt_alike(subjects), strict=True)
    ]


def spelt_alike(names: list[str]) -> list[str]:
    """Give names that differ only in case their commonest spelling; in a tie, the first sorted."""
    uses = Counter(names)
    spellings: dict[str, str] = {}
    for name in sorted(uses, key=lambda name: (-uses[name], name)):
        spellings.setdefault(name.casefold(), name)
    return [spellings[name.casefold()] for name in names]


def _parts_of_names(clips: list[Clip], what: str, pattern: str) -> list[str]:
    names = [os.path.basename(clip.source) for clip in clips]
    parts = [tidy(match[1] or "") if (match := re.search(pattern, name)) else "" for name in names]
    if unmatched := [name for name, part in zip(names, parts, strict=True) if not part]:
        raise UsageError(f"the {what} pattern '{pattern}' does not match {some_of(unmatched)}")
    return parts
