"""How many tracks each clip gives to a codebook."""

import numpy as np

from actionrec.arrays import Array


def quotas(counts: Array, total: int) -> Array:
    """Share `total` samples among clips that have `counts` tracks, and give each clip's number.

    The shares are equal, so that busy clips do not own the codebook. What small clips cannot fill
    goes to the others.
    """
    shares = np.zeros_like(counts)
    for rank, clip in enumerate(np.argsort(counts, kind="stable")):
        shares[clip] = min(counts[clip], total // (len(counts) - rank))
        total -= shares[clip]
    return shares
