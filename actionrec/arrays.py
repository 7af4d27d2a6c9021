"""Names for the arrays that travel between functions. Docstrings give their shapes."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
Float32 = Any  # a scalar in a kernel. Numba checks its type; NumPy's stubs cannot follow it
