"""Where rows come from: the one loop over a video's frames, or the flow that a stage stored."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from actionrec.arrays import Array, Rows
from actionrec.datasets.boxes import boxes_path, read_boxes
from actionrec.datasets.clips import Clip
from actionrec.errors import ClipError
from actionrec.features.base import Channel, Extractor, Feature
from actionrec.motion.sparse import Vectors
from actionrec.motion.trajectories import Tracks
from actionrec.people.finders import Finder, finder_for
from actionrec.people.views import actor_extractor, region_view, view_size
from actionrec.pipeline.inputs import still_test
from actionrec.settings.schema import Settings
from actionrec.store import kinds
from actionrec.store.index import Source
from actionrec.video.frames import Frame, read_frames

type AnyFeature = Feature[Any, Any]

PIECE_ROWS = 8192  # that are worked on together, which bounds the memory of a long clip
# The kind of artifact that each method's rows are stored as.
FLOW_KINDS = {"fisher": kinds.DENSE, "templates": kinds.SPARSE}
FLOW_RECORDS: dict[str, type[Tracks | Vectors]] = {kinds.DENSE: Tracks, kinds.SPARSE: Vectors}


def all_channels(features: Iterable[AnyFeature]) -> list[Channel]:
    """List the channels of these features, in order."""
    return [channel for feature in features for channel in feature.channels]


@dataclass(frozen=True)
class Piece:
    """What was found since the piece before."""

    rows: Mapping[str, Rows]  # by the feature's name. The last piece has every feature
    times: Array  # of the working frames that were read, in seconds
    numbers: Array  # of the same frames, among the decoded ones
    size: tuple[int, int]  # width and height of a working frame
    settled: int  # every row whose moment is before this working frame has been given
    is_last: bool = False  # of this actor's stay
    who: str = ""  # the actor or region; empty for the whole picture
    boxes: Array | None = None  # (frames, 4) its left, top, width and height in the video's pixels


class RowSource(Protocol):
    """Anything that gives a sample's rows: a video, or a folder of stored flow."""

    def pieces(self, features: Sequence[AnyFeature]) -> Iterator[Piece]:
        """Give these features' rows, in one or more pieces."""


@dataclass(frozen=True)
class VideoRows:
    """The frame loop. It shows each decoded frame to every feature's extractor for every actor."""

    frames: Iterable[Frame]
    settings: Settings
    finder: Finder | None = None  # of actors or regions; None describes the picture whole
    masks: Sequence[Array] | None = None  # people to leave out of the camera's motion, by frame
    every: int = 0  # give a piece whenever this many more frames are settled; 0 waits for many rows

    @classmethod
    def of(cls, clip: Clip, settings: Settings) -> VideoRows:
        """Set up the loop over a clip's frames, which are decoded as they are needed."""
        source = Path(clip.source)
        frames = read_frames(source, settings.video, clip.span, is_still=still_test(settings))
        return cls.watching(frames, settings, source)

    @classmethod
    def watching(
        cls, frames: Iterable[Frame], settings: Settings, video: Path | None = None
    ) -> VideoRows:
        """Look at the frames as the settings say. `video` is their file, if they have one."""
        place = settings.dense.boxes
        masks = read_boxes(boxes_path(place, video or Path("frames"))) if place else None
        return cls(frames, settings, finder_for(settings, video), masks)

    def pieces(self, features: Sequence[AnyFeature]) -> Iterator[Piece]:
        """Yield these features' rows as they are found, with each actor's pieces in order."""
        streams: dict[str, _Stream] = {}
        for shown in self._shown():
            for who in [who for who in streams if who not in shown]:
                yield streams.pop(who).finish()
            for who, view in shown.items():
                if who not in streams:
                    streams[who] = self._stream(who, view, features)
                if piece := streams[who].feed(view, self.every):
                    yield piece
        for stream in streams.values():
            yield stream.finish()

    def _shown(self) -> Iterator[dict[str, _View]]:
        """Yield, for each frame, what each actor's extractors are to see."""
        if self.finder is None:
            yield from ({"": _View(frame, self._masks(frame), None)} for frame in self.frames)
            return
        for frame, boxes in self.finder(self.frames):
            shown = {}
            for who, box in boxes.items():
                if self.settings.people.regions:
                    shown[who] = _View(region_view(frame, box, self.settings.video), None, box)
                else:
                    others = (other for name, other in boxes.items() if name != who)
                    shown[who] = _View(frame, np.array([box, *others]), box)
            yield shown

    def _stream(self, who: str, first: _View, features: Sequence[AnyFeature]) -> _Stream:
        if first.box is None or self.settings.people.regions:
            extractors = {feature.name: feature.extractor(first.frame) for feature in features}
            return _Stream(who, extractors, first.frame.size)
        length = self.settings.actor_length
        extractors = {f.name: actor_extractor(f, first.frame, first.box, length) for f in features}
        return _Stream(who, extractors, view_size(length))

    def _masks(self, frame: Frame) -> Array | None:
        if self.masks is None:
            return None
        if frame.number >= len(self.masks):
            raise ClipError(f"its box file ends after {len(self.masks)} frames, before the video")
        return frame.place(self.masks[frame.number])


class _View(NamedTuple):
    """What one actor's extractors are shown of one frame."""

    frame: Frame
    people: Array | None  # the boxes that its extractors take with it
    box: Array | None  # the actor's own


class _Stream:
    """One actor's extractors, for as long as it stays in view."""

    def __init__(
        self, who: str, extractors: Mapping[str, Extractor[Rows]], size: tuple[int, int]
    ) -> None:
        self._who, self._extractors, self._size = who, extractors, size
        self._lag = max(extractor.lag for extractor in extractors.values())
        self._fed = 0
        self._since: list[tuple[float, int, Array | None]] = []  # each frame's time, number and box

    def feed(self, view: _View, every: int) -> Piece | None:
        """Take in a frame, and give a piece if one is due. `every` is that of `VideoRows`."""
        self._fed += 1
        self._since.append((view.frame.time, view.frame.number, view.box))
        for extractor in self._extractors.values():
            extractor.feed(view.frame, view.people)
        if every and (self._fed - self._lag) % every == 0:
            return self._piece(self._extractors, self._fed - self._lag)
        full = {name: each for name, each in self._extractors.items() if each.ready >= PIECE_ROWS}
        return self._piece(full, 0) if full else None

    def finish(self) -> Piece:
        for extractor in self._extractors.values():
            extractor.finish()
        return replace(self._piece(self._extractors, self._fed), is_last=True)

    def _piece(self, due: Mapping[str, Extractor[Rows]], settled: int) -> Piece:
        since, self._since = self._since, []
        return Piece(
            {name: extractor.take() for name, extractor in due.items()},
            np.array([time for time, _, _ in since]),
            np.array([number for _, number, _ in since], np.int32),
            self._size,
            settled,
            who=self._who,
            boxes=np.reshape(np.array([b for _, _, b in since]), (-1, 4)) if self._who else None,
        )


@dataclass(frozen=True)
class StoredRows:
    """One clip's rows as `extract-flow` stored them, with those of `build-kinematic` if given."""

    flow: Source
    kinematic: Source | None = None

    def pieces(self, features: Sequence[AnyFeature]) -> Iterator[Piece]:
        (feature,) = features
        record = FLOW_RECORDS[self.flow.kind]
        with ExitStack() as stack:
            flow = stack.enter_context(self.flow.open())
            width, height = flow.notes["size"]
            times, numbers = flow["times"], flow["numbers"]
            streams = [flow.pieces(record.required(), PIECE_ROWS)]
            if self.kinematic:
                kinematic = stack.enter_context(self.kinematic.open())
                streams.append(kinematic.pieces(["kinematic"], PIECE_ROWS))
            for parts in zip(*streams, strict=True):
                columns = {name: column for part in parts for name, column in part.items()}
                if len({len(column) for column in columns.values()}) > 1:
                    raise ClipError(f"the arrays of {self.flow.path} are not equally long")
                rows = {feature.name: record(**columns)}
                yield Piece(rows, times, numbers, (width, height), 0)
                times, numbers = times[:0], numbers[:0]  # the first piece has all the frames
