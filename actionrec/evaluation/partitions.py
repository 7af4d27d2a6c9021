"""Small tools for partitions, each of which is a (clips,) array of part numbers from 0."""

from collections import Counter
from collections.abc import Hashable, Iterable

import numpy as np

from actionrec.arrays import Array

# A name or a look that more than this share of a class has in common describes the class or the
# camera, not a source. Holding such a group out would also leave too little to learn from.
MOST_OF_A_CLASS = 0.75

type Pair = tuple[int, int]  # the rows of two clips


def numbered(keys: Iterable[Hashable]) -> Array:
    """Give equal keys one number, counting from 0 in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)


def rows_of(parts: Array) -> list[Array]:
    """List the rows of each part, in rising order."""
    order = np.argsort(parts, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(parts[order])) + 1)


def share_within(parts: Array, wholes: Array) -> Array:
    """For each clip, give the share of its whole, such as its class, that lies within its part."""
    cells = np.unique(parts * (wholes.max() + 1) + wholes, return_inverse=True)[1]
    return np.bincount(cells)[cells] / np.bincount(wholes)[wholes]


class Merger:
    """Joins the parts of a partition, but never so far that a class could not be trained."""

    def __init__(self, parts: Array, classes: Array) -> None:
        self._parts, self._totals = parts.tolist(), np.bincount(classes).tolist()
        self._parents = list(range(parts.max() + 1))
        self._contents: list[Counter[int]] = [Counter() for _ in self._parents]
        for part, label in zip(self._parts, classes.tolist(), strict=True):
            self._contents[part][label] += 1

    def join(self, first: int, second: int) -> bool:
        """Put two clips' parts together if that is allowed, and say whether anything changed."""
        one, other = self._root(self._parts[first]), self._root(self._parts[second])
        if one == other:
            return False
        joined = self._contents[one] + self._contents[other]
        shared = self._contents[one].keys() & self._contents[other].keys()
        if any(joined[label] > MOST_OF_A_CLASS * self._totals[label] for label in shared):
            return False
        self._parents[other], self._contents[one] = one, joined
        return True

    def contents(self, row: int) -> Counter[int]:
        """Count the clips of each class in a clip's part."""
        return self._contents[self._root(self._parts[row])]

    def partition(self) -> Array:
        """Number the parts as they now stand."""
        return numbered(map(self._root, self._parts))

    def _root(self, part: int) -> int:
        """Find the part that stands for a joined set, as union-find does."""
        while (parent := self._parents[part]) != part:
            self._parents[part] = self._parents[parent]
            part = parent
        return part
