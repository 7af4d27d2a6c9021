"""Each scale's frames, flow and stabilised flow: all that differs between the presets' code."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Protocol

import cv2
import numpy as np

from actionrec.arrays import Array
from actionrec.motion import camera
from actionrec.motion.corners import textured
from actionrec.motion.flow import expand, pyramid_flow, resize_flow
from actionrec.settings.schema import Dense

_SCALE_RATIO = np.float32(2**0.5)  # of each scale's side to the next one's
_MOST_BILINEAR = 2.1  # shrinking by more than this, bilinear interpolation would skip pixels


@dataclass(frozen=True)
class Scale:
    """One size of the image pyramid, in which tracks are followed."""

    size: tuple[int, int]  # width and height
    factor: tuple[float, float]  # frame pixels to one of its own, in x and y


@dataclass(frozen=True)
class Flow:
    """The flow from one frame to the next, at any resolution and in pixels of that resolution."""

    raw: Array  # (2, height, width)
    stabilised: Array  # the same, without the camera's motion


class Pyramid(Protocol):
    """Turns a clip's grey frames, which it must be given in order, into images and flows."""

    scales: list[Scale]

    def images(self, grey: Array) -> list[Array]:
        """Shrink the frame to each scale."""

    def textured(self, image: Array) -> Array:
        """Find the grid cells of one of those images in which a track may start."""

    def flows(self, grey: Array, boxes: Array | None, *, still: bool = False) -> list[Flow]:
        """Give the flow from the frame before at each scale, or nothing for the first frame.

        If the frame is known to be `still`, the flow is zero and is not estimated.
        """

    def restart(self) -> None:
        """Take the next frame to be the first."""

    def motion_field(self, stabilised: Array, scale: Scale) -> Array:
        """Give the field that HOF and MBH describe, in pixels of the scale."""


def scale_factors(shape: tuple[int, ...], settings: Dense) -> list[float]:
    """List 1, √2, 2, ... while a patch fits, multiplied in float32 as in DenseTrackStab."""
    factors, side = [np.float32(1)], np.float32(min(shape)) / _SCALE_RATIO
    while side >= settings.patch and len(factors) < settings.scales:
        factors.append(factors[-1] * _SCALE_RATIO)
        side /= _SCALE_RATIO
    return [float(factor) for factor in factors]


def _finest(factors: list[float], settings: Dense) -> int:
    return min(settings.first_scale, len(factors) - 1)


def _shrink(image: Array, size: tuple[int, int]) -> Array:
    """Resize bilinearly, which is quick, or by area where that would skip pixels."""
    if image.shape[::-1] == size:
        return image
    steep = len(image) > _MOST_BILINEAR * size[1]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if steep else cv2.INTER_LINEAR)


def _shrink_in_turn(image: Array, sizes: list[tuple[int, int]]) -> list[Array]:
    """Shrink an image to each size, each time from the result before."""
    return list(accumulate(sizes, _shrink, initial=image))[1:]


def _no_flow(size: tuple[int, int]) -> Flow:
    zeros = np.zeros((2, size[1], size[0]), np.float32)
    return Flow(zeros, zeros)


def _estimate(first: list[Array], second: list[Array], ratio: float, dense: Dense) -> list[Array]:
    return pyramid_flow(
        first,
        second,
        ratio=ratio,
        window=dense.flow_window,
        iterations=dense.flow_iterations,
        median=dense.flow_median,
    )


class OriginalPyramid:
    """Follows DenseTrackStab: it finds a flow at every scale, and a second after stabilising."""

    def __init__(self, shape: tuple[int, ...], settings: Dense) -> None:
        self._settings = settings
        self._factors = scale_factors(shape, settings)
        self._first = _finest(self._factors, settings)
        full_size = np.array(shape[::-1], np.float32)
        exact_sizes = [(full_size / factor).tolist() for factor in self._factors]
        self._sizes = [(round(width), round(height)) for width, height in exact_sizes]
        scales = [Scale(size, (f, f)) for size, f in zip(self._sizes, self._factors, strict=True)]
        self.scales = scales[self._first :]
        self._previous: tuple[Array, list[Array]] | None = None

    def images(self, grey: Array) -> list[Array]:
        return _shrink_in_turn(grey, self._sizes)[self._first :]

    def textured(self, image: Array) -> Array:
        return textured(image, self._settings.stride, scan_every_pixel=True)

    def restart(self) -> None:
        self._previous = None

    def flows(self, grey: Array, boxes: Array | None, *, still: bool = False) -> list[Flow]:
        previous, self._previous = self._previous, (grey, self._expand(grey))
        if previous is None:
            return []
        if still:
            return [_no_flow(scale.size) for scale in self.scales]
        before, expanded = previous
        ratio = _SCALE_RATIO.item()
        raw = stabilised = _estimate(expanded, self._previous[1], ratio, self._settings)
        if self._settings.stabilise:
            mask = None if boxes is None else camera.outside_boxes(grey.shape, boxes)
            points = camera.corner_points(before, mask)
            homography = camera.fit_homography(
                points, raw[0], tolerance=1, method=cv2.RANSAC, trials=2000
            )
            warped = self._expand(camera.warp_back(before, grey, homography))
            stabilised = _estimate(expanded, warped, ratio, self._settings)
        return list(map(Flow, raw, stabilised, strict=True))[self._first :]

    def motion_field(self, stabilised: Array, scale: Scale) -> Array:
        return stabilised

    def _expand(self, grey: Array) -> list[Array]:
        frame, levels = grey.astype(np.float32), []
        for size, factor in zip(self._sizes, self._factors, strict=True):
            sigma = (factor - 1) / 2
            taps = max(round(5 * sigma) | 1, 3)  # an odd number
            blurred = cv2.GaussianBlur(frame, (taps, taps), sigma)
            levels.append(expand(cv2.resize(blurred, size), radius=7, sigma=1.5))
        return levels


class SharedPyramid:
    """One flow, by octaves, serves every scale. The camera's motion is subtracted from it."""

    _COARSEST = 14  # pixels on the shorter side of the flow's last octave, at least
    _CAMERA_ROWS = 16  # of the grid of points that the camera's motion is fitted to
    _CAMERA_BREADTH = 0.6  # the share of the width that the points which fit must span
    _CAMERA_TRIALS = 200  # enough while two points in five move with the camera
    _CAMERA_TOLERANCE = 0.5  # frame pixels; any looser, and the fit absorbs part of a slow action

    def __init__(self, shape: tuple[int, ...], settings: Dense) -> None:
        self._settings = settings
        height, width = shape
        factors, block = scale_factors(shape, settings), settings.block
        sizes = [
            (round(width / f / block) * block, round(height / f / block) * block)
            for f in factors[_finest(factors, settings) :]
        ]
        self.scales = [Scale((w, h), (width / w, height / h)) for w, h in sizes]
        self._zoom = min(settings.flow_size / min(shape), 1)
        self._flow_size = round(width * self._zoom), round(height * self._zoom)
        self._previous: tuple[Array, list[Array]] | None = None

    def images(self, grey: Array) -> list[Array]:
        return _shrink_in_turn(grey, [scale.size for scale in self.scales])

    def textured(self, image: Array) -> Array:
        return textured(image, self._settings.stride)

    def restart(self) -> None:
        self._previous = None

    def flows(self, grey: Array, boxes: Array | None, *, still: bool = False) -> list[Flow]:
        small = _shrink(grey, self._flow_size)
        previous, self._previous = self._previous, (small, self._expand(small))
        if previous is None:
            return []
        if still:
            return [_no_flow(self._flow_size)] * len(self.scales)
        before, expanded = previous
        raw = stabilised = _estimate(expanded, self._previous[1], 2, self._settings)[0]
        if self._settings.stabilise:
            stabilised = camera.subtract_camera(raw, self._camera_motion(before, raw, boxes))
        return [Flow(raw, stabilised)] * len(self.scales)

    def motion_field(self, stabilised: Array, scale: Scale) -> Array:
        width, height = scale.size
        gain = width / stabilised.shape[2], height / stabilised.shape[1]
        thinning = min(self._settings.block, 2)
        return resize_flow(stabilised, (width // thinning, height // thinning), gain)

    def _expand(self, small: Array) -> list[Array]:
        octaves: list[Array] = [small.astype(np.float32)]
        while min(octaves[-1].shape) >= 2 * self._COARSEST:
            octaves.append(cv2.pyrDown(octaves[-1]))
        return [expand(octave, radius=3, sigma=1.1) for octave in octaves]

    def _camera_motion(self, small: Array, flow: Array, boxes: Array | None) -> Array:
        points, tolerance = self._camera_points(small, boxes), self._CAMERA_TOLERANCE * self._zoom
        fit = camera.fit_affine
        if self._settings.camera == "homography":
            fit = partial(camera.fit_homography, method=cv2.USAC_FAST, trials=self._CAMERA_TRIALS)
        return fit(points, flow, tolerance=tolerance, breadth=self._CAMERA_BREADTH)

    def _camera_points(self, small: Array, boxes: Array | None) -> Array:
        stride = max(min(small.shape) // self._CAMERA_ROWS, 1)
        points = np.argwhere(textured(small, stride))[:, ::-1] * stride + stride // 2
        if boxes is None:
            return points
        mask = camera.outside_boxes(small.shape, boxes * self._zoom)
        return points[mask[points[:, 1], points[:, 0]] > 0]


PYRAMIDS: dict[str, Callable[[tuple[int, ...], Dense], Pyramid]] = {
    "shared": SharedPyramid,
    "original": OriginalPyramid,
}
