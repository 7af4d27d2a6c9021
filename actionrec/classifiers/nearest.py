"""Benabbas et al.'s classifier: the class of the nearest template."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from actionrec.arrays import Array, Arrays, checked, under
from actionrec.classifiers.base import Examples, FoldScores
from actionrec.errors import InvalidArrays
from actionrec.features.base import Features, Shapes
from actionrec.progress import progress
from actionrec.settings.schema import Settings
from actionrec.templates.mixtures import BlockMixtures, models_by_grid
from actionrec.templates.nearest import Templates, candidate_views, class_scores, commonest_grid
from actionrec.threads import in_threads

_RECORDED = 5  # nearest templates kept with each prediction
_BLOCK_CELLS, _MOST_QUERIES = 1 << 18, 32  # grid blocks, and queries, that a thread takes at a time
_MODELS_IN_MEMORY = 256  # so that a small set is read only once
_NARROW = 0.01  # a win is narrow if two distances differ by about this share of their sum
_TIE = 0.5  # samples by which a view may trail the best and still tie with it
_FIELDS = ("count", "direction", "magnitude")


@dataclass(frozen=True)
class TemplateModel:
    """The training clips' block models, which a new clip's model is compared with."""

    name: ClassVar[str] = "nearest"

    settings: Settings
    view: int  # among `candidate_views`
    templates: Mapping[str, Sequence[BlockMixtures]]  # on each of the view's grids, of one size
    labels: Array
    classes: int

    @cached_property
    def _prepared(self) -> Templates:
        rows, columns = next(iter(self.templates.values()))[0].count.shape
        views = [candidate_views(self.settings)[self.view]]
        return Templates(
            lambda n, grid: self.templates[grid][n],
            len(self.labels),
            (rows, columns),
            views,
            self.settings,
        )

    def scores(self, features: Features) -> Array:
        models = models_by_grid(features)
        distances = self._prepared.distances(lambda _, grid: models[grid], 1)[0, 0]
        return class_scores(distances, self.labels, self.classes, self.settings.classify.neighbours)

    def doubt(self, features: Features) -> Array:
        return np.zeros(self.classes)

    def arrays(self) -> Arrays:
        stacked = {
            f"{grid}/{field}": np.array([getattr(model, field) for model in models])
            for grid, models in self.templates.items()
            for field in _FIELDS
        }
        return stacked | {"view": np.array([self.view]), "labels": self.labels}


class NearestTemplates:
    """Scores each class by minus the distance to its nearest templates."""

    name: ClassVar[str] = TemplateModel.name
    version: ClassVar[int] = 2

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def cross_validate(self, examples: Examples, train: Array, test: Array) -> Iterator[FoldScores]:
        search = _Search(examples, train, test, self._settings)
        for fold, found in enumerate(search.found):
            if found:
                view = search.best_view(fold)
                rows = np.concatenate([part.rows for part in found])
                scores = np.concatenate([part.scores[view] for part in found])
                details = {
                    "nearest": np.concatenate([part.names[view] for part in found]),
                    "nearest_distance": np.concatenate([part.distances[view] for part in found]),
                }
                yield FoldScores(fold, rows, scores, str(search.views[view]), details)

    def fit(self, examples: Examples) -> TemplateModel:
        everything = np.ones((1, len(examples)), bool)
        search = _Search(examples, everything, ~everything, self._settings)
        view = search.best_view(0)
        templates = {
            grid: [search.model(row, grid).on_grid(*search.grid) for row in range(len(examples))]
            for grid in search.views[view].grids
        }
        return TemplateModel(self._settings, view, templates, examples.labels, examples.classes)

    def restore(self, arrays: Arrays, shapes: Shapes, classes: int) -> TemplateModel:
        views = candidate_views(self._settings)
        view = int(checked(arrays, "view", (1,), low=0, high=len(views) - 1)[0])
        labels = checked(arrays, "labels", (None,), low=0, high=classes - 1).astype(int)
        if not len(labels):
            raise InvalidArrays("it has no templates")
        sides = checked(arrays, f"{views[view].grids[0]}/count", (len(labels), None, None)).shape
        templates = {}
        for grid in views[view].grids:
            checked(arrays, f"{grid}/count", sides)
            for field in _FIELDS[1:]:
                checked(arrays, f"{grid}/{field}", (*sides, None, None))
            templates[grid] = [
                BlockMixtures.from_arrays(
                    {field: stack[n] for field, stack in under(grid, arrays).items()},
                    self._settings.model,
                )
                for n in range(len(labels))
            ]
        return TemplateModel(self._settings, view, templates, labels, classes)


class _Found(NamedTuple):
    """Some test samples of one fold. All but `rows` have a first axis for the views."""

    rows: Array
    scores: Array
    names: Array  # of the nearest templates
    distances: Array


class _Search:
    """Compares every sample with every template, a block of samples at a time.

    A block's distances are used at once, by all folds, and dropped: for a fold's test samples they
    give the scores under each view, and for its training samples the votes that choose the view.
    """

    def __init__(self, examples: Examples, train: Array, test: Array, settings: Settings) -> None:
        self._examples, self._train, self._test, self._settings = examples, train, test, settings
        self._template_rows = np.flatnonzero(train.any(axis=0))
        self._models = lru_cache(_MODELS_IN_MEMORY)(self._read)
        shapes = (self.model(row, "fixed").count.shape for row in self._template_rows.tolist())
        self.grid = commonest_grid((rows, columns) for rows, columns in shapes)
        self.views = candidate_views(settings)
        self._templates = Templates(
            lambda n, grid: self.model(int(self._template_rows[n]), grid),
            len(self._template_rows),
            self.grid,
            self.views,
            settings,
        )

        self.found: list[list[_Found]] = [[] for _ in train]
        self._right = np.zeros((len(train), len(self.views)))
        must_choose_view = len(self.views) > 1  # for which the training samples are queries too
        queries = np.arange(len(examples)) if must_choose_view else np.flatnonzero(test.any(axis=0))
        size = min(max(_BLOCK_CELLS // (self.grid[0] * self.grid[1]), 1), _MOST_QUERIES)
        blocks = [queries[start : start + size] for start in range(0, len(queries), size)]
        results = in_threads(self._block, blocks, examples.cores)
        for right, found in progress(results, "classify", len(blocks)):
            self._right += right
            for fold, result in found.items():
                self.found[fold].append(result)

    def best_view(self, fold: int) -> int:
        """Give the first view that does about as well as any on the fold's training samples."""
        right = self._right[fold]
        return int(np.argmax(right >= right.max() - _TIE))

    def model(self, row: int, grid: str) -> BlockMixtures:
        return self._models(row)[grid]

    def _read(self, row: int) -> dict[str, BlockMixtures]:
        features = self._examples.load(row)
        return {
            channel.name: BlockMixtures.from_arrays(
                under(channel.name, features), self._settings.model
            )
            for channel in self._examples.channels
        }

    def _block(self, rows: Array) -> tuple[Array, dict[int, _Found]]:
        distances = self._templates.distances(
            lambda n, grid: self.model(int(rows[n]), grid), len(rows)
        )
        folds = np.flatnonzero(self._test[:, rows].any(axis=1)).tolist()
        found = {fold: self._tested(fold, rows, distances) for fold in folds}
        return self._validated(rows, distances), found

    def _tested(self, fold: int, rows: Array, distances: Array) -> _Found:
        examples = self._examples
        test, train = self._test[fold, rows], self._train[fold, self._template_rows]
        distances, templates = distances[:, test][..., train], self._template_rows[train]
        neighbours = self._settings.classify.neighbours
        scores = class_scores(distances, examples.labels[templates], examples.classes, neighbours)
        recorded = min(_RECORDED, self._train.sum(axis=1).min())
        order = np.argsort(distances, kind="stable")[..., :recorded]
        nearest = np.take_along_axis(distances, order, axis=2)
        return _Found(rows[test], scores, examples.names[templates][order], nearest)

    def _validated(self, rows: Array, distances: Array) -> Array:
        """Count, by fold and view, the training samples nearest to their class in other groups.

        A narrow win counts little more than a narrow loss, since with few clips a view that
        cannot tell two classes apart, such as a mirror on left and right, can win them all by luck.
        """
        if len(self.views) == 1:
            return np.zeros_like(self._right)
        labels, groups = self._examples.labels, self._examples.groups
        templates = self._template_rows
        is_apart = groups[rows, None] != groups[templates]
        is_own = labels[rows, None] == labels[templates]
        usable = self._train[:, templates]
        own = _least_in_each_fold(np.where(is_apart & is_own, distances, np.inf), usable)
        other = _least_in_each_fold(np.where(is_apart & ~is_own, distances, np.inf), usable)
        counts = self._train[:, None, rows] & np.isfinite(own + other)
        own, other = np.where(counts, own, 1), np.where(counts, other, 1)
        margin = (other - own) / np.maximum(other + own, 1e-12)
        return np.sum(counts * (0.5 + 0.5 * np.tanh(margin / _NARROW)), axis=2)


def _least_in_each_fold(distances: Array, usable: Array) -> Array:
    """Give the least distance to a template that each fold may use: (folds, views, samples).

    `distances` is (views, samples, templates), and `usable` is (folds, templates). Most folds may
    use the nearest of all, so only the others are searched again.
    """
    nearest = distances.argmin(axis=2)
    least = np.stack([distances.min(axis=2)] * len(usable))
    for fold, may_use in enumerate(usable):
        again = ~may_use[nearest]
        least[fold, again] = np.where(may_use, distances[again], np.inf).min(axis=1)
    return least
