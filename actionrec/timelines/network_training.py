"""Training the network on random excerpts of recordings, by AdamW (Loshchilov and Hutter, 2019).

There are seldom more than a few dozen recordings, so much is done against learning them by heart:
each excerpt is played at its own speed, and has its own constant offset, as if it showed another
person or room.
"""

from collections.abc import Sequence

import numpy as np

from actionrec.arrays import Array
from actionrec.timelines.network import Network
from actionrec.timelines.tiers import Tiers

_HIDDEN = 64  # values in each layer, for each cell
_CELLS_A_STEP = 768
_EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 80, 120, 1500
_LEARNING_RATE, _WARM_UP_STEPS, _WEIGHT_DECAY = 3e-3, 20, 0.05
_MEAN_RATE, _SQUARE_RATE = 0.1, 0.01  # of Adam's running averages: 1 - β₁ and 1 - β₂
_DROPOUT = 0.3  # the share of values that are dropped
_OFFSET = 1.0  # the deviation of an excerpt's offset, where the inputs' own is 1
_SPEED = 0.35  # an excerpt's speed is within e to this power of the true one
_LABEL_SMOOTHING = 0.05  # the share of a target that is spread evenly over its tier


def train_network(
    stretches: Sequence[tuple[Array, Array]], tiers: Tiers, depth: int, random: np.random.Generator
) -> Network:
    """Train a network to minimise each tier's cross-entropy.

    Parameters
    ----------
    stretches
        For each stretch of cells, its (cells, inputs) values and (cells, columns) targets.
    depth
        How many layers the network has.
    """
    excerpts = _Excerpts(stretches, 3 * 2**depth, random)
    network = Network.untrained(random, stretches[0][0].shape[1], _HIDDEN, depth, len(tiers.labels))
    matrices = list(vars(network).values())
    means, squares = ([np.zeros_like(matrix) for matrix in matrices] for _ in range(2))
    steps = min(max(_EPOCHS * excerpts.cells // _CELLS_A_STEP, _FEWEST_STEPS), _MOST_STEPS)

    def dropout(values: Array) -> Array:
        draws = np.frombuffer(random.bytes(values.size), np.uint8).reshape(values.shape)
        return values * (draws >= round(256 * _DROPOUT)) * np.float32(1 / (1 - _DROPOUT))

    for step in range(1, steps + 1):
        inputs, targets = excerpts.draw()
        offsets = random.standard_normal((len(inputs), 1, inputs.shape[2]), np.float32)
        logits, backward = network.forward(dropout(inputs) + _OFFSET * offsets, dropout)
        gradients = vars(backward(_loss_gradient(logits, targets, tiers))).values()
        warm_up = min(step / _WARM_UP_STEPS, 1)
        decay = min(2 * (1.02 - step / steps), 1)  # falls nearly to 0 over the second half
        rate = _LEARNING_RATE * warm_up * decay
        for matrix, gradient, mean, square in zip(matrices, gradients, means, squares, strict=True):
            mean += _MEAN_RATE * (gradient - mean)
            square += _SQUARE_RATE * (gradient * gradient - square)
            unbiased_mean = mean / (1 - (1 - _MEAN_RATE) ** step)
            unbiased_square = square / (1 - (1 - _SQUARE_RATE) ** step)
            direction = unbiased_mean / (np.sqrt(unbiased_square) + 1e-8)
            matrix -= rate * (direction + _WEIGHT_DECAY * matrix)
    return network


def _loss_gradient(logits: Array, targets: Array, tiers: Tiers) -> Array:
    """Differentiate the cross-entropy by the logits. A cell weighs the sum of its targets."""
    gradient = np.exp(tiers.log_softmax(logits))
    for columns in tiers.columns:
        own = targets[..., columns]
        gradient[..., columns] -= _LABEL_SMOOTHING / own.shape[-1]
        gradient[..., columns] *= own.sum(axis=-1, keepdims=True)
    return (gradient - (1 - _LABEL_SMOOTHING) * targets) / np.float32(targets.sum() + 1)


class _Excerpts:
    """Draws excerpts around cells, as often as their targets weigh. Beyond a stretch is zero."""

    def __init__(
        self, stretches: Sequence[tuple[Array, Array]], length: int, random: np.random.Generator
    ) -> None:
        sizes = [len(inputs) for inputs, _ in stretches]
        self._length, self._random = min(length, 2 * max(sizes)), random
        self._inputs = np.concatenate([inputs for inputs, _ in stretches])
        self._targets = np.concatenate([targets for _, targets in stretches])
        self._owners = np.repeat(np.arange(len(sizes)), sizes)
        chances = self._targets.sum(axis=1)
        self._cumulative = np.cumsum(chances, dtype=float)
        self.cells = int(np.count_nonzero(chances))

    def draw(self) -> tuple[Array, Array]:
        """Draw (excerpts, cells, inputs) values and their (excerpts, cells, columns) targets."""
        random, shape = self._random, (_CELLS_A_STEP // self._length, 1)
        anchors = np.searchsorted(self._cumulative, random.uniform(0, self._cumulative[-1], shape))
        speeds = np.exp(random.uniform(-_SPEED, _SPEED, shape))
        along = np.arange(self._length) - random.integers(self._length, size=shape)
        wanted = anchors + np.rint(speeds * along).astype(int)
        cells = wanted.clip(0, len(self._owners) - 1)
        inside = ((cells == wanted) & (self._owners[cells] == self._owners[anchors]))[..., None]
        return self._inputs[cells] * inside, self._targets[cells] * inside
