"""Where the action is: the centre and spread of all kept tracks, frame by frame.

A track's place relative to these says more than its place in the frame does: "above the
centre" is the head wherever the actor stands.
"""

import numpy as np

from actionrec.arrays import Array
from actionrec.motion.pyramids import Scale
from actionrec.motion.tracker import DX, DY, Cohort, X, Y
from actionrec.native.jit import kernel

_LEAST_SPREAD = 5.0  # frame pixels added to the spread, for when a lone spot moves
_WEIGHT, _X, _Y, _SQUARE = range(4)  # a frame's sums: Σw, Σwx, Σwy and Σw(x² + y²)


class MotionCentre:
    """Keeps the weighted sums of track positions in each frame that an unfinished track may cross.

    Parameters
    ----------
    track_length
        The steps of a whole track.
    memory
        The share of its weight that a frame keeps in the centre and spread of the next one.
        Without it, the centre jumps to whichever limb is moving.
    """

    def __init__(self, track_length: int, memory: float = 0.0) -> None:
        self._memory = float(memory)
        self._sums = np.zeros((2 * track_length + 1, 4))  # a ring, by frame
        self._past = np.zeros(4)  # the faded sums of the frames that have left the ring
        self._frame = 0

    def forget(self) -> None:
        """Begin afresh, once no track is unfinished."""
        self._sums[:] = self._past[:] = 0

    def begin(self, frame: int) -> None:
        """Make room for the next frame."""
        oldest = self._sums[frame % len(self._sums)]
        self._frame, self._past = frame, self._memory * self._past + oldest
        oldest[:] = 0

    def add(self, cohort: Cohort, scale: Scale) -> None:
        """Add the points of these tracks to the sums of the frames that they cross."""
        _add(cohort.paths, cohort.spans, cohort.start, *scale.factor, self._sums)

    def places(self, cohort: Cohort, scale: Scale) -> Array:
        """Give each track's mean x and y from the centre, in units of the spread: (n, 2).

        Every track that shares a frame with these must have been added first.
        """
        faded = np.empty_like(self._sums)
        _fade(self._sums, self._past, self._frame + 1, self._memory, faded)
        return _places(cohort.paths, cohort.spans, cohort.start, *scale.factor, faded)


@kernel
def _fade(sums: Array, past: Array, oldest: int, memory: float, faded: Array) -> None:
    """Add to each frame's sums what it remembers of the frames before it."""
    for column in range(4):
        running = past[column]
        for frame in range(oldest, oldest + len(sums)):
            running = memory * running + sums[frame % len(sums), column]
            faded[frame % len(sums), column] = running


@kernel
def _add(
    paths: Array, spans: Array, start: int, x_factor: float, y_factor: float, sums: Array
) -> None:
    """Add each point to its frame's sums. A track weighs its mean speed times its pixel's area."""
    for n in range(len(spans)):
        weight = 1e-9
        for i in range(spans[n]):
            weight += np.sqrt(paths[n, i, DX] ** 2 + paths[n, i, DY] ** 2)
        weight *= x_factor**3 / spans[n]  # one factor for the speed, and two for the area
        row = start % len(sums)
        for i in range(spans[n]):
            x, y = paths[n, i, X] * x_factor, paths[n, i, Y] * y_factor
            sums[row, _WEIGHT] += weight
            sums[row, _X] += weight * x
            sums[row, _Y] += weight * y
            sums[row, _SQUARE] += weight * (x * x + y * y)
            row = 0 if row + 1 == len(sums) else row + 1


@kernel
def _places(
    paths: Array, spans: Array, start: int, x_factor: float, y_factor: float, sums: Array
) -> Array:
    places = np.zeros((len(spans), 2), np.float32)
    for i in range(paths.shape[1] - 1):
        row = sums[(start + i) % len(sums)]
        if not row[_WEIGHT]:
            break
        x, y = row[_X] / row[_WEIGHT], row[_Y] / row[_WEIGHT]
        spread = np.sqrt(max(row[_SQUARE] / row[_WEIGHT] - x * x - y * y, 0.0)) + _LEAST_SPREAD
        for n in range(len(spans)):
            share = (i < spans[n]) / spans[n]
            places[n, 0] += (paths[n, i, X] * x_factor - x) / spread * share
            places[n, 1] += (paths[n, i, Y] * y_factor - y) / spread * share
    return places
