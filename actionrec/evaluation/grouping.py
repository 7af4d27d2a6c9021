"""Groups of clips that belong together, and so must stay on one side of every split."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from actionrec.arrays import Array
from actionrec.classifiers.splitting import draw
from actionrec.datasets.clips import Clip, tidy
from actionrec.evaluation.footage import Footage, indivisible_parts
from actionrec.evaluation.looks import look_alikes, re_encodes
from actionrec.evaluation.names import source_names
from actionrec.evaluation.partitions import Merger, Pair, numbered, share_within


@dataclass(frozen=True)
class Groups:
    """Which clips belong together."""

    numbers: Array  # (clips,) int, from 0
    how: str  # a phrase for the summary, such as "by subject"


def subject_key(subject: str) -> str:
    """Spell a subject so that `Daria` and `daria` are one person."""
    return tidy(subject).casefold()


def has_subjects(clips: Sequence[Clip]) -> bool:
    """Say whether subjects settle the groups: every clip has one, and there are two or more."""
    subjects = {subject_key(clip.subject) for clip in clips}
    return len(subjects) > 1 and "" not in subjects


def group_clips(
    clips: Sequence[Clip], signatures: Array | None, folds: int = 5, *, labelled: bool = True
) -> Groups:
    """Find the clips that belong together: those of one subject, or else of one source.

    Copies of a file always share a group, and so do the ranges of a recording unless there are too
    few recordings. Names and looks are weaker evidence, so they join groups only while enough of
    every class stays outside to learn from.

    Parameters
    ----------
    clips
        One or more clips.
    signatures
        (clips, length) results of `clip_signature`, with a row of NaN for a clip that has none.
        With None, looks are not compared.
    folds
        The number of folds wanted, which decides whether the recordings are too few.
    labelled
        False for whole recordings, whose labels are ignored and which are never cut.
    """
    if has_subjects(clips):
        return Groups(numbered(subject_key(clip.subject) for clip in clips), "by subject")
    classes = numbered(clip.label if labelled else "" for clip in clips)
    footage = Footage.of(clips)
    parts = footage.recordings
    if labelled:
        parts = indivisible_parts(footage, classes, min(folds, int(np.bincount(classes).max())))
    # The stretches of a recording share its name and its look, and must not be joined again.
    is_cut = share_within(parts, footage.recordings) < 1
    whole = np.flatnonzero(~is_cut).tolist()
    evidence = ["recording"] if len(set(parts[whole].tolist())) < len(whole) else []
    if is_cut.any():
        evidence.append("stretch of time")
    merger = Merger(parts, classes)

    def join(kind: str, pairs: Iterable[Pair]) -> None:
        for pair in pairs:
            if merger.join(*pair) and kind not in evidence:
                evidence.append(kind)

    if not all(clip.subject for clip in clips):  # or else one person is in every clip
        known = [row for row in whole if clips[row].subject]
        join("subject", _equal(known, lambda row: subject_key(clips[row].subject)))
    names = source_names(clips, classes)
    named = [row for row in whole if names[row]]
    join("name", _equal(named, lambda row: (classes[row], names[row])))
    if signatures is not None:
        rows = _one_of_each(clips, signatures, np.where(is_cut, -1, footage.recordings))
        # Likeness is the weakest evidence, and is only for recordings that nothing else has
        # placed. Among recordings of several classes, it would chain them all together.
        alone = share_within(footage.recordings, merger.partition()) == 1
        of_one_class = share_within(classes, footage.recordings) == 1
        join("look", re_encodes(signatures, rows, classes))
        join("look", look_alikes(signatures, rows[(alone & of_one_class)[rows]], classes, folds))
    join("name", _across_classes(_equal(named, names.__getitem__), merger, len(clips) / folds))
    numbers = merger.partition()
    return Groups(numbers, _phrase(evidence, numbers.max() + 1))


def copies(clips: Sequence[Clip], signatures: Array | None) -> Array:
    """Give the same number to a clip and its re-encodes. The arguments are `group_clips`'s."""
    classes, recordings = numbered(clip.label for clip in clips), Footage.of(clips).recordings
    contents = numbered(zip(recordings.tolist(), (clip.span for clip in clips), strict=True))
    merger = Merger(contents, classes)
    if signatures is not None:
        rows = _one_of_each(clips, signatures, contents)
        for first, second in re_encodes(signatures, rows, classes):
            if recordings[first] != recordings[second]:
                merger.join(first, second)
    return merger.partition()


def _one_of_each(clips: Sequence[Clip], signatures: Array, parts: Array) -> Array:
    """Take the first clip with a signature from each part but -1, and shuffle them by their ids."""
    usable = np.flatnonzero(np.isfinite(signatures[:, 0]) & (parts >= 0))
    firsts = usable[np.unique(parts[usable], return_index=True)[1]]
    return np.array(sorted(firsts.tolist(), key=lambda row: draw(clips[row].id, 0)), int)


def _equal(rows: Iterable[int], key_of: Callable[[int], Hashable]) -> Iterator[Pair]:
    """Pair each row with the last one before it that has the same key."""
    last: dict[Hashable, int] = {}
    for row in rows:
        if (key := key_of(row)) in last:
            yield last[key], row
        last[key] = row


def _across_classes(pairs: Iterable[Pair], merger: Merger, most: float) -> Iterator[Pair]:
    """Keep the pairs that would enlarge no group within a class, nor any beyond `most` clips.

    A source that two classes share flatters neither, so it is not worth a coarser split.
    """
    for first, second in pairs:
        one, other = merger.contents(first), merger.contents(second)
        if one.keys().isdisjoint(other) and one.total() + other.total() <= most:
            yield first, second


def _phrase(evidence: list[str], count: int) -> str:
    if not evidence:
        return "one by one, as none were found to belong together"
    *others, last = evidence
    listed = f"{', '.join(others)} and {last}" if others else last
    return f"by {listed}, into {count:,} group{'s' if count > 1 else ''}"
