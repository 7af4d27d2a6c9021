"""Improved dense trajectories (Wang and Schmid, 2013), streamed from grey frames."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np

from actionrec.arrays import Array, Rows
from actionrec.errors import ClipError
from actionrec.motion.centre import MotionCentre
from actionrec.motion.histograms import Describer, Region, quantise
from actionrec.motion.pyramids import PYRAMIDS, Flow, Pyramid, Scale
from actionrec.motion.stillness import StillGate
from actionrec.motion.tracker import DX, DY, Cohort, Tracker, X, Y
from actionrec.native.jit import kernel
from actionrec.settings.schema import Dense


@dataclass(frozen=True)
class Tracks(Rows):
    """Finished tracks, a row each, in frame pixels. Cut-short ones are stretched to full length."""

    frame: Array  # of the last point
    span: Array  # frames from the first point to the last
    scale: Array  # how much smaller than the frame the image was that it was followed in
    origin: Array  # (n, 2) the first point
    path: Array  # (n, length, 2) the later points, from the origin
    steps: Array  # (n, length, 2) stabilised displacement in a frame
    place: Array  # (n, 2) from the centre of the action, in units of its spread
    hog: Array  # this and the next three are integers, whose largest value stands for 1
    hof: Array
    mbhx: Array
    mbhy: Array
    kinematic: Array | None = None  # (n, 6 length), if `build-kinematic` has stored it

    @property
    def moments(self) -> Array:
        """The number of the frame in the middle of each track."""
        return self.frame - (self.span + 1) // 2

    @property
    def points(self) -> Array:
        """Each track's positions in the frame, (n, length + 1, 2)."""
        return track_points(self.origin, self.path)


def moving_steps(tracks: Tracks, stillness: float) -> Array:
    """List the frame of every step of these tracks that is longer than `stillness` pixels."""
    length, span = tracks.steps.shape[1], tracks.span[:, None].astype(int)
    frames = tracks.frame[:, None] - span + np.arange(length) * span // length
    steps = tracks.steps.astype(np.float32)
    return frames[steps[..., 0] ** 2 + steps[..., 1] ** 2 > stillness**2]


def track_points(origin: Array, path: Array) -> Array:
    """Give (n, length + 1, 2) positions in pixels, from tracks' first points and their paths."""
    return origin[:, None] + np.pad(path, ((0, 0), (1, 0), (0, 0)))


def shape_descriptor(steps: Array) -> Array:
    """Divide (n, length, 2) steps by their track's total length, and flatten to (n, 2 length)."""
    steps = steps.astype(np.float32)
    length = np.sqrt(steps[..., 0] ** 2 + steps[..., 1] ** 2).sum(axis=1, keepdims=True)
    return steps.reshape(len(steps), 2 * steps.shape[1]) / np.maximum(length, 1e-6)


@dataclass(frozen=True)
class _Kept:
    """A cohort that passed, while its histograms are collected."""

    cohort: Cohort
    scale: Scale
    patches: Array
    region: Region
    sums: Array


class _Level:
    """Follows and describes one scale's tracks. A frame waits until all through it are judged."""

    def __init__(
        self, pyramid: Pyramid, scale: Scale, centre: MotionCentre, settings: Dense
    ) -> None:
        self._pyramid, self._scale, self._centre = pyramid, scale, centre
        self._length = settings.track_length
        self._tracker, self._describer = Tracker(scale, settings), Describer(scale.size, settings)
        self._image = np.empty(0)
        self._waiting: deque[tuple[int, Array, Array]] = deque()
        self._kept: deque[_Kept] = deque()

    def feed(
        self, frame: int, image: Array, flow: Flow | None, start: bool, within: Array | None
    ) -> list[_Kept]:
        """Follow the flow into this frame, start tracks if asked to, and give those now done."""
        done = []
        if flow is not None:
            self._waiting.append((frame - 1, self._image, flow.stabilised))
            if (cohort := self._tracker.step(frame, flow)) is not None:
                self._keep(cohort)
            if len(self._waiting) == self._length:
                done = self._describe_next()
        if start:
            self._tracker.sample(frame, self._pyramid.textured(image), within)
        self._image = image
        return done

    def finish(self) -> list[_Kept]:
        for cohort in self._tracker.finish():
            self._keep(cohort)
        done = []
        while self._waiting:
            done += self._describe_next()
        done += self._kept
        self._kept.clear()
        return done

    def _keep(self, cohort: Cohort) -> None:
        if count := len(cohort.spans):
            self._centre.add(cohort, self._scale)
            patches, region = self._describer.place_patches(cohort.paths, cohort.spans)
            sums = self._describer.empty_sums(count)
            self._kept.append(_Kept(cohort, self._scale, patches, region, sums))

    def _describe_next(self) -> list[_Kept]:
        """Add the oldest waiting frame to the tracks that cross it, and give any that it ends."""
        frame, image, stabilised = self._waiting.popleft()
        crossing = [kept for kept in self._kept if kept.cohort.start <= frame]
        if not crossing:
            return []
        lefts, tops, rights, bottoms = zip(*(kept.region for kept in crossing), strict=True)
        field = self._pyramid.motion_field(stabilised, self._scale)
        self._describer.integrate(image, field, (min(lefts), min(tops), max(rights), max(bottoms)))
        for kept in crossing:
            self._describer.add(
                kept.patches, kept.cohort.spans, frame - kept.cohort.start, kept.sums
            )
        complete = frame + 1 - crossing[0].cohort.start == self._length
        return [self._kept.popleft()] if complete else []


class DenseExtractor:
    """Finds a clip's tracks. Feed it the frames in order, and `take` the finished ones at any time.

    Parameters
    ----------
    shape
        The height and width of the frames, which are uint8 grey levels.

    Attributes
    ----------
    lag
        The most frames that pass between the middle of a track and its being ready.
    """

    def __init__(self, shape: tuple[int, ...], settings: Dense) -> None:
        if min(shape) < settings.patch:
            raise ClipError(
                f"frames of {shape[1]}x{shape[0]} are smaller than dense.patch ({settings.patch})"
            )
        self._settings = settings
        self._pyramid = PYRAMIDS[settings.pyramid](shape, settings)
        self._centre = MotionCentre(settings.track_length, settings.place_memory)
        self._levels = [
            _Level(self._pyramid, s, self._centre, settings) for s in self._pyramid.scales
        ]
        self._gate = StillGate(settings.still_change, settings.cut)
        self._frame = 0
        self._followed = 0  # frames since the tracking began, or began again after a rest
        self._resting: Array | None = None  # the last frame, while nothing is being followed
        self.lag = 3 * settings.track_length // 2
        self._done: list[_Kept] = []
        self._places: list[Array] = []

    @property
    def ready(self) -> int:
        """How many tracks `take` would give."""
        return sum(len(kept.sums) for kept in self._done)

    def feed(self, grey: Array, boxes: Array | None = None, within: Array | None = None) -> None:
        """Take the next frame. Boxes are left, top, right and bottom.

        `boxes` are (n, 4) people, to be left out of the estimate of the camera's motion. Tracks
        start only in the box `within`, if it is given.
        """
        still = self._gate.is_still(grey)
        is_still_resting = still and self._resting is not None
        has_settled = still and self._gate.still_frames == self._settings.track_length
        if self._frame == 0 or is_still_resting:
            self._resting = grey
        elif self._gate.is_cut or has_settled:
            # No track can go on, or none has motion left in it.
            self.finish()
            self._resting = grey
        else:
            if self._resting is not None:  # motion begins: start from the last frame at rest
                self._pyramid.restart()
                self._centre.forget()
                self._followed = 0
                self._follow(self._frame - 1, self._resting, None, within, still=False)
                self._resting = None
            self._follow(self._frame, grey, boxes, within, still=still)
        self._frame += 1

    def _follow(
        self, frame: int, grey: Array, boxes: Array | None, within: Array | None, *, still: bool
    ) -> None:
        images = self._pyramid.images(grey)
        flows = self._pyramid.flows(grey, boxes, still=still)
        start = self._followed % self._settings.start_every == 0
        self._followed += 1
        self._centre.begin(frame)
        done: list[_Kept] = []
        for level, image, flow in zip_longest(self._levels, images, flows):
            done += level.feed(frame, image, flow, start, within)
        self._complete(done)

    def finish(self) -> None:
        """End every track, because the clip or the scene has ended."""
        rest = [kept for level in self._levels for kept in level.finish()]
        self._complete(sorted(rest, key=lambda kept: kept.cohort.start))

    def _complete(self, done: list[_Kept]) -> None:
        self._done += done
        self._places += [self._centre.places(kept.cohort, kept.scale) for kept in done]

    def take(self) -> Tracks:
        """Give the tracks finished since the last call, by first frame, then scale, then place."""
        if not self._done:
            return self._no_tracks
        done, places = self._done, np.concatenate(self._places)
        self._done, self._places = [], []
        return self._tracks(done, places)

    def _tracks(self, done: list[_Kept], places: Array) -> Tracks:
        counts = [len(kept.sums) for kept in done]
        spans = np.concatenate([kept.cohort.spans for kept in done])
        cohort_factors = np.array([kept.scale.factor for kept in done], np.float32)
        factors = np.repeat(cohort_factors, counts, axis=0)
        paths = np.concatenate([kept.cohort.paths for kept in done])
        path, steps = _stretch(paths, spans, factors)
        float_type = f"float{2 * self._settings.bits}"
        starts = np.repeat(np.array([kept.cohort.start for kept in done], np.int32), counts)
        return Tracks(
            frame=starts + spans,
            span=spans.astype(np.uint8),
            scale=factors[:, X],
            origin=paths[:, 0, :2] * factors,
            path=path.astype(float_type),
            steps=steps.astype(float_type),
            place=places.astype(float_type),
            **quantise(np.concatenate([kept.sums for kept in done]), self._settings.bits),
        )

    @cached_property
    def _no_tracks(self) -> Tracks:
        """An empty record, whose columns have the same shapes and types as any other's."""
        scale = self._pyramid.scales[0]
        paths = np.empty((0, self._settings.track_length + 1, 4), np.float32)
        sums = Describer(scale.size, self._settings).empty_sums(0)
        nothing = _Kept(Cohort(0, paths, np.empty(0, np.int32)), scale, paths, (0, 0, 0, 0), sums)
        return self._tracks([nothing], np.empty((0, 2), np.float32))


@kernel
def _stretch(paths: Array, spans: Array, factors: Array) -> tuple[Array, Array]:
    """Give points and steps in frame pixels, interpolated so that each track has the full count."""
    count, length = len(spans), paths.shape[1] - 1
    path, steps = np.empty((count, length, 2), np.float32), np.empty((count, length, 2), np.float32)
    for n in range(count):
        for i in range(length):
            point, step = (i + 1) * spans[n] / length, i * (spans[n] - 1) / (length - 1)
            p, s = min(int(point), spans[n] - 1), min(int(step), spans[n] - 2)
            for axis, d_axis in ((X, DX), (Y, DY)):
                factor, origin = factors[n, axis], paths[n, 0, axis]
                a, b = paths[n, p, axis], paths[n, p + 1, axis]
                path[n, i, axis] = (a + (b - a) * (point - p) - origin) * factor
                a, b = paths[n, s, d_axis], paths[n, s + 1, d_axis]
                steps[n, i, axis] = (a + (b - a) * (step - s)) * factor
    return path, steps
