"""Folds: which clips train and which are tested."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from actionrec.arrays import Array
from actionrec.classifiers.splitting import inner_folds
from actionrec.datasets.clips import TEST, TRAIN, Clip
from actionrec.errors import ActionrecError, UsageError, some_of
from actionrec.evaluation.footage import Footage
from actionrec.evaluation.grouping import Groups, copies, group_clips, has_subjects, subject_key
from actionrec.settings.schema import Data

log = logging.getLogger(__name__)

NO_GROUP = -1  # the group number of a clip that is in no fold
_MOST_CODEBOOKS = 5


@dataclass(frozen=True)
class Folds:
    """The two sides of each fold. A clip can be on neither, if it shows what a tested one does."""

    protocol: str
    names: list[str]
    train: Array  # (folds, clips) bool
    test: Array  # (folds, clips) bool
    groups: Groups

    def sharing(self) -> list[list[int]]:
        """List the sets of folds that share a codebook, fitted on their common training clips."""
        count = len(self.names)
        if count > _MOST_CODEBOOKS:
            return [list(range(first, count, _MOST_CODEBOOKS)) for first in range(_MOST_CODEBOOKS)]
        always_trained, most_trained = self.train.all(axis=0).sum(), self.train.sum(axis=1).max()
        if 2 * always_trained >= most_trained:
            return [list(range(count))]
        return [[fold] for fold in range(count)]


class _Sides(NamedTuple):
    names: list[str]
    train: Array
    test: Array


def needs_signatures(clips: Sequence[Clip], data: Data) -> bool:
    """Whether `make_folds` needs signatures: if subjects are unknown, or to find re-encodes."""
    used = [clip for clip in clips if clip.label] or clips
    return data.protocol == "leave-one-out" or not has_subjects(used)


def make_folds(
    clips: Sequence[Clip], data: Data, signatures: Array | None, *, labelled: bool = True
) -> Folds:
    """Split clips by the protocol in the settings.

    Parameters
    ----------
    clips
        The data set. Clips with no label are in no fold, and their group is `NO_GROUP`.
    data
        The protocol, and its number of folds, test subjects and seed.
    signatures
        (clips, length) results of `clip_signature`, with a row of NaN for a clip that has none.
        With None, looks are not compared.
    labelled
        False for whole recordings. Every one takes part, whatever its label, and none is cut.

    Raises
    ------
    ActionrecError
        If the protocol cannot be carried out on these clips.
    """
    used = _with_labels(clips) if labelled else np.ones(len(clips), bool)
    clips = [clip for clip, is_used in zip(clips, used, strict=True) if is_used]
    if signatures is not None and not used.all():
        signatures = signatures[used]
    protocol = _protocol(clips, data)
    groups = group_clips(clips, signatures, data.folds, labelled=labelled)

    if protocol == "all":
        sides = _Sides(["all"], np.ones((1, len(clips)), bool), np.zeros((1, len(clips)), bool))
    elif protocol == "official":
        sides = _given(clips, data)
    elif protocol == "leave-one-out":
        sides = _each_clip(clips, signatures)
    elif protocol == "leave-one-subject-out":
        sides = _each_subject(clips)
    elif data.test_subjects:
        sides = _named_subjects(clips, data)
    elif protocol == "holdout" and clips[0].roles:
        sides = _given(clips, data)
    else:
        sides = _stratified(clips, data, groups, labelled)
    if protocol == "holdout":
        sides = _Sides(["holdout"], sides.train[:1], sides.test[:1])
    if not (trainable := sides.train.any(axis=1)).all():
        raise ActionrecError(
            f"no clip is left to train on in {sides.names[trainable.argmin()]}: "
            "add clips that are not tested, and that neither copy nor overlap a tested one"
        )

    train, test = np.zeros((2, len(sides.names), len(used)), bool)
    numbers = np.full(len(used), NO_GROUP)
    train[:, used], test[:, used], numbers[used] = sides.train, sides.test, groups.numbers
    return Folds(protocol, sides.names, train, test, Groups(numbers, groups.how))


def _with_labels(clips: Sequence[Clip]) -> Array:
    if len({clip.label for clip in clips} - {""}) < 2:
        raise ActionrecError(
            "learning needs clips of two or more labels: put them in <label>/ folders, "
            "fill in a list's label column, or give --label REGEX"
        )
    if unlabelled := [clip.id for clip in clips if not clip.label]:
        log.warning(
            "%d clips have no label and are left out: %s", len(unlabelled), some_of(unlabelled)
        )
    return np.array([bool(clip.label) for clip in clips])


def _protocol(clips: Sequence[Clip], data: Data) -> str:
    if data.test_subjects:
        if data.protocol not in ("auto", "holdout"):
            raise UsageError(
                f"data.test_subjects has no meaning with the protocol '{data.protocol}': "
                "give --protocol holdout, or name no test subjects"
            )
        return "holdout"
    if data.protocol == "auto":
        return "official" if clips[0].roles else "kfold"
    return data.protocol


def _holding_out(clips: Sequence[Clip], names: list[str], test: Array) -> _Sides:
    """Train each fold on the clips that share no frame with those that it tests."""
    footage = Footage.of(clips)
    return _Sides(names, np.array([~footage.overlapping(tested) for tested in test]), test)


def _each_clip(clips: Sequence[Clip], signatures: Array | None) -> _Sides:
    sides = _holding_out(clips, [clip.id for clip in clips], np.eye(len(clips), dtype=bool))
    originals = copies(clips, signatures)
    return sides._replace(train=sides.train & (originals[:, None] != originals))


def _with_role(clips: Sequence[Clip], role: str) -> Array:
    return np.array([[own == role for own in clip.roles] for clip in clips]).T


def _given(clips: Sequence[Clip], data: Data) -> _Sides:
    """Take the sides from official lists, a list's split column, or train and test folders."""
    if not clips[0].roles:
        raise UsageError("the official protocol needs --splits PATH, or a list with a split column")
    train, test = _with_role(clips, TRAIN), _with_role(clips, TEST)
    if not test.any():
        raise ActionrecError("none of the clips present is a test clip")
    if repeated := _on_both_sides(clips, train, test):
        problem = f"the same footage is in both train and test: {repeated}"
        if not data.splits:
            raise ActionrecError(f"{problem}; keep each on one side only")
        log.warning("%s; the lists are followed as published", problem)
    return _Sides([f"split {n + 1}" for n in range(len(test))], train, test)


def _on_both_sides(clips: Sequence[Clip], train: Array, test: Array) -> str:
    """Name the training and test clips that share frames, with those of a recording together."""
    footage, repeated = Footage.of(clips), np.zeros(len(clips), bool)
    for trained, tested in zip(train, test, strict=True):
        repeated |= trained & footage.overlapping(tested)
        repeated |= tested & footage.overlapping(trained)
    rows = np.flatnonzero(repeated)
    return some_of(clips[row].id for row in rows[np.argsort(footage.starts[rows], kind="stable")])


def _subjects(clips: Sequence[Clip]) -> Array:
    if unknown := [clip.id for clip in clips if not clip.subject]:
        raise UsageError(
            f"the subject of {some_of(unknown, 3)} is unknown: "
            "give --subject REGEX or a subject column"
        )
    if not has_subjects(clips):
        raise UsageError(
            f"every clip has the subject '{clips[0].subject}', so none can be held out"
        )
    return np.array([subject_key(clip.subject) for clip in clips])


def _each_subject(clips: Sequence[Clip]) -> _Sides:
    subjects = _subjects(clips)
    keys, firsts = np.unique(subjects, return_index=True)
    return _holding_out(clips, [clips[row].subject for row in firsts], keys[:, None] == subjects)


def _named_subjects(clips: Sequence[Clip], data: Data) -> _Sides:
    subjects = _subjects(clips)
    meant = {name: _subjects_meant(name, np.unique(subjects)) for name in data.test_subjects}
    if unknown := [name for name, found in meant.items() if not found]:
        raise UsageError(
            f"data.test_subjects names {some_of(unknown)}, but no clip is of that subject; "
            f"the subjects are {some_of(np.unique(subjects))}"
        )
    test = np.isin(subjects, [subject for found in meant.values() for subject in found])
    sides = _holding_out(clips, ["holdout"], test[None])
    if clips[0].roles and not data.splits:  # what the user marked as test is never trained on
        sides.train[0] &= _with_role(clips, TRAIN)[0]
    return sides


def _subjects_meant(name: str, subjects: Array) -> list[str]:
    """Find the subject of this name, or else those whose numbers lie in a range such as `17-25`."""
    if subject_key(name) in subjects:
        return [subject_key(name)]
    if not (limits := re.fullmatch(r"([0-9]+)-([0-9]+)", name)):
        return []
    first, last = map(int, limits.groups())
    return [each for each in subjects.tolist() if each.isdecimal() and first <= int(each) <= last]


def _stratified(clips: Sequence[Clip], data: Data, groups: Groups, labelled: bool) -> _Sides:
    """Deal whole groups into folds, with a fair share of every class in each."""
    if any(clip.subject for clip in clips):
        _subjects(clips)  # refuses subjects that cannot be kept apart
    labels = [clip.label if labelled else "" for clip in clips]
    sizes = Counter(labels)
    count = min(data.folds, max(sizes.values()), groups.numbers.max() + 1)
    if count < 2:
        listed = sorted(sizes) if labelled else [clip.id for clip in clips]
        raise ActionrecError(f"too few different clips to test on: {some_of(listed)}")
    if small := [f"'{label}' ({size})" for label, size in sorted(sizes.items()) if size < count]:
        log.warning("too few clips to test in each of %d folds: %s", count, some_of(small))
    # A group goes by its first clip's id, which other groups' changes leave alone.
    firsts = np.unique(groups.numbers, return_index=True)[1]
    ids = np.array([clips[row].id for row in firsts.tolist()], object)
    folds = inner_folds(np.array(labels), ids[groups.numbers], count, data.seed)
    folds_of_class = Counter(label for label, _ in set(zip(labels, folds.tolist(), strict=True)))
    if lone := [label for label in sorted(sizes) if folds_of_class[label] == 1]:
        log.warning("all from one source, so never trained on when tested: %s", some_of(lone))
    names = [f"fold {n + 1}" for n in range(count)]
    return _holding_out(clips, names, np.arange(count)[:, None] == folds)
