"""A recording's lanes, one for each stay of each actor, and which annotations belong to each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from actionrec.arrays import Array
from actionrec.datasets.annotations import Bout
from actionrec.datasets.clips import folded
from actionrec.errors import ActionrecError, some_of
from actionrec.timelines import intervals
from actionrec.timelines.tiers import Annotation

_LEAST_OVERLAP = 0.2  # IoU of an annotation's box with that of the actor that it means
_LEAST_ABSENCE = 1e-3  # seconds between two of an actor's cells, from which a new stay begins


@dataclass(frozen=True)
class Lane:
    """One actor's consecutive cells. The whole picture is a lane whose `who` is empty."""

    who: str
    rows: Array  # (cells,) among those stored for the recording
    times: Array  # (cells, 2)
    boxes: Array  # (cells, 4); NaN for the whole picture
    activity: Array  # (cells,)

    def during(self, start: float, end: float) -> Array:
        """Mark the cells that overlap this stretch of seconds."""
        return (self.times[:, 1] > start) & (self.times[:, 0] < end)

    def box_at(self, time: float) -> Array:
        """Give the box in the cell that holds this time, or else in the nearest cell."""
        return self.boxes[min(int(np.searchsorted(self.times[:, 1], time)), len(self.boxes) - 1)]


def lanes_of(who: Array, times: Array, boxes: Array, activity: Array) -> list[Lane]:
    """Gather a recording's cells by actor. One who leaves and returns has a lane for each stay.

    The arrays have a row for each cell: `who` and `activity` are (cells,), `times` is (cells, 2)
    in seconds, and `boxes` is (cells, 4) in the video's pixels.
    """
    lanes = []
    for name in np.unique(who).tolist():
        own = np.flatnonzero(who == name)
        returns = np.flatnonzero(times[own[1:], 0] > times[own[:-1], 1] + _LEAST_ABSENCE) + 1
        for rows in np.split(own, returns if name else []):
            lanes.append(Lane(name, rows, times[rows], boxes[rows], activity[rows]))
    return lanes


def annotate(lanes: Sequence[Lane], bouts: Sequence[Bout], video: str) -> list[Annotation]:
    """Give each bout to the actor with its box or its name, or else to the one who moves most.

    In that last case, what the others do meanwhile is not known, and is not learnt from.
    """
    if [lane.who for lane in lanes] == [""]:
        return [Annotation(bouts, lanes[0].times)]
    own: list[list[Bout]] = [[] for _ in lanes]
    unknown: list[list[Array]] = [[] for _ in lanes]
    names = {folded(lane.who) for lane in lanes}
    for bout in bouts:
        (limits,) = intervals.of_bouts([bout], np.inf)
        present = [n for n, lane in enumerate(lanes) if lane.during(*limits).any()]
        if bout.box:
            overlaps = {n: box_overlap(bout.box, lanes[n].box_at(limits.mean())) for n in present}
            meant = [n for n in _greatest(overlaps) if overlaps[n] > _LEAST_OVERLAP]
        elif folded(bout.who) in names:
            meant = [n for n in present if folded(lanes[n].who) == folded(bout.who)]
        elif bout.who and len({lanes[n].who for n in present}) > 1:
            raise ActionrecError(
                f"{video}: '{bout.who}' is annotated at {bout.start:g} s, but those in view are "
                f"called {some_of(lanes[n].who for n in present)}. Use those names, or give boxes"
            )
        else:
            motion = {n: lanes[n].activity[lanes[n].during(*limits)].sum() for n in present}
            meant = _greatest(motion)
            for n in set(present).difference(meant):
                unknown[n].append(limits[None])
        for n in meant:
            own[n].append(replace(bout, who=lanes[n].who))
    return [Annotation(b, lane.times, u) for lane, b, u in zip(lanes, own, unknown, strict=True)]


def _greatest(values: dict[int, float]) -> list[int]:
    """List the one key with the greatest value, the last of any that tie, or nothing if empty."""
    return sorted(values, key=values.__getitem__)[-1:]


def box_overlap(first: Sequence[float] | Array, second: Sequence[float] | Array) -> float:
    """Give the intersection over union of two boxes of left, top, width and height."""
    boxes = np.array([first, second], float)
    corners, sizes = boxes[:, :2], boxes[:, 2:]
    shared = ((corners + sizes).min(axis=0) - corners.max(axis=0)).clip(0).prod()
    return float(shared / max(sizes.prod(axis=1).sum() - shared, 1e-9))
