"""The extractors of `motion`, which know only arrays, as extractors of frames."""

from dataclasses import dataclass
from typing import Protocol

from actionrec.arrays import Array, Rows
from actionrec.video.frames import Frame


class _GreyExtractor[Found: Rows](Protocol):
    @property
    def lag(self) -> int: ...

    @property
    def ready(self) -> int: ...

    def feed(self, grey: Array, boxes: Array | None, within: Array | None) -> None: ...

    def finish(self) -> None: ...

    def take(self) -> Found: ...


@dataclass(frozen=True)
class OnGrey[Found: Rows]:
    """Shows an extractor of grey arrays the image of each frame."""

    inner: _GreyExtractor[Found]

    @property
    def lag(self) -> int:
        return self.inner.lag

    @property
    def ready(self) -> int:
        return self.inner.ready

    def feed(self, frame: Frame, boxes: Array | None) -> None:
        self.inner.feed(frame.image, boxes, frame.actor)

    def finish(self) -> None:
        self.inner.finish()

    def take(self) -> Found:
        return self.inner.take()
