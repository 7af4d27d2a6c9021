"""A diagonal Gaussian mixture: its statistics, its fit by EM, and the Fisher vector.

Statistics are a (components, 1 + 2 dimensions) array of Σγ, Σγx and Σγx², with γ a component's
posterior. They add up over samples, so a clip can be read in pieces and windows can share work.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from actionrec.arrays import Array
from actionrec.native.jit import kernel
from actionrec.native.lanes import WIDTH, above, larger, largest, load, lowest_bit, splat, store

_NEGLIGIBLE = np.float32(7)  # components this far below the best log-density get no posterior
_BLOCK = 256  # samples whose log-densities fit in the processor's cache
_FLOAT32_RUN = 64 * _BLOCK  # samples summed in float32 before the sums move to float64
_SEEDS_PER_COMPONENT = 16  # samples that k-means++ chooses from
_MASK_BITS = 64  # components that one integer can mark


@dataclass(frozen=True)
class Mixture:
    """Gaussians with diagonal covariances."""

    weights: Array  # (components,)
    means: Array  # (components, dimensions)
    variances: Array  # (components, dimensions)

    @cached_property
    def _log_density(self) -> Array:
        """The matrix from [1, x, x²] to each component's log-density, padded to whole lanes."""
        precisions = 1 / self.variances
        constant = np.log(self.weights) + 0.5 * np.sum(
            np.log(precisions) - self.means**2 * precisions, axis=1
        )
        terms = np.column_stack([constant, self.means * precisions, -0.5 * precisions]).T
        padded = np.pad(terms, [(0, -length % WIDTH) for length in terms.shape])
        padded[0, len(constant) :] = -1e30  # so that the padding gets no posterior
        return np.ascontiguousarray(padded, np.float32)

    def no_statistics(self) -> Array:
        """Make the statistics of no samples, which are all zero."""
        components, dimensions = self.means.shape
        return np.zeros((components, 1 + 2 * dimensions))

    def statistics(self, samples: Array, weights: Array | None = None) -> Array:
        """Sum each component's statistics over the samples. This is the E-step and the encoder.

        Parameters
        ----------
        samples
            (n, dimensions).
        weights
            (n,) factors on the samples' posteriors. Without them, each sample counts once.

        Returns
        -------
        Array
            (components, 1 + 2 dimensions) float64: Σγ, Σγx and Σγx².
        """
        samples = np.ascontiguousarray(samples, np.float32)
        if weights is None:
            weights = np.ones(len(samples), np.float32)
        weights = np.ascontiguousarray(weights, np.float32)
        matrix, statistics = self._log_density, self.no_statistics()
        if samples.shape[1] != self.means.shape[1]:  # the kernels check no bounds
            raise ValueError(f"samples need {self.means.shape[1]} values, not {samples.shape[1]}")
        powers = np.zeros((_BLOCK, len(matrix)), np.float32)
        densities = np.empty((_BLOCK, matrix.shape[1]), np.float32)
        for run in range(0, len(samples), _FLOAT32_RUN):
            sums = np.zeros(matrix.shape[::-1], np.float32)
            for start in range(run, min(run + _FLOAT32_RUN, len(samples)), _BLOCK):
                count = _fill_powers(samples, start, powers)
                np.matmul(powers[:count], matrix, out=densities[:count])
                _add_posteriors(densities, powers, weights[start : start + count], sums)
            statistics += sums[: len(statistics), : statistics.shape[1]]
        return statistics

    def gradient(self, statistics: Array) -> Array:
        """Give the Fisher vector before normalisation (Perronnin et al., 2010), in VLFeat's order.

        With z = (x - μ) / σ, all the mean parts Σγz / (n √w), then all the variance parts
        Σγ(z² - 1) / (n √(2w)). Statistics of only the first components give only their parts.
        """
        count, first, second = _split(statistics)
        means, variances = self.means[: len(count)], self.variances[: len(count)]
        scale = 1 / (max(count.sum(), 1e-12) * np.sqrt(self.weights[: len(count), None]))
        mean_part = (first - count * means) / np.sqrt(variances)
        variance_part = (second - (2 * first - count * means) * means) / variances - count
        return np.concatenate([mean_part * scale, variance_part * (scale / 2**0.5)], axis=None)


def improve(gradient: Array) -> Array:
    """Take the signed square root, and scale to unit length (Perronnin et al., 2010).

    The gradient of a clip with no samples stays all zero.
    """
    gradient = gradient.astype(np.float32)
    size = np.abs(gradient)
    return np.copysign(np.sqrt(size / max(size.sum(), np.float32(1e-20))), gradient)


def balance(vector: Array, components: int, power: float) -> Array:
    """Even out the components, by intra-normalisation (Arandjelović and Zisserman, 2013).

    Each component's part is divided by its norm to this `power`, and the whole gets unit length.
    """
    parts = vector.reshape(2, components, -1)
    parts = parts / (np.square(parts).sum(axis=(0, 2), keepdims=True) + 1e-12) ** (power / 2)
    return parts.ravel() / np.maximum(np.linalg.norm(parts), np.float32(1e-20))


def fold_mirror(statistics: Array, parity: Array) -> Array:
    """Give the first K/2 components' statistics of the samples together with their mirror images.

    The mixture must be symmetric: mirroring multiplies a sample by `parity` (±1), and turns
    component k into k + K/2.
    """
    half = len(statistics) // 2
    return statistics[:half] + statistics[half:] * np.r_[1, parity, np.ones_like(parity)]


def fit_mixture(
    samples: Array,
    components: int,
    *,
    iterations: int,
    seed: int,
    parity: Array | None = None,
    floor: float = 0.01,
) -> Mixture:
    """Fit a mixture by `iterations` steps of EM, from k-means++ seeds.

    Parameters
    ----------
    samples
        (n, dimensions).
    parity
        (dimensions,) of ±1, by which a mirror multiplies a sample. If it is given, the components
        come in mirrored pairs.
    floor
        No variance falls under this share of the samples' own variance in that dimension.
    """
    from sklearn.cluster import kmeans_plusplus

    free = components if parity is None else components // 2
    chosen = np.random.default_rng(seed).permutation(len(samples))[: _SEEDS_PER_COMPONENT * free]
    means, _ = kmeans_plusplus(samples[chosen], free, random_state=seed, n_local_trials=1)
    spread = samples.var(axis=0, dtype=np.float64) + 1e-9
    mixture = _paired(np.ones(free), means.astype(float), np.tile(spread / 4, (free, 1)), parity)
    for _ in range(iterations):
        mixture = em_step(mixture, samples, floor * spread, parity)
    return mixture


def em_step(mixture: Mixture, samples: Array, floor: Array, parity: Array | None = None) -> Mixture:
    """Take one step of EM on (n, dimensions) samples. No variance falls below `floor`."""
    statistics = mixture.statistics(samples)
    count, first, second = _split(statistics if parity is None else fold_mirror(statistics, parity))
    # A trace of the old component keeps one that won no samples defined.
    trace, old = 1e-3, slice(len(count))
    count = count + trace
    means = (first + trace * mixture.means[old]) / count
    squares = (second + trace * (mixture.variances[old] + mixture.means[old] ** 2)) / count
    return _paired(np.maximum(count[:, 0], 1), means, np.maximum(squares - means**2, floor), parity)


def _paired(counts: Array, means: Array, variances: Array, parity: Array | None) -> Mixture:
    """Build a mixture of these components and, with `parity`, of their mirror images too."""
    if parity is not None:
        counts, variances = np.tile(counts, 2), np.tile(variances, (2, 1))
        means = np.vstack([means, means * parity])
    return Mixture(counts / counts.sum(), means, variances)


def _split(statistics: Array) -> list[Array]:
    """Split statistics into Σγ, Σγx and Σγx²."""
    return np.split(statistics, [1, 1 + statistics.shape[1] // 2], axis=1)


@kernel
def _fill_powers(samples: Array, start: int, powers: Array) -> int:
    """Write [1, x, x²] for a block of samples from `start`, and return how many there were."""
    count, dimensions = min(len(powers), len(samples) - start), samples.shape[1]
    pitch, whole = powers.shape[1], dimensions // WIDTH * WIDTH
    for n in range(count):
        powers[n, 0] = 1
        for d in range(0, whole, WIDTH):
            x = load(samples, (start + n) * dimensions + d)
            store(powers, n * pitch + 1 + d, x)
            store(powers, n * pitch + 1 + dimensions + d, x * x)
        for d in range(whole, dimensions):
            powers[n, 1 + d] = samples[start + n, d]
            powers[n, 1 + dimensions + d] = samples[start + n, d] ** 2
    return count


@kernel
def _add_posteriors(densities: Array, powers: Array, weights: Array, sums: Array) -> None:
    """Add each sample's [1, x, x²] to each component's sums, weighted by the posterior.

    Only a few components matter to a sample. Bit masks find them, and no others are touched.
    """
    components, pitch = sums.shape
    near, shares = np.empty(components, np.int64), np.empty(components, np.float32)
    for n in range(len(weights)):
        row, peaks = n * components, splat(-np.inf)
        for k in range(0, components, WIDTH):
            peaks = larger(peaks, load(densities, row + k))
        best, found, total = largest(peaks), 0, np.float32(0)
        for first in range(0, components, _MASK_BITS):
            bits = 0
            for k in range(first, min(first + _MASK_BITS, components), WIDTH):
                bits |= above(load(densities, row + k) - best, -_NEGLIGIBLE) << (k - first)
            while bits:
                near[found] = first + lowest_bit(bits)
                shares[found] = np.exp(densities[n, near[found]] - best)
                total += shares[found]
                found += 1
                bits &= bits - 1
        for i in range(found):
            at, posterior = near[i] * pitch, shares[i] / total * weights[n]
            for d in range(0, pitch, WIDTH):
                store(sums, at + d, load(sums, at + d) + load(powers, n * pitch + d) * posterior)
