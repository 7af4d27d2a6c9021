"""detect: a timeline of labelled segments, each given out as soon as it is certain."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from actionrec.arrays import Array
from actionrec.datasets.annotations.records import Box
from actionrec.datasets.boxes import BoxTable
from actionrec.features.base import Features
from actionrec.labels import NONE
from actionrec.pipeline.samples import as_box
from actionrec.pipeline.scorers import Scorer
from actionrec.pipeline.windows import Window
from actionrec.store.timelines import Timeline
from actionrec.timelines import intervals
from actionrec.timelines.segmenter import Scores, Segment, Segmenter
from actionrec.timelines.tiers import Tiers

_BATCH_CELLS = 32  # of a file, that are scored together


@dataclass(frozen=True)
class Observation:
    """What a scorer saw of one actor in one cell."""

    start: float
    end: float
    values: Array
    features: Features  # empty unless they were asked for
    who: str = ""
    boxes: Sequence[tuple[int, Array]] = ()  # the actor's, by frame number
    is_last: bool = False  # of the actor's stay


def observe(
    windows: Iterable[Window], scorer: Scorer, *, keep_features: bool = False
) -> Iterator[Observation]:
    """Have a scorer look at each window. The windows' summaries are then no longer needed."""
    for window in windows:
        cell = window.cell
        values, features = scorer.observe(window)
        kept = features if keep_features else {}
        yield Observation(
            cell.start, cell.end, values, kept, window.who, cell.boxes, window.is_last
        )


class Detector:
    """Takes a stream's observations, each actor's in order, and gives its segments.

    With `remember`, every cell's scores and boxes are kept for `timeline`.
    """

    def __init__(self, scorer: Scorer, *, live: bool = False, remember: bool = False) -> None:
        self._scorer, self._live, self._remember = scorer, live, remember
        self._lanes: dict[str, _Lane] = {}
        self._boxes: list[BoxTable] = []
        self._found: list[Segment] = []
        # Each actor's runs of unknown cells, which are far fewer than an endless stream's cells
        self._unknown: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self.scores: list[Scores] = []
        self.cells = 0  # observed so far

    def segments(self, observations: Iterable[Observation]) -> Iterator[Segment]:
        """Give all of a stream's segments. After an interruption, `close` gives the rest."""
        for observation in observations:
            yield from self.add(observation)
        yield from self.close()

    def add(self, observation: Observation) -> list[Segment]:
        """Take in one cell, and give the segments that have now ended and are certain."""
        who = observation.who
        self.cells += 1
        if self._scorer.is_unknown(observation.values):
            runs = self._unknown[who]
            goes_on = runs and runs[-1][1] == observation.start
            runs.append((runs.pop()[0] if goes_on else observation.start, observation.end))
        if self._remember and observation.boxes:
            boxes = {number: (number, who, box.tolist()) for number, box in observation.boxes}
            times = np.linspace(observation.start, observation.end, len(boxes), endpoint=False)
            self._boxes.append(replace(BoxTable.of(list(boxes.values())), time=times))
        if who not in self._lanes:
            remembered = self.scores if self._remember else None
            self._lanes[who] = _Lane(self._scorer, self._live, remembered)
        found = self._lanes[who].add(observation)
        if observation.is_last:
            found += self._lanes.pop(who).close()
        self._found += found
        return found

    def close(self) -> list[Segment]:
        """End every actor's stay, and give the segments that were still undecided."""
        lanes, self._lanes = self._lanes, {}
        found = [segment for lane in lanes.values() for segment in lane.close()]
        self._found += found
        return found

    def unknown_seconds(self) -> float:
        """Give the time that is "none" although it has motion, since that is like no class."""
        seconds = 0.0
        for who, runs in self._unknown.items():
            unnamed = [each for each in self._found if (each.who, each.label) == (who, NONE)]
            shared = intervals.intersection(
                intervals.union(np.array(runs)),
                intervals.union(intervals.of_bouts(unnamed, np.inf)),
            )
            seconds += float(intervals.lengths(shared).sum())
        return seconds

    def timeline(self, video: str) -> Timeline:
        """Gather all that has been found into the timeline of this video."""
        timeline = timeline_of(video, self._found, self.scores, self._scorer.decoding.tiers)
        return replace(timeline, boxes=BoxTable.joined(self._boxes) if self._boxes else None)


class _Lane:
    """Scores and decodes one actor's cells."""

    def __init__(self, scorer: Scorer, live: bool, remembered: list[Scores] | None) -> None:
        self._scorer, self._segmenter = scorer, Segmenter(scorer.decoding)
        self._batch = 1 if live else _BATCH_CELLS
        self._remembered = remembered
        self._held: list[Observation] = []
        self._scored = 0  # of those held, which stay as context for the rest
        self._who = ""
        self._places: list[tuple[float, Box]] = []  # each time that the actor's box changed

    def add(self, observation: Observation) -> list[Segment]:
        self._held.append(observation)
        self._who = observation.who
        if observation.boxes:
            box = as_box(observation.boxes[len(observation.boxes) // 2][1])
            if not self._places or box != self._places[-1][1]:
                self._places.append((observation.start, box))
        _, cells_after = self._scorer.context
        ready = len(self._held) - cells_after
        if ready - self._scored < self._batch:
            return []
        return self._placed(self._score(ready, ended=False))

    def close(self) -> list[Segment]:
        waiting = len(self._held) > self._scored
        found = self._score(len(self._held), ended=True) if waiting else []
        return self._placed(found + self._segmenter.close())

    def _score(self, stop: int, *, ended: bool) -> list[Segment]:
        """Decode the held cells before `stop`, and keep only those that later ones need."""
        times = np.array([(each.start, each.end) for each in self._held])
        values = np.array([each.values for each in self._held])
        scores = self._scorer.scores(times, values, ended=ended)[self._scored : stop]
        cells_before, _ = self._scorer.context
        self._scored = min(stop, cells_before)
        self._held = self._held[stop - self._scored :]
        if self._remembered is not None:
            self._remembered.append(replace(scores, who=np.full(len(scores), self._who)))
        return self._segmenter.add(scores)

    def _placed(self, segments: list[Segment]) -> list[Segment]:
        """Say who each segment is about, and where they are at its middle."""

        def box_at(time: float) -> Box:
            place = bisect_right(self._places, time, key=lambda each: each[0])
            return self._places[max(place - 1, 0)][1]

        if not self._places:
            return segments
        return [replace(s, who=self._who, box=box_at((s.start + s.end) / 2)) for s in segments]


def timeline_of(
    video: str, segments: Sequence[Segment], scores: Sequence[Scores], tiers: Tiers
) -> Timeline:
    """Make a timeline, with the probabilities of all labels but "none" if there are `scores`."""
    actions = sorted((label, n) for n, label in enumerate(tiers.labels) if label != NONE)
    classes, order = zip(*actions, strict=True)
    if not scores:
        return Timeline(video, segments, max((each.end for each in segments), default=0.0), classes)
    cells = Scores.joined(scores)
    end = round(float(cells.times.max()), 3)
    timeline = Timeline(video, segments, end, classes, cells.times, cells.probabilities[:, order])
    return replace(timeline, who=cells.who) if cells.who is not None and cells.who[0] else timeline
