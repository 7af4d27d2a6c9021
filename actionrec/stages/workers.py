"""Where work runs: this process, local workers or a Dask cluster, each on one thread."""

import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

from actionrec.errors import ActionrecError, ClipError
from actionrec.threads import single_threaded

WORKER_DIED = "its worker died"  # the cause of an item's failure, as the user is told it


@dataclass(frozen=True)
class ExecutionOptions:
    """How work is carried out. None of this changes a result."""

    jobs: int = 0  # 0 takes every core that this process may use
    shard: tuple[int, int] | None = None  # which, of how many
    scheduler: str = ""
    force: bool = False

    @property
    def cores(self) -> int:
        return self.jobs or allowed_cores()


def allowed_cores() -> int:
    """Count the cores that the affinity mask, the cgroup quota and any Slurm job allow."""
    import joblib

    # joblib counts the first two. Slurm may enforce neither.
    granted = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE", "")
    cores = min(joblib.cpu_count(), int(granted)) if granted.isdigit() else joblib.cpu_count()
    return max(cores, 1)


def in_workers[Item, Result](
    function: Callable[[Item], Result],
    items: list[Item],
    execution: ExecutionOptions,
    died: Callable[[Item], Result],
) -> Iterator[tuple[int, Result]]:
    """Yield (position, result) as items finish. `died` answers for one that kills its worker."""
    if not items:
        return
    if not execution.scheduler and (len(items) == 1 or execution.cores == 1):
        with single_threaded():
            yield from enumerate(map(function, items))
        return
    with _backend(execution):
        waiting = iter(range(len(items)))
        while suspects := (yield from _until_a_death(function, items, waiting)):
            for n in suspects:  # each again on its own, to learn whose fault it was
                if (yield from _until_a_death(function, items, iter([n]))):
                    yield n, died(items[n])


def in_order[Item, Result](
    function: Callable[[Item], Iterator[Result]], items: list[Item], execution: ExecutionOptions
) -> Iterator[Result]:
    """Yield all that `function` yields for each item in turn, while workers run ahead.

    Inside a worker, whose fellows keep the cores busy, the items are done there.
    """
    has_one_core = execution.cores == 1 and not execution.scheduler
    if _is_worker.is_set() or len(items) == 1 or has_one_core:
        for item in items:
            yield from function(item)
        return
    finished, due = {}, 0
    results = in_workers(
        partial(_collected, function), items, execution, lambda _: ([], WORKER_DIED)
    )
    for n, result in results:
        finished[n] = result
        while due in finished:
            found, failure = finished.pop(due)
            yield from found
            if failure:
                raise ClipError(failure)
            due += 1


def _collected[Item, Result](
    function: Callable[[Item], Iterator[Result]], item: Item
) -> tuple[list[Result], str]:
    """List what an item yields, and give the cause too if it then fails."""
    found: list[Result] = []
    try:
        found.extend(function(item))
    except ClipError as error:
        return found, str(error)
    return found, ""


def _until_a_death[Item, Result](
    function: Callable[[Item], Result], items: list[Item], waiting: Iterator[int]
) -> Generator[tuple[int, Result], None, list[int]]:
    """Yield results, then return the positions that were under way when a worker died."""
    from joblib import Parallel, delayed
    from joblib.externals.loky import BrokenProcessPool

    under_way = set()

    def dispatch() -> Iterator[Any]:
        for n in waiting:
            under_way.add(n)
            yield delayed(_numbered)(function, n, items[n])

    with suppress(BrokenProcessPool):
        for n, result in Parallel(batch_size=1, return_as="generator_unordered")(dispatch()):
            under_way.remove(n)
            yield n, result
    return sorted(under_way)


_worker_limits = ExitStack()
_is_worker = threading.Event()


def _numbered[Item, Result](
    function: Callable[[Item], Result], n: int, item: Item
) -> tuple[int, Result]:
    if not _is_worker.is_set():  # once for the worker's life: finding the libraries takes a while
        _is_worker.set()
        _worker_limits.enter_context(single_threaded())
    return n, function(item)


def _backend(execution: ExecutionOptions) -> AbstractContextManager[object]:
    from joblib import parallel_config

    if not execution.scheduler:
        start = {"initializer": _follow_parent, "initargs": (os.getpid(),)}
        return parallel_config("loky", n_jobs=execution.cores, inner_max_num_threads=1, **start)
    if not find_spec("distributed"):
        raise ActionrecError(
            "--scheduler needs the cluster extra. In actionrec's checkout: pip install '.[cluster]'"
        )
    from actionrec.stages.cluster import on_cluster

    return on_cluster(execution.scheduler)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed outright."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
