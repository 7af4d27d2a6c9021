"""Saleh et al.'s classifier: one-against-all SVMs on a χ² kernel that joins the channels.

Its time and memory grow with the square of the samples, and its model with their number.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from actionrec.arrays import Array, Arrays, checked, grouped
from actionrec.classifiers.base import Examples, FoldScores
from actionrec.classifiers.kernels import (
    Comparisons,
    KernelWeights,
    between,
    compare,
    compare_all,
)
from actionrec.classifiers.selection import choose_weights, validation_rows
from actionrec.classifiers.table import VectorTable, vector_table
from actionrec.errors import InvalidArrays
from actionrec.features.base import Features, Shapes
from actionrec.settings.schema import Settings
from actionrec.threads import in_threads, single_threaded


@dataclass(frozen=True)
class SupportVectors:
    """Fitted SVMs, with the training samples that they need for their kernel."""

    name: ClassVar[str] = "svm"

    weights: KernelWeights
    vectors: Mapping[str, Array]  # for each channel, (parts, support vectors, length)
    coefficients: Array  # (support vectors, classes)
    intercepts: Array  # (classes,)

    def scores(self, features: Features) -> Array:
        comparisons = {
            name: compare(
                features[name].astype(np.float32)[:, None], vectors, self.weights.kernel_of(name)
            )
            for name, vectors in self.vectors.items()
        }
        return (self.weights.matrix(comparisons) @ self.coefficients + self.intercepts)[0]

    def doubt(self, features: Features) -> Array:
        return np.zeros(len(self.intercepts))

    def arrays(self) -> Arrays:
        vectors = {name: array.astype(np.float16) for name, array in self.vectors.items()}
        fitted = {"coefficients": self.coefficients, "intercepts": self.intercepts}
        return self.weights.arrays() | grouped({"vectors": vectors}) | fitted


class KernelSvm:
    """One SVM for each class, on a kernel that is computed once for all folds."""

    name: ClassVar[str] = SupportVectors.name
    version: ClassVar[int] = 1

    def __init__(self, settings: Settings) -> None:
        self._settings = settings.classify

    def cross_validate(self, examples: Examples, train: Array, test: Array) -> Iterator[FoldScores]:
        with vector_table(examples) as table:
            pairs = self._compare(examples, table)
        chosen: dict[int, KernelWeights] = {}
        with single_threaded():
            for rows, folds in validation_rows(train):
                chosen |= dict.fromkeys(folds, self._choose(examples, pairs, rows))

        def decide(fold: int) -> FoldScores:
            trained, tested = np.flatnonzero(train[fold]), np.flatnonzero(test[fold])
            weights = chosen[fold]
            matrix = weights.matrix(between(pairs, trained, trained))
            coefficients, intercepts = fit_svms(
                matrix, examples.labels[trained], examples.classes, weights.c
            )
            scores = weights.matrix(between(pairs, tested, trained)) @ coefficients + intercepts
            return FoldScores(fold, tested, scores, str(weights))

        yield from in_threads(decide, range(len(train)), examples.cores)

    def fit(self, examples: Examples) -> SupportVectors:
        with vector_table(examples) as table, single_threaded():
            pairs = self._compare(examples, table)
            ((rows, _),) = validation_rows(np.ones((1, len(examples)), bool))
            weights = self._choose(examples, pairs, rows)
            coefficients, intercepts = fit_svms(
                weights.matrix(pairs), examples.labels, examples.classes, weights.c
            )
            support = np.flatnonzero(coefficients.any(axis=1))
            vectors = {name: table.read(name, support) for name in pairs}
        return SupportVectors(weights, vectors, coefficients[support], intercepts)

    def restore(self, arrays: Arrays, shapes: Shapes, classes: int) -> SupportVectors:
        weights = KernelWeights.from_arrays(arrays)
        if not weights.weights or weights.factors.keys() != shapes.keys():
            raise InvalidArrays("its kernel weights are not those of its channels")
        coefficients = checked(arrays, "coefficients", (None, classes))
        vectors = {
            name: checked(arrays, f"vectors/{name}", (parts, len(coefficients), length))
            for name, (parts, length) in shapes.items()
        }
        return SupportVectors(
            weights,
            {name: array.astype(np.float32) for name, array in vectors.items()},
            coefficients,
            checked(arrays, "intercepts", (classes,), high=1e30, finite=False),
        )

    def _compare(self, examples: Examples, table: VectorTable) -> Comparisons:
        rows = np.arange(len(examples))
        return compare_all(table, rows, examples.channels, self._settings.kernel, examples.cores)

    def _choose(self, examples: Examples, pairs: Comparisons, rows: Array) -> KernelWeights:
        return choose_weights(between(pairs, rows, rows), examples, rows, self._settings)


def fit_svms(matrix: Array, labels: Array, classes: int, c: float) -> tuple[Array, Array]:
    """Fit one SVM for each class against the rest.

    Parameters
    ----------
    matrix
        (samples, samples) kernel matrix.
    labels
        (samples,) positions among the classes.
    c
        The inverse of the regularisation.

    Returns
    -------
    coefficients, intercepts
        (samples, classes) and (classes,). A class with no samples has the intercept -inf.
    """
    import sklearn
    from sklearn.svm import SVC

    coefficients, intercepts = np.zeros((len(labels), classes)), np.full(classes, -np.inf)
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for label in np.unique(labels):
            svm = SVC(kernel="precomputed", C=c).fit(matrix, labels == label)
            coefficients[svm.support_, label] = svm.dual_coef_[0]
            intercepts[label] = svm.intercept_[0]
    return coefficients, intercepts
