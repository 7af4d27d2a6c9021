"""The online mixtures of each block: the paper's Algorithm 1, with its update made sound."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from actionrec.arrays import Array, Arrays, checked
from actionrec.errors import InvalidArrays
from actionrec.motion.sparse import Vectors
from actionrec.native.jit import helper, kernel
from actionrec.settings.schema import Model

# A component's columns. The count of its samples is kept only while the model is being built.
# A von Mises component's concentration is 1 / variance.
WEIGHT, MEAN, VARIANCE, _COUNT = range(4)
_VARIANCE_FLOOR = 0.1  # the least variance, as a share of a new component's


@dataclass(frozen=True)
class BlockMixtures:
    """A clip's model. Components are ranked by weight times concentration; unused ones weigh 0."""

    count: Array  # (rows, columns) vectors seen
    direction: Array  # (rows, columns, components, 3) weight, mean and variance, in radians
    magnitude: Array  # the same, in pixels a frame

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], settings: Model) -> BlockMixtures:
        """Check the stored fields of one model, and build it from them."""
        count = checked(arrays, "count", (None, None), low=0)
        if not count.size:
            raise InvalidArrays("a model has no blocks")
        direction = checked(arrays, "direction", (*count.shape, settings.directions, 3))
        magnitude = checked(arrays, "magnitude", (*count.shape, settings.magnitudes, 3), low=0)
        for mixtures in (direction, magnitude):
            weight, variance = mixtures[..., WEIGHT], mixtures[..., VARIANCE]
            if (weight < 0).any() or (variance[weight > 0] <= 0).any():
                raise InvalidArrays("a model has a negative weight, or a variance of zero")
        return cls(count, direction, magnitude)

    def mirrored(self) -> BlockMixtures:
        """Give the model of the clip with left and right exchanged."""
        direction = self.direction[:, ::-1].copy()
        angle = direction[..., MEAN]
        angle[:] = np.copysign(np.pi, angle) - angle
        return BlockMixtures(self.count[:, ::-1], direction, self.magnitude[:, ::-1])

    def on_grid(self, rows: int, columns: int) -> BlockMixtures:
        """Give the model of the clip resized to have this grid, from the nearest blocks."""
        own_rows, own_columns = self.count.shape
        if (own_rows, own_columns) == (rows, columns):
            return self
        nearest = np.ix_(
            (2 * np.arange(rows) + 1) * own_rows // (2 * rows),
            (2 * np.arange(columns) + 1) * own_columns // (2 * columns),
        )
        zoom = min(rows, columns) / min(own_rows, own_columns)
        magnitude = self.magnitude[nearest] * np.array([1, zoom, zoom**2], np.float32)
        return BlockMixtures(self.count[nearest], self.direction[nearest], magnitude)


def grid_names(settings: Model) -> tuple[str, ...]:
    """Name the grids that a clip is modelled on: the frame's, and one that follows the motion."""
    return ("fixed", "centred") if settings.centred else ("fixed",)


class ModelBuilder:
    """Builds a clip's model on each grid, from frames whose width and height are `size`.

    Feeding the vectors in pieces gives the same models as feeding them whole.
    """

    def __init__(self, size: tuple[int, int], settings: Model) -> None:
        self._settings, self._size = settings, size
        frame = settings.frame or size
        self._zoom = min(frame) / min(size)
        grid = max(round(frame[1] / settings.block), 1), max(round(frame[0] / settings.block), 1)
        self._views = {
            view: BlockMixtures(
                np.zeros(grid, np.int64),
                np.zeros((*grid, settings.directions, 4)),
                np.zeros((*grid, settings.magnitudes, 4)),
            )
            for view in grid_names(settings)
        }

    def feed(self, vectors: Vectors) -> None:
        """Update each block's mixtures with the vectors that fall in it, in order."""
        settings, (width, height) = self._settings, self._size
        for view, model in self._views.items():
            x, y = (vectors.x + 0.5) / width, (vectors.y + 0.5) / height
            angle, magnitude = vectors.angle, vectors.magnitude
            if view == "centred":  # as seen by a camera that pans with the actor
                rows, columns = model.count.shape
                x = (vectors.x - vectors.centre[:, 0]) * (rows / columns / height) + 0.5
                y = (vectors.y - vectors.centre[:, 1]) / height + 0.5
                dx, dy = magnitude * np.cos(angle) - vectors.drift, magnitude * np.sin(angle)
                angle, magnitude = np.arctan2(dy, dx), np.sqrt(dx * dx + dy * dy)
            _feed(
                x, y, angle, magnitude * self._zoom,
                float(settings.learning_rate), float(settings.threshold),
                float(settings.direction_variance), float(settings.magnitude_variance),
                model.count, model.direction, model.magnitude,
            )  # fmt: skip

    def arrays(self) -> Arrays:
        """Give the models so far, as arrays named `<grid>/<field of BlockMixtures>`."""
        return {
            f"{view}/{name}": array if name == "count" else array[..., :_COUNT].astype(np.float32)
            for view, model in self._views.items()
            for name, array in vars(model).items()
        }


def models_by_grid(arrays: Mapping[str, Array]) -> dict[str, BlockMixtures]:
    """Turn the arrays of `ModelBuilder.arrays` into a model for each grid's name."""
    return {
        view: BlockMixtures(*(arrays[f"{view}/{n}"] for n in ("count", "direction", "magnitude")))
        for view in ("fixed", "centred")
        if f"{view}/count" in arrays
    }


@helper
def _wrap(angle: float) -> float:
    return angle - 2 * np.pi * np.rint(angle / (2 * np.pi))


@helper
def _update(
    mixture: Array, x: float, circular: bool, seen: int, alpha: float, beta: float, variance: float
) -> None:
    """Add one sample, the block's `seen`th, to a (components, 4) mixture.

    `alpha` is the least learning rate, `beta` the deviations within which a sample matches a
    component, and `variance` that of a new component.
    """
    components = len(mixture)
    for c in range(components):
        gap = _wrap(x - mixture[c, MEAN]) if circular else x - mixture[c, MEAN]
        if mixture[c, _COUNT] and gap * gap <= beta * beta * mixture[c, VARIANCE]:
            rate = max(alpha, 1 / seen)
            for i in range(components):
                mixture[i, WEIGHT] = mixture[i, WEIGHT] * (1 - rate) + rate * (i == c)
            mixture[c, _COUNT] += 1
            rate = max(alpha, 1 / mixture[c, _COUNT])
            mean = mixture[c, MEAN] + rate * gap
            mixture[c, MEAN] = _wrap(mean) if circular else mean
            spread = (1 - rate) * (mixture[c, VARIANCE] + rate * gap * gap)
            mixture[c, VARIANCE] = max(spread, _VARIANCE_FLOOR * variance)
            break
    else:  # no match: the last component gives way
        mixture[-1, MEAN], mixture[-1, VARIANCE], mixture[-1, _COUNT] = x, variance, 1
        total = 0.0
        for i in range(components):
            total += mixture[i, _COUNT]
        for i in range(components):
            mixture[i, WEIGHT] = mixture[i, _COUNT] / total
    for last in range(1, components):  # an insertion sort, since at most one is out of place
        for i in range(last, 0, -1):
            # Compare weight / variance, cross-multiplied since an unused variance is zero.
            behind = mixture[i, WEIGHT] * mixture[i - 1, VARIANCE]
            ahead = mixture[i - 1, WEIGHT] * mixture[i, VARIANCE]
            if not mixture[i, _COUNT] or (mixture[i - 1, _COUNT] and behind <= ahead):
                break
            for k in range(4):
                mixture[i, k], mixture[i - 1, k] = mixture[i - 1, k], mixture[i, k]


@kernel
def _feed(
    x: Array, y: Array, angle: Array, speed: Array,
    alpha: float, beta: float, direction_variance: float, magnitude_variance: float,
    count: Array, direction: Array, magnitude: Array,
) -> None:  # fmt: skip
    """Add vectors at `x` and `y`, as shares of the grid's sides. Those outside go to its edge."""
    rows, columns = count.shape
    for n in range(len(x)):
        row = min(max(int(y[n] * rows), 0), rows - 1)
        column = min(max(int(x[n] * columns), 0), columns - 1)
        count[row, column] += 1
        seen = count[row, column]
        _update(direction[row, column], angle[n], True, seen, alpha, beta, direction_variance)
        _update(magnitude[row, column], speed[n], False, seen, alpha, beta, magnitude_variance)
