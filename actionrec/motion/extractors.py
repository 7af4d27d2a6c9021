"""What the dense and the sparse extractor have in common, and a clip streamed through either."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from actionrec.arrays import Array, Arrays

_PIECE_ROWS = 8192


class Extractor(Protocol):
    lag: int  # frames from a row's moment to its being ready

    @property
    def ready(self) -> int:
        """How many rows `take` would give."""

    def feed(self, grey: Array, boxes: Array | None = None) -> None:
        """The clip's next frame."""

    def finish(self) -> None:
        """The clip has ended."""

    def take(self) -> Arrays:
        """The rows found since the last call, as equally long arrays."""

    def moments(self, motion: Arrays) -> Array:
        """The frame that each row belongs to."""

    def activity(self, motion: Arrays) -> tuple[Array, Array]:
        """The frames in which the rows move, and the share of a row that each stands for."""


def in_pieces(
    extractor: Extractor, frames: Iterable[tuple[Array, Array | None]]
) -> Iterator[Arrays]:
    """A whole clip's motion in one or more pieces of bounded size, from (grey, boxes) pairs."""
    for grey, boxes in frames:
        extractor.feed(grey, boxes)
        if extractor.ready >= _PIECE_ROWS:
            yield extractor.take()
    extractor.finish()
    yield extractor.take()
