"""One way to compile a kernel.

Numba's cache has no public hooks, so the two classes here extend private ones. pyproject.toml
therefore allows one series of Numba, and tests/native/test_jit.py checks each part that is used.
"""

import ast
import hashlib
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import llvmlite
import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys

# Sums may be reordered and fused, so that they vectorise. Infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code between runs."""
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=_FAST_MATH)(function)
    with suppress(RuntimeError, OSError):  # no writable folder, or no source: compile every time
        compiled._cache = _Cache(function)  # as `enable_caching` does with Numba's own class
    return cast(Function, compiled)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call, into its callers."""
    compile_inline = numba.njit(
        error_model="numpy",
        fastmath=_FAST_MATH,
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
    return cast(Function, compile_inline(function))


class _CacheFiles(CompileResultCacheImpl):
    """Names a kernel's cache files after everything that the kernel is built from.

    Numba watches only the kernel's own file, though helpers and constants from other modules
    end up in the machine code too. With a new name, no process can load the old code.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        source = Path(inspect.getfile(function))
        self._fingerprint = _fingerprint(source, function.__module__)
        super().__init__(function)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return super().get_filename_base(f"{fullname}-{self._fingerprint}", abiflags)


class _Cache(FunctionCache):
    _impl_class = _CacheFiles

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Load machine code, which needs Numba's runtime but not its compiler.

        Numba's own method first imports all that it can compile, and SciPy's BLAS with it, which
        makes a short command a fifth longer. It does that anyway if it has to compile.
        """
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


@cache
def _fingerprint(source: Path, module: str) -> str:
    """Hash a module, all that it imports from its package, and the libraries' versions."""
    depth = module.count(".") + (1 if source.name == "__init__.py" else 0)
    root = source.parents[depth]  # the folder that holds the top-level package
    sources, unread = set(), {source}
    while unread:
        path = unread.pop()
        sources.add(path)
        unread |= _imported_files(path, root) - sources
    digest = hashlib.sha256(f"{np.__version__} {llvmlite.__version__}".encode())
    for path in sorted(sources):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@cache
def _imported_files(source: Path, root: Path) -> frozenset[Path]:
    """Find the files of its own top-level package that a module imports at its head."""
    package = root / source.relative_to(root).parts[0]
    targets: list[Path] = []
    # Parsing whole modules would slow every start.
    head = re.split(rb"\n\n\n(?:def |class |@)", source.read_bytes(), maxsplit=1)[0]
    for node in ast.parse(head).body:
        if isinstance(node, ast.Import):
            targets += [root.joinpath(*name.name.split(".")) for name in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = source.parents[node.level - 1] if node.level else root
            parent = base.joinpath(*(node.module or "").split("."))
            targets += [parent, *(parent / name.name for name in node.names)]
    files = (file for t in targets for file in (Path(f"{t}.py"), t / "__init__.py"))
    return frozenset(file for file in files if file.is_relative_to(package) and file.is_file())
