"""The training clips that are most like a clip, by the cosine between their vectors."""

from collections.abc import Callable, Sequence

import numpy as np

from actionrec.arrays import Array
from actionrec.features.base import Channel, Features
from actionrec.progress import progress

_MOST_VALUES = 1 << 26  # in memory, of all the clips' vectors together: 256 MB
_SHORTEST_SKETCH = 1024  # values
_BLOCK_ROWS = 256  # clips whose neighbours are found at a time


def unit_vectors(
    load: Callable[[int], Features], channels: Sequence[Channel], clips: Sequence[int]
) -> Array:
    """Read clips' features into (clips, length) vectors whose products are their similarities.

    The channels are joined by their default weights. The mean vector is taken away, since what all
    clips share tells none apart, and each vector is given unit length. If the whole table would be
    too large, each vector is shortened by a count sketch, which keeps products on average.
    """
    full_length = len(_joined(load(clips[0]), channels))
    length = min(full_length, max(_MOST_VALUES // len(clips), _SHORTEST_SKETCH))
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), full_length)
    table = np.empty((len(clips), length), np.float32)
    for row, clip in enumerate(progress(clips, "finding nearest clips", len(clips))):
        signed = signs * _joined(load(clip), channels)
        padded = np.pad(signed, (0, -full_length % length))  # to a multiple of the length
        table[row] = padded.reshape(-1, length).sum(axis=0)
    table -= table.mean(axis=0)
    table /= np.sqrt(np.einsum("ij,ij->i", table, table))[:, None] + 1e-12
    return table


def nearest_rows(table: Array, queries: Array, candidates: Array, count: int) -> Array:
    """Find each query's most similar candidates.

    Parameters
    ----------
    table
        From `unit_vectors`.
    queries
        Rows of the table.
    candidates
        For each row of the table, whether it may be found.
    count
        How many to find, if there are so many candidates.

    Returns
    -------
    array of shape (queries, count)
        Rows of the table, the most similar first.
    """
    count, found = min(count, int(candidates.sum())), []
    for start in range(0, len(queries), _BLOCK_ROWS):
        similarities = table[queries[start : start + _BLOCK_ROWS]] @ table.T
        similarities[:, ~candidates] = -np.inf
        found.append(np.argsort(-similarities, axis=1)[:, :count].copy())
    return np.concatenate(found)


def _joined(features: Features, channels: Sequence[Channel]) -> Array:
    histogram_weight = sum(each.weight for each in channels if each.form == "histogram")
    embedding_share = sum(each.weight for each in channels if each.form == "embedding")
    histogram_share = max(1 - embedding_share, 0) / (histogram_weight or 1)
    parts = []
    for channel in channels:
        share = channel.weight * (histogram_share if channel.form == "histogram" else 1)
        parts.append(features[channel.name].ravel().astype(np.float32) * share**0.5)
    return np.concatenate(parts)
