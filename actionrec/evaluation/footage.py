"""Where each clip lies in its recording: overlaps, and stretches of time to cut folds from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from actionrec.arrays import Array
from actionrec.classifiers.splitting import runs_by_class
from actionrec.datasets.clips import Clip
from actionrec.evaluation.partitions import MOST_OF_A_CLASS, numbered, rows_of, share_within


@dataclass(frozen=True)
class Footage:
    """Every recording laid end to end on one axis, of which only the order has meaning."""

    recordings: Array  # (clips,) int; copies of a file are one recording
    starts: Array  # (clips,) int
    ends: Array  # (clips,) int, left out of the clip

    @classmethod
    def of(cls, clips: Sequence[Clip]) -> Self:
        """Place clips by their ranges, in frames where they have them and else in seconds."""
        recordings = numbered(clip.digest or clip.source or clip.id for clip in clips)
        limits = [(c.first, c.last + 1) if c.last >= 0 else (c.start, c.end) for c in clips]
        # Ranks keep the order of the limits, and an offset keeps each recording apart.
        ranks = np.unique(np.ravel(limits), return_inverse=True)[1].reshape(-1, 2)
        starts, ends = ranks.T + recordings * ranks.size
        return cls(recordings, starts, ends)

    def overlapping(self, chosen: Array) -> Array:
        """Mark the clips that share a frame with a chosen one. Both are (clips,) bool."""
        begun = np.searchsorted(np.sort(self.starts[chosen]), self.ends, side="left")
        finished = np.searchsorted(np.sort(self.ends[chosen]), self.starts, side="right")
        return begun > finished

    def chains(self) -> Array:
        """Number the sets of clips that overlaps connect, in order of time."""
        order = np.argsort(self.starts, kind="stable")
        reached = np.maximum.accumulate(self.ends[order])
        chains = np.zeros(len(order), int)
        chains[order[1:]] = np.cumsum(self.starts[order[1:]] >= reached[:-1])
        return chains


def indivisible_parts(footage: Footage, classes: Array, count: int) -> Array:
    """Number the parts of the footage that folds keep whole.

    These are the recordings if they are enough for `count` folds. Otherwise recordings are cut
    into stretches of time, between ranges that do not overlap where that is enough.

    Parameters
    ----------
    footage
        The clips' places.
    classes
        (clips,) class numbers.
    count
        The number of folds wanted.

    Returns
    -------
    Array
        (clips,) part numbers. Clips with the same frames are always in one part.
    """
    chains = footage.chains()
    to_cut = _too_coarse(footage.recordings, classes, count)
    in_long_chain = to_cut & _too_coarse(chains, classes, count)
    ranges = numbered(zip(footage.starts.tolist(), footage.ends.tolist(), strict=True))
    pieces = np.where(in_long_chain, ranges, len(ranges) + chains)

    stretches = np.zeros(len(pieces), int)
    for rows in rows_of(footage.recordings):
        if len(rows) > 1 and to_cut[rows[0]]:
            rows = rows[np.argsort(footage.starts[rows], kind="stable")]
            stretches[rows] = _stretches(numbered(pieces[rows].tolist()), classes[rows], count)
    return numbered(zip(footage.recordings.tolist(), stretches.tolist(), strict=True))


def _too_coarse(parts: Array, classes: Array, count: int) -> Array:
    """Mark all clips if the parts are too few, and else those of parts that cannot be spared.

    A part cannot be spared from training if it is mostly of classes that no other part has.
    """
    if parts.max() + 1 < count:
        return np.ones(len(parts), bool)
    only_here = share_within(parts, classes) == 1
    is_needed = 2 * np.bincount(parts, only_here) > np.bincount(parts)
    return is_needed[parts]


def _stretches(pieces: Array, classes: Array, count: int) -> Array:
    """Join one recording's pieces, which are numbered in order of time, into `count` stretches.

    A class that would lie almost wholly in one stretch gets stretches of its own.
    """
    class_of_piece = classes[np.unique(pieces, return_index=True)[1]]
    stretches = runs_by_class(np.zeros_like(class_of_piece), count)
    crowded = share_within(stretches, class_of_piece) > MOST_OF_A_CLASS
    apart = np.isin(class_of_piece, class_of_piece[crowded])
    own = (1 + class_of_piece) * count + runs_by_class(class_of_piece, count)
    return np.where(apart, own, stretches)[pieces]
