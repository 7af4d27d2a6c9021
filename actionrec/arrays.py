"""Names for the arrays that travel between functions. Docstrings give their shapes."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
