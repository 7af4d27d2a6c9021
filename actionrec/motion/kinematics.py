"""The moving frame and curvature of a track (Saleh et al., 2016, sections 3.4 to 3.6)."""

from functools import cache

import numpy as np

from actionrec.arrays import Array
from actionrec.native.jit import kernel
from actionrec.settings.schema import Kinematic

_F = np.float32
_AT_REST = _F(1e-4)  # pixels a frame; slower than this a point has no direction
_STRAIGHT = _F(1e-5)  # radians a frame; turning less than this a path has no normal
_SLOW = _F(0.5)  # pixels a frame, added to the speed when the weighted form divides by it


def kinematics(steps: Array, settings: Kinematic) -> Array:
    """Describe each step of each track by its tangent T, normal N, binormal B and curvature.

    Curvature k = |T'| / |r'| is unbounded as a point slows, so it is given as k / (1 + k).
    The weighted form fades the noise of slow and straight stretches instead: T is scaled by
    the root of the speed, N and B by the root of the normal acceleration, and curvature
    becomes the root of the turning rate.

    Parameters
    ----------
    steps
        (n, L, 2) displacements along x and y, in pixels a frame.

    Returns
    -------
    Array
        (n, 6 L) float32: T (2 L values), N (2 L), the z of B (L) and curvature (L).
    """
    count, length, _ = steps.shape
    matrix = _smooth_and_differentiate(length, settings.smoothing)
    derivatives = steps.astype(_F).reshape(count, 2 * length) @ matrix
    return _moving_frames(derivatives.reshape(count, 2, length, 2), settings.weighted)


def mirror_signs(length: int) -> Array:
    """Give each value's sign after left and right are exchanged: x components and B's z flip."""
    return np.r_[np.tile([-1, 1], 2 * length), -np.ones(length), np.ones(length)]


@cache
def _smooth_and_differentiate(length: int, sigma: float) -> Array:
    """Make the matrix that turns a track's steps into its velocities and then its accelerations."""
    apart = np.subtract.outer(np.arange(length), np.arange(length))
    blur = np.exp(-0.5 * (apart / sigma) ** 2) if sigma else np.eye(length)
    blur /= blur.sum(axis=0)
    return np.kron(np.hstack([blur, np.gradient(blur, axis=1)]), np.eye(2)).astype(_F)


@kernel
def _moving_frames(derivatives: Array, weighted: bool) -> Array:
    count, _, length, _ = derivatives.shape
    out = np.zeros((count, 6 * length), np.float32)
    for n in range(count):
        for i in range(length):
            vx, vy = derivatives[n, 0, i, 0], derivatives[n, 0, i, 1]
            speed = np.sqrt(vx * vx + vy * vy)
            if speed < _AT_REST:
                continue
            tx, ty = vx / speed, vy / speed
            ax, ay = derivatives[n, 1, i, 0], derivatives[n, 1, i, 1]
            bend = tx * ay - ty * ax  # the signed normal acceleration
            bend = bend if abs(bend) > _STRAIGHT * speed else _F(0)
            if weighted:
                tangent, binormal = np.sqrt(speed), np.sign(bend) * np.sqrt(abs(bend))
                curvature = np.sqrt(abs(bend) / (speed + _SLOW))
            else:
                tangent, binormal = _F(1), np.sign(bend)
                curvature = abs(bend) / (abs(bend) + speed * speed)
            out[n, 2 * i], out[n, 2 * i + 1] = tx * tangent, ty * tangent
            out[n, 2 * (length + i)], out[n, 2 * (length + i) + 1] = -ty * binormal, tx * binormal
            out[n, 4 * length + i], out[n, 5 * length + i] = binormal, curvature
    return out
