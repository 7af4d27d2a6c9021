"""SIGKILL a run at random moments, finish it, and compare it with an unbroken run.

python scripts/kill_and_resume.py VIDEOS [--kills 20] [-- options of actionrec run]
"""

import argparse
import contextlib
import os
import random
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import ACTIONREC, actionrec

from actionrec import read


def files(folder: Path, pattern: str = "*") -> dict[Path, int]:
    """When each file was written."""
    found = (path for path in folder.rglob(pattern) if path.is_file())
    return {path.relative_to(folder): path.stat().st_mtime_ns for path in found}


def kill_once(command: list[str], folder: Path, count: int, delay: float) -> None:
    """Kill the process and its workers, `delay` seconds after it has `count` files."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)
    while process.poll() is None and sum(1 for _ in folder.rglob("*.h5")) < count:
        time.sleep(0.01)
    time.sleep(delay)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("videos")
    parser.add_argument("options", nargs="*")
    parser.add_argument("--kills", type=int, default=20)
    arguments = parser.parse_intermixed_args()
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        whole, broken = Path(scratch, "whole"), Path(scratch, "broken")
        run = ["run", arguments.videos, *arguments.options, "-o"]
        actionrec(*run, whole)
        finished: dict[Path, int] = {}
        for count in sorted(chance.choices(range(1, len(files(whole))), k=arguments.kills)):
            kill_once([*ACTIONREC, *run, str(broken), "-q"], broken, count, chance.uniform(0, 0.1))
            finished = files(broken, "*.h5") | finished
        actionrec(*run, broken)

        assert files(broken).keys() == files(whole).keys(), "there is litter, or a file is missing"
        assert finished.items() <= files(broken).items(), "finished work was done again"
        for name in files(whole):
            np.testing.assert_equal(
                read(broken / name).arrays, read(whole / name).arrays, str(name)
            )
        print(f"{arguments.kills} kills: all {len(files(whole))} files are equal; none was redone")


if __name__ == "__main__":
    main()
