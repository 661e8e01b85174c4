"""A growing set of byte strings, numbered in order of first appearance."""

import numpy as np

from x2vec.data.text import _kernels
from x2vec.data.text.tokens import PADDING


class Interner:
    def __init__(self, capacity: int) -> None:
        """`capacity`, a power of two, is only where the table starts."""
        self.size = 0
        self._pool = np.empty(len(PADDING), np.uint8)
        self._allocate(capacity)

    def _allocate(self, capacity: int) -> None:
        self._slots = np.zeros(4 * capacity, np.uint64)  # two words a slot, at most half of them taken
        self._offsets = np.zeros(capacity + 1, np.int64)
        self._counts = np.zeros(capacity, np.int64)

    @property
    def counts(self) -> np.ndarray:
        return self._counts[: self.size]

    def add(self, text: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """The (n,) int32 ids of the n non-empty `spans` (int64, as `tokens.scan` writes) of padded `text`."""
        ids = np.empty(len(spans) // 2, np.int32)
        used = self._offsets[self.size]
        if (needed := used + len(text) + len(ids) + len(PADDING)) > len(self._pool):
            old, self._pool = self._pool, np.empty(needed + used, np.uint8)
            self._pool[:used] = old[:used]
        done = self._intern(text, spans, ids, 0)
        while done < len(ids):
            self._grow()
            done = self._intern(text, spans, ids, done)
        return ids

    def _intern(self, text: np.ndarray, spans: np.ndarray, ids: np.ndarray, first: int) -> int:
        table = self._slots, self._pool, self._offsets, self._counts
        text = text.view()
        text.flags.writeable = False  # one compiled version, whether or not the text is a `bytes`
        done, self.size = _kernels.intern(text, spans, ids, first, *table, self.size)
        return done

    def _grow(self) -> None:
        (pool, spans), counts = self.contents(), self.counts
        self.size = 0
        self._allocate(2 * len(counts))
        self._intern(pool, spans, np.empty(len(counts), np.int32), 0)  # each string is copied onto itself
        self._counts[: self.size] = counts

    def contents(self) -> tuple[np.ndarray, np.ndarray]:
        """The strings, as arguments for `add`."""
        offsets = self._offsets[: self.size + 1]
        return self._pool[: offsets[-1] + len(PADDING)], np.stack([offsets[:-1], offsets[1:] - 1], 1).ravel()

    def texts(self, first: int = 0) -> list[str]:
        """The strings from id `first` on, decoded."""
        pool = self._pool[self._offsets[first] : self._offsets[self.size]]
        return pool.tobytes().decode().split("\0")[:-1]

    def longest(self) -> int:
        """The length in bytes of the longest string."""
        return int(np.diff(self._offsets[: self.size + 1]).max(initial=1)) - 1
