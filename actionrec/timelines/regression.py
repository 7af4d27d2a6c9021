"""Ridge regression from a cell's components, and its neighbours', to its labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from actionrec.arrays import Array

type Components = Mapping[str, Array]  # for each view, (cells, dimensions)

DISTANCES = (1, 2, 5, 10)  # cells to the neighbours that may be used, on each side
_NEIGHBOUR_DIMENSIONS = 96  # of each view
_BIAS = 3.0  # a constant column, large enough that the penalty hardly touches its weight
_BLOCK_CELLS = 4096  # whose design matrix is in memory at a time
_JITTER = 1e-4  # of the diagonal. It outweighs the rounding in float32, which grows with the sums


@dataclass(frozen=True)
class Design:
    """The columns that regression may use: each view's components at each distance, and a bias."""

    widths: Mapping[str, int]  # of each view

    @property
    def parts(self) -> list[tuple[str, int, int]]:
        """List the view, the offset in cells and the width of each run of columns."""
        offsets = [0, *(sign * distance for distance in DISTANCES for sign in (-1, 1))]
        return [
            (view, offset, min(width, _NEIGHBOUR_DIMENSIONS) if offset else width)
            for view, width in self.widths.items()
            for offset in offsets
        ]

    @property
    def width(self) -> int:
        return sum(width for _, _, width in self.parts) + 1

    def blocks(self, components: Components, cells: Array) -> Iterable[tuple[Array, Array]]:
        """Yield some of these cells at a time, with their (cells, width) design matrix.

        A neighbour beyond either end of the recording is taken to be the cell at that end.
        """
        last = len(next(iter(components.values()))) - 1
        for start in range(0, len(cells), _BLOCK_CELLS):
            block = cells[start : start + _BLOCK_CELLS]
            columns = [
                components[view][np.clip(block + offset, 0, last), :width]
                for view, offset, width in self.parts
            ]
            yield block, np.hstack([*columns, np.full((len(block), 1), _BIAS, np.float32)])

    def scores(self, components: Components, weights: Array) -> Array:
        """Apply (width, outputs) weights to every cell, and give (cells, outputs) scores."""
        cells = np.arange(len(next(iter(components.values()))))
        return np.concatenate([rows @ weights for _, rows in self.blocks(components, cells)])

    def without(self, views: Sequence[str]) -> Array:
        """Give a (width,) mask of the columns that are left when these views are taken out."""
        runs = [np.full(width, view not in views) for view, _, width in self.parts]
        return np.concatenate([*runs, [True]])

    def importances(self, by_distance: Mapping[int, float]) -> Array:
        """Give each of the (width,) columns the weight of its distance, or 0 if that has none."""
        runs = [
            np.full(width, by_distance.get(abs(offset), 0.0)) for _, offset, width in self.parts
        ]
        return np.concatenate([*runs, [1.0]])


@dataclass(frozen=True)
class NormalEquations:
    """XᵀX and XᵀY of some cells. Those of several sets of cells add up."""

    squares: Array  # XᵀX, (width, width)
    products: Array  # XᵀY, (width, outputs)

    @classmethod
    def of(
        cls, design: Design, stretches: Iterable[tuple[Components, Array]], weights: Array
    ) -> NormalEquations:
        """Sum over stretches with (cells, outputs) targets. A cell weighs `targets @ weights`."""
        squares = np.zeros((design.width, design.width), np.float32)
        products = np.zeros((design.width, len(weights)), np.float32)
        for components, targets in stretches:
            for cells, rows in design.blocks(components, np.flatnonzero(targets.any(axis=1))):
                roots = np.sqrt(targets[cells] @ weights, dtype=np.float32)[:, None]
                rows *= roots
                squares += rows.T @ rows
                products += rows.T @ (roots * targets[cells])
        return cls(squares, products)

    def __add__(self, other: NormalEquations) -> NormalEquations:
        return NormalEquations(self.squares + other.squares, self.products + other.products)

    def __sub__(self, other: NormalEquations) -> NormalEquations:
        return NormalEquations(self.squares - other.squares, self.products - other.products)

    def solve(self, importances: Array, penalty: float) -> Array:
        """Solve (XᵀX + diag(penalty / importances)) W = XᵀY for the (width, outputs) weights W.

        A column whose importance is 0 is left out, and gets weights of 0.
        """
        from scipy.linalg import cho_factor, cho_solve  # only training needs its slow import

        used = np.flatnonzero(importances)
        matrix = self.squares[used][:, used]
        diagonal = np.diag_indices(len(used))
        matrix[diagonal] += _JITTER * matrix[diagonal] + penalty / importances[used]
        weights = np.zeros_like(self.products)
        factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
        weights[used] = cho_solve(factor, self.products[used], check_finite=False)
        return weights
