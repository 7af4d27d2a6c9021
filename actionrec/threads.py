"""Keeping libraries to one thread each, and sharing arithmetic among threads of our own."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager


@contextmanager
def single_threaded() -> Iterator[None]:
    """Keep OpenCV and BLAS to the cores that were asked for, and to one order of summing."""
    import cv2
    from threadpoolctl import threadpool_limits

    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(threads)


def single_threaded_steps[Item](items: Iterator[Item]) -> Iterator[Item]:
    """Compute each item on one thread, and give the caller its own limits back in between."""
    while True:
        with single_threaded():
            try:
                item = next(items)
            except StopIteration:
                return
        yield item


def in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], cores: int
) -> Iterator[Result]:
    """Map in order, for arithmetic on shared arrays that releases the GIL."""
    with single_threaded():
        if cores == 1:
            yield from map(function, items)
            return
        from joblib import Parallel, delayed

        parallel = Parallel(cores, backend="threading", return_as="generator")
        yield from parallel(delayed(function)(item) for item in items)
