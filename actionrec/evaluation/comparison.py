"""Several results side by side, each tested against the first."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from actionrec.evaluation.clips import Metrics, are_paired, compare, evaluate
from actionrec.evaluation.estimates import sign_test
from actionrec.evaluation.timelines import TimelineResult
from actionrec.store.predictions import Predictions

_CLIP_KEYS = ("accuracy", "interval", "mean_class_accuracy", "tested", "folds", "protocol")
_TIMELINE_KEYS = ("accuracy", "interval", "edit", "f1", "map", "recordings")


def compare_predictions(paths: Sequence[Path], results: Sequence[Predictions]) -> list[Metrics]:
    """Give a row of figures for each result on clips.

    A row's `against_first` holds its paired test, or None if it is the first or tests other clips.
    """
    tests = [
        compare(each, results[0]) if are_paired(each, results[0]) else None for each in results[1:]
    ]
    return _rows(paths, [evaluate(each) for each in results], _CLIP_KEYS, tests)


def compare_timelines(paths: Sequence[Path], results: Sequence[TimelineResult]) -> list[Metrics]:
    """Give a row of figures for each result on timelines, with a sign test over recordings."""
    tests = [_paired_test(each, results[0]) for each in results[1:]]
    return _rows(paths, [each.metrics() for each in results], _TIMELINE_KEYS, tests)


def short_names(paths: Sequence[str]) -> list[str]:
    """Name paths by what tells them apart, leaving out the beginning and end that all share."""
    parts = [Path(os.path.abspath(path)).parts for path in paths]
    while all(len(each) > 1 for each in parts) and len({each[0] for each in parts}) == 1:
        parts = [each[1:] for each in parts]
    while all(len(each) > 1 for each in parts) and len({each[-1] for each in parts}) == 1:
        parts = [each[:-1] for each in parts]
    return [os.path.join(*each) for each in parts]


def _rows(
    paths: Sequence[Path],
    metrics: Sequence[Metrics],
    keys: Sequence[str],
    tests: Sequence[Metrics | None],
) -> list[Metrics]:
    names = short_names([str(path) for path in paths])
    return [
        {"name": name, "path": str(path), **{key: own[key] for key in keys}, "against_first": test}
        for name, path, own, test in zip(names, paths, metrics, [None, *tests], strict=True)
    ]


def _paired_test(result: TimelineResult, first: TimelineResult) -> Metrics | None:
    own, others = _accuracy_by_video(result), _accuracy_by_video(first)
    if own.keys() != others.keys() or result.gaps != first.gaps:
        return None
    gains = np.array([own[video] - others[video] for video in own]).round(9)
    wins, losses = int((gains > 0).sum()), int((gains < 0).sum())
    return {"difference": float(gains.mean()), "p_value": sign_test(wins, losses)}


def _accuracy_by_video(result: TimelineResult) -> dict[str, float]:
    scored = zip(result.timelines, result.accuracies(), strict=True)
    return {timeline.video: accuracy for timeline, accuracy in scored if accuracy is not None}
