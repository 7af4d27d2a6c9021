"""Folds: which clips train and which are tested."""

import logging
import warnings
from collections import Counter
from dataclasses import dataclass

import numpy as np

from actionrec.arrays import Array
from actionrec.datasets.clips import TEST, TRAIN, Clip
from actionrec.errors import ActionrecError, UsageError, some_of
from actionrec.settings.schema import Data

log = logging.getLogger(__name__)

_MOST_CODEBOOKS = 5


@dataclass(frozen=True)
class Folds:
    protocol: str
    names: list[str]
    train: Array  # (folds, clips) bool
    test: Array

    def sharing(self) -> list[list[int]]:
        """Groups of folds that one codebook serves, fitted on their common training clips."""
        count = len(self.names)
        if count > _MOST_CODEBOOKS:
            return [list(range(first, count, _MOST_CODEBOOKS)) for first in range(_MOST_CODEBOOKS)]
        if 2 * self.train.all(axis=0).sum() >= self.train.sum(axis=1).max():
            return [list(range(count))]
        return [[fold] for fold in range(count)]


def make_folds(clips: list[Clip], data: Data) -> Folds:
    """Clips with no label are in no fold."""
    labelled = np.array([bool(clip.label) for clip in clips])
    if len({clip.label for clip in clips} - {""}) < 2:
        raise ActionrecError(
            "learning needs clips of two or more labels: put them in <label>/ folders, "
            "list them with a label column, or give --label REGEX"
        )
    if unlabelled := [clip.id for clip in clips if not clip.label]:
        log.warning(
            "%d clips have no label and are left out: %s", len(unlabelled), some_of(unlabelled)
        )
    clips = [clip for clip in clips if clip.label]
    protocol = data.protocol
    if protocol == "auto":
        protocol = "official" if clips[0].roles else "kfold"
    if protocol == "all":
        names, test = ["all"], np.zeros((1, len(clips)), bool)
    else:
        names, test = _TEST_SIDES[protocol](clips, data)
    train = _with_role(clips, TRAIN) if protocol == "official" else ~test
    folds = Folds(protocol, names, *np.zeros((2, len(names), len(labelled)), bool))
    folds.train[:, labelled], folds.test[:, labelled] = train, test
    return folds


def _with_role(clips: list[Clip], role: str) -> Array:
    return np.array([[own == role for own in clip.roles] for clip in clips]).T


def _official(clips: list[Clip], data: Data) -> tuple[list[str], Array]:
    if not clips[0].roles:
        raise UsageError("the official protocol needs --splits PATH, or a list with a split column")
    test = _with_role(clips, TEST)
    if not test.any():
        raise ActionrecError("none of the clips present is a test clip")
    return [f"split {n + 1}" for n in range(len(test))], test


def _subjects(clips: list[Clip]) -> Array:
    if unknown := [clip.id for clip in clips if not clip.subject]:
        raise UsageError(
            f"the subject of {some_of(unknown, 3)} is unknown: "
            "give --subject REGEX or a subject column"
        )
    subjects = np.array([clip.subject for clip in clips])
    if len(set(subjects)) < 2:
        raise UsageError(f"every clip has the subject '{subjects[0]}', so none can be held out")
    return subjects


def _one_out(groups: Array) -> tuple[list[str], Array]:
    names = np.unique(groups)
    return names.tolist(), names[:, None] == groups


def _leave_one_out(clips: list[Clip], data: Data) -> tuple[list[str], Array]:
    return [clip.id for clip in clips], np.eye(len(clips), dtype=bool)


def _leave_one_subject_out(clips: list[Clip], data: Data) -> tuple[list[str], Array]:
    return _one_out(_subjects(clips))


def _stratified(clips: list[Clip], count: int, seed: int) -> Array:
    """Test sides that keep together each subject's clips, or else the copies of one video."""
    from sklearn.model_selection import StratifiedGroupKFold

    labels = [clip.label for clip in clips]
    groups = np.array([clip.content if clip.digest else clip.id for clip in clips])
    if any(clip.subject for clip in clips):
        groups = _subjects(clips)
    else:  # numbered in order, so that changing one video moves no clip to another fold
        numbers: dict[str, int] = {}
        groups = np.array([numbers.setdefault(group, len(numbers)) for group in groups])
    sizes = Counter(labels)
    count = min(count, max(sizes.values()), len(set(groups)))
    if count < 2:
        raise ActionrecError(f"too few different clips to test on: {some_of(sorted(sizes))}")
    if small := [f"'{label}' ({size})" for label, size in sorted(sizes.items()) if size < count]:
        log.warning("too few clips to test in each of %d folds: %s", count, some_of(small))
    test = np.zeros((count, len(clips)), bool)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # said just above
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        for fold, (_, held_out) in enumerate(splitter.split(labels, labels, groups)):
            test[fold, held_out] = True
    return test[test.any(axis=1)]


def _kfold(clips: list[Clip], data: Data) -> tuple[list[str], Array]:
    test = _stratified(clips, data.folds, data.seed)
    return [f"fold {n + 1}" for n in range(len(test))], test


def _holdout(clips: list[Clip], data: Data) -> tuple[list[str], Array]:
    if not data.test_subjects:
        return ["holdout"], _stratified(clips, data.folds, data.seed)[:1]
    test = np.isin(_subjects(clips), data.test_subjects)
    if not test.any():
        raise ActionrecError(f"no clip is of data.test_subjects ({some_of(data.test_subjects)})")
    return ["holdout"], test[None]


_TEST_SIDES = {
    "official": _official,
    "kfold": _kfold,
    "holdout": _holdout,
    "leave-one-out": _leave_one_out,
    "leave-one-subject-out": _leave_one_subject_out,
}
