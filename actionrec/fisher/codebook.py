"""A channel's codebook: PCA, the track's place appended, and a Gaussian mixture.

A codebook can be symmetric under the mirror that exchanges left and right. Each principal axis
is then even or odd, and the Gaussians come in mirrored pairs, so the Fisher vector of a
mirrored clip is the clip's own with its odd part negated. It costs no second encoding.
"""

from dataclasses import dataclass

import numpy as np

from actionrec.arrays import Array, Arrays, checked
from actionrec.errors import InvalidArrays
from actionrec.fisher.mixture import Mixture, balance, fit_mixture, improve
from actionrec.settings.schema import Fisher

_LEAST_POSITIVE = 1e-20  # of a stored weight or variance
_MOST_FADING = 10  # no track weighs under e⁻¹⁰, so that sums stay clear of slow denormal numbers
_WHITENING_FLOOR = 1e-4  # of the largest variance; weaker axes are not blown up


@dataclass(frozen=True)
class Mirror:
    """A descriptor's mirror image is `descriptor[order] * signs`."""

    order: Array
    signs: Array

    def __call__(self, descriptors: Array) -> Array:
        return descriptors[..., self.order] * self.signs


@dataclass(frozen=True)
class Codebook:
    """All that turns one channel's descriptors into a Fisher vector (Perronnin et al., 2010)."""

    basis: Array  # (descriptor, dimensions); the columns that take the place are zero
    place_basis: Array  # (2, dimensions)
    offset: Array  # (dimensions,)
    parity: Array  # (dimensions,) of ±1, or empty if the codebook is not symmetric
    focus: float  # how quickly a track's weight falls with its distance from the centre
    balance: float  # the power of the intra-normalisation, from 0 (none) to 1 (full)
    mixture: Mixture

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the vectors that `vector` gives."""
        size = self.mixture.means.size
        return (2, size) if self.parity.size else (1, 2 * size)

    def project(self, descriptors: Array, place: Array | None) -> Array:
        """Turn (n, descriptor) values and their (n, 2) places into (n, dimensions) samples."""
        samples = descriptors.astype(np.float32, copy=False) @ self.basis
        if place is not None and self.place_basis.any():
            samples += place @ self.place_basis
        samples -= self.offset
        return samples

    def statistics(self, descriptors: Array, place: Array | None = None) -> Array:
        """Sum the mixture's statistics over these tracks, of which the outlying ones weigh less."""
        weights = None
        if place is not None:
            place = place.astype(np.float32)
            distances = place[:, 0] ** 2 + place[:, 1] ** 2
            weights = np.exp(-np.minimum(self.focus * distances, _MOST_FADING))
        return self.mixture.statistics(self.project(descriptors, place), weights)

    def vector(self, statistics: Array) -> Array:
        """Turn statistics into the improved Fisher vector, of unit length.

        With K Gaussians of D dimensions it is (1, 2KD), or (2, KD) for its even and odd parts.
        """
        vector = improve(self.mixture.gradient(statistics))
        if self.balance:
            vector = balance(vector, len(statistics), self.balance)
        if not self.parity.size:
            return vector[None]
        # Each is (mean or variance part, K / 2, D). The mirror changes no variance's sign.
        own, partner = vector.reshape(2, 2, -1, len(self.parity)).swapaxes(0, 1)
        partner[0] *= self.parity
        return np.stack([own + partner, own - partner]).reshape(2, -1) * np.float32(0.5**0.5)

    def arrays(self) -> Arrays:
        own = {name: np.atleast_1d(v) for name, v in vars(self).items() if name != "mixture"}
        mixture = {name: getattr(self.mixture, name) for name in ("weights", "means", "variances")}
        return own | mixture

    @classmethod
    def from_arrays(cls, arrays: Arrays, length: int) -> Codebook:
        """Check stored arrays, and build from them the codebook of a descriptor of this length."""
        basis = checked(arrays, "basis", (length, None))
        dimensions = basis.shape[1]
        weights = checked(arrays, "weights", (None,), low=_LEAST_POSITIVE, high=1)
        shape = len(weights), dimensions
        symmetric = bool(checked(arrays, "parity", (None,)).size)
        if not all(shape) or (symmetric and len(weights) % 2):
            raise InvalidArrays(f"a codebook cannot have {shape[0]} Gaussians of {shape[1]} values")
        return cls(
            basis.astype(np.float32),
            checked(arrays, "place_basis", (2, dimensions)).astype(np.float32),
            checked(arrays, "offset", (dimensions,)).astype(np.float32),
            checked(arrays, "parity", (dimensions if symmetric else 0,), low=-1, high=1),
            checked(arrays, "focus", (1,), low=0).item(),
            checked(arrays, "balance", (1,), low=0, high=1).item(),
            Mixture(
                weights,
                checked(arrays, "means", shape),
                checked(arrays, "variances", shape, low=_LEAST_POSITIVE),
            ),
        )


def fit_codebook(
    descriptors: Array, settings: Fisher, place: Array | None = None, mirror: Mirror | None = None
) -> Codebook:
    """Fit the PCA and then the Gaussian mixture of one channel.

    Parameters
    ----------
    descriptors
        (n, length) samples of the channel's descriptor.
    place
        (n, 2) places of their tracks, which are appended `settings.place` times after the PCA.
    mirror
        What a mirror does to a descriptor. With `settings.mirror`, it makes the codebook symmetric.
    """
    mirror = mirror if settings.mirror else None
    axes, centre, parity = _principal_axes(descriptors, settings, mirror)
    samples = descriptors @ axes - centre
    copies = 0 if place is None else settings.place
    place_basis = np.zeros((2, len(centre) + 2 * copies), np.float32)
    if place is not None and copies:  # each copy spreads as much as a principal axis does
        gains = samples.std(axis=0).mean() / (place.astype(float).std(axis=0) + 1e-3)
        place_basis[:, len(centre) :] = np.tile(np.diag(gains), copies)
        samples = np.hstack([samples, place.astype(np.float32) @ place_basis[:, len(centre) :]])
    place_parity = np.tile([-1, 1], copies)  # a mirror negates x and keeps y
    parity = np.r_[parity, place_parity].astype(np.float32)
    gaussians = max(min(settings.gaussians, len(samples) // settings.tracks_per_gaussian), 2)
    mixture = fit_mixture(
        samples,
        gaussians,
        iterations=settings.iterations,
        seed=settings.seed,
        parity=parity if mirror else None,
        floor=settings.floor,
    )
    basis, offset = np.pad(axes, ((0, 0), (0, 2 * copies))), np.pad(centre, (0, 2 * copies))
    parity = parity if mirror else np.empty(0, np.float32)
    return Codebook(basis, place_basis, offset, parity, settings.focus, settings.balance, mixture)


def _principal_axes(
    descriptors: Array, settings: Fisher, mirror: Mirror | None
) -> tuple[Array, Array, Array]:
    """Find the principal axes as columns, the mean along them, and each one's parity."""
    from sklearn.decomposition import PCA

    samples = descriptors.astype(np.float64)
    if mirror:
        samples = np.vstack([samples, mirror(samples)])
    count = min(max(int(samples.shape[1] * settings.keep), 1), len(samples))
    with np.errstate(invalid="ignore"):  # its variance ratios, when nothing varies
        pca = PCA(count, svd_solver="covariance_eigh").fit(samples)
    axes, parity = pca.components_, np.ones(count)
    if mirror:  # exact already, unless two variances tie
        parity = np.where(np.sum(axes * mirror(axes), axis=1) < 0, -1, 1)
        axes = (axes + parity[:, None] * mirror(axes)) / 2
    if settings.whiten:
        variances = pca.explained_variance_
        axes = axes / np.sqrt(variances + _WHITENING_FLOOR * variances[0] + 1e-12)[:, None]
    return np.ascontiguousarray(axes.T, np.float32), (axes @ pca.mean_).astype(np.float32), parity
