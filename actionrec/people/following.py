"""People found by a detector now and then, carried between on optical flow, and told apart.

motpy, a tracker in the manner of SORT (Bewley et al., 2016), gives the identities. It is told the
carried boxes in the frames between detections, and coasts while a person is missed or hidden.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from actionrec.arrays import Array
from actionrec.networks.detector import detect_people
from actionrec.people.finders import Boxes, is_in_view
from actionrec.settings.schema import People
from actionrec.video.frames import Frame

_LOST_SECONDS = 2.5  # without a detection, after which a person who returns is someone new
_HIDDEN = 0.25  # the share of a box that another may cover before its flow is not its own
_LEAST_OVERLAP = 0.05  # IoU of a match
# The points that flow follows, as shares of a box's width and height
_GRID_X, _GRID_Y = np.meshgrid(np.linspace(0.25, 0.75, 5), np.linspace(0.1, 0.7, 8))
_GRID = np.column_stack([_GRID_X.ravel(), _GRID_Y.ravel()])
_LEAST_STEP = 0.15  # working pixels; a point that moves less may be the background behind
_LEAST_MOVING = 0.4  # the share of the points that must move for their box to move
# motpy's Kalman model, in frames and pixels: a constant velocity and a constant size. Speeds change
# slowly, so that one odd box does not throw a track off.
_MOTION = {"order_pos": 1, "dim_pos": 2, "order_size": 0, "dim_size": 2, "q_var_pos": 0.01}


@dataclass
class _Person:
    name: str
    seen: float  # the time of the last detection
    box: Array | None  # left, top, right and bottom, while flow can carry it
    path: dict[int, Array] = field(default_factory=dict)  # its boxes in the frames held, by index


@dataclass(frozen=True)
class Follower:
    """The finder that uses a detector. It numbers people from 1, as they appear."""

    settings: People
    gpu: bool

    def __call__(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Boxes]]:
        """Frames wait for the next detection, which corrects their boxes and adds newcomers'."""
        identities = _Identities()
        due = -np.inf
        for frame in frames:
            found = None
            if frame.time >= due:
                due = frame.time + self.settings.interval
                found = detect_people(self.settings, frame.picture, gpu=self.gpu)
            identities.step(frame, found)
            if found is not None:
                yield from identities.release()
        yield from identities.release()


class _Identities:
    """The people being followed, and the frames that are held until the next detection."""

    def __init__(self) -> None:
        import motpy

        self._tracker = motpy.MultiObjectTracker(
            dt=1,
            model_spec=dict(_MOTION),
            tracker_kwargs={"max_staleness": np.inf},
            matching_fn_kwargs={"min_iou": _LEAST_OVERLAP, "feature_similarity_beta": 0.0},
        )
        self._people: dict[Any, _Person] = {}  # by the tracker's object for each
        self._held: list[Frame] = []
        self._previous: Frame | None = None
        self._named = 0

    def step(self, frame: Frame, found: Array | None) -> None:
        """Take in a frame, with the (n, 4) boxes that the detector found in it if it looked."""
        from motpy import Detection

        self._held.append(frame)
        index = len(self._held) - 1
        for track, person in self._people.items():
            if person.box is not None and self._previous and not self._is_hidden(track):
                person.box = _moved_by_flow(person.box, self._previous, frame)
            else:
                person.box = None
        self._previous = frame
        if found is None:
            for track, person in self._people.items():
                track.predict()
                if person.box is not None:
                    track.update(Detection(person.box))
                person.path[index] = track.box() if person.box is None else person.box
            return
        detections = [Detection(box, feature=_colours(frame, box)) for box in found]
        updates = {track: track.steps_positive for track in self._people}
        self._tracker.step(detections)
        for track in list(self._tracker.trackers):
            if track not in self._people:
                self._add_person(track, frame)
            elif track.steps_positive > updates[track]:  # it was matched with a detection
                box = found[np.abs(found - track.box()).sum(axis=1).argmin()]
                self._correct(self._people[track], box, frame.time)
            else:
                self._miss(track, frame.time)

    def release(self) -> Iterator[tuple[Frame, Boxes]]:
        """Give the frames that are held, each with its people's boxes."""
        held, self._held = self._held, []
        for index, frame in enumerate(held):
            corners = {p.name: p.path.pop(index) for p in self._people.values() if index in p.path}
            boxes = {who: _as_sized(box).round(1) for who, box in corners.items()}
            yield frame, {who: box for who, box in boxes.items() if is_in_view(box, frame)}

    def _is_hidden(self, track: Any) -> bool:
        own = track.box()
        others = np.array([other.box() for other in self._people if other is not track])
        if not len(others):
            return False
        shared = np.minimum(others[:, 2:], own[2:]) - np.maximum(others[:, :2], own[:2])
        covered = shared.clip(0).prod(axis=1).max() / max((own[2:] - own[:2]).prod(), 1)
        return bool(covered > _HIDDEN)

    def _add_person(self, track: Any, frame: Frame) -> None:
        """Name a newcomer, and follow it back through the frames that are held."""
        self._named += 1
        box = track.box()
        track.feature = _colours(frame, box)
        self._people[track] = person = _Person(str(self._named), frame.time, box)
        for index in reversed(range(len(self._held))):
            person.path[index] = box
            if index:
                box = _moved_by_flow(box, self._held[index], self._held[index - 1])

    def _correct(self, person: _Person, box: Array, time: float) -> None:
        """Spread the difference from the detected box over the frames since the last one."""
        last = len(self._held) - 1
        expected = person.path.get(last - 1, box) if person.box is None else person.box
        error = box - expected
        for index in person.path:
            person.path[index] = person.path[index] + error * (index + 1) / (last + 1)
        person.path[last] = person.box = box
        person.seen = time

    def _miss(self, track: Any, time: float) -> None:
        """Carry on a person whom the detector missed, or drop one who is long lost or has left."""
        person = self._people[track]
        person.path[len(self._held) - 1] = track.box() if person.box is None else person.box
        is_lost = time - person.seen > _LOST_SECONDS
        if is_lost or not is_in_view(_as_sized(track.box()), self._held[-1]):
            self._tracker.trackers.remove(track)
            del self._people[track]


def _as_sized(box: Array) -> Array:
    """Turn left, top, right and bottom into left, top, width and height."""
    return np.r_[box[:2], box[2:] - box[:2]]


def _moved_by_flow(box: Array, before: Frame, after: Frame) -> Array:
    """Move a box by the median flow of its middle: of the points that move, if enough do."""
    left, top, right, bottom = before.place(box)
    points = (_GRID * [right - left, bottom - top] + [left, top]).astype(np.float32)
    moved, is_found, _ = cv2.calcOpticalFlowPyrLK(
        before.image, after.image, points, points.copy(), winSize=(9, 9), maxLevel=3
    )
    steps = (moved - points)[is_found.ravel() > 0]
    moving = steps[np.hypot(*steps.T) > _LEAST_STEP]
    if len(moving) < _LEAST_MOVING * len(points):
        return box
    return box + np.tile(np.median(moving, axis=0), 2) / before.zoom


def _colours(frame: Frame, box: Array) -> Array:
    """Give the root of the colour histogram of a box's middle, by which people are told apart."""
    left, top, right, bottom = box.tolist()
    middle = left + (right - left) / 4, top, (right - left) / 2, bottom - top
    image = frame.picture.render(middle, (8, 32), colour=True)
    counts = cv2.calcHist([image], [0, 1, 2], None, histSize=[4, 4, 4], ranges=[0, 256] * 3)
    return np.sqrt(counts.ravel() + 0.1)
