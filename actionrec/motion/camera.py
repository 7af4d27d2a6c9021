"""The camera's motion between two frames, as a homography or an affine map fitted to the flow."""

import cv2
import numpy as np

from actionrec.arrays import Array, Float32
from actionrec.motion.corners import QUALITY
from actionrec.native.jit import helper, kernel

_MIN_MATCHES, _MIN_INLIERS = 50, 25  # with no more than these, the camera is taken to be still
# Each row picks one trial's three points, as shares of the way through the list of points.
# If two points in five move with the camera, one trial in 16 picks only those.
_TRIALS = np.random.default_rng(0).random((48, 3))
_REFITS = 3  # by least squares, each to the points that agree with the fit before
_MOST_CORNERS, _CORNER_SPACING = 1000, 3  # as in DenseTrackStab; the spacing is in pixels
_WARP_MARGIN = 5  # pixels from an edge, within which nothing is warped
_WARP_STEPS = 32  # positions within a pixel that the warp tells apart


def outside_boxes(shape: tuple[int, ...], boxes: Array) -> Array:
    """Make a uint8 mask that is 0 within each (left, top, right, bottom) box, and 1 elsewhere."""
    mask = np.ones(shape, np.uint8)
    for left, top, right, bottom in boxes:
        x0, y0 = max(int(np.ceil(left)), 0), max(int(np.ceil(top)), 0)
        mask[y0 : max(int(bottom) + 1, 0), x0 : max(int(right) + 1, 0)] = 0
    return mask


def corner_points(grey: Array, mask: Array | None) -> Array:
    """Find the corners that DenseTrackStab matches by flow: (n, 2) integer x and y."""
    corners = cv2.goodFeaturesToTrack(
        grey, _MOST_CORNERS, QUALITY, _CORNER_SPACING, mask=mask, blockSize=3
    )
    return np.empty((0, 2), int) if corners is None else corners.reshape(-1, 2).astype(int)


def fit_homography(
    points: Array, flow: Array, *, tolerance: float, method: int, trials: int, breadth: float = 0
) -> Array:
    """Fit the homography that moves most of the points as the flow does.

    Parameters
    ----------
    points
        (n, 2) integer x and y.
    flow
        (2, height, width) float32.
    tolerance
        Pixels by which a point's flow may differ from the camera's.
    method, trials
        The robust method of `cv2.findHomography`, and the most iterations that it may take.
    breadth
        The share of the width that the inliers must span. Before a plain background the only
        texture is the actor's, whose motion would otherwise be taken for the camera's.

    Returns
    -------
    Array
        (3, 3). It is the identity if the inliers are too few or too close together.
    """
    if len(points) > _MIN_MATCHES:
        start = points.astype(np.float32)
        end = start + flow[:, points[:, 1], points[:, 0]].T
        homography, inliers = cv2.findHomography(start, end, method, tolerance, maxIters=trials)
        if homography is not None:
            inlier_columns = points[inliers.ravel() > 0, 0]
            if _is_background(inlier_columns, breadth * flow.shape[2]):
                return np.ascontiguousarray(homography)
    return np.eye(3)


def fit_affine(points: Array, flow: Array, *, tolerance: float, breadth: float = 0) -> Array:
    """Do as `fit_homography` does, but without perspective, in a small part of the time."""
    matrix = np.eye(3)
    if len(points) > _MIN_MATCHES:
        x, y = points.T
        matches = np.array([x, y, *flow[:, y, x]], np.float32)
        trials = (_TRIALS * len(points)).astype(np.int64)
        motion, inliers = _consensus(matches, trials, np.float32(tolerance))
        if _is_background(x[inliers], breadth * flow.shape[2]):
            matrix[:2] += motion
    return matrix


def _is_background(columns: Array, least_width: float) -> bool:
    return len(columns) > _MIN_INLIERS and columns.max() - columns.min() >= least_width


@helper
def _least_squares(matches: Array, chosen: Array, motion: Array) -> None:
    """Fit u and v, each as a x + b y + c, to the chosen matches."""
    count = sx = sy = sxx = sxy = syy = 0.0
    for n in chosen:
        x, y = float(matches[0, n]), float(matches[1, n])
        count, sx, sy = count + 1, sx + x, sy + y
        sxx, sxy, syy = sxx + x * x, sxy + x * y, syy + y * y
    mean_x, mean_y = sx / max(count, 1.0), sy / max(count, 1.0)
    # The small addition gives points in a line no slope across it.
    xx, xy, yy = sxx - sx * mean_x + 1e-3, sxy - sx * mean_y, syy - sy * mean_y + 1e-3
    for axis in range(2):
        total = along_x = along_y = 0.0
        for n in chosen:
            step = matches[2 + axis, n]
            total += step
            along_x += step * (matches[0, n] - mean_x)
            along_y += step * (matches[1, n] - mean_y)
        a = (yy * along_x - xy * along_y) / (xx * yy - xy * xy)
        b = (xx * along_y - xy * along_x) / (xx * yy - xy * xy)
        motion[axis, 0], motion[axis, 1] = a, b
        motion[axis, 2] = total / max(count, 1.0) - a * mean_x - b * mean_y


@helper
def _squared_error(matches: Array, n: int, motion: Array) -> Float32:
    x, y = matches[0, n], matches[1, n]
    du = matches[2, n] - (motion[0, 0] * x + motion[0, 1] * y + motion[0, 2])
    dv = matches[3, n] - (motion[1, 0] * x + motion[1, 1] * y + motion[1, 2])
    return du * du + dv * dv


@kernel
def _consensus(matches: Array, trials: Array, tolerance: Float32) -> tuple[Array, Array]:
    """Fit an affine flow to (4, n) x, y, u and v by MSAC (Torr and Zisserman, 2000).

    Returns the (2, 3) coefficients of u and v, and the positions of the inliers.
    """
    count, limit = matches.shape[1], tolerance * tolerance
    motion, best, least = np.empty((2, 3), np.float32), 0, np.float32(np.inf)
    for trial in range(len(trials)):
        _least_squares(matches, trials[trial], motion)
        cost = np.float32(0)
        for n in range(count):
            cost += min(_squared_error(matches, n, motion), limit)
        if cost < least:
            best, least = trial, cost
    inliers, found = np.empty(count, np.int64), 0
    _least_squares(matches, trials[best], motion)
    for _ in range(_REFITS):
        found = 0
        for n in range(count):
            inliers[found] = n
            found += 1 if _squared_error(matches, n, motion) <= limit else 0
        _least_squares(matches, inliers[:found], motion)
    return motion, inliers[:found]


def subtract_camera(flow: Array, homography: Array) -> Array:
    """Take a (3, 3) homography's own flow away from a (2, height, width) flow."""
    residual = np.empty_like(flow)
    _subtract(flow, homography.astype(np.float32).ravel(), residual)
    return residual


@kernel
def _subtract(flow: Array, homography: Array, residual: Array) -> None:
    a, b, c, d, e, f, g, h, i = homography
    for row in range(flow.shape[1]):
        y = np.float32(row)
        for column in range(flow.shape[2]):
            x = np.float32(np.int32(column))
            w = np.float32(1) / max(g * x + h * y + i, np.float32(0.1))
            residual[0, row, column] = flow[0, row, column] + x - (a * x + b * y + c) * w
            residual[1, row, column] = flow[1, row, column] + y - (d * x + e * y + f) * w


def warp_back(previous: Array, current: Array, homography: Array) -> Array:
    """Warp the current frame to the previous camera's view, bilinearly.

    Both frames are (height, width) uint8. Near the edges, the previous frame's pixels are kept.
    """
    return _warp(previous, current, homography)


@kernel
def _warp(previous: Array, current: Array, homography: Array) -> Array:
    height, width = current.shape
    warped = previous.copy()
    a, b, c, d, e, f, g, h, i = homography.ravel()
    for y in range(height):
        for x in range(width):
            w = 1 / (g * x + h * y + i)
            tx, ty = (a * x + b * y + c) * w, (d * x + e * y + f) * w
            if not (
                _WARP_MARGIN < tx < width - _WARP_MARGIN - 1
                and _WARP_MARGIN < ty < height - _WARP_MARGIN - 1
            ):
                continue
            left, fx = divmod(int(np.rint(tx * _WARP_STEPS)), _WARP_STEPS)
            top, fy = divmod(int(np.rint(ty * _WARP_STEPS)), _WARP_STEPS)
            upper = current[top, left] * (_WARP_STEPS - fx) + current[top, left + 1] * fx
            lower = current[top + 1, left] * (_WARP_STEPS - fx) + current[top + 1, left + 1] * fx
            area = _WARP_STEPS**2
            warped[y, x] = (upper * (_WARP_STEPS - fy) + lower * fy + area // 2) // area
    return warped
