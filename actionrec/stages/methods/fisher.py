"""Saleh et al.: dense trajectories, kinematics, Fisher vectors and SVMs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from actionrec.arrays import Array, Arrays
from actionrec.fisher.codebook import Codebook
from actionrec.fisher.selection import choose_recipe
from actionrec.fisher.svm import APPEARANCE, Comparisons, Recipe, compare, fit_svms, kernel_of
from actionrec.motion.trajectories import DenseExtractor
from actionrec.settings.resolve import Changes
from actionrec.settings.schema import Settings
from actionrec.stages.build_kinematic import build_kinematic, kinematic_rows
from actionrec.stages.encode_fisher import encode_fisher, fisher_vectors, load_codebook, statistics
from actionrec.stages.fisher_plan import FisherFolder, clip_folders
from actionrec.stages.methods import Experiment, Verdict
from actionrec.stages.runner import Outcome
from actionrec.stages.workers import Work, in_threads
from actionrec.store import kinds
from actionrec.store.index import Index

FLOW, FEATURES = kinds.DENSE, kinds.FISHER
_BLOCK_ROWS = {"linear": 256, "chi2": 32}  # clips that a thread compares with the rest at a time
_FOLDS_THAT_CHOOSE_ALONE = 5  # more folds share a choice, made on the clips that they all train on


def extractor(shape: tuple[int, ...], settings: Settings) -> DenseExtractor:
    return DenseExtractor(shape, settings.dense)


def build(flow: Index, own: Path, changes: Changes, work: Work) -> Outcome:
    kinematic = None
    if "kinematic" in flow.settings.fisher.channels:
        kinematic = flow.folder.with_name("kinematic")
        build_kinematic(flow.folder, kinematic, Changes(), work)
    return encode_fisher(flow.folder, kinematic, own / "fisher", changes, work)


def experiment(index: Index, appearance: Index | None) -> Experiment:
    failed = appearance.failures() if appearance else {}
    for vectors, used in clip_folders(index):
        failed |= vectors.failures(used)
    return Experiment(index, FisherFolder(index).folds, failed, appearance)


def verdicts(experiment: Experiment, work: Work) -> Iterator[Verdict]:
    for group, folds in enumerate(FisherFolder(experiment.index).groups):
        compared = _Compared(experiment, group, work)
        shared = (
            compared.recipe(folds)
            if len(experiment.folds.names) > _FOLDS_THAT_CHOOSE_ALONE
            else None
        )

        def decide(
            fold: int, compared: _Compared = compared, shared: Recipe | None = shared
        ) -> Verdict:
            fitted = compared.fit(fold, shared or compared.recipe([fold]))
            test = np.flatnonzero(experiment.folds.test[fold, compared.clips] & compared.moving)
            scores = fitted.scores(compared.between(test, fitted.train))
            return Verdict(fold, compared.clips[test], scores, str(fitted.recipe))

        yield from in_threads(decide, folds, work)


def fit(experiment: Experiment, work: Work) -> Arrays:
    compared = _Compared(experiment, 0, work)
    (fitted,) = in_threads(lambda fold: compared.fit(fold, compared.recipe([fold])), [0], work)
    support = fitted.coefficients.any(axis=1)
    state = {
        "recipe": np.array([msgspec.json.encode(fitted.recipe).decode()]),
        "coefficients": fitted.coefficients[support],
        "intercepts": fitted.intercepts,
    }
    for channel, source in FisherFolder(experiment.index).codebooks(0).items():
        arrays = load_codebook(source).arrays()
        arrays["vectors"] = compared.load(channel, fitted.train[support], np.float16)
        state |= {f"{channel}/{name}": array for name, array in arrays.items()}
    return state


@dataclass(frozen=True)
class _Fitted:
    recipe: Recipe
    train: Array
    coefficients: Array
    intercepts: Array

    def scores(self, comparisons: Comparisons) -> Array:
        return self.recipe.matrix(comparisons) @ self.coefficients + self.intercepts


class _Compared:
    """All pairs of one codebook's clips. Only one channel's vectors are in memory at a time."""

    def __init__(self, experiment: Experiment, group: int, work: Work) -> None:
        self._experiment, folder = experiment, FisherFolder(experiment.index)
        self._vectors, used = folder.vectors(group)
        self.clips = np.setdiff1d(used, list(experiment.failed)).astype(int)
        experiment.check_trainable(folder.groups[group][0], self.clips)
        self.moving = np.zeros(len(self.clips), bool)
        self._all: Comparisons = {}
        for channel in folder.channels + [APPEARANCE] * bool(experiment.appearance):
            vectors = self.load(channel, np.arange(len(self.clips)), np.float32)
            if channel != APPEARANCE:
                self.moving |= vectors.any(axis=(0, 2))
            kernel = kernel_of(channel, experiment.index.settings.classify.kernel)
            self._all[channel] = _all_pairs(vectors, kernel, work)

    def load(self, channel: str, rows: Array, dtype: type) -> Array:
        """(parts, rows, length)."""
        index = self._experiment.appearance if channel == APPEARANCE else self._vectors
        assert index is not None
        vectors = np.empty(0)
        for row, n in enumerate(self.clips[rows]):
            with index.source(n).open() as file:
                vector = file[channel]
            if not row:
                vectors = np.empty((len(vector), len(rows), vector.shape[1]), dtype)
            vectors[:, row] = vector
        return vectors

    def between(self, rows: Array, columns: Array) -> Comparisons:
        return {name: pairs.take(rows, 1).take(columns, 2) for name, pairs in self._all.items()}

    def recipe(self, folds: list[int]) -> Recipe:
        experiment, train = self._experiment, self._training(folds)
        return choose_recipe(
            self.between(train, train),
            experiment.labels[self.clips[train]],
            experiment.subjects[self.clips[train]],
            experiment.index.settings.classify,
        )

    def fit(self, fold: int, recipe: Recipe) -> _Fitted:
        experiment, train = self._experiment, self._training([fold])
        matrix = recipe.matrix(self.between(train, train))
        labels = experiment.labels[self.clips[train]]
        return _Fitted(recipe, train, *fit_svms(matrix, labels, len(experiment.classes), recipe.c))

    def _training(self, folds: list[int]) -> Array:
        train = np.flatnonzero(
            self._experiment.folds.train[np.ix_(np.array(folds), self.clips)].all(axis=0)
            & self.moving
        )
        self._experiment.check_trainable(folds[0], self.clips[train])
        return train


def _all_pairs(vectors: Array, kernel: str, work: Work) -> Array:
    parts, count, _ = vectors.shape
    pairs = np.empty((parts if kernel == "linear" else 1, count, count), np.float32)
    size = _BLOCK_ROWS[kernel]

    def fill(start: int) -> None:
        block = compare(vectors[:, start : start + size], vectors[:, start:], kernel)
        pairs[:, start : start + size, start:] = block
        pairs[:, start:, start : start + size] = block.swapaxes(1, 2)

    list(in_threads(fill, range(0, count, size), work))
    return pairs


class FisherScorer:
    def __init__(self, state: Arrays, settings: Settings) -> None:
        self._settings = settings
        recipe = msgspec.json.decode(str(state["recipe"][0]), type=Recipe)
        self._fitted = _Fitted(recipe, np.empty(0), state["coefficients"], state["intercepts"])
        self._codebooks = {
            channel: Codebook.from_arrays(
                {k.partition("/")[2]: v for k, v in state.items() if k.startswith(f"{channel}/")}
            )
            for channel in recipe.weights
        }
        self._vectors = {c: state[f"{c}/vectors"].astype(np.float32) for c in recipe.weights}

    def summarise(self, motion: Arrays) -> Arrays:
        return statistics(
            self._codebooks, motion | kinematic_rows(motion, self._settings.kinematic)
        )

    def features(self, parts: Iterable[tuple[Arrays, float]], size: tuple[int, int]) -> Arrays:
        weighted = ({name: sums * weight for name, sums in part.items()} for part, weight in parts)
        return fisher_vectors(self._codebooks, weighted)

    def scores(self, features: Arrays) -> Array:
        kernel = self._fitted.recipe.kernel
        comparisons = {
            channel: compare(features[channel].astype(np.float32)[:, None], vectors, kernel)
            for channel, vectors in self._vectors.items()
        }
        return np.asarray(self._fitted.scores(comparisons)[0])


scorer = FisherScorer
