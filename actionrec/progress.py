"""A bar on a terminal, and an occasional plain line anywhere else."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 30


def progress[Item](items: Iterable[Item], title: str, total: int) -> Iterator[Item]:
    """Pass on `total` items, and show under this title how many have gone by."""
    if total and sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
        from tqdm import tqdm

        yield from tqdm(items, title, total, leave=False, unit="")
        return
    due = time.monotonic() + _SECONDS_BETWEEN_LINES
    for done, item in enumerate(items, 1):
        if time.monotonic() > due:
            log.info("%s: %d of %d", title, done, total)
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
        yield item
