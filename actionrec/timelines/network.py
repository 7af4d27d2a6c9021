"""A small temporal convolutional network (Lea et al., 2017), with its gradient.

Each layer adds to a cell's hidden values a rectified function of them and of those a distance
before and after. The distance doubles from layer to layer, as in Farha and Gall (2019).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from actionrec.arrays import Array, Arrays, checked

type Dropout = Callable[[Array], Array]  # multiplies by a random mask


@dataclass(frozen=True)
class Network:
    """The network's weights, as float32 matrices whose last rows are their biases."""

    first: Array  # (inputs + 1, hidden)
    layers: Array  # (depth, 3 hidden + 1, hidden)
    last: Array  # (hidden + 1, outputs)

    @classmethod
    def untrained(
        cls, random: np.random.Generator, inputs: int, hidden: int, depth: int, outputs: int
    ) -> Network:
        first = random.normal(0, 0.5 / inputs**0.5, (inputs + 1, hidden))
        layers = random.normal(0, 0.7 / (3 * hidden) ** 0.5, (depth, 3 * hidden + 1, hidden))
        return cls(first.astype("f4"), layers.astype("f4"), np.zeros((hidden + 1, outputs), "f4"))

    @classmethod
    def from_arrays(cls, arrays: Arrays, inputs: int, outputs: int) -> Network:
        first = checked(arrays, "first", (inputs + 1, None))
        hidden = first.shape[1]
        layers = checked(arrays, "layers", (None, 3 * hidden + 1, hidden))
        last = checked(arrays, "last", (hidden + 1, outputs))
        return cls(first.astype("f4"), layers.astype("f4"), last.astype("f4"))

    @property
    def reach(self) -> int:
        """Give how many cells on each side bear on a cell's outputs."""
        return 2 ** len(self.layers) - 1

    def forward(
        self, inputs: Array, dropout: Dropout = lambda values: values
    ) -> tuple[Array, Callable[[Array], Network]]:
        """Compute the outputs for (sequences, cells, inputs) values.

        Returns
        -------
        Array
            (sequences, cells, outputs) logits.
        Callable
            Takes a loss's gradient with respect to the logits, and gives it for each matrix.
        """
        hidden, steps = _affine(inputs, self.first), []
        for depth, matrix in enumerate(self.layers):
            around = _with_neighbours(hidden, 2**depth)
            change = _affine(around, matrix)
            gate = dropout((change > 0).astype(change.dtype))  # ReLU and dropout in one mask
            hidden = hidden + change * gate
            steps.append((around, gate))

        def backward(d_logits: Array) -> Network:
            # Each `d_x` is the gradient of the loss with respect to `x`.
            d_hidden, layers = _input_gradient(d_logits, self.last), np.empty_like(self.layers)
            for depth, (around, gate) in reversed(list(enumerate(steps))):
                d_change = d_hidden * gate
                layers[depth] = _matrix_gradient(around, d_change)
                d_around = _input_gradient(d_change, self.layers[depth])
                own, before, after = np.split(d_around, 3, axis=2)
                d_hidden += own
                distance = 2**depth
                d_hidden[:, :-distance] += before[:, distance:]
                d_hidden[:, distance:] += after[:, :-distance]
            first, last = _matrix_gradient(inputs, d_hidden), _matrix_gradient(hidden, d_logits)
            return Network(first, layers, last)

        return _affine(hidden, self.last), backward


def _with_neighbours(hidden: Array, distance: int) -> Array:
    """Put beside each cell's values those before and after it, or zeros beyond the sequence."""
    width = hidden.shape[2]
    around = np.zeros((*hidden.shape[:2], 3 * width), hidden.dtype)
    around[..., :width] = hidden
    around[:, distance:, width : 2 * width] = hidden[:, :-distance]
    around[:, :-distance, 2 * width :] = hidden[:, distance:]
    return around


def _flat(values: Array) -> Array:
    return values.reshape(-1, values.shape[-1])


def _affine(values: Array, matrix: Array) -> Array:
    return (_flat(values) @ matrix[:-1] + matrix[-1]).reshape(*values.shape[:-1], -1)


def _input_gradient(d_result: Array, matrix: Array) -> Array:
    return (_flat(d_result) @ matrix[:-1].T).reshape(*d_result.shape[:-1], -1)


def _matrix_gradient(values: Array, d_result: Array) -> Array:
    return np.vstack([_flat(values).T @ _flat(d_result), _flat(d_result).sum(axis=0)])
