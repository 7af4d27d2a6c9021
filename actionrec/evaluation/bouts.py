"""What a recording's bouts add up to: how often, how long and how soon each behaviour occurs."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from actionrec.arrays import Array
from actionrec.datasets.annotations import Bout
from actionrec.errors import UsageError
from actionrec.timelines import intervals

MOST_BINS = 1_000_000


@dataclass(frozen=True)
class BoutRow:
    """One behaviour in one time bin. All times are in seconds."""

    label: str
    who: str
    bin_start: float
    bin_end: float
    count: int  # the number of bouts that start in the bin
    total: float  # the time that the behaviour takes up within the bin
    mean: float | None  # the whole length of the bouts counted, on average
    first: float | None  # from the start of the bin to the first bout counted


def bout_table(
    bouts: Sequence[Bout],
    duration: float,
    bin_seconds: float | None = None,
    *,
    labels: Iterable[str] = (),
) -> list[BoutRow]:
    """Summarise a recording's bouts, with a row for each label, `who` and time bin.

    A bout is counted in the bin where it starts, and its time is shared among the bins that it
    crosses, so the bins add up to the whole recording. A point event counts, but takes no time.

    Parameters
    ----------
    bouts
        The bouts, in any order. Whatever lies outside the recording is left out.
    duration
        The recording's length in seconds.
    bin_seconds
        The length of a bin, or None for one bin. The last bin may be shorter.
    labels
        Labels that get rows even if they never occur.
    """
    edges = _bin_edges(duration, bin_seconds)
    limits: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    for bout in bouts:
        start, end = max(bout.start, 0), min(bout.end, duration)
        is_point_event = 0 <= bout.start == bout.end <= duration
        if start < end or is_point_event:
            limits[bout.label, bout.who].append((start, end))
    everyone = {who for _, who in limits} or {""}
    keys = limits.keys() | {(label, who) for label in labels for who in everyone}
    return [
        row
        for label, who in sorted(keys)
        for row in _rows(label, who, np.reshape(limits[label, who], (-1, 2)), edges)
    ]


def _bin_edges(duration: float, bin_seconds: float | None) -> Array:
    if bin_seconds is None:
        return np.array([0.0, duration])
    if not (0 < bin_seconds < math.inf and duration / bin_seconds <= MOST_BINS):
        raise UsageError(
            f"a recording of {duration:g} s cannot have bins of {bin_seconds:g} s: "
            f"give a length above 0 that makes at most {MOST_BINS:,} bins"
        )
    count = max(math.ceil((duration - intervals.INSTANT_SECONDS) / bin_seconds), 1)
    return np.r_[(np.arange(count) * bin_seconds).round(6), duration]


def _rows(label: str, who: str, limits: Array, edges: Array) -> list[BoutRow]:
    count = len(edges) - 1
    bins = np.searchsorted(edges[1:-1], limits[:, 0], side="right")
    counts = np.bincount(bins, minlength=count).tolist()
    lengths = np.bincount(bins, intervals.lengths(limits), minlength=count).tolist()
    totals = np.diff(intervals.time_within(intervals.union(limits), edges)).tolist()
    firsts = np.full(count, np.inf)
    np.minimum.at(firsts, bins, limits[:, 0] - edges[bins])
    return [
        BoutRow(
            label,
            who,
            bin_start=float(edges[n]),
            bin_end=float(edges[n + 1]),
            count=counts[n],
            total=totals[n],
            mean=lengths[n] / counts[n] if counts[n] else None,
            first=float(firsts[n]) if counts[n] else None,
        )
        for n in range(count)
    ]
