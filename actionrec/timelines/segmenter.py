"""Labelled segments from cells' scores, each given out as soon as it has ended and is certain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from actionrec.arrays import Array, Rows
from actionrec.datasets.annotations import Bout
from actionrec.labels import NONE
from actionrec.timelines.tiers import Tiers
from actionrec.timelines.viterbi import Grammar, Viterbi

Segment = Bout  # one that a recognizer found. Its score is its label's mean probability

_MOST_SHIFT = 0.4  # cells by which a boundary may be moved off the grid


@dataclass(frozen=True)
class Scores(Rows):
    """The scores of some cells, with a column for each label of each tier."""

    times: Array  # (cells, 2) starts and ends in seconds
    evidence: Array  # (cells, columns) what the decoder adds up, in log units
    probabilities: Array  # (cells, columns)
    who: Array | None = None  # (cells,) the actor that each is about
    is_known: Array | None = None  # (cells,) a segment with no such cell becomes "none"


@dataclass(frozen=True)
class Decoding:
    """How scores become segments."""

    tiers: Tiers
    grammars: Sequence[Grammar]  # one for each tier
    patience: int  # cells after which a decision is forced
    refine: bool = False  # whether boundaries may fall between the cells' own
    threshold: float = 0.0  # a segment with a lower score becomes "none"

    def segments(self, scores: Scores) -> list[Segment]:
        """Decode a whole recording."""
        segmenter = Segmenter(self)
        return segmenter.add(scores) + segmenter.close()


class Segmenter:
    """Decodes each tier on its own. With several, "none" is not given, since another may be on."""

    def __init__(self, decoding: Decoding) -> None:
        self._tiers = [_Tier(decoding, n) for n in range(len(decoding.grammars))]

    def add(self, scores: Scores) -> list[Segment]:
        """Take the next cells' scores, and give the segments that have ended and are certain."""
        return self._merged([tier.add(scores) for tier in self._tiers])

    def close(self) -> list[Segment]:
        """End the stream, and give the remaining segments."""
        return self._merged([tier.close() for tier in self._tiers])

    def _merged(self, found: list[list[Segment]]) -> list[Segment]:
        if len(found) == 1:
            return found[0]
        named = (segment for own in found for segment in own if segment.label != NONE)
        return sorted(named, key=lambda segment: segment.end)


@dataclass
class _Run:
    """The segment under way."""

    label: int
    start: float
    end: float = 0.0
    cells: int = 0
    probability: float = 0.0  # summed over its cells
    last_cell: Array | None = None  # the probabilities in it
    is_known: bool = False


class _Tier:
    """Decodes one tier, and joins its decided cells into segments."""

    def __init__(self, decoding: Decoding, number: int) -> None:
        self._decoding, self._columns = decoding, decoding.tiers.columns[number]
        self._labels = decoding.tiers.labels[self._columns]
        self._viterbi = Viterbi(decoding.grammars[number], decoding.patience)
        self._times, self._probabilities = np.zeros((0, 2)), np.zeros((0, len(self._labels)))
        self._is_known = np.zeros(0, bool)
        self._run: _Run | None = None
        self._held_none: Segment | None = None  # a "none" that the segment under way may yet join

    def add(self, scores: Scores) -> list[Segment]:
        self._times = np.concatenate([self._times, scores.times])
        is_known = np.ones(len(scores), bool) if scores.is_known is None else scores.is_known
        self._is_known = np.concatenate([self._is_known, is_known])
        own = scores.probabilities[:, self._columns]
        self._probabilities = np.concatenate([self._probabilities, own])
        return self._extend(self._viterbi.add(scores.evidence[:, self._columns]))

    def close(self) -> list[Segment]:
        ended = self._extend(self._viterbi.close())
        run, self._run = self._run, None
        if run:
            ended += self._ended(run)
        return ended + self._release_none()

    def _extend(self, labels: Array) -> list[Segment]:
        """Take the labels of the oldest waiting cells, and give the segments that they end."""
        times, self._times = np.split(self._times, [len(labels)])
        probabilities, self._probabilities = np.split(self._probabilities, [len(labels)])
        is_known, self._is_known = np.split(self._is_known, [len(labels)])
        firsts = np.flatnonzero(np.diff(labels, prepend=-1)).tolist()
        ended = []
        for first, stop in zip(firsts, [*firsts[1:], len(labels)], strict=False):
            label, run = int(labels[first]), self._run
            start, end = times[first].tolist()
            if run and run.label != label:
                run.end = start + (end - start) * self._shift(run, label, probabilities[first])
                ended += self._ended(run)
                run = _Run(label, run.end)
            self._run = run = run or _Run(label, start)
            run.end, run.last_cell = float(times[stop - 1, 1]), probabilities[stop - 1]
            run.cells += stop - first
            run.probability += float(probabilities[first:stop, label].sum())
            run.is_known |= bool(is_known[first:stop].any())
        # Once the run under way can no longer become "none", the "none" before it is final.
        run = self._run
        is_action = run is not None and run.is_known and self._labels[run.label] != NONE
        if is_action and not self._decoding.threshold:
            ended += self._release_none()
        return ended

    def _ended(self, run: _Run) -> list[Segment]:
        """Give a run's segment, unless it is a "none", which waits for any that follow it."""
        segment, held = self._segment(run), self._held_none
        if segment.label != NONE:
            return [*self._release_none(), segment]
        if held:
            share = (segment.end - segment.start) / max(segment.end - held.start, 1e-9)
            score = round(held.score + share * (segment.score - held.score), 4)
            segment = replace(segment, start=held.start, score=score)
        self._held_none = segment
        return []

    def _release_none(self) -> list[Segment]:
        held, self._held_none = self._held_none, None
        return [held] if held else []

    def _shift(self, run: _Run, label: int, first_cell: Array) -> float:
        """Give the cells by which a boundary moves: each label gets its share of the other's."""
        if not self._decoding.refine or run.last_cell is None:
            return 0.0
        pairs = np.array([run.last_cell, first_cell])[:, [run.label, label]] + 1e-9
        shares = pairs / pairs.sum(axis=1, keepdims=True)
        return min(max(float(shares[1, 0] - shares[0, 1]), -_MOST_SHIFT), _MOST_SHIFT)

    def _segment(self, run: _Run) -> Segment:
        score, label = run.probability / run.cells, self._labels[run.label]
        if label != NONE and (score < self._decoding.threshold or not run.is_known):
            score, label = 1 - score, NONE
        return Segment(round(run.start, 3), round(run.end, 3), label, score=round(score, 4))
