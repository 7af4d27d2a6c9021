"""One way to compile a kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered and fused, so that they vectorise. Infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code between runs."""
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=_FAST_MATH)(function)
    with suppress(RuntimeError):  # no writable folder: compile in every process
        compiled.enable_caching()
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, into its callers."""
    compile_inline = numba.njit(
        error_model="numpy",
        fastmath=_FAST_MATH,
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
    return cast(Function, compile_inline(function))
