"""Quick tests of how a frame follows the last: whether it is still, or begins another scene."""

from collections import deque

import cv2
import numpy as np

from actionrec.arrays import Array

_HALVINGS = 2  # of a frame, so that a cell is the mean of 4x4 pixels and most noise cancels
# When the light changes, a cell changes by between these multiples of the frame's mean change:
# by more if it is bright, by nothing if it is black or white already, and a little either way
# because of compression.
_LIGHT_SHARES = (-0.5, 4.0)
_RECENT_FRAMES = 4  # that moved, and that a cut must stand out from
_REST_FRAMES = 8  # still ones in a row, after which the motion before them no longer counts
_LEAST_CHANGE = 0.3  # grey levels added to theirs, so that slight motion after a rest is no cut


class StillGate:
    """Compares each frame with the one before, and allows for a change of light.

    Parameters
    ----------
    tolerance
        Grey levels by which a cell may change in a still frame. With 0, no frame is still.
    cut
        A frame that changes this many times as much as any of the last few that moved is a cut,
        and so is any large change after a rest. With 0, none is.

    Attributes
    ----------
    still_frames
        How many frames in a row, up to the latest, changed by no more than the tolerance.
    is_cut
        Whether the latest frame begins another scene.
    """

    def __init__(self, tolerance: float, cut: float = 0.0) -> None:
        self._tolerance, self._cut = tolerance, cut
        self._cells: Array | None = None
        self._recent: deque[float] = deque(maxlen=_RECENT_FRAMES)
        self.still_frames = 0
        self.is_cut = False

    def is_still(self, grey: Array) -> bool:
        """Take in the next (height, width) uint8 frame. Say if it is still; the first is not."""
        if not (self._tolerance or self._cut):
            return False
        before, self._cells = self._cells, _cell_means(grey)
        if before is None:
            return False
        change = cv2.subtract(self._cells, before, dtype=cv2.CV_16S)
        least, most, _, _ = cv2.minMaxLoc(change)
        light = cv2.mean(change)[0]
        low, high = sorted(share * light for share in _LIGHT_SHARES)
        is_still = low - self._tolerance <= least and most <= high + self._tolerance
        self.is_cut = False
        if self._cut and not is_still:
            self.is_cut = self._stands_out(float(np.abs(change - np.float32(light)).mean()))
        self.still_frames = self.still_frames + 1 if is_still else 0
        return is_still and self._tolerance > 0

    def _stands_out(self, amount: float) -> bool:
        """Take in a moving frame's mean change in grey levels, and say if it is that of a cut."""
        if self.still_frames >= _REST_FRAMES:
            self._recent.extend([0.0] * _RECENT_FRAMES)
        usual = max(self._recent, default=amount)
        self._recent.append(amount)
        return amount > self._cut * (usual + _LEAST_CHANGE)


def _cell_means(grey: Array) -> Array:
    """Halve twice, since OpenCV does that many times as fast as it takes a quarter."""
    for _ in range(_HALVINGS):
        rows, columns = grey.shape[0] // 2, grey.shape[1] // 2
        even = grey[: 2 * rows, : 2 * columns]
        grey = cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA)
    return grey
