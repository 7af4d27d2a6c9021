"""Corner strength (Shi and Tomasi, 1994) on the sampling grid."""

import cv2
import numpy as np

from actionrec.arrays import Array
from actionrec.native.jit import kernel

QUALITY = 0.001  # a point is textured above this share of the strongest corner


def textured(grey: Array, stride: int, *, scan_every_pixel: bool = False) -> Array:
    """Find which cells of the grid have texture at their centre: (rows, columns) of bool.

    `grey` is (height, width) uint8, and a cell is `stride` pixels a side. The strongest corner is
    sought among the centres or, with `scan_every_pixel`, in the whole image, as in DenseTrackStab.
    """
    rows, columns = grey.shape[0] // stride, grey.shape[1] // stride
    if scan_every_pixel:
        everywhere = cv2.cornerMinEigenVal(grey, 3)
        centres = everywhere[stride // 2 :: stride, stride // 2 :: stride][:rows, :columns]
        return centres > QUALITY * everywhere.max()
    strength = np.empty((rows, columns), np.float32)
    _grid_strength(cv2.copyMakeBorder(grey, 2, 2, 2, 2, cv2.BORDER_REFLECT_101), stride, strength)
    return strength > QUALITY * strength.max(initial=0)


@kernel
def _grid_strength(padded: Array, stride: int, strength: Array) -> None:
    """Fill in the smaller eigenvalue of the 3x3 structure tensor at each cell's centre.

    The Sobel derivatives are taken along whole rows, because those loops vectorise.
    """
    width = padded.shape[1] - 2
    xx, xy, yy = np.empty(width, np.int32), np.empty(width, np.int32), np.empty(width, np.int32)
    for row in range(strength.shape[0]):
        xx[:], xy[:], yy[:] = 0, 0, 0
        for y in range(row * stride + stride // 2, row * stride + stride // 2 + 3):
            a, b, c = padded[y], padded[y + 1], padded[y + 2]
            for x in range(width):
                falling, rising = np.int32(c[x + 2]) - a[x], np.int32(a[x + 2]) - c[x]
                dx = np.int32(falling + rising + 2 * (np.int32(b[x + 2]) - b[x]))
                dy = np.int32(falling - rising + 2 * (np.int32(c[x + 1]) - a[x + 1]))
                xx[x] += dx * dx
                xy[x] += dx * dy
                yy[x] += dy * dy
        for column in range(strength.shape[1]):
            x = column * stride + stride // 2
            p = float(xx[x] + xx[x + 1] + xx[x + 2])
            q = float(xy[x] + xy[x + 1] + xy[x + 2])
            r = float(yy[x] + yy[x + 1] + yy[x + 2])
            strength[row, column] = (p + r) / 2 - np.sqrt(((p - r) / 2) ** 2 + q * q)
