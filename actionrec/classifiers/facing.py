"""What the odd parts of vectors say of a class, whichever way the actor faces.

Mirroring a clip negates the odd part of its vectors, so a linear model that is to ignore the
mirror must drop that part. Yet it tells how one motion's direction goes with another's, such as
whether the arms swing with the walk or against it. So each class's samples are turned to face
the same way, a regression is fitted to them, and only the size of its score counts.
"""

import numpy as np

from actionrec.arrays import Array, Arrays
from actionrec.classifiers.kernels import Comparisons, KernelWeights
from actionrec.classifiers.table import VectorTable

_WEIGHT = 0.3  # of this score, beside that of the even parts


def facing_weights(
    table: VectorTable, rows: Array, targets: Array, products: Comparisons, chosen: KernelWeights
) -> Arrays:
    """Fit weights w for the odd parts, such that |Σ odd · w| over the channels scores a class.

    Parameters
    ----------
    rows
        The table's rows to learn from.
    targets
        (rows, classes), positive at each sample's own class and otherwise zero.
    products
        The inner products of these rows with each other.

    Returns
    -------
    Arrays
        (length, classes) float32 for each channel that has an odd part.
    """
    factors = {name: f for name, f in chosen.factors.items() if table.shapes[name][0] == 2}
    share = sum(factors.values())
    if not share:
        return {}
    kernel = np.sum([products[name][1] * (f / share) for name, f in factors.items()], axis=0)
    turned = targets * facings(kernel, targets.argmax(axis=1))[:, None]
    dual = np.linalg.solve(kernel + np.eye(len(rows)) / chosen.c, turned).astype(np.float32)
    return {
        name: table.read(name, rows, slice(1, 2))[0].T @ dual * np.float32(_WEIGHT * factor)
        for name, factor in factors.items()
    }


def facings(kernel: Array, labels: Array) -> Array:
    """Give each sample the sign, ±1, under which it agrees best with the rest of its class.

    The signs are those of the leading eigenvector of the class's part of the `kernel` matrix.
    """
    signs = np.ones(len(labels))
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label)
        agreement = kernel[np.ix_(own, own)] * (1 - np.eye(len(own)))
        _, directions = np.linalg.eigh(agreement)
        signs[own] = np.where(directions[:, -1] < 0, -1, 1)
    return signs
