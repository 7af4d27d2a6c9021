"""joblib on a Dask cluster (the cluster extra)."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from distributed import Client, Future, KilledWorker
from joblib import ParallelBackendBase, parallel_config

from actionrec.errors import ActionrecError

_LEAST_SLOTS = 256  # tasks are queued for workers that have yet to leave a batch queue


class _DaskBackend(ParallelBackendBase):
    """A backend in which a task that kills its workers ends, and gives no result.

    joblib's own Dask backend waits for ever on such a task, and runs a cluster of one worker
    locally.
    """

    supports_retrieve_callback = True

    def __init__(self, client: Client) -> None:
        super().__init__(nesting_level=0)
        self._client = client

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(sum(self._client.nthreads().values()), _LEAST_SLOTS)

    def submit(self, func: Callable[[], Any], callback: Callable[[Future], None]) -> Future:
        future = self._client.submit(func, pure=False)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Future) -> list[Any]:
        try:
            return out.result()
        except KilledWorker:
            return []


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Have joblib send its work to the Dask scheduler at this address, within the block."""
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise ActionrecError(f"no Dask scheduler answers at {address}: {error}") from None
    with client, parallel_config(_DaskBackend(client), n_jobs=-1):
        yield
