"""Benabbas et al.: sparse flow, direction and magnitude models, and the nearest template."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from actionrec.arrays import Array, Arrays
from actionrec.datasets.protocols import make_folds
from actionrec.errors import UsageError
from actionrec.motion.sparse import SparseExtractor, Vectors
from actionrec.settings.resolve import Changes
from actionrec.settings.schema import Settings
from actionrec.stages.build_model import build_model
from actionrec.stages.methods import Experiment, Verdict
from actionrec.stages.progress import progress
from actionrec.stages.runner import Outcome
from actionrec.stages.workers import Work, in_threads
from actionrec.store import kinds
from actionrec.store.index import Index
from actionrec.templates.mixtures import BlockMixtures, ModelBuilder, model_views
from actionrec.templates.nearest import Templates, candidate_views, class_scores, commonest_grid

FLOW, FEATURES = kinds.SPARSE, kinds.MODELS
_RECORDED = 5  # nearest templates kept with each prediction
_BLOCK_CELLS, _MOST_QUERIES = 1 << 18, 32  # grid blocks, and queries, that a thread takes at a time


def extractor(shape: tuple[int, ...], settings: Settings) -> SparseExtractor:
    return SparseExtractor(shape, settings.sparse)


def build(flow: Index, own: Path, changes: Changes, work: Work) -> Outcome:
    return build_model(flow.folder, flow.folder.with_name("models"), Changes(), work)


def experiment(index: Index, appearance: Index | None) -> Experiment:
    if appearance:
        raise UsageError("appearance is fused with Fisher vectors, not with templates")
    return Experiment(index, make_folds(index.clips, index.settings.data), index.failures())


def verdicts(experiment: Experiment, work: Work) -> Iterator[Verdict]:
    search = _Search(experiment, work)
    for fold, found in enumerate(search.found):
        view = search.best_view(fold)
        if found:
            clips, scores, nearest, distances = zip(*found, strict=True)
            details = {
                "nearest": np.concatenate(nearest, axis=1)[view],
                "nearest_distance": np.concatenate(distances, axis=1)[view],
            }
            chosen = np.concatenate(scores, axis=1)[view]
            yield Verdict(fold, np.concatenate(clips), chosen, str(search.views[view]), details)


def fit(experiment: Experiment, work: Work) -> Arrays:
    search = _Search(experiment, work)
    view, train = search.best_view(0), search.clips[search.train[0]]
    state = {
        "view": np.array([view]),
        "labels": experiment.labels[train],
        "classes": np.array([len(experiment.classes)]),
    }
    for name in search.views[view].grids:
        models = [vars(search.model(n, name).on_grid(*search.grid)) for n in train]
        state |= {f"{name}/{key}": np.array([model[key] for model in models]) for key in models[0]}
    return state


class _Search:
    """Every clip against every template, a block of clips at a time.

    A block's distances are used at once, by all folds, and dropped: for a fold's test clips they
    give the scores under each view, and for its training clips the votes that choose the view.
    """

    def __init__(self, experiment: Experiment, work: Work) -> None:
        self._experiment, folds = experiment, experiment.folds
        settings = experiment.index.settings
        used = np.flatnonzero((folds.train | folds.test).any(axis=0)).tolist()
        grids = {n: grid for n in used if n not in experiment.failed and (grid := self._grid_of(n))}
        self.clips = np.array(list(grids), int)  # a clip with no motion is nobody's template
        self.train, self._test = folds.train[:, self.clips], folds.test[:, self.clips]
        for fold, train in enumerate(self.train):
            experiment.check_trainable(fold, self.clips[train])
        self._trainers = np.flatnonzero(self.train.any(axis=0))
        self.grid = commonest_grid(grids[n] for n in self.clips[self._trainers].tolist())
        self.views = candidate_views(settings)
        self._ids = np.array([clip.id for clip in experiment.index.clips])
        self._templates = Templates(
            lambda n, name: self.model(int(self.clips[self._trainers[n]]), name),
            len(self._trainers), self.grid, self.views, settings,
        )  # fmt: skip

        self.found: list[list[tuple[Array, ...]]] = [[] for _ in folds.names]
        self._right = np.zeros((len(folds.names), len(self.views)), int)
        queries = np.flatnonzero(self._test.any(axis=0) | (len(self.views) > 1))
        size = min(max(_BLOCK_CELLS // (self.grid[0] * self.grid[1]), 1), _MOST_QUERIES)
        blocks = [queries[start : start + size] for start in range(0, len(queries), size)]
        results = in_threads(self._block, blocks, work)
        for right, found in progress(results, "classify", len(blocks)):
            self._right += right
            for fold, result in found.items():
                self.found[fold].append(result)

    def best_view(self, fold: int) -> int:
        return int(self._right[fold].argmax())

    def model(self, clip: int, name: str) -> BlockMixtures:
        with self._experiment.index.source(clip).open() as file:
            return BlockMixtures(
                *(file[f"{name}/{key}"] for key in ("count", "direction", "magnitude"))
            )

    def _grid_of(self, clip: int) -> tuple[int, int] | None:
        with self._experiment.index.source(clip).open() as file:
            count = file["fixed/count"]
        return (count.shape[0], count.shape[1]) if count.any() else None

    def _block(self, rows: Array) -> tuple[Array, dict[int, tuple[Array, ...]]]:
        models = lru_cache(lambda n, name: self.model(int(self.clips[rows[n]]), name))
        distances = self._templates.distances(models, len(rows))
        folds = np.flatnonzero(self._test[:, rows].any(axis=1)).tolist()
        found = {fold: self._tested(fold, rows, distances) for fold in folds}
        return self._validated(rows, distances), found

    def _tested(self, fold: int, rows: Array, distances: Array) -> tuple[Array, ...]:
        experiment = self._experiment
        test = self._test[fold, rows]
        train = self.train[fold, self._trainers]
        distances, templates = distances[:, test][..., train], self.clips[self._trainers[train]]
        neighbours = experiment.index.settings.classify.neighbours
        scores = class_scores(
            distances, experiment.labels[templates], len(experiment.classes), neighbours
        )
        recorded = min(_RECORDED, self.train.sum(axis=1).min())
        order = np.argsort(distances, kind="stable")[..., :recorded]
        nearest = self._ids[templates][order]
        return self.clips[rows[test]], scores, nearest, np.take_along_axis(distances, order, axis=2)

    def _validated(self, rows: Array, distances: Array) -> Array:
        """(folds, views): training clips whose nearest one of another subject is right."""
        right = np.zeros_like(self._right)
        if len(self.views) == 1:
            return right
        queries, templates = self.clips[rows], self.clips[self._trainers]
        labels, subjects = self._experiment.labels, self._experiment.subjects
        own = queries[:, None] == templates
        same = (subjects[queries, None] == subjects[templates]) & (subjects[templates] != "")
        distances = np.where(own | same, np.inf, distances)
        overall = distances.argmin(axis=2)
        for fold, train in enumerate(self.train):
            usable, nearest = train[self._trainers], overall.copy()
            again = ~usable[nearest]
            nearest[again] = np.where(usable, distances[again], np.inf).argmin(axis=1)
            distance = np.take_along_axis(distances, nearest[..., None], 2)[..., 0]
            counts = train[rows] & usable[nearest] & np.isfinite(distance)
            right[fold] = np.sum(counts & (labels[templates[nearest]] == labels[queries]), axis=1)
        return right


class TemplateScorer:
    def __init__(self, state: Arrays, settings: Settings) -> None:
        self._settings = settings
        self._labels = state["labels"]
        self._classes = int(state["classes"][0])
        view = candidate_views(settings)[state["view"][0]]
        stacked = model_views(state)
        rows, columns = stacked[view.grids[0]].count.shape[1:]
        self._templates = Templates(
            lambda n, name: BlockMixtures(*(array[n] for array in vars(stacked[name]).values())),
            len(self._labels), (rows, columns), [view], settings,
        )  # fmt: skip

    def summarise(self, motion: Arrays) -> Arrays:
        return motion

    def features(self, parts: Iterable[tuple[Arrays, float]], size: tuple[int, int]) -> Arrays:
        builder = ModelBuilder(size, self._settings.model)
        for motion, weight in parts:  # a weight thins the vectors evenly
            kept = np.diff(np.ceil(np.arange(len(motion["frame"]) + 1) * weight)) > 0
            builder.feed(Vectors(**{name: column[kept] for name, column in motion.items()}))
        return builder.arrays()

    def scores(self, features: Arrays) -> Array:
        views = model_views(features)
        distances = self._templates.distances(lambda _, name: views[name], 1)[0, 0]
        return class_scores(
            distances, self._labels, self._classes, self._settings.classify.neighbours
        )


scorer = TemplateScorer
