"""The part of a file's name that tells its source, as in `<source>_<action>_<number>`."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from actionrec.arrays import Array
from actionrec.datasets.clips import ROLE_WORDS, Clip, tidy
from actionrec.evaluation.partitions import MOST_OF_A_CLASS, rows_of

type Words = tuple[str, ...]

_WORD = re.compile(r"\d{4}[-_.]\d\d[-_.]\d\d(?!\d)|[^\W_]+")  # a date is one word
_FIELD = re.compile(r"\D+\d+|.+")  # s01 and r2, in s01r2
_DIGITS = re.compile(r"\d+")
_RANGE = re.compile(r"@f?[\d.]+-[\d.]*~*$")  # as a clip's id ends with it
# Cameras and programs start the names of unrelated files with these.
_STOCK_WORDS = frozenset(
    re.findall(
        r"\w+",
        "at capture cimg clip clips dji dsc dscf dscn file gopr img mov movie mvi output pxl rec "
        "record recording sample screen take trial untitled vid video videos whatsapp win",
    )
)


def source_names(clips: Sequence[Clip], classes: Array) -> list[Words]:
    """Find the words at the start of each clip's name that tell where it came from.

    The names of a class are read together, since what nearly all of them share tells no source.
    `Rocky_run_f_3` gives `rocky`, `v_Run_g01_c02` gives `v run g01`, and `run_07` gives nothing.

    Parameters
    ----------
    clips
        The clips, whose ids are read.
    classes
        (clips,) class numbers.

    Returns
    -------
    list
        The words for each clip, which are none if its name tells no source.
    """
    names = [_words(clip) for clip in clips]
    sources: list[Words] = [()] * len(clips)
    for rows in rows_of(classes):
        in_class = _with_fields_apart([names[row] for row in rows.tolist()])
        words = _common(map(set, in_class), len(rows))
        openings = _common(([n[:end] for end in range(len(n) + 1)] for n in in_class), len(rows))
        for row, name in zip(rows.tolist(), in_class, strict=True):
            names[row], sources[row] = name, _source(name, words, openings)
    # `IMG_1234` has no source of its own, but is the source of `IMG_1234 (2)`.
    known = set(sources)
    return [name if name in known else source for name, source in zip(names, sources, strict=True)]


def _words(clip: Clip) -> Words:
    """Split into words a clip's file name, and its folders that give neither label nor role."""
    *folders, name = tidy(_RANGE.sub("", clip.id)).casefold().split("/")
    name = name.removesuffix(PurePosixPath(clip.source).suffix.casefold())
    telling = [part for part in folders if part != clip.label.casefold() and part not in ROLE_WORDS]
    return tuple(_WORD.findall(" ".join([*telling, name])))


def _common(items_of_names: Iterable[Iterable[object]], count: int) -> set[object]:
    """Find the items that nearly all of `count` names have."""
    uses = Counter(item for items in items_of_names for item in items)
    return {item for item, used in uses.items() if used > MOST_OF_A_CLASS * count}


def _with_fields_apart(names: list[Words]) -> list[Words]:
    """Split words such as `s01r2` if the class's names follow that form, as random ones do not."""
    forms = {word: _DIGITS.sub("#", word) for name in names for word in name}
    usual = _common(({forms[word] for word in name} for name in names), len(names))
    fields = {word: _FIELD.findall(word) if forms[word] in usual else [word] for word in forms}
    return [tuple(field for word in name for field in fields[word]) for name in names]


def _source(name: Words, common_words: set[object], common_openings: set[object]) -> Words:
    """Take the title: from the start, past the first telling word, to the action or the numbers."""
    first = 0
    while first < len(name) and (
        name[: first + 1] in common_openings or name[first] in _STOCK_WORDS
    ):
        first += 1
    for end in range(first + 1, len(name)):
        # A title may mention the action too, so only a common word's last use ends the title.
        if name[end] in common_words and name[end] not in name[end + 1 :]:
            return name[:end]
    end = len(name)
    while end > first + 1 and _DIGITS.search(name[end - 1]):
        end -= 1
    return name[:end] if end < len(name) else ()
