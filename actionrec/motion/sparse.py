"""Sparse flow: Shi-Tomasi corners followed to the next frame by pyramidal KLT (Bouguet, 2000)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from actionrec.arrays import Array, Rows
from actionrec.motion.stillness import StillGate
from actionrec.native.jit import kernel
from actionrec.settings.schema import Sparse

_CENTRE_MEMORY = 0.5  # share of the centre's past that is kept from one frame to the next
_NOISE = 5  # grey levels by which a still pixel may change
_CORNER_REACH = 4  # pixels: whether a pixel is a corner depends on none that are further away
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)  # iterations, pixels
_COARSER_LEVELS = 3  # of KLT's pyramid
_EVERYWHERE = np.array([-np.inf, -np.inf, np.inf, np.inf])  # left, top, right and bottom
_COLUMNS = 8  # the fields of `Vectors`, of which `centre` takes two

type _Part = tuple[slice, slice]  # the rows and columns of a part of a frame


@dataclass(frozen=True)
class Vectors(Rows):
    """Flow vectors in frame order, a row each, in pixels."""

    frame: Array  # that the vector leaves
    x: Array
    y: Array
    angle: Array  # radians in -π..π, from +x towards +y (down)
    magnitude: Array
    centre: Array  # (n, 2) the centre of all the motion in the vector's frame
    drift: Array  # that frame's mean step along x


class SparseExtractor:
    """Feed it a clip's frames in order, and `take` the vectors found so far at any time."""

    lag = 1

    def __init__(self, settings: Sparse) -> None:
        self._settings = settings
        self._previous: Array | None = None
        self._gate = StillGate(settings.still_change)
        self._frame = -1
        self._centre = np.zeros(3)  # fading sums of x, y and 1
        self._rows = [np.empty((0, _COLUMNS))]  # this first stays, so that there is one to join
        self.ready = 0

    def feed(self, grey: Array, boxes: Array | None = None, within: Array | None = None) -> None:
        """Take the next frame. Only the vectors in the box `within` are kept, if it is given."""
        previous, self._previous = self._previous, grey
        self._frame += 1
        self._centre *= _CENTRE_MEMORY
        if self._gate.is_still(grey) or previous is None:
            return
        part, corners = self._corners(previous, grey)
        if corners is None:
            return
        settings = self._settings
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            previous[part], grey[part], corners, corners.copy(),
            winSize=(settings.window, settings.window), maxLevel=_COARSER_LEVELS, criteria=_STOP,
        )  # fmt: skip
        rows = _flow_rows(
            self._frame - 1, _origin(part), corners, moved, found,
            _EVERYWHERE if within is None else within.astype(float),
            float(settings.min_magnitude), float(settings.max_magnitude), self._centre,
        )  # fmt: skip
        if len(rows):
            self._rows.append(rows)
            self.ready += len(rows)

    def finish(self) -> None:
        """The clip has ended. Nothing was held back."""

    def take(self) -> Vectors:
        """Give the vectors found since the last call."""
        rows = np.concatenate(self._rows)
        self._rows, self.ready = self._rows[:1], 0
        _, x, y, angle, magnitude, *centre, drift = np.ascontiguousarray(rows.T, np.float32)
        frame = rows[:, 0].astype(np.int32)
        return Vectors(frame, x, y, angle, magnitude, np.column_stack(centre), drift)

    def _corners(self, previous: Array, grey: Array) -> tuple[_Part, Array | None]:
        """Find the corners to follow. Still pixels give no vectors, so they are not read.

        Returns the part of the frames that KLT needs, and the corners' (n, 1, 2) float32 x and y
        within it, or None if there are none.
        """
        settings = self._settings
        limits = settings.corners, settings.quality, settings.spacing
        if not settings.change:
            return np.s_[0:, 0:], cv2.goodFeaturesToTrack(previous, *limits)
        change = cv2.absdiff(previous, grey)
        level = max(settings.change * int(change.max()), _NOISE)
        _, mask = cv2.threshold(change, level, 1, cv2.THRESH_BINARY)
        box = cv2.boundingRect(mask)
        searched, part = _around(box, _CORNER_REACH), _around(box, 2 * settings.window)
        corners = cv2.goodFeaturesToTrack(previous[searched], *limits, mask=mask[searched])
        if corners is not None:
            corners += np.subtract(_origin(searched), _origin(part), dtype=np.float32)
        return part, corners


def _around(box: Sequence[int], margin: int) -> _Part:
    """Give the rows and columns within `margin` of a box of left, top, width and height."""
    x, y, width, height = box
    return np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]


def _origin(part: _Part) -> tuple[int, int]:
    """Give the x and y at which a part of a frame begins."""
    rows, columns = part
    return columns.start, rows.start


@kernel
def _flow_rows(
    frame: int, origin: tuple[int, int], corners: Array, moved: Array, found: Array,
    within: Array, shortest: float, longest: float, centre: Array,
) -> Array:  # fmt: skip
    """Turn KLT's results into the rows of `Vectors`, and add their places to `centre`'s sums.

    A frame has so few that NumPy's calls would take longer than KLT does.
    """
    rows, count, travel = np.empty((len(corners), _COLUMNS)), 0, 0.0
    left, top, right, bottom = within[0], within[1], within[2], within[3]
    for n in range(len(corners)):
        x, y = corners[n, 0, 0] + origin[0], corners[n, 0, 1] + origin[1]
        dx, dy = moved[n, 0, 0] - corners[n, 0, 0], moved[n, 0, 1] - corners[n, 0, 1]
        magnitude = math.hypot(dx, dy)
        is_inside = left <= x <= right and top <= y <= bottom
        if found[n, 0] and is_inside and shortest <= magnitude <= longest:
            rows[count, 0], rows[count, 1], rows[count, 2] = frame, x, y
            rows[count, 3], rows[count, 4] = math.atan2(dy, dx), magnitude
            centre[0], centre[1], centre[2] = centre[0] + x, centre[1] + y, centre[2] + 1
            travel += dx
            count += 1
    for n in range(count):
        rows[n, 5], rows[n, 6] = centre[0] / centre[2], centre[1] / centre[2]
        rows[n, 7] = travel / count
    return rows[:count]
