"""A window that slides over a stream. Motion is extracted and summarised once, in short cells."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from actionrec.arrays import Array, Arrays
from actionrec.recognizer.model import Recognizer
from actionrec.stages.methods import method_named
from actionrec.video.frames import Frame

_CELL_SECONDS = 0.2
_PAST = 0.15  # the weight from which the older part of a window fades to nothing
_STILL = 0.1  # of the activity in the quieter training clips


@dataclass(frozen=True)
class Window:
    """The verdict on one cell."""

    start: float
    end: float
    features: Arrays  # empty where nothing moves
    probabilities: Array  # of each class; zero where nothing moves


@dataclass
class _Cell:
    start: float = 0.0
    end: float = 0.0
    activity: float = 0.0
    parts: list[Any] = field(default_factory=list)


def slide(
    recognizer: Recognizer, frames: Iterable[Frame], seconds: float, lookahead: float
) -> Iterator[Window]:
    frames = iter(frames)
    first = next(frames)
    slider = _Slider(recognizer, first, seconds, lookahead)
    for frame in chain([first], frames):
        yield from slider.feed(frame)
    yield from slider.finish()


class _Slider:
    """A cell's window reaches a little ahead of it, and back from there to the full length.

    The past beyond the lookahead's mirror image fades, so that the window's weight stays
    centred on the cell and a change of action is neither seen nor reported late.
    """

    def __init__(
        self, recognizer: Recognizer, first: Frame, seconds: float, lookahead: float
    ) -> None:
        self._recognizer, self._size, settings = recognizer, first.size, recognizer.settings
        self._extractor = method_named(settings.method).extractor(first.image.shape, settings)
        self._period = 1 / settings.video.rate
        self._frames_a_cell = max(round(_CELL_SECONDS * settings.video.rate), 1)
        cell = self._frames_a_cell * self._period
        length = max(round(seconds / cell), 1)
        self._ahead = min(round(lookahead / cell), (length - 1) // 2)
        fading = length - 2 * self._ahead - 1
        self._weights = [_PAST * (n + 1) / fading for n in range(fading)] + [1.0] * (
            length - fading
        )
        self._cells: dict[int, _Cell] = defaultdict(_Cell)
        self._fed = self._judged = 0

    def feed(self, frame: Frame) -> Iterator[Window]:
        number, offset = divmod(self._fed, self._frames_a_cell)
        if not offset:
            self._cells[number].start = frame.time
            if number:
                self._cells[number - 1].end = frame.time
        self._cells[number].end = frame.time + self._period
        self._extractor.feed(frame.image)
        self._fed += 1
        if (
            self._fed - self._extractor.lag
            >= (self._judged + 1 + self._ahead) * self._frames_a_cell
        ):
            self._collect()
            yield self._judge()

    def finish(self) -> Iterator[Window]:
        self._extractor.finish()
        self._collect()
        while self._judged * self._frames_a_cell < self._fed:
            yield self._judge()

    def _collect(self) -> None:
        if not self._extractor.ready:
            return
        motion, oldest = self._extractor.take(), min(self._cells)
        numbers = self._extractor.moments(motion) // self._frames_a_cell
        for number in np.unique(numbers[numbers >= oldest]).tolist():
            rows = numbers == number
            part = self._recognizer.scorer.summarise({name: a[rows] for name, a in motion.items()})
            self._cells[number].parts.append(part)
        frames, shares = self._extractor.activity(motion)
        for number in range(self._judged, max(self._cells) + 1):
            self._cells[number].activity += shares[frames // self._frames_a_cell == number].sum()

    def _judge(self) -> Window:
        recognizer, number = self._recognizer, self._judged
        cell, first = self._cells[number], number + self._ahead + 1 - len(self._weights)
        self._judged += 1
        parts = [
            (part, weight)
            for n, weight in enumerate(self._weights, first)
            if n in self._cells
            for part in self._cells[n].parts
        ]
        self._cells.pop(first, None)
        if not parts or cell.activity < _STILL * recognizer.training.activity * self._frames_a_cell:
            return Window(cell.start, cell.end, {}, np.zeros(len(recognizer.classes)))
        features = recognizer.scorer.features(parts, self._size)
        probabilities = recognizer.calibration.with_unknown(recognizer.scorer.scores(features))
        return Window(cell.start, cell.end, features, probabilities)
