"""The paper's distance: components paired by rank, and the Frobenius norm over the blocks.

An empty block is one component, uniform in angle and at magnitude 0. Without that it would
cost nothing, and the template that overlaps a query least would win.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from actionrec.arrays import Array
from actionrec.native.elementary import i0_times_exp, log
from actionrec.native.jit import helper, kernel
from actionrec.templates.mixtures import BlockMixtures

_TILE = 64  # neighbouring blocks that are compared, or skipped, together
_VON_MISES_TERMS = 5  # that `_pack` gives a component of direction; one of magnitude has 4
_F = np.float32


@dataclass(frozen=True)
class Packed:
    """Many clips' mixtures of one kind, with the terms that every comparison needs worked out."""

    terms: Array  # (clips, tiles, ranks, terms, _TILE)
    depth: Array  # (clips, tiles) ranks in use; 0 where every block is empty

    def __getitem__(self, clips: slice) -> Packed:
        return Packed(self.terms[clips], self.depth[clips])


@dataclass(frozen=True)
class PairedModels:
    """Block models laid out for the paper's distance, which pairs their components by rank."""

    direction: Packed
    magnitude: Packed

    def __getitem__(self, clips: slice) -> PairedModels:
        return PairedModels(self.direction[clips], self.magnitude[clips])

    def distances(self, templates: PairedModels) -> Array:
        """Give the (clips, templates) distances: the sum of the two grids' Frobenius norms."""
        direction = _norms(self.direction, templates.direction)
        return direction + _norms(self.magnitude, templates.magnitude)


def _norms(queries: Packed, templates: Packed) -> Array:
    return np.sqrt(_squared_norms(queries.terms, queries.depth, templates.terms, templates.depth))


def pair_up(models: Iterable[BlockMixtures], count: int, empty_variance: float) -> PairedModels:
    """Pack `count` models of one grid, holding only one of them unpacked at a time.

    `empty_variance` is that of an empty block's magnitude, in (pixels a frame)².
    """
    packs: list[Packed] = []
    for n, model in enumerate(models):
        parts = _pack(model.direction, np.inf), _pack(model.magnitude, empty_variance)
        if n == 0:
            packs = [
                Packed(np.empty((count, *terms.shape), _F), np.empty((count, len(depth)), np.int8))
                for terms, depth in parts
            ]
        for pack, (terms, depth) in zip(packs, parts, strict=True):
            pack.terms[n], pack.depth[n] = terms, depth
    return PairedModels(*packs)


def _pack(mixtures: Array, empty_variance: float) -> tuple[Array, Array]:
    """Give one clip's `terms` and `depth`, from (rows, columns, components, 3) mixtures.

    A Gaussian's terms are its weight, μ, σ² and 1/σ. An infinite `empty_variance` marks the
    mixtures as von Mises, whose empty block is uniform. Their terms are the weight, cos φ, sin φ,
    the concentration γ and 1 / √(I₀(γ) exp(-γ)).
    """
    from scipy.special import i0e

    blocks = mixtures.reshape(-1, *mixtures.shape[2:])
    tiles = np.pad(blocks, ((0, -len(blocks) % _TILE), (0, 0), (0, 0)))
    weight, mean, variance = tiles.reshape(-1, _TILE, *blocks.shape[1:]).transpose(3, 0, 2, 1)
    used = weight > 0
    depth = used.any(axis=2).sum(axis=1)
    weight[:, 0][~used[:, 0]] = 1  # an empty block's one component
    mean, variance = np.where(used, mean, 0), np.where(used, variance, _F(empty_variance))
    if np.isfinite(empty_variance):
        return np.stack([weight, mean, variance, variance**-0.5], axis=2), depth
    concentration, scale = 1 / variance, np.ones_like(weight)
    scale[used] = i0e(concentration[used]) ** -0.5
    return np.stack([weight, np.cos(mean), np.sin(mean), concentration, scale], axis=2), depth


@helper
def _add_von_mises(p: Array, q: Array, sums: Array) -> None:
    """Add a tile's distances between directions, each times the product of its two weights.

    One is √(1 - I₀(R) / √(I₀(γ) I₀(γ'))) with R = |γ e^iφ + γ' e^iφ'| / 2, arranged not to cancel.
    """
    for b in range(_TILE):
        chord = (p[_TILE + b] - q[_TILE + b]) ** 2 + (p[2 * _TILE + b] - q[2 * _TILE + b]) ** 2
        gamma, other = p[3 * _TILE + b], q[3 * _TILE + b]
        mean, loss = (gamma + other) * _F(0.5), gamma * other * chord * _F(0.25)
        resultant = np.sqrt(max(mean * mean - loss, _F(0)))
        overlap = i0_times_exp(resultant, -loss / max(resultant + mean, _F(1e-20)))
        overlap *= p[4 * _TILE + b] * q[4 * _TILE + b]
        sums[b] += p[b] * q[b] * np.sqrt(max(_F(1) - overlap, _F(0)))


@helper
def _add_gaussian(p: Array, q: Array, sums: Array) -> None:
    """Do the same for magnitudes, with (μ - μ')² / 4(σ² + σ'²) + ½ ln((σ² + σ'²) / 2σσ')."""
    for b in range(_TILE):
        both = p[2 * _TILE + b] + q[2 * _TILE + b]
        apart = (p[_TILE + b] - q[_TILE + b]) ** 2 / (_F(4) * both)
        unlike = log(both * _F(0.5) * p[3 * _TILE + b] * q[3 * _TILE + b]) * _F(0.5)
        sums[b] += p[b] * q[b] * (apart + unlike)


@kernel
def _squared_norms(queries: Array, query_depth: Array, templates: Array, depth: Array) -> Array:
    """Sum the squares of the blocks' distances, for each query and template.

    Tiles are the outer loop, so that a template's tile meets every query while it is cached.
    """
    _, tiles, ranks, terms, _ = queries.shape
    p, q = queries.reshape(-1, terms * _TILE), templates.reshape(-1, terms * _TILE)
    norms, sums = np.zeros((len(queries), len(templates))), np.empty(_TILE, np.float32)
    for tile in range(tiles):
        for j in range(len(templates)):
            for i in range(len(queries)):
                if not query_depth[i, tile] and not depth[j, tile]:
                    continue
                sums[:] = 0
                for rank in range(max(min(query_depth[i, tile], depth[j, tile]), 1)):
                    own = (i * tiles + tile) * ranks + rank
                    other = (j * tiles + tile) * ranks + rank
                    if terms == _VON_MISES_TERMS:
                        _add_von_mises(p[own], q[other], sums)
                    else:
                        _add_gaussian(p[own], q[other], sums)
                square = _F(0)
                for b in range(_TILE):
                    square += sums[b] * sums[b]
                norms[i, j] += square
    return norms
