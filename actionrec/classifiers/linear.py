"""A linear model of the joined channels, which is of a fixed size when fitted.

It is ridge regression in which a score that lies beyond its target, on the right side, is no
error: a linear SVM with the squared hinge loss. Vectors are far longer than most training sets
are large, so the dual problem is solved, a block of samples at a time (block Gauss-Seidel), while
the primal weights are kept up to date. With one block, the first step gives the solution.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

import numpy as np

from actionrec.arrays import Array, Arrays, checked, grouped
from actionrec.classifiers.base import DOUBT, Examples, FoldScores
from actionrec.classifiers.facing import facing_weights
from actionrec.classifiers.kernels import Comparisons, KernelWeights, between, compare_all
from actionrec.classifiers.selection import (
    MOST_SAMPLES,
    choose_weights,
    class_targets,
    subsample,
    validation_rows,
)
from actionrec.classifiers.table import VectorTable, vector_table
from actionrec.features.base import Features, Shapes
from actionrec.progress import progress
from actionrec.settings.schema import Settings
from actionrec.threads import in_threads, single_threaded

_BLOCK_ROWS = 1000  # samples solved together, when there are too many to solve at once
_SWEEPS = 4  # over the blocks. The weights of the last are averaged, which cancels their swing
_DOUBT = 0.5  # a class's doubt is this times the standard deviation of the histograms' scores
_ADMM_STEPS, _ADMM_PENALTY = 25, 0.3  # the penalty suits vectors of unit length


@dataclass(frozen=True)
class LinearModel:
    """A weight for each value of each channel and each class, and an intercept for each class."""

    name: ClassVar[str] = "linear"

    weights: Mapping[str, Array]  # for each channel, (parts in use, length, classes)
    intercepts: Array  # (classes,); -inf for a class that had nothing to learn from
    # (length, classes) for the odd parts, whose score counts whatever its sign; see `facing`
    facing: Mapping[str, Array] = field(default_factory=dict)
    # For each histogram, a factor and then an offset for each class. They bring its part of the
    # scores to a scale that all share, on which their disagreement is measured.
    gauges: Mapping[str, Array] = field(default_factory=dict)

    def scores(self, features: Features) -> Array:
        return self._scores(lambda name: features[name][:, None].astype(np.float32))[0]

    def doubt(self, features: Features) -> Array:
        return self.doubts(lambda name: features[name][:1].astype(np.float32))[0]

    def doubts(self, read: Callable[[str], Array]) -> Array:
        """Measure how the histograms disagree on each class: (samples, classes).

        `read` gives a channel's even parts, as (samples, length) vectors.
        """
        votes = []
        for name, gauge in self.gauges.items():
            factor, offsets = gauge[0], gauge[1:]
            votes.append(factor * (read(name) @ self.weights[name][0]) - offsets)
        return np.std(votes, axis=0) if votes else np.zeros((1, len(self.intercepts)))

    def table_scores(self, table: VectorTable, rows: Array) -> Array:
        """Give the (rows, classes) scores of a table's rows, reading a block at a time."""
        scores = np.empty((len(rows), len(self.intercepts)))
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            scores[block] = self._scores(partial(table.read, rows=rows[block]))
        return scores

    def arrays(self) -> Arrays:
        weights = grouped({"weights": self.weights, "facing": self.facing, "gauges": self.gauges})
        return weights | {"intercepts": self.intercepts}

    def _scores(self, read: Callable[[str], Array]) -> Array:
        """Give (samples, classes) scores. `read` gives a channel's (parts, samples, length)."""
        scores, either_way = self.intercepts, np.zeros(1)
        for name, weights in self.weights.items():
            vectors = read(name)
            scores = scores + _projected(vectors, weights)
            if name in self.facing:
                either_way = either_way + vectors[1] @ self.facing[name]
        return scores + np.abs(either_way)


def _first_parts(table: VectorTable, rows: Array, channel: str) -> Array:
    return table.read(channel, rows, slice(1))[0]


def _projected(vectors: Array, weights: Array) -> Array:
    """Give (samples, classes) scores of (parts, samples, length) vectors, from the parts in use."""
    return np.sum(vectors[: len(weights)] @ weights, axis=0)


class LinearSvm:
    """The default classifier, whose time and memory are linear in the samples."""

    name: ClassVar[str] = LinearModel.name
    version: ClassVar[int] = 3

    def __init__(self, settings: Settings) -> None:
        self._settings = settings.classify

    def cross_validate(self, examples: Examples, train: Array, test: Array) -> Iterator[FoldScores]:
        with vector_table(examples) as table:
            solver = _Solver(examples, table)
            chosen = self._choose(examples, solver, train)

            def decide(fold: int) -> FoldScores:
                model = solver.solve(np.flatnonzero(train[fold]), chosen[fold])
                rows = np.flatnonzero(test[fold])
                scores, doubt = model.table_scores(table, rows), np.zeros(len(rows))
                for start in range(0, len(rows), _BLOCK_ROWS):
                    block = np.arange(start, min(start + _BLOCK_ROWS, len(rows)))
                    doubts = model.doubts(partial(_first_parts, table, rows[block]))
                    doubt[block] = doubts[block - start, scores[block].argmax(axis=1)]
                return FoldScores(fold, rows, scores, str(chosen[fold]), {DOUBT: doubt})

            scored_folds = in_threads(decide, range(len(train)), examples.cores)
            yield from progress(scored_folds, "classify", len(train))

    def fit(self, examples: Examples) -> LinearModel:
        with vector_table(examples) as table:
            solver = _Solver(examples, table)
            chosen = self._choose(examples, solver, np.ones((1, len(examples)), bool))
            with single_threaded():
                return solver.solve(np.arange(len(examples)), chosen[0])

    def restore(self, arrays: Arrays, shapes: Shapes, classes: int) -> LinearModel:
        weights, facing, gauges = {}, {}, {}
        for name, (parts, length) in shapes.items():
            stored = checked(arrays, f"weights/{name}", (None, length, classes))
            weights[name] = stored[:parts].astype(np.float32)
            if parts == 2 and f"facing/{name}" in arrays:
                stored = checked(arrays, f"facing/{name}", (length, classes))
                facing[name] = stored.astype(np.float32)
            if parts == 2 or f"gauges/{name}" in arrays:
                gauges[name] = checked(arrays, f"gauges/{name}", (1 + classes,))
        intercepts = checked(arrays, "intercepts", (classes,), high=1e30, finite=False)
        return LinearModel(weights, intercepts, facing, gauges)

    def _choose(
        self, examples: Examples, solver: _Solver, train: Array
    ) -> dict[int, KernelWeights]:
        """Choose the kernel weights of each fold."""
        choices = validation_rows(train)
        results = in_threads(
            lambda rows: choose_weights(solver.products(rows), examples, rows, self._settings),
            [rows for rows, _ in choices],
            examples.cores,
        )
        return {
            fold: weights
            for weights, (_, folds) in zip(results, choices, strict=True)
            for fold in folds
        }


class _Solver:
    """Fits linear models to any rows of one table."""

    def __init__(self, examples: Examples, table: VectorTable) -> None:
        self._examples, self._table = examples, table
        self._all_products = None
        if len(examples) <= MOST_SAMPLES:  # the folds of a small set share their products
            rows = np.arange(len(examples))
            self._all_products = compare_all(
                table, rows, examples.channels, "linear", examples.cores
            )

    def products(self, rows: Array) -> Comparisons:
        if self._all_products is not None:
            return between(self._all_products, rows, rows)
        return compare_all(self._table, rows, self._examples.channels, "linear")

    def solve(self, rows: Array, chosen: KernelWeights) -> LinearModel:
        """Fit the SVM and its gauges and, if mirror images are to match, the odd parts' weights."""
        model = self._fit_squared_hinge(rows, chosen)
        sampled = subsample(rows)
        model = replace(model, gauges=self._gauges(model, sampled, chosen))
        if chosen.mirror < 1:
            return model
        targets = class_targets(self._examples.labels[sampled], self._examples.classes)
        facing = facing_weights(self._table, sampled, targets, self.products(sampled), chosen)
        return replace(model, facing=facing)

    def _gauges(self, model: LinearModel, rows: Array, chosen: KernelWeights) -> Arrays:
        """Find what scales and centres each histogram's scores; see `LinearModel.gauges`."""
        factors = {name: chosen.factors[name] for name in chosen.weights}
        gauges = {}
        for name, factor in factors.items():
            scale = _DOUBT * sum(factors.values()) / max(factor, 1e-9)
            mean = _first_parts(self._table, rows, name).mean(axis=0)
            gauges[name] = scale * np.r_[1, mean @ model.weights[name][0]]
        return gauges

    def _fit_squared_hinge(self, rows: Array, chosen: KernelWeights) -> LinearModel:
        """Minimise |shortfalls|² + |weights|² / C, with the intercept as one more weight."""
        labels, classes = self._examples.labels[rows], self._examples.classes
        targets = class_targets(labels, classes)
        count = 1 if len(rows) <= MOST_SAMPLES else math.ceil(len(rows) / _BLOCK_ROWS)
        # Every block has its share of every class, so that each step helps the others too.
        by_class = np.argsort(labels, kind="stable")
        blocks = [np.sort(by_class[first::count]) for first in range(count)]
        gains = self._gains(chosen)
        weights = {
            name: np.zeros((len(gain), self._table.shapes[name][1], classes), np.float32)
            for name, gain in gains.items()
        }
        intercepts, dual = np.zeros(classes), np.zeros_like(targets)
        inverses: list[Array] = []

        def step(number: int) -> None:
            block = blocks[number]
            vectors = {n: self._table.read(n, rows[block], slice(len(g))) for n, g in gains.items()}
            if number == len(inverses):
                inverses.append(self._inverse(rows[block], vectors, chosen))
            scores = intercepts + sum(_projected(vectors[n], weights[n]) for n in gains)
            residual = targets[block] - scores - dual[block] / chosen.c
            change = _dual_change(inverses[number], residual, dual[block], targets[block] > 0)
            dual[block] += change
            intercepts[:] += change.sum(axis=0)
            for name, gain in gains.items():
                weights[name] += gain * (vectors[name].swapaxes(1, 2) @ change.astype(np.float32))

        sweeps = 1 if count == 1 else _SWEEPS
        for _ in range(sweeps - 1):
            for number in range(count):
                step(number)
        # The last sweep averages the weights as it goes.
        mean_weights = {name: np.zeros_like(array) for name, array in weights.items()}
        mean_intercepts = np.where(np.bincount(labels, minlength=classes), 0.0, -np.inf)
        for number in range(count):
            step(number)
            mean_intercepts += intercepts / count
            for name, array in weights.items():
                mean_weights[name] += array / count
        return LinearModel(mean_weights, mean_intercepts)

    def _gains(self, chosen: KernelWeights) -> dict[str, Array]:
        """Give each channel's factors on its parts' inner products, as (parts in use, 1, 1)."""
        gains = {}
        for name, factor in chosen.factors.items():
            has_odd_part = self._table.shapes[name][0] == 2 and chosen.mirror < 1
            parts = [1, 1 - chosen.mirror] if has_odd_part else [1]
            gains[name] = (factor * np.array(parts)).astype(np.float32)[:, None, None]
        return gains

    def _inverse(self, rows: Array, vectors: Mapping[str, Array], chosen: KernelWeights) -> Array:
        """Invert a block's regularised kernel, to which 1 is added for the intercept."""
        if self._all_products is not None:
            products = self.products(rows)
        else:
            products = {name: np.array([p @ p.T for p in parts]) for name, parts in vectors.items()}
        diagonal = np.eye(len(rows)) * (1 / chosen.c + _ADMM_PENALTY)
        inverse = np.linalg.inv(chosen.matrix(products) + 1 + diagonal)
        return inverse if self._all_products is not None else inverse.astype(np.float32)


def _dual_change(inverse: Array, residual: Array, dual: Array, own: Array) -> Array:
    """Solve for one block's change, such that a sample adds only to its own class.

    Ridge regression would give the inverse times the residual. The hinge adds the condition that
    the dual is not negative at a sample's own class, and not positive at any other. ADMM (Boyd
    et al., 2011) meets it by turns of solving and clipping, for all classes with one inverse.

    Parameters
    ----------
    inverse
        (samples, samples), of the kernel with 1 / C and the penalty added to its diagonal.
    residual, dual, own
        (samples, classes). `own` is true at each sample's own class.
    """
    change, allowed, excess = np.zeros_like(dual), dual, np.zeros_like(dual)
    for _ in range(_ADMM_STEPS):
        pull = _ADMM_PENALTY * (allowed - excess - dual)
        change = inverse @ (residual + pull).astype(inverse.dtype)
        wanted = dual + change + excess
        allowed = np.where(own, np.maximum(wanted, 0), np.minimum(wanted, 0))
        excess = wanted - allowed
    return change
