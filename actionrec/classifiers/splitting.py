"""Deal groups of samples into folds that each hold a fair share of every class."""

from hashlib import blake2b

import numpy as np

from actionrec.arrays import Array

type _Contents = list[tuple[int, int]]  # a group's classes, each with its number of samples
_UNTRAINABLE = 1000.0  # the cost of a fold that holds a whole class; overfilling costs at most 1


def inner_folds(labels: Array, groups: Array, count: int, seed: int = 0) -> Array:
    """Give each sample a fold, keeping groups whole and sharing every class out evenly.

    A group goes to a fold drawn from its own name and the seed, or else to the next one with room.
    So a change to one group moves few of the others.

    Parameters
    ----------
    labels
        (samples,) classes, as numbers or text.
    groups
        (samples,) groups, as numbers or text. If there is only one, nothing could be held out, so
        each class is cut into runs of consecutive samples instead.
    count
        The number of folds wanted. There are fewer only if there are fewer groups.
    seed
        Another seed gives other folds.

    Returns
    -------
    Array
        (samples,) fold numbers from 0. No fold is empty.
    """
    classes = np.unique(labels, return_inverse=True)[1]
    names, members = np.unique(groups, return_inverse=True)
    if len(names) < 2:
        return runs_by_class(classes, count)
    contents = _contents(members, classes)
    draws = [draw(name, seed) for name in names.tolist()]
    sizes = np.bincount(members).tolist()
    order = sorted(range(len(names)), key=lambda group: (-sizes[group], draws[group]))

    dealer = _Dealer(np.bincount(classes).tolist(), min(int(count), len(names)))
    folds = np.zeros(len(names), int)
    for dealt, group in enumerate(order):
        folds[group] = dealer.place(contents[group], draws[group], len(order) - dealt)
    return folds[members]


def runs_by_class(classes: Array, count: int) -> Array:
    """Cut each class, in the order given, into at most `count` runs, and number them from 0."""
    runs = np.zeros(len(classes), int)
    for each in np.unique(classes):
        rows = np.flatnonzero(classes == each)
        runs[rows] = np.arange(len(rows)) * min(count, len(rows)) // len(rows)
    return runs


def _contents(members: Array, classes: Array) -> list[_Contents]:
    class_count = int(classes.max()) + 1
    pairs, sizes = np.unique(members * class_count + classes, return_counts=True)
    contents: list[_Contents] = [[] for _ in range(members.max() + 1)]
    for pair, size in zip(pairs.tolist(), sizes.tolist(), strict=True):
        group, label = divmod(pair, class_count)
        contents[group].append((label, size))
    return contents


def draw(name: object, seed: int) -> int:
    """Give a random number that depends on nothing but a name and the seed."""
    return int.from_bytes(blake2b(ascii((seed, name)).encode(), digest_size=8).digest())


class _Dealer:
    """Keeps count of what each fold holds while the groups are placed, largest first."""

    def __init__(self, totals: list[int], count: int) -> None:
        self._totals, self._count = totals, count
        # The classes take turns in which folds get their odd samples.
        self._quotas = [
            [(total + (fold + label) % count) // count for label, total in enumerate(totals)]
            for fold in range(count)
        ]
        self._held = [[0] * len(totals) for _ in range(count)]
        self._empty = set(range(count))

    def place(self, contents: _Contents, start: int, groups_left: int) -> int:
        """Add a group to the fold that it overfills least, and return that fold."""
        best, least = 0, np.inf
        for step in range(self._count):
            fold = (start + step) % self._count
            if groups_left <= len(self._empty) and fold not in self._empty:
                continue
            if (cost := self._cost(contents, fold)) < least:
                best, least = fold, cost
            if least == 0:
                break
        self._empty.discard(best)
        for label, size in contents:
            self._held[best][label] += size
        return best

    def _cost(self, contents: _Contents, fold: int) -> float:
        cost = 0.0
        for label, size in contents:
            held, total = self._held[fold][label], self._totals[label]
            cost += max(held + size - self._quotas[fold][label], 0) / total
            if held and held + size == total:
                cost += _UNTRAINABLE
        return cost
