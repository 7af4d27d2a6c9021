"""The vectors of many samples, read once and then kept in memory or in a scratch file."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import SpooledTemporaryFile

import numpy as np

from actionrec.arrays import Array
from actionrec.classifiers.base import Examples
from actionrec.errors import ActionrecError
from actionrec.progress import progress

_BYTES_IN_MEMORY = 64 << 20  # of one channel; the system's file cache holds what it can of more


class VectorTable:
    """Holds each channel's vectors as float16, by row. Threads may read it at the same time."""

    def __init__(self, examples: Examples, files: dict[str, SpooledTemporaryFile[bytes]]) -> None:
        self._files, self._lock = files, threading.Lock()
        self.shapes: dict[str, tuple[int, int]] = {}
        for row in progress(range(len(examples)), "reading vectors", len(examples)):
            features = examples.load(row)
            for name, file in files.items():
                vector = np.ascontiguousarray(features[name], np.float16)
                if self.shapes.setdefault(name, vector.shape) != vector.shape:
                    raise ActionrecError(f"{examples.names[row]} has a {name} of another length")
                file.write(vector.data)

    def read(self, channel: str, rows: Array, parts: slice = slice(None)) -> Array:
        """Read (parts, rows, length) float32 vectors: all the channel's parts, or a run of them."""
        stored_parts, length = self.shapes[channel]
        wanted = range(stored_parts)[parts]
        vectors = np.empty((len(rows), len(wanted), length), np.float16)
        file = self._files[channel]
        with self._lock:
            for vector, row in zip(vectors, rows.tolist(), strict=True):
                file.seek((row * stored_parts + wanted.start) * length * vectors.itemsize)
                file.readinto(vector.data)
        return np.ascontiguousarray(vectors.swapaxes(0, 1), np.float32)


@contextmanager
def vector_table(examples: Examples) -> Iterator[VectorTable]:
    """Read the examples' vectors. The scratch files have no name, so a crash leaves none."""
    folder = str(examples.scratch) if examples.scratch else None
    with ExitStack() as stack:
        files = {
            channel.name: stack.enter_context(SpooledTemporaryFile(_BYTES_IN_MEMORY, dir=folder))
            for channel in examples.channels
        }
        yield VectorTable(examples, files)
