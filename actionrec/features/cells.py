"""Both papers' features as short vectors, for the cells of a timeline.

Each gives two views. In `frame`, motion is placed in the picture, which suits a fixed camera and
things that happen in their own places. In `actor` it is placed around the centre of the motion.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from actionrec.arrays import Array
from actionrec.features.base import Channel, Extractor, Features, Pool, Shapes
from actionrec.features.grey import OnGrey
from actionrec.features.templates import BlockModels
from actionrec.features.trajectories import FisherVectors, Statistics
from actionrec.motion.sparse import Vectors
from actionrec.motion.trajectories import DenseExtractor, Tracks
from actionrec.templates.hellinger import sample_roots
from actionrec.templates.mixtures import grid_names, models_by_grid
from actionrec.video.frames import Frame

FRAME, ACTOR = "frame", "actor"

_VIEWS_OF_GRIDS = {"fixed": FRAME, "centred": ACTOR}
_FRAME_SPREADS = 4  # across the picture, so that places in it vary as those on an actor do


@dataclass(frozen=True)
class FramedTracks(Tracks):
    """Tracks that also know their place in the picture."""

    frame_place: Array | None = None  # (n, 2) from the centre of the picture, like `place`


@dataclass(frozen=True)
class _Framing(OnGrey[Tracks]):
    """Adds each track's place in the picture."""

    size: tuple[int, int]

    def take(self) -> FramedTracks:
        tracks = self.inner.take()
        middles = tracks.origin + tracks.path[:, tracks.path.shape[1] // 2]
        place = (middles / self.size - 0.5) * _FRAME_SPREADS
        return FramedTracks(**tracks.columns(), frame_place=place.astype(np.float32))


@dataclass(frozen=True)
class TrackCells(FisherVectors):
    """Describes a cell by Fisher vectors in both views.

    In the actor's view only a vector's even part is kept, which a mirror does not change.
    """

    @cached_property
    def _views(self) -> dict[str, FisherVectors]:
        # In the frame's view, a track weighs the same however far it is from the centre.
        unfocused = {name: replace(book, focus=0.0) for name, book in self.fitted.items()}
        return {
            FRAME: FisherVectors(self.settings, unfocused),
            ACTOR: FisherVectors(self.settings, self.fitted),
        }

    @property
    def channels(self) -> list[Channel]:
        own = super().channels
        return [replace(each, name=f"{view}/{each.name}") for view in self._views for each in own]

    @property
    def shapes(self) -> Shapes:
        return {
            f"{view}/{name}": (book.shape[0] if view == FRAME else 1, book.shape[1])
            for view in self._views
            for name, book in self.fitted.items()
        }

    def extractor(self, first: Frame) -> Extractor[Tracks]:
        return _Framing(DenseExtractor(first.image.shape, self.settings.dense), first.size)

    def summarise(self, rows: Tracks) -> Statistics:
        assert isinstance(rows, FramedTracks)
        assert rows.frame_place is not None
        placed = {FRAME: replace(rows, place=rows.frame_place), ACTOR: rows}
        return {
            f"{view}/{name}": sums
            for view, feature in self._views.items()
            for name, sums in feature.summarise(placed[view]).items()
        }

    def pool(self, size: tuple[int, int]) -> Pool[Statistics]:
        books = {
            f"{view}/{name}": book
            for view, feature in self._views.items()
            for name, book in feature.fitted.items()
        }
        return _FirstParts(FisherVectors(self.settings, books).pool(size), self.shapes)


@dataclass(frozen=True)
class _FirstParts:
    """A pool that keeps only as many parts of each vector as `shapes` says."""

    inner: Pool[Statistics]
    shapes: Shapes

    def add(self, summary: Statistics, weight: float = 1.0) -> None:
        self.inner.add(summary, weight)

    def features(self) -> Features:
        return {name: a[: self.shapes[name][0]] for name, a in self.inner.features().items()}


@dataclass(frozen=True)
class VectorCells(BlockModels):
    """Describes a cell by the root of each grid's density, as the Hellinger distance uses it."""

    @property
    def _names(self) -> Mapping[str, str]:
        grids = grid_names(self.settings.model)
        return {grid: f"{_VIEWS_OF_GRIDS[grid]}/{self.name}" for grid in grids}

    @property
    def channels(self) -> list[Channel]:
        return [Channel(name, "histogram") for name in self._names.values()]

    @property
    def shapes(self) -> Shapes:
        return dict.fromkeys(self._names.values(), (1, None))

    def pool(self, size: tuple[int, int]) -> Pool[Vectors]:
        return _RootDensities(super().pool(size), self._names)


@dataclass(frozen=True)
class _RootDensities:
    inner: Pool[Vectors]
    names: Mapping[str, str]

    def add(self, summary: Vectors, weight: float = 1.0) -> None:
        self.inner.add(summary, weight)

    def features(self) -> Features:
        models = models_by_grid(self.inner.features())
        return {name: sample_roots([models[grid]], 1).roots for grid, name in self.names.items()}
