"""Templates under each view, and the decision by the nearest."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from actionrec.arrays import Array
from actionrec.settings.schema import Settings
from actionrec.templates.bhattacharyya import pair_up
from actionrec.templates.hellinger import sample_roots
from actionrec.templates.mixtures import BlockMixtures

type Models = Callable[[int, str], BlockMixtures]  # a clip's model on the fixed or the centred grid


@dataclass(frozen=True)
class View:
    """One way of comparing a clip with the templates."""

    grids: tuple[str, ...]  # whose distances are averaged
    mirror: bool  # whether the query's mirror image may match instead

    def __str__(self) -> str:
        return " + ".join(self.grids) + (", mirrored" if self.mirror else "")


def candidate_views(settings: Settings) -> list[View]:
    """List the views that validation chooses from. The default comes first, and wins a tie."""
    grid_sets: list[tuple[str, ...]] = [("fixed",)]
    if settings.model.centred:
        grid_sets = [("centred",), ("centred", "fixed"), ("fixed",)]
    mirrors = {"auto": (True, False), "on": (True,), "off": (False,)}[settings.classify.mirror]
    return [View(grids, mirror) for mirror in mirrors for grids in grid_sets]


def commonest_grid(grids: Iterable[tuple[int, int]]) -> tuple[int, int]:
    """Give the rows and columns that most models have; in a tie, the largest."""
    counts = Counter(grids)
    return max(counts, key=lambda grid: (counts[grid], grid))


class Templates:
    """Models prepared once for comparison, on one grid."""

    def __init__(
        self,
        models: Models,
        count: int,
        grid: tuple[int, int],
        views: list[View],
        settings: Settings,
    ) -> None:
        self._grid, self._views, self._settings = grid, views, settings
        names = sorted({name for view in views for name in view.grids})
        self._prepared = {name: self._prepare(models, count, name, False) for name in names}

    def distances(self, queries: Models, count: int) -> Array:
        """Give the (views, queries, templates) distances of `count` queries."""
        needs_mirror = any(view.mirror for view in self._views)
        flips = (False, True) if needs_mirror else (False,)
        parts = {
            (name, flip): self._prepare(queries, count, name, flip).distances(templates)
            for name, templates in self._prepared.items()
            for flip in flips
        }

        def under(view: View) -> Array:
            ways = flips if view.mirror else (False,)
            means = [np.mean([parts[grid, flip] for grid in view.grids], axis=0) for flip in ways]
            return np.min(means, axis=0)

        return np.array([under(view) for view in self._views])

    def _prepare(self, models: Models, count: int, name: str, flip: bool) -> Any:
        resized = (models(n, name).on_grid(*self._grid) for n in range(count))
        turned = (model.mirrored() if flip else model for model in resized)
        if self._settings.classify.distance == "paper":
            return pair_up(turned, count, self._settings.model.magnitude_variance)
        return sample_roots(turned, count)


def class_scores(distances: Array, labels: Array, classes: int, neighbours: int) -> Array:
    """Score each class by minus the mean distance to its `neighbours` nearest templates.

    A class's score does not depend on the other classes, so any subset of them can decide again.

    Parameters
    ----------
    distances
        (..., templates).
    labels
        (templates,) positions among the classes.

    Returns
    -------
    Array
        (..., classes), with -inf for a class that has no template.
    """
    scores = np.full((*distances.shape[:-1], classes), -np.inf)
    for label in np.unique(labels):
        nearest = np.sort(distances[..., labels == label])[..., :neighbours]
        scores[..., label] = -nearest.mean(axis=-1)
    return scores
