"""Principal components of the cells' long vectors, so that all cells fit in memory."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from actionrec.arrays import Array, Arrays, checked
from actionrec.features.base import Channel, Features, Shapes

ACTIVITY = Channel("activity", "embedding", 0.02)  # the log of how much moves in a cell

_DIMENSIONS = 384  # kept of each view
_LEAST_VARIANCE = 1e-5  # of the first component's; a weaker one is rounding noise


def views_of(channels: Sequence[Channel]) -> dict[str, list[Channel]]:
    """Gather the channels by the part of their names before any slash."""
    views = defaultdict(list)
    for channel in channels:
        views[channel.name.partition("/")[0]].append(channel)
    return views


@dataclass(frozen=True)
class Reduction:
    """The projection of one view, with its strongest component first."""

    bases: Mapping[str, Array]  # for each channel, (length, dimensions) float32
    offset: Array  # (dimensions,)

    def __call__(self, cells: Features) -> Array:
        """Project a (cells, length) array for each channel to (cells, dimensions)."""
        parts = (cells[name].astype(np.float32) @ basis for name, basis in self.bases.items())
        return sum(parts, -self.offset)

    def arrays(self) -> Arrays:
        bases = {f"basis/{name}": basis.astype(np.float16) for name, basis in self.bases.items()}
        return bases | {"offset": self.offset}

    @classmethod
    def from_arrays(cls, arrays: Arrays, shapes: Shapes) -> Reduction:
        """Check stored arrays against the shapes of the view's channels."""
        offset = checked(arrays, "offset", (None,)).astype(np.float32)
        bases = {
            name: checked(arrays, f"basis/{name}", (_values_in(*shape), len(offset)))
            for name, shape in shapes.items()
        }
        return cls({name: basis.astype(np.float32) for name, basis in bases.items()}, offset)


def _values_in(parts: int, length: int | None) -> int | None:
    """Count a channel's values, or give None if it may have any length."""
    return None if length is None else parts * length


def fit_reduction(sample: Features, channels: Sequence[Channel], seed: int) -> Reduction:
    """Find one view's principal components, from the Gram matrix of a few thousand cells.

    The view is scaled to a total variance of 1, or to its weight if it is an embedding.

    Parameters
    ----------
    sample
        A (cells, length) array for each channel.
    channels
        Those of the view.
    """
    from sklearn.utils.extmath import randomized_svd

    def centred(channel: Channel) -> Array:
        vectors = sample[channel.name].astype(np.float32)
        return vectors - vectors.mean(axis=0)

    count = len(sample[channels[0].name])
    gram = np.zeros((count, count), np.float32)
    for channel in channels:
        vectors = centred(channel)
        gram += channel.weight * (vectors @ vectors.T)
    length = sum(sample[channel.name].shape[1] for channel in channels)
    most = min(_DIMENSIONS, count, length)
    axes, variances, _ = randomized_svd(
        gram, most, n_iter=2, power_iteration_normalizer="LU", random_state=seed
    )
    kept = max(int(np.sum(variances > _LEAST_VARIANCE * variances[0])), 1)
    wanted = channels[0].weight if channels[0].form == "embedding" else 1.0
    gain = np.sqrt(wanted * count / max(np.trace(gram), 1e-3))
    mixing = (axes[:, :kept] * gain / np.sqrt(variances[:kept] + 1e-9)).astype(np.float32)
    # Rounded as they will be stored, so that a saved recognizer gives the same scores.
    bases = {
        channel.name: (channel.weight * centred(channel).T @ mixing).astype(np.float16)
        for channel in channels
    }
    uncentred = Reduction({n: b.astype(np.float32) for n, b in bases.items()}, np.zeros(kept, "f4"))
    means = {name: sample[name].mean(axis=0, dtype=np.float32, keepdims=True) for name in bases}
    return Reduction(uncentred.bases, uncentred(means)[0])
