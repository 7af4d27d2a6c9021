"""A stream cut into short cells, whose summaries every window that holds them can share."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from actionrec.arrays import Array, Rows
from actionrec.features.base import Features
from actionrec.pipeline.rows import AnyFeature, Piece

# Timestamps are rounded, so a frame that comes this little before a cell is counted in it.
_ROUNDING_SECONDS = 2e-3
_CELLS_KEPT = 8  # after they are given out, for their activity to grow
_FRAMES_KEPT = 1024  # whose cells are remembered; no row reaches further back


@dataclass
class Cell:
    """One short stretch of one actor's stream, and what was found in it."""

    start: float  # seconds
    end: float
    size: tuple[int, int]  # of its frames
    times: list[float] = field(default_factory=list)  # of its frames
    boxes: list[tuple[int, Array]] = field(default_factory=list)  # an actor's, by frame number
    rows: dict[str, list[Rows]] = field(default_factory=lambda: defaultdict(list))  # while it fills
    summaries: dict[str, Any] = field(default_factory=dict)  # by feature, if that found any rows
    # The rows that move in it. This still grows for a moment after the cell has been given out,
    # since tracks that belong to later cells reach back into it.
    activity: float = 0.0


class CellCutter:
    """Cuts a stream into cells, and gives each as soon as all of its rows are known.

    Cells lie on a grid that starts with the video, so that a part of it has the same ones.
    """

    def __init__(self, features: Sequence[AnyFeature], seconds: float) -> None:
        self._features, self._seconds = features, seconds
        self._cells: dict[int, Cell] = {}
        self._next = 0  # the number of the next cell to give
        self._frames = 0  # how many have been seen
        self._cell_of_frame = np.zeros(0, int)  # for the latest frames
        self._last_times: list[float] = []  # of the last two frames

    def add(self, piece: Piece) -> list[Cell]:
        """Take in the stream's next piece, and give the cells that it completes."""
        self._add_frames(piece)
        for feature in self._features:
            if rows := piece.rows.get(feature.name):
                self._share_out(feature, rows)
        if piece.is_last:
            stop = int(self._cell_of_frame[-1]) + 1
            step = self._last_times[-1] - self._last_times[0]
            self._cells[stop - 1].end = self._last_times[-1] + (step or self._seconds)
        else:
            stop = int(self._cells_of(np.array(min(piece.settled, self._frames - 1))))
        complete = [self._summarised(self._cells[number]) for number in range(self._next, stop)]
        for number in range(self._next, stop):
            self._cells.pop(number - _CELLS_KEPT, None)
        self._next = max(self._next, stop)
        return complete

    def _add_frames(self, piece: Piece) -> None:
        numbers = ((piece.times + _ROUNDING_SECONDS) // self._seconds).astype(int)
        if not self._frames:
            self._next = int(numbers[0])
        for time, number in zip(piece.times.tolist(), numbers.tolist(), strict=True):
            # A pause in the recording gets cells too, with no frames.
            for new in range(max(self._cells, default=number - 1) + 1, number + 1):
                self._cells[new] = Cell(new * self._seconds, (new + 1) * self._seconds, piece.size)
            if not self._last_times:
                self._cells[number].start = time
            self._cells[number].times.append(time)
            self._last_times = [*self._last_times[-1:], time]
        if piece.boxes is not None:
            frames = piece.numbers.tolist()
            for number, frame, box in zip(numbers, frames, piece.boxes, strict=True):
                self._cells[number].boxes.append((frame, box))
        self._cell_of_frame = np.r_[self._cell_of_frame[-_FRAMES_KEPT:], numbers]
        self._frames += len(numbers)

    def _cells_of(self, frames: Array) -> Array:
        """Give the number of the cell that each of these working frames is in."""
        forgotten = self._frames - len(self._cell_of_frame)
        return self._cell_of_frame[np.maximum(frames - forgotten, 0)]

    def _share_out(self, feature: AnyFeature, rows: Rows) -> None:
        """Put each row in the cell of its moment, and add its motion to the cells that it spans."""
        numbers = np.maximum(self._cells_of(feature.moments(rows)), self._next)
        for number in np.unique(numbers).tolist():
            self._cells[number].rows[feature.name].append(rows[numbers == number])
        frames, share = feature.activity(rows)
        moved_in, counts = np.unique(self._cells_of(frames), return_counts=True)
        for number, count in zip(moved_in, counts, strict=True):
            if number in self._cells:
                self._cells[number].activity += share * count

    def _summarised(self, cell: Cell) -> Cell:
        for feature in self._features:
            if parts := cell.rows.pop(feature.name, None):
                cell.summaries[feature.name] = feature.summarise(type(parts[0]).joined(parts))
        return cell


def pooled(features: Sequence[AnyFeature], cells: Sequence[tuple[Cell, float]]) -> Features:
    """Describe a window, which is one or more cells with their weights."""
    described: dict[str, Array] = {}
    for feature in features:
        pool = feature.pool(cells[0][0].size)
        for cell, weight in cells:
            if feature.name in cell.summaries:
                pool.add(cell.summaries[feature.name], weight)
        described |= pool.features()
    return described
