"""A call that a library has deprecated fails the tests, wherever it is made."""

import subprocess
import sys
import warnings

import pytest
from h5py.h5py_warnings import H5pyDeprecationWarning

from actionrec.stages.workers import ExecutionOptions, in_workers


@pytest.mark.parametrize("kind", [DeprecationWarning, FutureWarning, H5pyDeprecationWarning])
@pytest.mark.parametrize("jobs", [1, 2])
def test_here_and_in_workers(kind, jobs):
    with pytest.raises(kind, match="going"):
        list(in_workers(warnings.warn, [kind("going")] * 2, ExecutionOptions(jobs), died=str))


def test_in_a_command():
    program = "import warnings; warnings.warn('going', FutureWarning)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 1
