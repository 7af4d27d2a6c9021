"""A window that slides over a stream, so that each cell is described with its neighbours."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

from actionrec.features.base import Features
from actionrec.pipeline.cells import Cell, CellCutter, pooled
from actionrec.pipeline.rows import AnyFeature, Piece, VideoRows
from actionrec.settings.schema import USUAL_RATE

_NEAR_CELLS = 2  # cells on each side, whose median activity is the level around a cell
_MOST_ACTIVITY_RATIO = 5  # to that level. A busier cell is another action's, and is left out


@dataclass(frozen=True)
class WindowShape:
    """Which cells a window holds, and how much each one weighs."""

    cell_seconds: float
    weights: Sequence[float]  # of its cells, the oldest first
    ahead: int  # how many of them come after the cell that it describes

    @property
    def seconds_before(self) -> float:
        """Give how far the window reaches back from the start of the cell that it describes."""
        return self.cell_seconds * (len(self.weights) - self.ahead - 1)

    @property
    def seconds_after(self) -> float:
        """Give how far the window reaches ahead from the start of the cell that it describes."""
        return self.cell_seconds * (self.ahead + 1)


@dataclass(frozen=True)
class Window:
    """A cell together with the neighbours that help to describe it."""

    cell: Cell  # that it describes
    cells: Sequence[tuple[Cell, float]]  # all that it holds, with their weights
    who: str = ""
    is_last: bool = False  # of this actor's stay

    @property
    def has_rows(self) -> bool:
        return any(cell.summaries for cell, _ in self.cells)

    def levelled(self) -> Window:
        """Reweigh the cells, so that none counts for more motion than there is near the middle.

        A vigorous action would otherwise drown a gentle one that comes just before or after it.
        """
        own = next(n for n, (cell, _) in enumerate(self.cells) if cell is self.cell)
        near = self.cells[max(own - _NEAR_CELLS, 0) : own + _NEAR_CELLS + 1]
        level = median([cell.activity for cell, _ in near if cell.activity] or [math.inf])
        cells = [
            (cell, weight * level / cell.activity if cell.activity > level else weight)
            for cell, weight in self.cells
            if cell is self.cell or cell.activity <= _MOST_ACTIVITY_RATIO * level
        ]
        return replace(self, cells=cells)

    def describe(self, features: Sequence[AnyFeature]) -> Features:
        return pooled(features, self.cells)


class Slider:
    """Takes a stream's pieces, and gives a window for every cell as soon as it is full."""

    def __init__(self, cutter: CellCutter, shape: WindowShape) -> None:
        self._cutter, self._shape = cutter, shape
        length = len(shape.weights)
        self._held: deque[Cell | None] = deque([None] * length, maxlen=length)

    def add(self, piece: Piece) -> Iterator[Window]:
        beyond_the_end = [None] * self._shape.ahead if piece.is_last else []
        arriving = [*self._cutter.add(piece), *beyond_the_end]
        for count, newest in enumerate(arriving, 1):
            self._held.append(newest)
            if cell := self._held[-1 - self._shape.ahead]:
                weighted = zip(self._held, self._shape.weights, strict=True)
                cells = [(each, weight) for each, weight in weighted if each]
                yield Window(cell, cells, piece.who, piece.is_last and count == len(arriving))


def in_cells(video: VideoRows, shape: WindowShape) -> VideoRows:
    """Have the frame loop give a piece for every cell."""
    rate = video.settings.video.rate or USUAL_RATE
    return replace(video, every=max(round(shape.cell_seconds * rate), 1))


def slide(video: VideoRows, features: Sequence[AnyFeature], shape: WindowShape) -> Iterator[Window]:
    """Give all the windows of a stream, for each of its actors."""
    sliders: dict[str, Slider] = {}
    for piece in in_cells(video, shape).pieces(features):
        if piece.who not in sliders:
            sliders[piece.who] = Slider(CellCutter(features, shape.cell_seconds), shape)
        yield from sliders[piece.who].add(piece)
        if piece.is_last:
            del sliders[piece.who]
