"""One-against-all SVMs on a kernel that joins the channels."""

import operator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from actionrec.arrays import Array, Arrays
from actionrec.fisher.chi2 import chi2_distances

APPEARANCE = "appearance"

Comparisons = Arrays  # by channel, (parts, clips, training clips)


def compare(first: Array, second: Array, kernel: str) -> Array:
    """Products or distances of (parts, clips, length) vectors, part by part."""
    if kernel == "linear":
        return first @ second.swapaxes(1, 2)
    return np.sum(list(map(chi2_distances, first, second)), axis=0, keepdims=True)


def kernel_of(channel: str, kernel: str) -> str:
    """Embeddings are no histograms, and are always compared by their product."""
    return "linear" if channel == APPEARANCE else kernel


@dataclass(frozen=True)
class Recipe:
    """How comparisons become a kernel."""

    kernel: str
    weights: dict[str, float]  # of motion channels, relative; of appearance, its share of the whole
    mirror: float  # 0: a clip is compared as it is; 1: as it is or mirrored, whichever fits better
    c: float
    scales: dict[str, float]  # a channel's mean χ² distance between training clips

    def __str__(self) -> str:
        weights = ", ".join(f"{name} {weight:g}" for name, weight in self.weights.items())
        return f"mirror {self.mirror:g}, C {self.c:g}, {weights}"

    def matrix(self, comparisons: Comparisons) -> Array:
        motion = {name: w for name, w in self.weights.items() if name != APPEARANCE}
        total = sum(motion.values())
        parts = (
            comparisons[name] * (w / total / self.scales.get(name, 1)) for name, w in motion.items()
        )
        even, *odd = reduce(operator.iadd, parts)
        if self.kernel == "chi2":
            even = np.exp(-even)
        for part in odd:  # mirroring one of two clips negates the product of their odd parts
            even += (1 - self.mirror) * part + self.mirror * np.abs(part)
        if share := self.weights.get(APPEARANCE):
            even = (1 - share) * even + share * comparisons[APPEARANCE][0]
        return np.asarray(even, np.float64)


def fit_svms(matrix: Array, labels: Array, classes: int, c: float) -> tuple[Array, Array]:
    """Coefficients (training clips, classes) and intercepts. An unseen class scores -inf."""
    import sklearn
    from sklearn.svm import SVC

    coefficients, intercepts = np.zeros((len(labels), classes)), np.full(classes, -np.inf)
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for label in np.unique(labels):
            svm = SVC(kernel="precomputed", C=c).fit(matrix, labels == label)
            coefficients[svm.support_, label] = svm.dual_coef_[0]
            intercepts[label] = svm.intercept_[0]
    return coefficients, intercepts
