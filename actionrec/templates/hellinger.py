"""The Hellinger distance between whole models, with blocks weighted by their share of the motion.

It is √(1 - Bhattacharyya coefficient) of the two densities over place, direction and magnitude.
No components are paired, and once each root density is sampled it is a matrix product.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from actionrec.arrays import Array
from actionrec.native.elementary import exp
from actionrec.native.jit import helper, kernel
from actionrec.templates.mixtures import MEAN, VARIANCE, WEIGHT, BlockMixtures

ANGLES = ((np.arange(12) + 0.5) * np.pi / 6 - np.pi).astype(np.float32)  # radians
MAGNITUDE_EDGES = np.array([-np.inf, 0.4, 0.7, 1.2, 2, 3.4, np.inf], np.float32)  # pixels a frame
_COSINES, _SINES = np.cos(ANGLES), np.sin(ANGLES)
_SAMPLING_VARIANCE = np.float32(0.03)  # rad², so that no component hides between two angles
# These two floors keep the products clear of denormal numbers, which are slow.
_LEAST_EXPONENT, _LEAST_MASS = np.float32(-20), np.float32(1e-10)
_ONE = np.float32(1)


@dataclass(frozen=True)
class RootDensities:
    """Models as vectors, whose products are their Bhattacharyya coefficients."""

    roots: Array  # (clips, blocks × angles × magnitudes), each of unit length

    def __getitem__(self, clips: slice) -> RootDensities:
        return RootDensities(self.roots[clips])

    def distances(self, templates: RootDensities) -> Array:
        """Give the (clips, templates) Hellinger distances, from 0 to 1."""
        return np.sqrt(np.maximum(1 - self.roots @ templates.roots.T, 0))


def sample_roots(models: Iterable[BlockMixtures], count: int) -> RootDensities:
    """Sample the root of each of `count` models' densities, on a grid of angles and magnitudes."""
    roots = np.empty(0)
    for n, model in enumerate(models):
        if n == 0:
            shape = count, model.count.size, len(ANGLES), len(MAGNITUDE_EDGES) - 1
            roots = np.zeros(shape, np.float32)
        used = np.nonzero(model.count)
        share = (model.count[used] / model.count.sum()).astype(np.float32)
        direction, magnitude = (
            mixtures[used].astype(np.float32) for mixtures in (model.direction, model.magnitude)
        )
        _root_densities(share, direction, magnitude, np.flatnonzero(model.count), roots[n])
    return RootDensities(roots.reshape(count, -1))


@helper
def _direction_mass(mixture: Array, density: Array, mass: Array) -> None:
    """Fill in a (components, 3) von Mises mixture's mass at each angle. `density` is scratch."""
    mass[:] = 0
    for c in range(len(mixture)):
        weight = mixture[c, WEIGHT]
        if weight:
            cos, sin = np.cos(mixture[c, MEAN]), np.sin(mixture[c, MEAN])
            concentration, total = _ONE / (mixture[c, VARIANCE] + _SAMPLING_VARIANCE), np.float32(0)
            for n in range(len(mass)):
                cosine_of_gap = _COSINES[n] * cos + _SINES[n] * sin
                density[n] = exp(max((cosine_of_gap - _ONE) * concentration, _LEAST_EXPONENT))
                total += density[n]
            for n in range(len(mass)):
                mass[n] += weight / total * density[n]


@helper
def _magnitude_mass(mixture: Array, mass: Array) -> None:
    """Fill in a (components, 3) Gaussian mixture's mass between each two `MAGNITUDE_EDGES`."""
    mass[:] = 0
    for c in range(len(mixture)):
        weight = mixture[c, WEIGHT]
        if weight:
            scale, below = 1 / math.sqrt(2 * (mixture[c, VARIANCE] + 1e-9)), 0.0
            for n in range(len(mass)):
                up_to = math.erfc((mixture[c, MEAN] - MAGNITUDE_EDGES[n + 1]) * scale) / 2
                mass[n] += weight * (up_to - below)
                below = up_to


@kernel
def _root_densities(
    share: Array, direction: Array, magnitude: Array, blocks: Array, roots: Array
) -> None:
    """Fill the rows `blocks` of `roots` with √(share × direction's mass × magnitude's mass)."""
    _, angles, magnitudes = roots.shape
    density, by_angle = np.empty(angles, np.float32), np.empty(angles, np.float32)
    by_magnitude = np.empty(magnitudes, np.float32)
    for n in range(len(blocks)):
        _direction_mass(direction[n], density, by_angle)
        _magnitude_mass(magnitude[n], by_magnitude)
        for m in range(magnitudes):
            by_magnitude[m] = np.sqrt(max(by_magnitude[m], _LEAST_MASS))
        for a in range(angles):
            root = np.sqrt(share[n] * by_angle[a])
            for m in range(magnitudes):
                roots[blocks[n], a, m] = root * by_magnitude[m]
