"""HOG, HOF, MBHx and MBHy along tracks (Wang et al., 2013).

A frame's votes are summed into blocks, and those into one integral image with 33 bins a block.
It covers only the region that kept tracks touch, which is known because tracking runs ahead.
"""

import numpy as np

from actionrec.arrays import Array, Arrays, Float32
from actionrec.motion.tracker import X, Y
from actionrec.native.jit import helper, kernel
from actionrec.native.lanes import WIDTH, larger, load, lowest_bit, root, splat, store, total
from actionrec.settings.schema import Dense

BINS = WIDTH
NAMES = ("hog", "hof", "mbhx", "mbhy")
# Where each histogram begins among a block's values. HOF's ninth bin, which counts the pixels that
# are still, is padded to the length of a histogram.
_HOG, _HOF, _MBHX, _MBHY, _STILL = range(0, 5 * BINS, BINS)
_DEPTH = 5 * BINS
_CELL_BINS = 4 * BINS + 1  # of all four histograms, without the padding
_OFFSET = np.float32(0.05)  # added to every bin, so that a patch with no signal is uniform
# OpenCV's polynomial for the arctangent, scaled to give eighths of a turn
_ARCTANGENT = tuple(
    np.float32(c * 4 / np.pi) for c in (0.9997878413, -0.3258083975, 0.1555786518, -0.0443265555)
)

# Left, top, right and bottom, in blocks, the last two excluded
type Region = tuple[int, int, int, int]


class Describer:
    """Adds the histograms of one scale's frames to the tracks that cross them."""

    def __init__(self, size: tuple[int, int], settings: Dense) -> None:
        self._settings = settings
        block = settings.block
        self._columns, self._rows = size[0] // block, size[1] // block
        self._patch = min(settings.patch // block, self._columns, self._rows)
        self._integral = np.zeros((self._rows + 1, self._columns + 1, _DEPTH), np.float32)

    def place_patches(self, paths: Array, spans: Array) -> tuple[Array, Region]:
        """Give the top left block of each step's patch, (n, steps, 2), and the region of all."""
        return _place(paths, spans, self._settings.block, self._patch, self._columns, self._rows)

    def empty_sums(self, count: int) -> Array:
        """Make zeroed (count, temporal cells, values) sums, for `add` to fill."""
        settings = self._settings
        cells = settings.spatial_cells**2
        return np.zeros((count, settings.temporal_cells, cells * _CELL_BINS), np.float32)

    def integrate(self, grey: Array, field: Array, region: Region) -> None:
        """Build the integral histogram of a region, from a frame and the flow that leaves it."""
        settings = self._settings
        _integrate(
            grey, field, settings.block, np.float32(settings.stillness), region, self._integral
        )

    def add(self, patches: Array, spans: Array, step: int, sums: Array) -> None:
        """Add the frame last integrated to the sums of tracks for which it is step `step`."""
        cells = self._settings.spatial_cells
        _accumulate(self._integral, patches, spans, step, cells, self._patch // cells, sums)


def quantise(sums: Array, bits: int) -> Arrays:
    """Split a `Describer`'s sums into the four descriptors, as unsigned integers of `bits` bits.

    Each is (tracks, length), in the order [temporal cell][x cell][y cell][bin].
    """
    count, temporal, depth = sums.shape
    cells = depth // _CELL_BINS
    levels = (sums * np.float32(2**bits - 1) + np.float32(0.5)).astype(f"uint{bits}")
    edges = np.cumsum([0, BINS, BINS + 1, BINS, BINS]) * cells
    return {
        name: levels[:, :, low:high].reshape(count, temporal * (high - low))
        for name, low, high in zip(NAMES, edges[:-1], edges[1:], strict=True)
    }


def dequantise(levels: Array) -> Array:
    """Turn stored integers back into float32 values from 0 to 1."""
    return levels * np.float32(1 / np.iinfo(levels.dtype).max)


def mirror_order(name: str, settings: Dense) -> Array:
    """Give the order that turns a descriptor into that of the clip with left and right exchanged.

    An angle θ becomes 180° - θ, except in MBHx, where u changes sign as well and it becomes -θ.
    """
    bins = np.arange(BINS + 1 if name == "hof" else BINS)
    turn = 0 if name == "mbhx" else BINS // 2
    bins[:BINS] = (turn - bins[:BINS]) % BINS
    shape = settings.temporal_cells, settings.spatial_cells, settings.spatial_cells, len(bins)
    return np.arange(np.prod(shape)).reshape(shape)[:, ::-1][..., bins].ravel()


@kernel
def _place(
    paths: Array, spans: Array, block: int, patch: int, columns: int, rows: int
) -> tuple[Array, Region]:
    patches = np.zeros((len(spans), paths.shape[1] - 1, 2), np.int32)
    x0, y0, x1, y1 = columns, rows, 0, 0
    for n in range(len(spans)):
        for i in range(spans[n]):  # near an edge the patch slides inwards
            left = min(max(int(np.rint(paths[n, i, X] / block)) - patch // 2, 0), columns - patch)
            top = min(max(int(np.rint(paths[n, i, Y] / block)) - patch // 2, 0), rows - patch)
            patches[n, i, X], patches[n, i, Y] = left, top
            x0 = min(x0, left)
            y0 = min(y0, top)
            x1 = max(x1, left + patch)
            y1 = max(y1, top + patch)
    return patches, (x0, y0, x1, y1)


@helper
def _derivatives(image: Array, y: int, left: int, dx: Array, dy: Array) -> None:
    """Take central differences along part of a row. Across an edge of the image they are zero."""
    height, width = image.shape
    reach = 1 if 0 < y < height - 1 else 0
    above, below = image[y - reach, left:], image[y + reach, left:]
    for x in range(len(dy)):
        dy[x] = np.float32(below[x]) - np.float32(above[x])
    start, stop = max(left, 1), min(left + len(dx), width - 1)
    dx[0] = dx[-1] = 0
    before, after, inside = image[y, start - 1 :], image[y, start + 1 :], dx[start - left :]
    for x in range(stop - start):
        inside[x] = np.float32(after[x]) - np.float32(before[x])


@helper
def _vote(
    xs: Array, ys: Array, stillness: Float32, channel: int | np.int64, shift: int,
    slots: Array, shares: Array, blocks: Array,
) -> None:  # fmt: skip
    """Share each vector's length between two bins of block x >> shift; still ones count 1.

    The angles come first, in a loop with no branches that vectorises. Only the adding is scalar.
    """
    a, b, c, d = _ARCTANGENT
    for x in range(len(xs)):
        vx, vy = xs[x], ys[x]
        ratio = min(abs(vx), abs(vy)) / (max(abs(vx), abs(vy)) + np.float32(1e-16))
        square = ratio * ratio
        angle = ratio * (a + square * (b + square * (c + square * d)))
        angle = np.float32(2) - angle if abs(vy) > abs(vx) else angle
        angle = np.float32(4) - angle if vx < 0 else angle
        angle = np.float32(8) - angle if vy < 0 else angle
        length, lower = np.sqrt(vx * vx + vy * vy), np.floor(angle)
        still = length <= stillness
        upper_share = np.float32(0) if still else length * (angle - lower)
        shares[0, x] = np.float32(1) if still else length - upper_share
        shares[1, x] = upper_share
        base = (np.int32(x) >> np.int32(shift)) * _DEPTH
        slots[0, x] = base + (_STILL if still else channel + (np.int32(lower) & (BINS - 1)))
        slots[1, x] = base + channel + ((np.int32(lower) + 1) & (BINS - 1))
    for x in range(len(xs)):
        blocks[slots[0, x]] += shares[0, x]
        blocks[slots[1, x]] += shares[1, x]


@kernel
def _integrate(
    grey: Array, field: Array, block: int, stillness: Float32, region: Region, integral: Array
) -> None:
    """Fill the region's integral image. The field may have fewer pixels to a block than `grey`."""
    left, top, right, bottom = region
    pitch, count = integral.shape[1] * _DEPTH, right - left
    side = field.shape[2] // (integral.shape[1] - 1)
    grey_shift, field_shift = lowest_bit(block), lowest_bit(side)  # both are powers of two
    dx, dy = np.empty(count * block, np.float32), np.empty(count * block, np.float32)
    du, dv = dx[: count * side], dy[: count * side]
    slots, shares = np.empty((2, len(dx)), np.uint32), np.empty((2, len(dx)), np.float32)
    blocks = np.zeros(count * _DEPTH, np.float32)
    never = np.float32(-1)  # a stillness that no vector is under, since only HOF has that bin
    hog, hof = np.int64(_HOG), np.int64(_HOF)  # Numba would compile `_vote` for each constant
    for at in range(top * pitch + left * _DEPTH, top * pitch + (right + 1) * _DEPTH, WIDTH):
        store(integral, at, splat(0.0))
    for row in range(top, bottom):
        for y in range(row * block, (row + 1) * block):
            _derivatives(grey, y, left * block, dx, dy)
            _vote(dx, dy, never, hog, grey_shift, slots, shares, blocks)
        for y in range(row * side, (row + 1) * side):
            u, v = field[0, y, left * side : right * side], field[1, y, left * side : right * side]
            _vote(u, v, stillness, hof, field_shift, slots, shares, blocks)
            for plane in range(2):
                _derivatives(field[plane], y, left * side, du, dv)
                _vote(du, dv, never, _MBHX + plane * BINS, field_shift, slots, shares, blocks)
        for channel in range(0, _DEPTH, BINS):  # `blocks` keeps summing down each column
            running, at = splat(0.0), (row + 1) * pitch + left * _DEPTH + channel
            store(integral, at, running)
            for column in range(count):
                running += load(blocks, column * _DEPTH + channel)
                store(integral, at + (column + 1) * _DEPTH, running)


@kernel
def _accumulate(
    integral: Array, patches: Array, spans: Array, step: int, cells: int, cell: int, sums: Array
) -> None:
    """Add one step's RootSIFT-normalised histograms to the mean of its temporal cell."""
    _, temporal, depth = sums.shape
    pitch, area = integral.shape[1] * _DEPTH, cells * cells
    right, down = cell * _DEPTH, cell * pitch
    counts = np.empty((area, _DEPTH), np.float32)
    for n in range(len(spans)):
        steps = spans[n] // temporal
        if step >= steps * temporal:
            continue
        for i in range(cells):
            for j in range(cells):
                corner = patches[n, step, Y] * pitch + patches[n, step, X] * _DEPTH
                for lane in range(0, _DEPTH, WIDTH):
                    at = corner + i * right + j * down + lane
                    lower = load(integral, at + down + right) - load(integral, at + down)
                    upper = load(integral, at + right) - load(integral, at)
                    votes = larger(lower - upper, splat(0.0)) + _OFFSET
                    store(counts, (i * cells + j) * _DEPTH + lane, votes)
        part = step // steps
        at = 0
        for channel in range(0, _STILL, BINS):
            votes, still = splat(0.0), np.float32(0)
            for k in range(area):
                votes += load(counts, k * _DEPTH + channel)
                still += counts[k, _STILL] if channel == _HOF else np.float32(0)
            # Under the root, dividing by steps² makes the sum over the steps their mean.
            gain = np.float32(1) / ((total(votes) + still) * np.float32(steps * steps))
            for k in range(area):
                target = (n * temporal + part) * depth + at
                normalised = root(load(counts, k * _DEPTH + channel) * gain)
                store(sums, target, load(sums, target) + normalised)
                at += BINS
                if channel == _HOF:
                    sums[n, part, at] += np.sqrt(counts[k, _STILL] * gain)
                    at += 1
