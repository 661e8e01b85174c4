"""The weights that threads train together, and the copies that keep them from fighting over rows.

A row that two cores write in turn travels between their caches each time. Where the cores are on different
dies, that makes two threads hardly faster than one.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue

import numpy as np

from x2vec.compute.jit import kernel
from x2vec.compute.lanes import padded_rows

# Threads that may copy the whole model at once. With more, each one's moves would be too stale to add up.
MOST_COPIES = 2


class Weights:
    """Inputs and outputs. After the last key's rows, each thread has its own copy of the first `hot`."""

    def __init__(self, keys: int, dim: int, threads: int, hot: int) -> None:
        rows = keys + threads * hot
        self.padded = padded_rows(2 * rows, dim).reshape(2, rows, -1)
        self.model = self.padded[:, :keys, :dim]
        self.threads, self._hot = threads, hot
        self._merging, self._places = threading.Lock(), SimpleQueue[int]()
        for thread in range(threads):
            self._places.put(keys + thread * hot)

    @contextmanager
    def with_own_hot_rows(self, closing: np.ndarray, *ids: np.ndarray) -> Iterator[np.ndarray]:
        """The padded weights, to train on `ids`, which are redirected in place to this thread's copies.

        `closing` is for each hot key the most of its rows' error that the training may close, from 0 to 1.
        """
        place, shared = self._places.get(), self.padded[:, : self._hot]
        try:
            own, before = self.padded[:, place : place + self._hot], shared.copy()
            own[:] = before
            for array in ids if self._hot else ():
                _redirect(array.reshape(-1), self._hot, place)
            yield self.padded
            for side in range(2 if self._hot else 0):
                _blend(shared[side], own[side], before[side], closing)
        finally:
            self._places.put(place)

    @contextmanager
    def copied(self) -> Iterator[np.ndarray]:
        """A copy of a small model for one thread to train, whose changes are then added to the original."""
        weights = self.padded
        own = padded_rows(2 * weights.shape[1], weights.shape[2]).reshape(weights.shape)
        with self._merging:
            before = weights.copy()
        own[:] = before
        yield own
        with self._merging, np.errstate(all="ignore"):  # divergence is reported by its loss
            own -= before
            others = np.subtract(weights, before, out=before)
            # Where another thread has meanwhile moved a row the same way, both moves in full would overshoot.
            shared = np.vecdot(own, others) / (np.vecdot(own, own) + np.float32(1e-30))
            own *= 1 - np.clip(shared, 0, 0.75)[..., None]
            weights += own


@kernel
def _redirect(ids: np.ndarray, hot: int, place: int) -> None:
    for at in range(len(ids)):
        ids[at] += place * (ids[at] < hot)


@kernel
def _blend(shared: np.ndarray, own: np.ndarray, before: np.ndarray, closing: np.ndarray) -> None:
    """Keep this thread's move, and all but the share b of what the others have done meanwhile.

    If a span closes the share g of a row's error e, that becomes (1 - b) e + (b - g) e', for the error e'
    when the row was copied. With b >= g / 2 it cannot grow however stale e' is, on any number of threads.
    """
    for row in range(len(shared)):
        kept = np.float32(1 - closing[row] / 2)
        for at in range(shared.shape[1]):
            shared[row, at] = own[row, at] + kept * (shared[row, at] - before[row, at])
