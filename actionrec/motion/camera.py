"""The camera's motion between two frames, as a homography fitted to the flow."""

import cv2
import numpy as np

from actionrec.arrays import Array
from actionrec.motion.corners import QUALITY
from actionrec.native.jit import kernel

_MIN_MATCHES, _MIN_INLIERS = 50, 25  # with no more than these, the camera is taken to be still
_WARP_MARGIN = 5  # pixels
_WARP_STEPS = 32  # positions within a pixel that the warp tells apart


def outside_boxes(shape: tuple[int, ...], boxes: Array) -> Array:
    """A uint8 mask that is 0 within each (left, top, right, bottom) box."""
    mask = np.ones(shape, np.uint8)
    for left, top, right, bottom in boxes:
        x0, y0 = max(int(np.ceil(left)), 0), max(int(np.ceil(top)), 0)
        mask[y0 : max(int(bottom) + 1, 0), x0 : max(int(right) + 1, 0)] = 0
    return mask


def corner_points(grey: Array, mask: Array | None) -> Array:
    """The points that the original matches by flow: (n, 2) integer x and y."""
    corners = cv2.goodFeaturesToTrack(grey, 1000, QUALITY, 3, mask=mask, blockSize=3)
    return np.empty((0, 2), int) if corners is None else corners.reshape(-1, 2).astype(int)


def fit_homography(
    points: Array, flow: Array, *, tolerance: float, method: int, trials: int, breadth: float = 0
) -> Array:
    """The 3x3 map that moves most of the (n, 2) integer points as the flow does.

    Those points must span `breadth` of the frame's width. Before a plain background the only
    texture is the actor's, whose motion would otherwise be taken for the camera's and removed.
    """
    if len(points) > _MIN_MATCHES:
        start = points.astype(np.float32)
        end = start + flow[:, points[:, 1], points[:, 0]].T
        homography, inliers = cv2.findHomography(start, end, method, tolerance, maxIters=trials)
        columns = points[:0, 0] if homography is None else points[inliers.ravel() > 0, 0]
        if len(columns) > _MIN_INLIERS and np.ptp(columns) >= breadth * flow.shape[2]:
            return np.ascontiguousarray(homography)
    return np.eye(3)


@kernel
def subtract_camera(flow: Array, homography: Array) -> Array:
    """The flow that is left when the homography's own is taken away."""
    residual = np.empty_like(flow)
    a, b, c, d, e, f, g, h, i = homography.ravel().astype(np.float32)
    for row in range(flow.shape[1]):
        y = np.float32(row)
        for column in range(flow.shape[2]):
            x = np.float32(np.int32(column))
            w = np.float32(1) / max(g * x + h * y + i, np.float32(0.1))
            residual[0, row, column] = flow[0, row, column] + x - (a * x + b * y + c) * w
            residual[1, row, column] = flow[1, row, column] + y - (d * x + e * y + f) * w
    return residual


@kernel
def warp_back(previous: Array, current: Array, homography: Array) -> Array:
    """The current frame as the previous camera would see it; near its edges, the previous frame."""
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
