"""Describing a whole sample, such as a clip: its rows are summarised and pooled as they come."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from actionrec.arrays import Array, Rows
from actionrec.datasets.annotations.records import Box
from actionrec.errors import UsageError
from actionrec.features import feature_types
from actionrec.features.base import Features
from actionrec.pipeline.rows import PIECE_ROWS, AnyFeature, Piece
from actionrec.settings.schema import Settings


@dataclass(frozen=True)
class Facts:
    """What a feature saw of a sample. A recognizer brings new video to the same size and rate."""

    rows: int  # tracks, vectors or embedded frames; 0 if there was nothing to describe
    frames: int = 0
    side: int = 0  # the shorter one of a working frame, in pixels
    rate: float = 0.0  # working frames a second; 0 for a single frame
    seconds: float = 0.0
    prominence: Sequence[float] = ()  # of each actor, if there are any, from the greatest down
    who: Sequence[str] = ()  # the names of the same actors

    @classmethod
    def of(cls, rows: int, times: Array, size: tuple[int, int]) -> Facts:
        """Work out the facts from the working frames' times in seconds, width and height."""
        period = float(np.median(np.diff(times))) if len(times) > 1 else 0.0
        rate = round(1 / period, 3) if period > 0 else 0.0
        seconds = float(np.ptp(times)) + period if len(times) else 0.0
        return cls(rows, len(times), min(size), rate, seconds)


@dataclass(frozen=True)
class Description:
    """One feature's channels for a sample, and what it saw of the sample."""

    features: Features
    facts: Facts


def ready_features(settings: Settings) -> list[AnyFeature]:
    """Create the features of these settings, or refuse if one needs a codebook to be fitted."""
    features = [kind.create(settings) for kind in feature_types(settings)]
    if not all(features) and settings.task == "timeline":
        raise UsageError(
            "no built-in codebook suits these descriptor settings, and timelines need one: "
            "leave the form of the descriptors and the fisher section as a preset has them"
        )
    if not all(features):
        raise UsageError(
            "no built-in codebook suits these settings, so one must be fitted to training clips: "
            "use run or train, or extract-flow and then encode-fisher"
        )
    return [feature for feature in features if feature]


@dataclass(frozen=True)
class Actor:
    """The descriptions of one actor or region in a sample, or of the whole picture."""

    who: str
    box: Box | None  # in the middle of its time in view
    prominence: float  # how much it moves, times how large it is
    described: dict[str, Description]  # by the feature's name

    @property
    def has_rows(self) -> bool:
        return any(each.facts.rows for each in self.described.values())


def describe_each(pieces: Iterable[Piece], features: Sequence[AnyFeature]) -> list[Actor]:
    """Pool each actor's rows. The actors come in the order in which they first appear."""
    pools: dict[str, _ActorPools] = {}
    for piece in pieces:
        if piece.who not in pools:
            pools[piece.who] = _ActorPools(piece, features)
        pools[piece.who].add(piece)
    return [own.finish() for own in pools.values()]


def describe(pieces: Iterable[Piece], features: Sequence[AnyFeature]) -> dict[str, Description]:
    """Pool the rows of a sample with no actors, and give each feature's description by name."""
    (whole,) = describe_each(pieces, features)
    return whole.described


class _ActorPools:
    """Pools one actor's rows for each feature, and notes when and where the actor was."""

    def __init__(self, first: Piece, features: Sequence[AnyFeature]) -> None:
        self._first = replace(first, rows={})
        self._batchers = {each.name: _Batcher(each, first.size) for each in features}
        self._times: list[Array] = []
        self._boxes: list[Array] = []

    def add(self, piece: Piece) -> None:
        self._times.append(piece.times)
        self._boxes += [] if piece.boxes is None else list(piece.boxes)
        for name, rows in piece.rows.items():
            if name in self._batchers:
                self._batchers[name].add(rows)

    def finish(self) -> Actor:
        times, size = np.concatenate(self._times), self._first.size
        described = {
            name: Description(batcher.finish(), Facts.of(batcher.rows, times, size))
            for name, batcher in self._batchers.items()
        }
        if not self._boxes:
            return Actor("", None, 1.0, described)
        motion = next(iter(self._batchers.values())).rows + 1
        areas = np.prod(np.array(self._boxes)[:, 2:], axis=1)
        prominence = motion * float(areas.mean() ** 0.5)
        middle_box = as_box(self._boxes[len(self._boxes) // 2])
        return Actor(self._first.who, middle_box, prominence, described)


def as_box(values: Array) -> Box:
    """Give left, top, width and height as plain numbers, to a tenth of a pixel."""
    left, top, width, height = values.astype(float).round(1).tolist()
    return left, top, width, height


def joined(descriptions: Mapping[str, Description]) -> Features:
    """Merge the channels of several features into one description."""
    return {name: a for each in descriptions.values() for name, a in each.features.items()}


class _Batcher:
    """Summarises rows in equal batches, so that the sums do not depend on how the rows arrived."""

    def __init__(self, feature: AnyFeature, size: tuple[int, int]) -> None:
        self._feature, self._pool = feature, feature.pool(size)
        self._waiting: Rows | None = None
        self.rows = 0

    def add(self, rows: Rows) -> None:
        self.rows += len(rows)
        waiting = type(rows).joined([self._waiting, rows]) if self._waiting else rows
        while len(waiting) >= PIECE_ROWS:
            self._pool.add(self._feature.summarise(waiting[:PIECE_ROWS]))
            waiting = waiting[PIECE_ROWS:]
        self._waiting = waiting

    def finish(self) -> Features:
        if self._waiting:
            self._pool.add(self._feature.summarise(self._waiting))
        return self._pool.features()
