"""What the scripts share: running actionrec as a user would, and timing it."""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass

ACTIONREC = [sys.executable, "-m", "actionrec"]


@dataclass(frozen=True)
class Cost:
    cpu: float  # seconds
    wall: float
    megabytes: float  # the peak of the largest process
    output: str = ""


# A process inherits its parent's peak memory, so a small one of its own starts each command.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
with open(sys.argv[1], "w") as file:
    print(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, peak, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def measure(command: list[object], *, keep_output: bool = True) -> Cost:
    with tempfile.NamedTemporaryFile("r") as figures:
        launch = [sys.executable, "-S", "-c", _LAUNCHER, figures.name, *map(str, command)]
        output = subprocess.PIPE if keep_output else subprocess.DEVNULL
        result = subprocess.run(launch, stdout=output, text=True)
        if result.returncode not in (0, 3):
            sys.exit(f"{command} ended with status {result.returncode}")
        return Cost(*map(float, figures.read().split()), result.stdout)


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
