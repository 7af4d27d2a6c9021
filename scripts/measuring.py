"""What the scripts share: running actionrec as a user would, and timing it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

ACTIONREC = [sys.executable, "-m", "actionrec"]


@dataclass(frozen=True)
class Cost:
    cpu: float  # seconds
    wall: float
    megabytes: float  # the peak of the largest process
    output: str = ""


def measure(command: list[object], *, keep_output: bool = True) -> Cost:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=output if keep_output else subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 3):
            sys.exit(f"{command} ended with status {process.returncode}")
        output.seek(0)
        peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Cost(usage.ru_utime + usage.ru_stime, wall, peak, output.read())


def actionrec(*arguments: object) -> Cost:
    return measure([*ACTIONREC, *arguments, "-q"])


def answer(*arguments: object) -> dict:
    """What a command prints with --json."""
    return json.loads(actionrec(*arguments, "--json").output)


def row(*cells: object) -> None:
    """Print a line of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def head(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))
