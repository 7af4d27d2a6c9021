"""Dense points followed through the flow at one scale, and the tests that a track must pass."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from actionrec.arrays import Array, Float32
from actionrec.motion.camera import outside_boxes
from actionrec.motion.pyramids import Flow, Scale
from actionrec.native.jit import helper, kernel
from actionrec.settings.schema import Dense

X, Y, DX, DY = range(4)  # a path's columns: a point, and the stabilised step that leaves it

_MAX_SPREAD = 50.0  # frame pixels; beyond it a track is erratic
_MAX_JUMP, _MAX_JUMP_SHARE = 20.0, 0.7  # a step over both, in pixels and of the track, is a jump


@dataclass(frozen=True)
class Cohort:
    """Tracks that start on the same frame and scale, in pixels of the scale."""

    start: int
    paths: Array  # (n, track_length + 1, 4)
    spans: Array  # (n,) steps taken


class Tracker:
    """Follows the cohorts of one scale from frame to frame."""

    def __init__(self, scale: Scale, settings: Dense) -> None:
        self._scale, self._settings = scale, settings
        width, height = scale.size
        self._occupied = np.zeros((height // settings.stride, width // settings.stride), bool)
        self._live: deque[Cohort] = deque()

    def sample(self, frame: int, textured: Array, within: Array | None = None) -> None:
        """Start a track in each textured cell that has none, if it is in the box `within`."""
        settings = self._settings
        if within is not None:
            in_cells = within / np.tile(self._scale.factor, 2) / settings.stride - 0.5
            textured = textured & (outside_boxes(textured.shape, in_cells[None]) == 0)
        paths, spans = _seed(textured, self._occupied, settings.stride, settings.track_length)
        self._live.append(Cohort(frame, paths, spans))

    def step(self, frame: int, flow: Flow) -> Cohort | None:
        """Move every track on to `frame`, and return those that finish there and pass."""
        length, stride = self._settings.track_length, self._settings.stride
        width, height = self._scale.size
        self._occupied.fill(False)
        for cohort in self._live:
            age = frame - 1 - cohort.start
            _advance(
                cohort.paths, cohort.spans, age, flow.raw, flow.stabilised,
                width, height, self._occupied, stride,
            )  # fmt: skip
        is_due = self._live and frame - self._live[0].start == length
        return self._judge(self._live.popleft()) if is_due else None

    def finish(self) -> list[Cohort]:
        """Give the unfinished tracks that pass, because the clip has ended."""
        cohorts = [self._judge(cohort) for cohort in self._live]
        self._live.clear()
        self._occupied.fill(False)
        return cohorts

    def _judge(self, cohort: Cohort) -> Cohort:
        settings = self._settings
        # Without stabilising, no track is dropped as the camera's motion.
        min_motion = settings.min_motion if settings.stabilise else -1.0
        keep = _passing(
            cohort.paths, cohort.spans, *self._scale.factor,
            settings.shortest, float(settings.min_spread), float(min_motion),
        )  # fmt: skip
        return Cohort(cohort.start, cohort.paths[keep], cohort.spans[keep])


@kernel
def _seed(textured: Array, occupied: Array, stride: int, length: int) -> tuple[Array, Array]:
    """Make the paths and spans of new tracks, at the centres of the free, textured cells."""
    count = 0
    for row, column in np.ndindex(textured.shape):
        count += 1 if textured[row, column] and not occupied[row, column] else 0
    paths, n = np.zeros((count, length + 1, 4), np.float32), 0
    for row, column in np.ndindex(textured.shape):
        if textured[row, column] and not occupied[row, column]:
            paths[n, 0, X] = column * stride + stride // 2
            paths[n, 0, Y] = row * stride + stride // 2
            n += 1
    return paths, np.zeros(count, np.int32)


@helper
def _nearest_pixel(position: Float32, zoom: Float32, count: int) -> int:
    """Find the pixel that holds a position, in a row of `count` pixels resized by `zoom`."""
    half = np.float32(0.5)
    return min(max(int(np.rint(position * zoom + (half * zoom - half))), 0), count - 1)


@kernel
def _advance(
    paths: Array, spans: Array, age: int, raw: Array, stabilised: Array,
    width: int, height: int, occupied: Array, stride: int,
) -> None:  # fmt: skip
    """Take step `age` of every track still in the image, and mark the cells that they reach."""
    _, rows, columns = raw.shape
    x_zoom, y_zoom = np.float32(columns / width), np.float32(rows / height)
    x_gain, y_gain = np.float32(width / columns), np.float32(height / rows)
    for n in range(len(spans)):
        if spans[n] != age:
            continue
        x, y = paths[n, age, X], paths[n, age, Y]
        row, column = _nearest_pixel(y, y_zoom, rows), _nearest_pixel(x, x_zoom, columns)
        x, y = x + raw[0, row, column] * x_gain, y + raw[1, row, column] * y_gain
        if not (0 < x < width and 0 < y < height):
            continue
        paths[n, age, DX] = stabilised[0, row, column] * x_gain
        paths[n, age, DY] = stabilised[1, row, column] * y_gain
        paths[n, age + 1, X], paths[n, age + 1, Y] = x, y
        spans[n] += 1
        down, across = np.uint32(y) // np.uint32(stride), np.uint32(x) // np.uint32(stride)
        goes_on = age + 2 < paths.shape[1]  # a finished track leaves its cell free
        if goes_on and down < occupied.shape[0] and across < occupied.shape[1]:
            occupied[down, across] = True


@helper
def _deviation(paths: Array, n: int, axis: int, points: int) -> float:
    first = second = 0.0
    for i in range(points):
        value = float(paths[n, i, axis])
        first, second = first + value, second + value * value
    return np.sqrt(max(second / points - (first / points) ** 2, 0.0))


@kernel
def _passing(
    paths: Array, spans: Array, x_factor: float, y_factor: float,
    shortest: int, min_spread: float, min_motion: float,
) -> Array:  # fmt: skip
    """Mark the tracks that are not short, static, erratic, a jump or the camera's own motion."""
    keep = np.zeros(len(spans), np.bool_)
    for n in range(len(spans)):
        if spans[n] < shortest:
            continue
        spread = max(
            _deviation(paths, n, X, spans[n] + 1) * x_factor,
            _deviation(paths, n, Y, spans[n] + 1) * y_factor,
        )
        if not min_spread <= spread <= _MAX_SPREAD:
            continue
        length = longest = longest_stabilised = 0.0
        for i in range(spans[n]):
            dx = (paths[n, i + 1, X] - paths[n, i, X]) * x_factor
            dy = (paths[n, i + 1, Y] - paths[n, i, Y]) * y_factor
            step = np.sqrt(dx * dx + dy * dy)
            length, longest = length + step, max(longest, step)
            dx, dy = paths[n, i, DX] * x_factor, paths[n, i, DY] * y_factor
            longest_stabilised = max(longest_stabilised, np.sqrt(dx * dx + dy * dy))
        jump = longest > _MAX_JUMP and longest > _MAX_JUMP_SHARE * length
        keep[n] = longest_stabilised > min_motion and not jump
    return keep
