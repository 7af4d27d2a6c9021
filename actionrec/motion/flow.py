"""Dense optical flow: Farneback's (2003) polynomial expansion, with a median at every level.

This is the variant of Wang and Schmid (2013). OpenCV's has no median and keeps only the finest
level. A flow is a (2, height, width) float32 array of u and v, in pixels of its own level.
"""

from functools import cache

import cv2
import numpy as np

from actionrec.arrays import Array
from actionrec.native.jit import helper, kernel
from actionrec.native.lanes import WIDTH, load, splat, store

_RUN = 4 * WIDTH  # pixels filtered at once: four independent sums hide the latency of each
_EDGE_WEIGHTS = (0.14, 0.14, 0.4472, 0.4472, 0.4472)  # by distance from an image edge
_REGULARISER = 1e-3  # on the determinant, for intensities in 0..255
_WINDOW_SIGMA = 0.3  # the deviation of the window's Gaussian, as a share of its radius
# `_compare` adds the second frame's coefficients to the first's with these signs. For a pixel that
# leaves the image there are none to add, and it multiplies the first's by `_OUTSIDE` instead.
_SIGN = np.array([-1, -1, 1, 1, 1, 0, 0, 0], np.float32)
_OUTSIDE = np.array([1, 1, 2, 2, 2, 0, 0, 0], np.float32)


def expand(image: Array, *, radius: int, sigma: float) -> Array:
    """Fit a quadratic round each pixel, by weighted least squares (Farneback, 2003).

    Parameters
    ----------
    image
        (height, width) grey levels from 0 to 255.
    radius, sigma
        The reach and the deviation of the Gaussian weights, in pixels.

    Returns
    -------
    Array
        (height, width, 8) float32. The first five values are the coefficients of x, y, x², y² and
        xy, called bx, by, axx, ayy and axy. Zeros pad them to the width of `native.lanes`.
    """
    padded = cv2.copyMakeBorder(image, radius, radius, radius, radius + _RUN, cv2.BORDER_REPLICATE)
    coefficients = np.zeros((*image.shape, WIDTH), np.float32)
    _expand(padded.astype(np.float32, copy=False), _polynomial_taps(radius, sigma), coefficients)
    return coefficients


def pyramid_flow(
    previous: list[Array],
    current: list[Array],
    *,
    ratio: float,
    window: int,
    iterations: int,
    median: int,
) -> list[Array]:
    """Estimate the flow between two frames, from the coarsest level to the finest.

    Parameters
    ----------
    previous, current
        Each frame's levels as `expand` gives them, finest first.
    ratio
        How many times as wide each level is as the next.
    window, median
        The sides, in pixels, of the Gaussian window and of the median filter.
    iterations
        How many times the flow is refined at each level.

    Returns
    -------
    list of Array
        The (2, height, width) flow at each level, finest first.
    """
    taps = _gaussian(window // 2, _WINDOW_SIGMA * (window // 2)).astype(np.float32)
    flows: list[Array] = []
    for first, second in zip(previous[::-1], current[::-1], strict=True):
        height, width = first.shape[:2]
        if flows:
            flow = resize_flow(flows[-1], (width, height), (ratio, ratio))
        else:
            flow = np.zeros((2, height, width), np.float32)
        for _ in range(iterations):
            _refine(first, second, _edge_weights(width), _edge_weights(height), taps, flow)
        smooth = np.empty_like(flow)
        for plane in range(2):
            cv2.medianBlur(flow[plane], median, smooth[plane])
        flows.append(smooth)
    return flows[::-1]


def resize_flow(flow: Array, size: tuple[int, int], gain: tuple[float, float]) -> Array:
    """Resample to (width, height) and multiply u and v by their gains."""
    resized = np.empty((2, size[1], size[0]), np.float32)
    for plane in range(2):
        target = resized[plane]
        cv2.resize(flow[plane], size, target)
        target *= gain[plane]
    return resized


@cache
def _gaussian(radius: int, sigma: float) -> Array:
    return cv2.getGaussianKernel(2 * radius + 1, sigma).ravel()


@cache
def _polynomial_taps(radius: int, sigma: float) -> Array:
    """Make the filters that give the constant, linear and quadratic term of a weighted fit."""
    g, i = _gaussian(radius, sigma), np.arange(-radius, radius + 1)
    m2, m4 = g @ i**2, g @ i**4
    return np.array([g, g * i / m2, g * (i**2 - m2) / (m4 - m2**2)], np.float32)


@cache
def _edge_weights(length: int) -> Array:
    weights = np.ones(length, np.float32)
    weights[: len(_EDGE_WEIGHTS)] = _EDGE_WEIGHTS[:length]
    return weights * weights[::-1]


@helper
def _correlate(
    source: Array, start: int, step: int, taps: Array, out: Array, at: int, count: int
) -> None:
    """out[at + x] = Σ taps[t] source[start + x + t step], overrunning `count` by under a run."""
    for x in range(0, count, _RUN):
        a = b = c = d = splat(0.0)
        for t in range(len(taps)):
            i, tap = start + x + t * step, taps[t]
            a += load(source, i) * tap
            b += load(source, i + WIDTH) * tap
            c += load(source, i + 2 * WIDTH) * tap
            d += load(source, i + 3 * WIDTH) * tap
        store(out, at + x, a)
        store(out, at + x + WIDTH, b)
        store(out, at + x + 2 * WIDTH, c)
        store(out, at + x + 3 * WIDTH, d)


@kernel
def _expand(padded: Array, taps: Array, coefficients: Array) -> None:
    """Filter down the columns and then along the rows, since the fit is separable."""
    height, width, _ = coefficients.shape
    pitch = padded.shape[1]
    columns = np.zeros((3, pitch), np.float32)
    rows = np.zeros((5, pitch), np.float32)
    x_order, y_order = (1, 0, 2, 0, 1), (0, 1, 0, 2, 1)  # of bx, by, axx, ayy, axy
    for y in range(height):
        for order in range(3):
            _correlate(padded, y * pitch, pitch, taps[order], columns, order * pitch, pitch - _RUN)
        for c in range(5):
            _correlate(columns, y_order[c] * pitch, 1, taps[x_order[c]], rows, c * pitch, width)
        for x in range(width):
            for c in range(5):
                coefficients[y, x, c] = rows[c, x]


@helper
def _locate(u: Array, v: Array, y: int, height: int, corner: Array, fx: Array, fy: Array) -> None:
    """Find where the flow takes a row's pixels, for bilinear interpolation.

    `corner` gets the flat offset of the pixel above and to the left, or -1 outside the image.
    `fx` and `fy` get the fractions of a pixel from there.
    """
    width = len(u)
    for x in range(width):
        tx, ty = np.float32(np.int32(x)) + u[x], np.float32(y) + v[x]
        left, top = np.floor(tx), np.floor(ty)
        fx[x], fy[x] = tx - left, ty - top
        inside = (left >= 0) & (left < np.float32(width - 1))
        inside &= (top >= 0) & (top < np.float32(height - 1))
        corner[x] = (np.int32(top) * width + np.int32(left)) * WIDTH if inside else -1


@helper
def _compare(
    first: Array, second: Array, y: int, corner: Array, fx: Array, fy: Array, out: Array
) -> None:
    """Write each pixel's change in bx and by, and its mean of each quadratic term, all doubled."""
    width = len(corner)
    below = width * WIDTH
    sign, outside = load(_SIGN, 0), load(_OUTSIDE, 0)
    for x in range(width):
        p, i = load(first, y * below + x * WIDTH), corner[x]
        if i < 0:
            store(out, x * WIDTH, p * outside)
            continue
        upper, lower = load(second, i), load(second, i + below)
        upper += (load(second, i + WIDTH) - upper) * fx[x]
        lower += (load(second, i + below + WIDTH) - lower) * fx[x]
        store(out, x * WIDTH, p + (upper + (lower - upper) * fy[x]) * sign)


@helper
def _normal_equations(
    pairs: Array, u: Array, v: Array, edge: Array, row_edge: float, out: Array, pad: int
) -> None:
    """Write a row of G and h, for G (u, v) = h, and repeat its ends `pad` times."""
    width = len(u)
    gxx, gyy, gxy, hx, hy = out[0, pad:], out[1, pad:], out[2, pad:], out[3, pad:], out[4, pad:]
    half = np.float32(0.5)
    for x in range(width):
        w = edge[x] * row_edge * half
        a = pairs[WIDTH * x + 2] * w
        b = pairs[WIDTH * x + 3] * w
        c = pairs[WIDTH * x + 4] * w * half
        ex = pairs[WIDTH * x] * w + a * u[x] + c * v[x]
        ey = pairs[WIDTH * x + 1] * w + c * u[x] + b * v[x]
        gxx[x], gyy[x], gxy[x] = a * a + c * c, b * b + c * c, (a + b) * c
        hx[x], hy[x] = a * ex + c * ey, c * ex + b * ey
    for plane in range(5):
        for x in range(pad):
            out[plane, x] = out[plane, pad]
            out[plane, pad + width + x] = out[plane, pad + width - 1]


@helper
def _solve(sums: Array, u: Array, v: Array) -> None:
    """Solve each pixel's 2x2 equations, as summed over the window, for its u and v."""
    for x in range(len(u)):
        gxx, gyy, gxy = np.float64(sums[0, x]), np.float64(sums[1, x]), np.float64(sums[2, x])
        inverse = 1 / (gxx * gyy - gxy * gxy + _REGULARISER)
        u[x] = (gyy * sums[3, x] - gxy * sums[4, x]) * inverse
        v[x] = (gxx * sums[4, x] - gxy * sums[3, x]) * inverse


@kernel
def _refine(
    first: Array, second: Array, x_edge: Array, y_edge: Array, taps: Array, flow: Array
) -> None:
    """Refine the flow once, in place.

    Rows stream through a ring buffer as tall as the window, so that they stay in the cache.
    """
    _, height, width = flow.shape
    window, radius = len(taps), len(taps) // 2
    pitch = (width + _RUN - 1) // _RUN * _RUN
    corner = np.empty(width, np.int32)
    fx, fy = np.empty(width, np.float32), np.empty(width, np.float32)
    pairs = np.empty(width * WIDTH, np.float32)
    equations = np.zeros((5, pitch + window), np.float32)
    ring, sums = np.empty((window, 5, pitch), np.float32), np.empty((5, pitch), np.float32)
    ring_taps = np.empty(window, np.float32)
    for n in range(height + 2 * radius):
        y = n - radius  # rows beyond the image repeat its first and last
        if n == 0 or 0 < y < height:
            y = max(y, 0)
            _locate(flow[0, y], flow[1, y], y, height, corner, fx, fy)
            _compare(first, second, y, corner, fx, fy, pairs)
            _normal_equations(pairs, flow[0, y], flow[1, y], x_edge, y_edge[y], equations, radius)
        for plane in range(5):
            at = (n % window * 5 + plane) * pitch
            _correlate(equations, plane * (pitch + window), 1, taps, ring, at, width)
        if n >= 2 * radius:
            for t in range(window):
                ring_taps[(n + 1 + t) % window] = taps[t]
            _correlate(ring, 0, 5 * pitch, ring_taps, sums, 0, 5 * pitch)
            _solve(sums, flow[0, n - 2 * radius], flow[1, n - 2 * radius])
