"""Search by example or by phrase, over short codes that stand for clips and moments.

A code is a count sketch (Charikar et al., 2002) of a sample's histograms, beside its embedding.
Both are centred on all that is searched, brought to unit length, and kept as bytes.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from actionrec.arrays import Array, Arrays, unit
from actionrec.features.base import Channel, Features
from actionrec.pipeline.cells import CellCutter
from actionrec.pipeline.rows import AnyFeature, Piece, all_channels
from actionrec.pipeline.windows import Slider, WindowShape

MOTION = "motion"  # the part of a code that stands for all the histograms
MOMENT = WindowShape(2.0, (0.3, 1.0, 0.3), ahead=1)

_LONGEST_CLIP = 10.0  # seconds. A longer video is searched moment by moment
_SKETCH_LENGTH = 2048
_EMBEDDING_WEIGHT = 0.25  # in the score. Its cosines vary far more than those of motion
_PRIOR_SAMPLES = 5  # zero vectors that are averaged in, which shrink the mean of a few samples
_PLATEAU = 0.8  # of a hit's score, down to which the moments beside it are part of it
_BLOCK_ROWS = 128  # whose floats fit in the processor's cache


def sketch(features: Features, channels: Sequence[Channel]) -> Arrays:
    """Shorten a sample's description to the parts of its code, which are not yet centred.

    Parameters
    ----------
    features
        A (parts, length) array for each channel. Only the first part is used, so that a mirror
        image has the same motion.

    Returns
    -------
    dict
        A float16 vector for each embedding, as it is, and under `MOTION` the count sketch of all
        the histograms, whose products are on average those of the full vectors.
    """
    parts = {c.name: features[c.name][0] for c in channels if c.form == "embedding"}
    histograms = [c.weight**0.5 * features[c.name][0] for c in channels if c.form == "histogram"]
    if histograms:
        values = np.concatenate(histograms, dtype=np.float32)
        bins, signs = _hashes(len(values))
        parts[MOTION] = np.bincount(bins, values * signs, _SKETCH_LENGTH)
    return {name: part.astype(np.float16) for name, part in parts.items()}


@cache
def _hashes(length: int) -> tuple[Array, Array]:
    """Give the count sketch's bin and sign for each of `length` values."""
    random = np.random.RandomState(0)  # the generator whose numbers no release of NumPy changes
    return random.permutation(length) % _SKETCH_LENGTH, 2 * random.randint(2, size=length) - 1


class MomentSketcher:
    """Sketches the moments of a stream, once it has proved longer than a clip."""

    def __init__(self, features: Sequence[AnyFeature]) -> None:
        self._features = features
        self._channels = all_channels(features)
        self._slider = Slider(CellCutter(features, MOMENT.cell_seconds), MOMENT)
        self._waiting: list[Piece] = []
        self._start = self._end = np.nan

    def add(self, piece: Piece) -> Iterator[Arrays]:
        """Give a row of `time` and of each part for every moment that this piece completes."""
        self._waiting.append(piece)
        if len(piece.times):
            self._start, self._end = np.fmin(self._start, piece.times[0]), piece.times[-1]
        while self._waiting and self._end - self._start > _LONGEST_CLIP:
            for window in self._slider.add(self._waiting.pop(0)):
                parts = sketch(window.describe(self._features), self._channels)
                time = np.array([window.cell.start, window.cell.end])
                yield {name: part[None] for name, part in (parts | {"time": time}).items()}


def centre_of(sketches: Iterable[Array]) -> Array:
    """Average the directions of (samples, length) sketches, shrinking a little towards zero."""
    total: Any = 0
    count = _PRIOR_SAMPLES
    for rows in sketches:
        directions = unit(rows.astype(np.float32))
        total, count = total + directions.sum(axis=0), count + int(directions.any(axis=1).sum())
    return np.asarray(total / count, np.float32)


def centred(sketches: Array, centre: Array) -> Array:
    """Give unit vectors from the centre to (..., length) sketches. An empty sketch stays zero."""
    directions = unit(sketches.astype(np.float32))
    return unit(directions - centre) * directions.any(axis=-1, keepdims=True)


def as_bytes(vectors: Array) -> tuple[Array, Array]:
    """Quantise (samples, length) unit vectors, and give int8 codes and (samples,) scales.

    A code times its scale has unit length again.
    """
    codes = np.rint(127 * vectors / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12))
    return codes.astype(np.int8), 1 / np.maximum(np.linalg.norm(codes, axis=1), 1)


@dataclass(frozen=True)
class Hit:
    """A clip or a stretch of a recording that a search found."""

    video: str
    start: float  # seconds
    end: float
    score: float  # a cosine, up to 1


@dataclass(frozen=True)
class Catalogue:
    """The codes of all that can be found, with the moments of one video in order."""

    videos: Array  # their paths
    video: Array  # (samples,) positions among the videos
    time: Array  # (samples, 2) starts and ends in seconds
    is_cut: Array  # (samples,) whether it is a moment of a longer video
    codes: Mapping[str, Array]  # by part, (samples, length) int8
    scales: Mapping[str, Array]  # by part, (samples,)
    centres: Mapping[str, Array]  # by part, (length,)

    def find(self, query: Mapping[str, Array], top: int) -> list[Hit]:
        """Give the `top` best hits for a query, which has a unit vector for one or more parts."""
        weights = {
            name: 1 - _EMBEDDING_WEIGHT if name == MOTION else _EMBEDDING_WEIGHT for name in query
        }
        scores = sum(weights[name] * self._cosines(name, vector) for name, vector in query.items())
        return list(self._peaks(np.asarray(scores) / sum(weights.values()), top))

    def _cosines(self, part: str, vector: Array) -> Array:
        codes, vector = self.codes[part], vector.astype(np.float32)
        blocks = (codes[n : n + _BLOCK_ROWS] for n in range(0, len(codes), _BLOCK_ROWS))
        return np.concatenate([b.astype(np.float32) @ vector for b in blocks]) * self.scales[part]

    def _peaks(self, scores: Array, top: int) -> Iterator[Hit]:
        """Yield the best moments, each joined with those beside it that are nearly as good."""
        touches_next = (self.video[1:] == self.video[:-1]) & (self.time[1:, 0] == self.time[:-1, 1])
        joins_next = np.r_[touches_next & self.is_cut[:-1], False]
        taken = np.zeros(len(scores), bool)
        for best in map(int, np.argsort(-scores, kind="stable")):
            if not top:
                return
            if taken[best] or not scores[best]:  # exactly 0 is a moment with nothing in it
                continue
            first = last = best
            least = _PLATEAU * scores[best]
            while joins_next[first - 1] and scores[first - 1] >= least and not taken[first - 1]:
                first -= 1
            while joins_next[last] and scores[last + 1] >= least and not taken[last + 1]:
                last += 1
            # The moments at its edges hold part of it, and are no hits of their own.
            before, after = int(joins_next[first - 1]), int(joins_next[last])
            taken[first - before : last + 1 + after] = True
            start, end = round(float(self.time[first, 0]), 3), round(float(self.time[last, 1]), 3)
            yield Hit(str(self.videos[self.video[best]]), start, end, round(float(scores[best]), 4))
            top -= 1
