"""Finders: each says, frame by frame, which actors are there and where."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from actionrec.arrays import Array
from actionrec.datasets.boxes import BoxTable, read_tracks, tracks_path
from actionrec.errors import ClipError, UsageError
from actionrec.settings.schema import People, Settings
from actionrec.video.frames import Frame

# By name: left, top, width and height in the upright video's pixels
type Boxes = Mapping[str, Array]

_LONGEST_GAP = 45  # frames without a box, across which a track is still filled in
_LEAST_IN_VIEW = 0.25  # the share of a box's width, and of its height, that must be in the picture


class Finder(Protocol):
    """Anything that says where the actors are."""

    def __call__(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Boxes]]:
        """Give every frame, perhaps after a delay, with its actors."""


def finder_for(settings: Settings, video: Path | None) -> Finder | None:
    """Make the finder that the settings ask for, if any. `video` is None if there is no file."""
    people = settings.people
    if people.regions:
        return Regions(people)
    if people.boxes:
        if video is None and not Path(people.boxes).is_file():
            raise UsageError("these frames have no name to find their boxes by: give the file")
        return GivenBoxes(read_tracks(tracks_path(people.boxes, video or Path())))
    if people.detect:
        from actionrec.people.following import Follower

        return Follower(people, settings.appearance.gpu)
    return None


@dataclass(frozen=True)
class Regions:
    """The finder of the fixed regions in the settings."""

    settings: People

    def __call__(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Boxes]]:
        boxes = {name: np.array(box) for name, box in self.settings.named_regions().items()}
        for count, frame in enumerate(frames):
            if count == 0:
                _check_regions(boxes, frame)
            yield frame, boxes


def _check_regions(boxes: Boxes, frame: Frame) -> None:
    """Refuse a region that reaches more than a pixel beyond the picture."""
    width, height = frame.picture.size
    for name, box in boxes.items():
        if (box[:2] + box[2:] > (width + 1, height + 1)).any():
            raise ClipError(
                f"the region '{name}' does not lie within its {width}x{height} frames; "
                "give --region its left, top, width and height"
            )


class GivenBoxes:
    """The finder that reads its boxes from a table, and fills in a track's short gaps."""

    def __init__(self, table: BoxTable, longest_gap: int = _LONGEST_GAP) -> None:
        self._by_frame: dict[int, dict[str, Array]] = defaultdict(dict)
        for number, who, box in table.filled(longest_gap):
            self._by_frame[number][who] = box

    def __call__(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Boxes]]:
        for frame in frames:
            boxes = self._by_frame.get(frame.number, {})
            yield frame, {who: box for who, box in boxes.items() if is_in_view(box, frame)}


def is_in_view(box: Array, frame: Frame) -> bool:
    """Say whether enough of a (left, top, width, height) box is in the picture to follow."""
    seen = np.minimum(box[:2] + box[2:], frame.picture.size) - np.maximum(box[:2], 0)
    return bool((seen > _LEAST_IN_VIEW * box[2:]).all())


class Recorded:
    """Passes on what another finder finds, and remembers it."""

    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._rows: list[tuple[int, str, list[float]]] = []

    def __call__(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Boxes]]:
        for frame, boxes in self._finder(frames):
            if not frame.between:
                self._rows += [(frame.number, who, box.tolist()) for who, box in boxes.items()]
            yield frame, boxes

    @property
    def table(self) -> BoxTable:
        return BoxTable.of(self._rows)
