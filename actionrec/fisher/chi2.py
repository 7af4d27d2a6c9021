"""The χ² distance between signed vectors."""

import numpy as np

from actionrec.arrays import Array
from actionrec.native.jit import kernel

_STRIP = 2048  # values of each vector that are compared while they are cached


def chi2_distances(first: Array, second: Array) -> Array:
    """Give the (n, m) χ² distances between (n, length) and (m, length) vectors.

    The distance is Σ (a - b)² / (a + b) over the positive and the negative parts of every value.
    Whatever their signs, two values give (a - b)² / (|a| + |b|), so nothing need be split.
    """
    if first.shape[1] != second.shape[1]:  # the kernel checks no bounds
        raise ValueError(f"vectors of {first.shape[1]} and {second.shape[1]} values do not match")
    return _chi2(np.ascontiguousarray(first, np.float32), np.ascontiguousarray(second, np.float32))


@kernel
def _chi2(first: Array, second: Array) -> Array:
    distances = np.zeros((len(first), len(second)), np.float32)
    for start in range(0, first.shape[1], _STRIP):
        for j in range(len(second)):
            b = second[j, start : start + _STRIP]
            for i in range(len(first)):
                a, total = first[i, start : start + _STRIP], np.float32(0)
                for d in range(len(a)):
                    total += (a[d] - b[d]) ** 2 / max(abs(a[d]) + abs(b[d]), np.float32(1e-20))
                distances[i, j] += total
    return distances
