"""The weights that threads train together, and the copies that keep them from fighting over rows.

A row that two cores write in turn travels between their caches each time. Where the cores are on different
dies, that made two threads hardly faster than one.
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
    """Inputs and outputs. Each thread has its own copy of the first `hot` keys' rows, after the last key's."""

    def __init__(self, keys: int, dim: int, threads: int, hot: int) -> None:
        rows = keys + threads * hot
        self.padded = padded_rows(2 * rows, dim).reshape(2, rows, -1)
        self.model = self.padded[:, :keys, :dim]
        self.threads, self._hot = threads, hot
        self._merging, self._places = threading.Lock(), SimpleQueue[int]()
        for thread in range(threads):
            self._places.put(keys + thread * hot)

    @contextmanager
    def with_own_hot_rows(self, *ids: np.ndarray) -> Iterator[np.ndarray]:
        """The padded weights, to be trained on `ids`, which are redirected in place to this thread's copies."""
        place, shared = self._places.get(), self.padded[:, : self._hot]
        try:
            own, before = self.padded[:, place : place + self._hot], shared.copy()
            own[:] = before
            for array in ids if self._hot else ():
                _redirect(array.reshape(-1), self._hot, place)
            yield self.padded
            for side in range(2 if self._hot else 0):
                _blend(shared[side].reshape(-1), own[side].reshape(-1), before[side].reshape(-1))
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
def _blend(shared: np.ndarray, own: np.ndarray, before: np.ndarray) -> None:
    """Keep this thread's move, and half of what the others have done meanwhile.

    If a span closes the share g of a row's error, the error becomes e / 2 + (1 / 2 - g) e', for the error e'
    when it was copied. That shrinks however stale e' is, so it is stable on any number of threads. It wastes
    some steps, so it is only for rows that get plenty.
    """
    for at in range(len(shared)):
        shared[at] = own[at] + np.float32(0.5) * (shared[at] - before[at])
