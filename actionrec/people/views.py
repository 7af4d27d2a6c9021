"""The views in which actors are described: cut from the full-size picture, at the trained size."""

from dataclasses import replace
from typing import Any

import numpy as np

from actionrec.arrays import Array, Rows
from actionrec.features.base import Extractor, Feature
from actionrec.settings.schema import ACTOR_SHARE, Video
from actionrec.video.frames import Frame

_WINDOW = np.array([1.5, 1.0]) / ACTOR_SHARE  # width and height, in lengths of the actor
_MOST_ZOOM = 8.0
_LEAST_SIDE = 48  # pixels of a view, which a descriptor's patch must fit in
_MARGIN = 0.1  # of the actor's length, around its box, in which tracks may still start
_LEAD = 0.25  # of its spare width, by which a new window lies ahead of an actor who left the last
_GROWTH = 1.6  # by which an actor's length may change before the view is scaled again
_CLOSE_UP = 1.2  # lengths of the actor, along each side of a view that moves with it


def view_size(length: int) -> tuple[int, int]:
    """Give the width and height of the view of an actor who is `length` pixels long in it."""
    width, height = np.rint(length * _WINDOW).astype(int).tolist()
    return width, height


def region_view(frame: Frame, box: Array, video: Video) -> Frame:
    """Cut a (left, top, width, height) region out as a frame of its own, at a working size."""
    return _view(frame, box, video.zoom_for(box[2:].min()))


def _view(frame: Frame, box: Array, zoom: float) -> Frame:
    left, top, width, height = box.tolist()
    size = max(round(width * zoom), _LEAST_SIDE), max(round(height * zoom), _LEAST_SIDE)
    image = frame.picture.render((left, top, width, height), size)
    return frame._replace(image=image, zoom=zoom, corner=(round(left * zoom), round(top * zoom)))


def _corners(boxes: Array) -> Array:
    """Turn left, top, width and height into left, top, right and bottom."""
    return np.concatenate([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], axis=-1)


def actor_extractor(
    feature: Feature[Any, Any], frame: Frame, box: Array, length: int
) -> Extractor[Rows]:
    """Make an extractor of one actor, whose box's longer side is scaled to `length` pixels.

    It is to be fed whole frames with everyone's boxes, the actor's own first.
    """
    kind = _InShots if feature.measures_motion else _CloseUp
    return kind(feature, frame, box, length)


class _CloseUp:
    """Shows a feature a square that moves with the actor."""

    def __init__(self, feature: Feature[Any, Any], frame: Frame, box: Array, length: int) -> None:
        self._inner: Extractor[Rows] = feature.extractor(self._around(frame, box))
        self.lag = self._inner.lag

    @property
    def ready(self) -> int:
        return self._inner.ready

    def feed(self, frame: Frame, boxes: Array | None) -> None:
        assert boxes is not None
        self._inner.feed(self._around(frame, boxes[0]), None)

    def finish(self) -> None:
        self._inner.finish()

    def take(self) -> Rows:
        return self._inner.take()

    def _around(self, frame: Frame, box: Array) -> Frame:
        size = np.minimum(_CLOSE_UP * box[2:].max(), frame.picture.size)
        corner = (box[:2] + (box[2:] - size) / 2).clip(0, frame.picture.size - size)
        return _view(frame, np.r_[corner, size], 2 * _LEAST_SIDE / size.min())


class _InShots:
    """Shows a feature the actor through a window that holds still, so that its travel is motion.

    When the actor leaves the window, or comes much nearer or further, a new shot begins with an
    extractor of its own. The frame at the cut is in both.
    """

    def __init__(self, feature: Feature[Any, Any], frame: Frame, box: Array, length: int) -> None:
        self._feature, self._length = feature, length
        self._done: list[Rows] = []
        self._fed = 0
        self._begin(frame, box, np.zeros(2))
        self.lag = self._inner.lag

    @property
    def ready(self) -> int:
        return self._inner.ready + sum(map(len, self._done))

    def feed(self, frame: Frame, boxes: Array | None) -> None:
        assert boxes is not None
        self._show(frame, boxes)
        seen = _corners(boxes[0]).clip(0, np.tile(frame.picture.size, 2))
        window = _corners(self._window)
        # For x and y: 1 if the actor has passed the window's far edge, and -1 if the near one.
        leaving = (seen[2:] > window[2:] + 1).astype(int) - (seen[:2] < window[:2] - 1)
        growth = boxes[0, 2:].max() / self._scaled_for
        if leaving.any() or not 1 / _GROWTH < growth < _GROWTH:
            self.finish()
            self._done.append(self._taken())
            self._begin(frame, boxes[0], leaving * [_LEAD, 0])
            self._show(frame, boxes)
        self._fed += 1

    def finish(self) -> None:
        self._inner.finish()

    def take(self) -> Rows:
        parts, self._done = [*self._done, self._taken()], []
        return type(parts[0]).joined(parts)

    def _begin(self, frame: Frame, box: Array, lead: Array) -> None:
        """Start a shot. `lead` moves the window off the actor, by shares of the room around it."""
        self._scaled_for = float(box[2:].max())
        self._zoom = min(self._length / self._scaled_for, _MOST_ZOOM)
        size = np.minimum(self._length * _WINDOW / self._zoom, frame.picture.size)
        corner = box[:2] + (box[2:] - size) / 2 + lead * (size - box[2:])
        self._window = np.rint(np.r_[corner.clip(0, frame.picture.size - size), size])
        first = _view(frame, self._window, self._zoom)
        self._inner: Extractor[Any] = self._feature.extractor(first)
        self._first = self._fed

    def _show(self, frame: Frame, boxes: Array) -> None:
        view = _view(frame, self._window, self._zoom)
        people = view.place(_corners(boxes))
        actor = people[0] + _MARGIN * self._length * np.array([-1, -1, 1, 1])
        self._inner.feed(view._replace(actor=actor), people)

    def _taken(self) -> Rows:
        """Take the shot's rows, with their frames counted from the start of the first shot."""
        rows = self._inner.take()
        return replace(rows, frame=rows.frame + self._first)
