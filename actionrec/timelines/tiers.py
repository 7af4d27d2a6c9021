"""Tiers: sets of labels of which only one is on at a time, and each cell's share of each label."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from actionrec.arrays import Array
from actionrec.datasets.annotations import Bout
from actionrec.labels import NONE, is_none
from actionrec.settings.schema import Gaps
from actionrec.timelines import intervals

_SLIP_SECONDS = 0.25  # an overlap up to this long is an annotator's slip at a boundary
_LEAST_OVERLAP = 0.02  # of the rarer label's time, for two labels to go in separate tiers


@dataclass(frozen=True)
class Tiers:
    """The columns of a timeline's scores. Each tier has a run of them, perhaps with its "none"."""

    labels: Sequence[str]  # of each column
    limits: Sequence[int]  # the first column of each tier, and then the number of columns

    @classmethod
    def of(cls, tiers: Sequence[Sequence[str]]) -> Tiers:
        """Lay out the labels of each tier in turn."""
        labels = [label for tier in tiers for label in tier]
        return cls(labels, np.cumsum([0, *map(len, tiers)]).tolist())

    @property
    def columns(self) -> list[slice]:
        return [slice(*limits) for limits in pairwise(self.limits)]

    def log_softmax(self, logits: Array) -> Array:
        """Turn (..., columns) logits into the logs of probabilities that sum to 1 in each tier."""
        parts = []
        for columns in self.columns:
            lowered = logits[..., columns] - logits[..., columns].max(axis=-1, keepdims=True)
            parts.append(lowered - np.log(np.exp(lowered).sum(axis=-1, keepdims=True)))
        return np.concatenate(parts, axis=-1)


@dataclass(frozen=True)
class Annotation:
    """When each label is on in one recording, and the recording's cells."""

    bouts: Sequence[Bout]
    times: Array  # (cells, 2) starts and ends in seconds
    unknown: Sequence[Array] = ()  # intervals that are not background, though no bout covers them

    def unions(self) -> dict[str, Array]:
        """Give the intervals of each label, with every spelling of "none" as one."""
        limits, rows = intervals.of_bouts(self.bouts, self.times[-1, 1]), defaultdict(list)
        for row in np.flatnonzero(intervals.lengths(limits) > 0).tolist():
            label = self.bouts[row].label
            rows[NONE if is_none(label) else label].append(row)
        return {label: intervals.union(limits[own]) for label, own in rows.items()}

    def covered(self, parts: Iterable[Array]) -> Array:
        """Give, for each cell, the share of it that lies within any of these intervals."""
        union = intervals.union(np.concatenate([intervals.NO_INTERVALS, *parts]))
        within = intervals.lengths(intervals.time_within(union, self.times))
        return within / np.maximum(intervals.lengths(self.times), intervals.INSTANT_SECONDS)

    def targets(self, tiers: Tiers, gaps: Gaps) -> Array:
        """Give each label's share of each cell, as (cells, columns) float32.

        In each tier, a cell's shares sum to the part of it that is learnt from.
        """
        unions = self.unions()
        known = self.covered(unions.values()) if gaps == "ignore" else np.ones(len(self.times))
        known = np.minimum(known, 1 - self.covered(self.unknown))
        targets = np.zeros((len(self.times), len(tiers.labels)), np.float32)
        for columns in tiers.columns:
            labels, shares = tiers.labels[columns], targets[:, columns]
            for column, label in enumerate(labels):
                if label in unions and label != NONE:
                    shares[:, column] = self.covered([unions[label]])
            total = shares.sum(axis=1)
            shares /= np.maximum(total, 1)[:, None]
            if labels[-1] == NONE:
                shares[:, -1] = np.maximum(known - total, 0)
        return targets


def group_labels[Key: (str, int)](recordings: Iterable[Mapping[Key, Array]]) -> list[list[Key]]:
    """Put each label, the commonest first, in the first group with none that it overlaps.

    Each recording gives the union of each label's intervals.
    """
    seconds: Counter[Key] = Counter()
    together: Counter[frozenset[Key]] = Counter()
    for unions in recordings:
        seconds.update({label: intervals.lengths(own).sum() for label, own in unions.items()})
        for first, second in combinations(unions, 2):
            shared = intervals.lengths(intervals.time_within(unions[first], unions[second]))
            together[frozenset((first, second))] += shared[shared > _SLIP_SECONDS].sum()

    def overlap(first: Key, second: Key) -> bool:
        rarer = min(seconds[first], seconds[second])
        return together[frozenset((first, second))] > _LEAST_OVERLAP * rarer

    groups: list[list[Key]] = []
    for label in sorted(seconds, key=lambda label: (-seconds[label], label)):
        free = (group for group in groups if not any(overlap(label, other) for other in group))
        if group := next(free, None):
            group.append(label)
        else:
            groups.append([label])
    return groups


def find_tiers(annotations: Sequence[Annotation], gaps: Gaps) -> Tiers:
    """Group the labels. A tier gets a "none" if its labels are mostly off in any known cell."""
    unions = (annotation.unions() for annotation in annotations)
    groups = group_labels({label: own[label] for label in own if label != NONE} for own in unions)
    if not groups:
        return Tiers.of([])
    with_none = Tiers.of([[*sorted(group), NONE] for group in groups])
    most = np.max([each.targets(with_none, gaps).max(axis=0) for each in annotations], axis=0)
    tiers = []
    for columns in with_none.columns:
        labels, needs_none = with_none.labels[columns], most[columns][-1] > 0.5
        tiers.append(labels if needs_none else labels[:-1])
    return Tiers.of(tiers)
