"""The field's measures of how well found segments match true ones."""

from collections.abc import Sequence

import numpy as np

from actionrec.arrays import Array

# For each found segment, the (IoU, row) of every true one that it overlaps, the best first.
type Overlaps = Sequence[Sequence[tuple[float, int]]]


def edit_score(first: Sequence[int], second: Sequence[int]) -> float:
    """Give one minus the Levenshtein distance over the longer length (Lea et al., 2016)."""
    shorter, longer = sorted((np.array(first), np.array(second)), key=len)
    steps = np.arange(len(longer) + 1)
    row = steps.copy()
    for symbol in shorter:
        row[1:] = np.minimum(row[:-1] + (longer != symbol), row[1:] + 1)  # replace, or delete
        row[0] += 1
        row = np.minimum.accumulate(row - steps) + steps  # insert any number of symbols
    return 1 - float(row[-1]) / max(len(longer), 1)


def segment_hits(overlaps: Overlaps, least_iou: float) -> int:
    """Count the true segments that are some found segment's best match (Lea et al., 2017)."""
    best_matches = (matches[0] for matches in overlaps if matches)
    return len({segment for iou, segment in best_matches if iou >= least_iou})


def detection_hits(overlaps: Overlaps, scores: Array, least_iou: float) -> Array:
    """Mark the detections that match, as ActivityNet does.

    In order of falling score, each takes the best true segment that is still free. `scores` and
    the boolean result are both (detections,).
    """
    hits, taken = np.zeros(len(scores), bool), set()
    for detection in np.argsort(-scores, kind="stable").tolist():
        for iou, segment in overlaps[detection]:
            if iou >= least_iou and segment not in taken:
                hits[detection] = True
                taken.add(segment)
                break
    return hits


def average_precision(hits: Array, scores: Array, true_count: int) -> float:
    """Give the area under the interpolated curve of precision against recall.

    Detections with one score make one point of the curve, so their order has no effect.

    Parameters
    ----------
    hits, scores
        (detections,) whether each matches a true segment, and its confidence.
    true_count
        The number of true segments, found or not.
    """
    rank = np.unique(-scores, return_inverse=True)[1]
    new_hits = np.bincount(rank, hits)
    precision = np.cumsum(new_hits) / np.cumsum(np.bincount(rank))
    best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
    return float(best_from_here @ new_hits) / true_count
