"""Intervals of time, as (count, 2) arrays of starts and ends in seconds."""

from collections.abc import Sequence

import numpy as np

from actionrec.arrays import Array
from actionrec.datasets.annotations import Bout

INSTANT_SECONDS = 1e-6  # anything shorter is an error of rounding
POINT_SECONDS = 0.5  # the length of the bout, centred on it, that stands for a point event
NO_INTERVALS = np.zeros((0, 2))


def of_bouts(bouts: Sequence[Bout], duration: float) -> Array:
    """Give the bouts' limits within the recording, with point events made short bouts."""
    limits = np.array([(bout.start, bout.end) for bout in bouts], float).reshape(-1, 2)
    limits[lengths(limits) == 0] += (-POINT_SECONDS / 2, POINT_SECONDS / 2)
    return limits.clip(0, duration)


def lengths(intervals: Array) -> Array:
    """Give each interval's length in seconds."""
    return intervals[:, 1] - intervals[:, 0]


def union(intervals: Array) -> Array:
    """Join the intervals that touch or overlap, and put them in order."""
    if not len(intervals):
        return intervals
    starts, ends = intervals[np.argsort(intervals[:, 0])].T
    reached = np.maximum.accumulate(ends)
    gap_follows = starts[1:] > reached[:-1] + INSTANT_SECONDS
    return np.stack([starts[np.r_[True, gap_follows]], reached[np.r_[gap_follows, True]]], axis=1)


def time_within(kept: Array, times: Array) -> Array:
    """Read times on a clock that runs only during the kept intervals.

    Parameters
    ----------
    kept
        (count, 2) intervals in order and apart, as `union` gives them.
    times
        Seconds, of any shape.

    Returns
    -------
    Array
        For each time, the seconds of `kept` that come before it.
    """
    if not len(kept):
        return np.zeros_like(times)
    elapsed = np.r_[0, np.cumsum(lengths(kept))]
    at_limits = np.repeat(elapsed, 2)[1:-1]  # one interval's end reads the same as the next's start
    return np.interp(times, kept.ravel(), at_limits)


def symmetric_difference(first: Array, second: Array) -> Array:
    """Find the time that exactly one of two unions covers."""
    # Each limit of either union switches between agreeing and differing.
    return np.sort(np.r_[first.ravel(), second.ravel()]).reshape(-1, 2)


def intersection(first: Array, second: Array) -> Array:
    """Find the time that both of two unions cover."""
    both = symmetric_difference(union(np.r_[first, second]), symmetric_difference(first, second))
    return union(both[lengths(both) > INSTANT_SECONDS])


def overlaps(queries: Array, targets: Array) -> list[list[tuple[float, int]]]:
    """For each query, list the targets that it overlaps as (IoU, row), the best first.

    IoU is the length of two intervals' intersection over that of their union. Of targets with an
    equal IoU, the earliest comes first.
    """
    order = np.argsort(targets[:, 0], kind="stable")
    lows = np.searchsorted(np.maximum.accumulate(targets[order, 1]), queries[:, 0], side="right")
    highs = np.searchsorted(targets[order, 0], queries[:, 1], side="left")
    limits, found = targets.tolist(), []
    for (start, end), low, high in zip(queries.tolist(), lows, highs, strict=True):
        scored = []
        for row in order[low:high].tolist():
            other_start, other_end = limits[row]
            if (shared := min(end, other_end) - max(start, other_start)) > 0:
                iou = shared / (max(end, other_end) - min(start, other_start))
                scored.append((round(iou, 9), row))  # so that exactly a half reaches 0.5
        found.append(sorted(scored, key=lambda pair: -pair[0]))
    return found


def run_lengths(flags: Array) -> Array:
    """Give each true flag the length of the run of true ones that it is in, and the others 0."""
    runs = np.cumsum(~flags)
    return np.bincount(runs, flags)[runs] * flags
