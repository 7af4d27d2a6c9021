"""Names for the arrays that travel between functions, and the checks on those read from files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from actionrec.errors import InvalidArrays

type Array = NDArray[Any]
type Arrays = dict[str, Array]  # by name, as a file holds them
type Float32 = Any  # a scalar in a kernel. Numba checks its type; NumPy's stubs cannot follow it


@dataclass(frozen=True)
class Rows:
    """The base of records whose fields are equally long arrays, with one row for each item.

    A field may be None, for a column that has not been computed.
    """

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: slice | Array) -> Self:
        return type(self)(**{name: column[rows] for name, column in self.columns().items()})

    def columns(self) -> Arrays:
        """Give the columns that are not None, by name."""
        return {name: column for name, column in vars(self).items() if column is not None}

    @classmethod
    def required(cls) -> list[str]:
        """Name the columns that cannot be None."""
        return [column.name for column in fields(cls) if column.default is not None]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Concatenate the rows of one or more records, in order."""
        if len(parts) == 1:
            return parts[0]
        names = parts[0].columns()
        return cls(**{n: np.concatenate([getattr(part, n) for part in parts]) for n in names})


def checked(
    arrays: Mapping[str, Array],
    name: str,
    shape: Sequence[int | None],
    *,
    low: float = -np.inf,
    high: float = np.inf,
    finite: bool = True,
) -> Array:
    """Take one array of numbers from those read from a file, if it is fit for a kernel.

    Parameters
    ----------
    shape
        The length of each axis, or None where any length will do.
    low, high
        The least and the greatest value allowed.
    finite
        Whether infinities are refused. NaN always is.

    Raises
    ------
    InvalidArrays
        If the array is missing, or has another shape or values out of range.
    """
    if name not in arrays:
        raise InvalidArrays(f"it has no array '{name}'")
    array = arrays[name]
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    if not fits:
        expected = tuple("any" if length is None else length for length in shape)
        raise InvalidArrays(f"'{name}' has the shape {array.shape}, not {expected}")
    if array.dtype.kind not in "fiu":
        raise InvalidArrays(f"'{name}' does not hold numbers")
    if array.size:
        least, most = float(array.min()), float(array.max())
        if not low <= least <= most <= high or (finite and not np.isfinite([least, most]).all()):
            raise InvalidArrays(f"'{name}' has impossible values, from {least:g} to {most:g}")
    return array


def unit(vectors: Array) -> Array:
    """Scale vectors along the last axis to unit length. Zero stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def under(prefix: str, arrays: Mapping[str, Array]) -> Arrays:
    """Pick the arrays named `<prefix>/<name>`, and key them by `<name>` alone."""
    start = f"{prefix}/"
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}


def grouped(groups: Mapping[str, Mapping[str, Array]]) -> Arrays:
    """Merge several groups' arrays into one dictionary, each named `<group>/<name>`."""
    return {f"{group}/{name}": a for group, arrays in groups.items() for name, a in arrays.items()}
