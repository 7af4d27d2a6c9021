"""Scores of predicted bouts against true ones, in continuous time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from actionrec.arrays import Array
from actionrec.datasets.annotations import Bout
from actionrec.errors import ActionrecError
from actionrec.evaluation import matching
from actionrec.evaluation.estimates import Estimate, mean_share, pooled_share
from actionrec.labels import NONE, is_none
from actionrec.settings.schema import Gaps
from actionrec.timelines import intervals
from actionrec.timelines.tiers import group_labels

F1_IOUS = (0.1, 0.25, 0.5)
MAP_IOUS = (0.3, 0.5, 0.7)


@dataclass(frozen=True)
class ClassScores:
    """How much of one label's time was found, over all recordings together."""

    label: str
    precision: Estimate  # the share of its predicted time that is true
    recall: Estimate  # the share of its true time that was predicted
    true_bouts: int
    found_bouts: int

    def as_json(self) -> dict[str, Any]:
        """Give the scores as `--json` prints them."""
        return {
            "label": self.label,
            "precision": self.precision.value,
            "precision_interval": self.precision.interval,
            "recall": self.recall.value,
            "recall_interval": self.recall.interval,
            "true_bouts": self.true_bouts,
            "found_bouts": self.found_bouts,
        }


@dataclass(frozen=True)
class TimelineScores:
    """Shares from 0 to 1. The first three are means over the recordings."""

    accuracy: Estimate  # the share of scored time in which exactly the right labels are on
    edit: Estimate  # the edit score of the order of the segments
    f1: dict[str, Estimate]  # by the least IoU of a match, such as "0.5"
    map: dict[str, float]  # by least IoU too: the mean AP of the labels that have true bouts
    per_class: list[ClassScores]
    recordings: int  # those with any scored time
    confused_seconds: dict[str, dict[str, float]]  # by true label, and then by predicted label

    def as_json(self) -> dict[str, Any]:
        """Give the scores as `--json` prints them."""
        return {
            "accuracy": self.accuracy.value,
            "interval": self.accuracy.interval,
            "edit": self.edit.value,
            "edit_interval": self.edit.interval,
            "f1": {iou: score.value for iou, score in self.f1.items()},
            "f1_interval": {iou: score.interval for iou, score in self.f1.items()},
            "map": dict(self.map),
            "per_class": [scores.as_json() for scores in self.per_class],
            "recordings": self.recordings,
            "confused_seconds": self.confused_seconds,
        }


def score_timelines(
    truth: Sequence[Sequence[Bout]],
    predicted: Sequence[Sequence[Bout]],
    durations: Sequence[float],
    *,
    gaps: Gaps,
) -> TimelineScores:
    """Score the predicted bouts of some recordings against their annotations.

    Behaviours may overlap. A moment then counts as right only if every one of them is right. Bouts
    of one label that touch are one, as they would be frame by frame. `who` must match too in a
    recording whose two sides have a name in common, and is otherwise ignored.

    Parameters
    ----------
    truth, predicted
        The bouts of each recording, in any order. mAP ranks the predicted ones by their scores.
    durations
        The recordings' lengths in seconds. Nothing past the end is scored.
    gaps
        With "ignore", unannotated time is cut out of both sides before scoring. With "background"
        it counts towards accuracy, but is not a segment. Nor is a bout labelled "none".

    Raises
    ------
    ActionrecError
        If no annotated bout lies within its recording.
    """
    every = [_compare(*each, gaps) for each in zip(truth, predicted, durations, strict=True)]
    recordings = [recording for recording in every if recording.seconds > 0]
    by_label: dict[str, list[list[_Behaviour]]] = defaultdict(lambda: [[] for _ in recordings])
    for number, recording in enumerate(recordings):
        for behaviour in recording.behaviours:
            by_label[behaviour.label][number].append(behaviour)
    pooled = [[each for some in label for each in some] for label in by_label.values()]
    annotated = [label for label in pooled if any(len(each.true.bouts) for each in label)]
    if not annotated:
        raise ActionrecError(
            "there is nothing to score against: no annotated bout lies within its recording"
        )
    return TimelineScores(
        accuracy=mean_share([_accuracy(recording) for recording in recordings]),
        edit=mean_share([_edit(recording) for recording in recordings]),
        f1={str(iou): mean_share([_f1(each, iou) for each in recordings]) for iou in F1_IOUS},
        map={
            str(iou): float(np.mean([_average_precision(label, iou) for label in annotated]))
            for iou in MAP_IOUS
        },
        per_class=[_class_scores(label, by_label[label]) for label in sorted(by_label)],
        recordings=len(recordings),
        confused_seconds=_confused_seconds(recordings),
    )


def disagreements(
    truth: Sequence[Bout], predicted: Sequence[Bout], duration: float, *, gaps: Gaps
) -> Array:
    """Find the times in one recording that count against its accuracy.

    Returns
    -------
    array of shape (stretches, 2)
        Starts and ends in seconds of the recording, in order.
    """
    wrong = _wrong_time(_compare(truth, predicted, duration, "background"))
    wrong = wrong[intervals.lengths(wrong) > intervals.INSTANT_SECONDS]
    if gaps == "ignore":
        return intervals.intersection(wrong, intervals.union(intervals.of_bouts(truth, duration)))
    return wrong


def recording_accuracy(
    truth: Sequence[Bout], predicted: Sequence[Bout], duration: float, *, gaps: Gaps
) -> float | None:
    """Give the share of one recording's scored time that is right, or None if none is scored."""
    recording = _compare(truth, predicted, duration, gaps)
    return _accuracy(recording) if recording.seconds > 0 else None


class _Side(NamedTuple):
    """One behaviour in one recording, as annotated or as predicted."""

    bouts: Array = intervals.NO_INTERVALS
    scores: Array = np.zeros(0)
    segments: Array = intervals.NO_INTERVALS  # the union of the bouts


class _Behaviour:
    """The two sides of one behaviour in one recording, and where they overlap."""

    def __init__(self, label: str, who: str, true: _Side, found: _Side) -> None:
        self.label, self.who, self.true, self.found = label, who, true, found
        self.segment_overlaps = intervals.overlaps(found.segments, true.segments)
        self.bout_overlaps = intervals.overlaps(found.bouts, true.bouts)


class _Recording(NamedTuple):
    seconds: float  # the length of its scored time
    behaviours: list[_Behaviour]


def _compare(
    truth: Sequence[Bout], predicted: Sequence[Bout], duration: float, gaps: Gaps
) -> _Recording:
    truth, predicted = _joined(truth), _joined(predicted)
    true_limits = intervals.of_bouts(truth, duration)
    found_limits = intervals.of_bouts(predicted, duration)
    if gaps == "ignore":
        annotated = intervals.union(true_limits)
        true_limits = intervals.time_within(annotated, true_limits)
        found_limits = intervals.time_within(annotated, found_limits)
        duration = float(intervals.lengths(annotated).sum())
    by_who = any({bout.who for bout in truth} & {bout.who for bout in predicted})
    true, found = _sides(truth, true_limits, by_who), _sides(predicted, found_limits, by_who)
    behaviours = [
        _Behaviour(*key, true.get(key, _Side()), found.get(key, _Side()))
        for key in sorted(true.keys() | found.keys())
    ]
    return _Recording(duration, behaviours)


def _joined(bouts: Sequence[Bout]) -> list[Bout]:
    """Make one bout of those of a behaviour that follow each other with no gap."""
    joined: list[Bout] = []
    for bout in sorted(bouts, key=lambda bout: (bout.label, bout.who, bout.start)):
        if joined and _continues(joined[-1], bout):
            last = joined[-1]
            joined[-1] = replace(last, end=bout.end, score=max(last.score, bout.score))
        else:
            joined.append(bout)
    return joined


def _continues(earlier: Bout, later: Bout) -> bool:
    is_same = (earlier.label, earlier.who) == (later.label, later.who)
    touches = abs(later.start - earlier.end) <= intervals.INSTANT_SECONDS
    return is_same and touches and earlier.start < earlier.end  # nothing continues a point event


def _sides(bouts: Sequence[Bout], limits: Array, by_who: bool) -> dict[tuple[str, str], _Side]:
    """Sort the bouts that have any scored time by their label and who does them."""
    rows_by_key = defaultdict(list)
    for row in np.flatnonzero(intervals.lengths(limits) > intervals.INSTANT_SECONDS).tolist():
        if not is_none(bouts[row].label):
            rows_by_key[bouts[row].label, bouts[row].who if by_who else ""].append(row)
    scores = np.nan_to_num(np.array([bout.score for bout in bouts], float))
    return {
        key: _Side(limits[rows], scores[rows], intervals.union(limits[rows]))
        for key, rows in rows_by_key.items()
    }


def _wrong_time(recording: _Recording) -> Array:
    wrong = [
        intervals.symmetric_difference(b.true.segments, b.found.segments)
        for b in recording.behaviours
    ]
    return intervals.union(np.concatenate([intervals.NO_INTERVALS, *wrong]))


def _accuracy(recording: _Recording) -> float:
    wrong_seconds = float(intervals.lengths(_wrong_time(recording)).sum())
    return max(1 - wrong_seconds / recording.seconds, 0.0)


def _confused_seconds(recordings: list[_Recording]) -> dict[str, dict[str, float]]:
    """Sum the time for which each label was predicted while each label was true."""
    totals: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for recording in recordings:
        for who in sorted({behaviour.who for behaviour in recording.behaviours}) or [""]:
            own = [behaviour for behaviour in recording.behaviours if behaviour.who == who]
            true = _with_background({b.label: b.true.segments for b in own}, recording.seconds)
            found = _with_background({b.label: b.found.segments for b in own}, recording.seconds)
            # A label that is rightly found is confused with nothing else that goes on then.
            missed, false = _without(true, found), _without(found, true)
            for true_label, found_label in product(true, found):
                rows, columns = (true, found) if true_label == found_label else (missed, false)
                while_true = intervals.time_within(rows[true_label], columns[found_label])
                totals[true_label][found_label] += float(intervals.lengths(while_true).sum())
    return {
        label: {other: round(time, 3) for other, time in sorted(row.items()) if round(time, 3)}
        for label, row in sorted(totals.items())
    }


def _without(segments: dict[str, Array], others: dict[str, Array]) -> dict[str, Array]:
    """Give each label's time, less that which it has on the other side too."""
    return {
        label: intervals.intersection(own, intervals.symmetric_difference(own, others[label]))
        if label in others
        else own
        for label, own in segments.items()
    }


def _with_background(segments: dict[str, Array], seconds: float) -> dict[str, Array]:
    """Add the time that no label takes up, as that of "none"."""
    taken = intervals.union(np.concatenate([intervals.NO_INTERVALS, *segments.values()]))
    segments = segments | {NONE: intervals.symmetric_difference(np.array([[0, seconds]]), taken)}
    return {
        label: own
        for label, own in segments.items()
        if np.any(np.diff(own) > intervals.INSTANT_SECONDS)
    }


def _edit(recording: _Recording) -> float:
    """Give the edit score, tier by tier, since behaviours that overlap have no order."""
    behaviours = recording.behaviours

    def in_order(sides: dict[int, _Side]) -> list[int]:
        starts = [(start, n) for n, side in sides.items() for start in side.segments[:, 0]]
        return [number for _, number in sorted(starts)]

    scores, lengths = [], []
    for tier in group_labels([{n: each.true.segments for n, each in enumerate(behaviours)}]):
        true = in_order({n: behaviours[n].true for n in tier})
        found = in_order({n: behaviours[n].found for n in tier})
        scores.append(matching.edit_score(true, found))
        lengths.append(max(len(true), len(found)))
    return float(np.average(scores, weights=lengths)) if scores else 1.0


def _f1(recording: _Recording, least_iou: float) -> float:
    """Give the segmental F1, which is 1 where there is nothing to find and nothing was found."""
    hits = sum(matching.segment_hits(b.segment_overlaps, least_iou) for b in recording.behaviours)
    segments = sum(len(b.true.segments) + len(b.found.segments) for b in recording.behaviours)
    return 2 * hits / segments if segments else 1.0


def _average_precision(behaviours: list[_Behaviour], least_iou: float) -> float:
    hits = [matching.detection_hits(b.bout_overlaps, b.found.scores, least_iou) for b in behaviours]
    scores = np.concatenate([behaviour.found.scores for behaviour in behaviours])
    true_count = sum(len(behaviour.true.bouts) for behaviour in behaviours)
    return matching.average_precision(np.concatenate(hits), scores, true_count)


def _class_scores(label: str, by_recording: list[list[_Behaviour]]) -> ClassScores:
    true, found, shared = np.zeros((3, len(by_recording)))  # seconds
    true_bouts = found_bouts = 0
    for number, behaviours in enumerate(by_recording):
        for behaviour in behaviours:
            true_segments, found_segments = behaviour.true.segments, behaviour.found.segments
            true[number] += intervals.lengths(true_segments).sum()
            found[number] += intervals.lengths(found_segments).sum()
            while_true = intervals.time_within(true_segments, found_segments)
            shared[number] += intervals.lengths(while_true).sum()
            true_bouts += len(true_segments)
            found_bouts += len(found_segments)
    precision, recall = pooled_share(shared, found), pooled_share(shared, true)
    return ClassScores(label, precision, recall, true_bouts, found_bouts)
