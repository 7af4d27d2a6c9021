"""Comparing samples channel by channel, and joining the comparisons into one kernel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import msgspec
import numpy as np

from actionrec.arrays import Array, Arrays
from actionrec.classifiers.table import VectorTable
from actionrec.errors import InvalidArrays
from actionrec.features.base import Channel
from actionrec.fisher.chi2 import chi2_distances
from actionrec.threads import in_threads

type Kernel = Literal["linear", "chi2"]
type Comparisons = Mapping[str, Array]  # for each channel, (parts, samples, other samples)

type _Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
type _Positive = Annotated[float, msgspec.Meta(gt=0)]
_BLOCK_ROWS = 256  # samples that a thread compares with the rest at a time


def compare(first: Array, second: Array, kernel: Kernel) -> Array:
    """Compare (parts, n, length) vectors with (parts, m, length) ones.

    The result is (parts, n, m) inner products, or (1, n, m) χ² distances summed over the parts.
    """
    if kernel == "linear":
        return first @ second.swapaxes(1, 2)
    return np.sum(list(map(chi2_distances, first, second, strict=True)), axis=0, keepdims=True)


def compare_all(
    table: VectorTable, rows: Array, channels: Sequence[Channel], kernel: Kernel, cores: int = 1
) -> Comparisons:
    """Compare every pair of these rows. Only one channel's vectors are in memory at a time."""
    return {
        channel.name: _all_pairs(
            table.read(channel.name, rows),
            kernel if channel.form == "histogram" else "linear",
            cores,
        )
        for channel in channels
    }


def _all_pairs(vectors: Array, kernel: Kernel, cores: int) -> Array:
    parts, count, _ = vectors.shape
    pairs = np.empty((parts if kernel == "linear" else 1, count, count), np.float32)

    def fill(start: int) -> None:
        end = start + _BLOCK_ROWS
        block = compare(vectors[:, start:end], vectors[:, start:], kernel)
        pairs[:, start:end, start:] = block
        pairs[:, start:, start:end] = block.swapaxes(1, 2)

    list(in_threads(fill, range(0, count, _BLOCK_ROWS), cores))
    return pairs


def between(comparisons: Comparisons, rows: Array, columns: Array) -> Comparisons:
    """Select the comparisons of the samples in `rows` with those in `columns`."""
    return {name: pairs.take(rows, 1).take(columns, 2) for name, pairs in comparisons.items()}


@dataclass(frozen=True)
class KernelWeights:
    """How the channels' comparisons become one kernel, and how strongly it is regularised."""

    kernel: Kernel  # for histograms; embeddings are always compared by their product
    weights: dict[str, _Positive]  # of histograms, relative to each other
    shares: dict[str, _Share]  # of embeddings, in the whole
    mirror: _Share  # at 0 a sample is compared as it is; at 1 its mirror image matches as well
    c: _Positive  # the inverse of the regularisation
    scales: dict[str, _Positive]  # each histogram's mean χ² distance between training samples
    rectified: _Share = 0.0  # of the odd parts' absolute product, in version 1's recognizers

    def __str__(self) -> str:
        weights = (f"{name} {weight:g}" for name, weight in (self.weights | self.shares).items())
        return f"mirror {self.mirror:g}, C {self.c:g}, {', '.join(weights)}"

    @property
    def factors(self) -> dict[str, float]:
        """Each channel's part in a linear kernel. They sum to 1."""
        rest = max(1 - sum(self.shares.values()), 0) / (sum(self.weights.values()) or 1)
        return {name: rest * weight for name, weight in self.weights.items()} | self.shares

    def kernel_of(self, channel: str) -> Kernel:
        return self.kernel if channel in self.weights else "linear"

    def matrix(self, comparisons: Comparisons) -> Array:
        """Join the channels' comparisons into one (samples, other samples) kernel matrix."""
        total = sum(self.weights.values())
        joined = sum(
            comparisons[name] * (weight / total / self.scales.get(name, 1))
            for name, weight in self.weights.items()
        )
        even, *odd = np.asarray(joined)
        if self.kernel == "chi2":
            even = np.exp(-even)
        for part in odd:  # mirroring one of two samples negates the product of their odd parts
            even = even + (1 - self.mirror) * part
            if self.rectified:
                even += self.rectified * np.abs(part)
        matrix = max(1 - sum(self.shares.values()), 0) * even.astype(np.float64)
        for name, share in self.shares.items():
            matrix += share * comparisons[name][0]
        return matrix

    def arrays(self) -> Arrays:
        return {"kernel_weights": np.array([msgspec.json.encode(self).decode()])}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        try:
            return msgspec.json.decode(str(arrays["kernel_weights"][0]), type=cls)
        except (LookupError, msgspec.DecodeError) as error:
            raise InvalidArrays(f"its kernel weights cannot be read: {error}") from None
