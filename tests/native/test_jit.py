import inspect
import os
import subprocess
import sys

import pytest

from tests.helpers import ROOT

SOURCES = {
    "__init__.py": "",
    "constants.py": "STEP = 1\n",
    "unrelated.py": "",
    "helpers.py": """
from actionrec.native.jit import helper
from . import constants

@helper
def step(x):
    return x + constants.STEP
""",
    "kernels.py": """
from actionrec.native.jit import kernel
from toy.helpers import step

@kernel
def twice(x):
    return 2 * step(x)
""",
}


@pytest.fixture
def package(tmp_path):
    (tmp_path / "toy").mkdir()
    for name, source in SOURCES.items():
        (tmp_path / "toy" / name).write_text(source)
    return tmp_path / "toy"


def call(package, question="bool(twice.stats.cache_hits)"):
    """The kernel's result in a new process and, by default, whether it came from the cache."""
    home = str(package.parent / "home")
    environment = os.environ | {"PYTHONPATH": str(ROOT), "HOME": home, "XDG_CACHE_HOME": home}
    environment.pop("NUMBA_CACHE_DIR", None)
    program = f"import sys; from toy.kernels import twice; print(twice(10), {question})"
    command = [sys.executable, "-B", "-c", program]
    result, answer = subprocess.check_output(command, cwd=package.parent, env=environment).split()
    return int(result), answer == b"True"


@pytest.mark.parametrize("writable", [True, False])
def test_machine_code_is_kept_until_something_in_it_changes(package, writable):
    if not writable:  # a file in the folder's place stops even root
        (package / "__pycache__").touch()
    assert call(package) == (22, False)
    (package / "unrelated.py").write_text("OTHER = 2\n")
    assert call(package) == (22, True)
    (package / "constants.py").write_text("STEP = 5\n")
    assert call(package) == (30, False)


def test_kept_code_is_loaded_without_the_compiler(package):
    compiler = "'numba.np.linalg' in sys.modules"
    assert call(package, compiler) == (22, True)
    assert call(package, compiler) == (22, False)


def test_numba_s_private_parts_are_those_that_are_extended():
    from numba.core.caching import CompileResultCacheImpl, FunctionCache
    from numba.core.dispatcher import Dispatcher

    def outline(method):
        """Its parameters, and the names that its body uses."""
        return " ".join(inspect.signature(method).parameters), " ".join(method.__code__.co_names)

    mend = "Numba's cache has changed. Make actionrec/native/jit.py follow it, and then this test."
    assert outline(Dispatcher.enable_caching) == ("self", "FunctionCache py_func _cache"), mend
    assert FunctionCache._impl_class is CompileResultCacheImpl, mend
    assert outline(CompileResultCacheImpl.get_filename_base)[0] == "self fullname abiflags", mend
    assert outline(FunctionCache.load_overload) == (
        "self sig target_context",
        "refresh _guard_against_spurious_io_errors _load_overload",
    ), mend


def test_kernels_run_where_nothing_can_be_written(package):
    (package / "__pycache__").touch()
    (package.parent / "home").touch()
    assert call(package) == (22, False)
