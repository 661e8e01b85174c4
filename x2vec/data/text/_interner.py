"""Turning tokens into numbers."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from x2vec.compute.jit import inline, kernel
from x2vec.data.text._scanner import PADDING

assert np.little_endian, "_head masks words from their low end"

_MIX = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio
_ALL = np.uint64(0xFFFFFFFFFFFFFFFF)
_HALF = np.uint64(32)

Table = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]


@inline
def _head(words: np.ndarray, at: int, length: int) -> Any:
    """Up to eight of the `length` >= 1 bytes at `at`. `words` has the eight from each place on."""
    return words[np.uint64(at)] & (_ALL >> np.uint64(64 - 8 * min(length, 8)))


@kernel
def intern(text: np.ndarray, spans: np.ndarray, ids: np.ndarray, first: int, table: Table) -> tuple[int, int]:
    """Number the tokens from `first` on, until `counts` is full. Return the next token and the new `size`.

    `slots` is an open-addressing table of pairs: a token's first eight bytes, and its length << 32 | id.
    Most tokens are so short that the slot alone settles a match. New ones go to `pool`, with a NUL after.
    """
    slots, pool, offsets, counts, size = table
    words = as_strided(text[:8].view(np.uint64), (len(text) - 7,), (1,))
    pooled = as_strided(pool[:8].view(np.uint64), (len(pool) - 7,), (1,))
    mask = np.uint64(len(slots) // 2 - 1)
    for token in range(first, len(ids)):
        start = np.int64(spans[2 * token])
        length = np.int64(spans[2 * token + 1]) - start
        head = _head(words, start, length)
        mixed = head * _MIX
        for at in range(8, length, 8):
            mixed = (mixed ^ (mixed >> _HALF) ^ _head(words, start + at, length - at)) * _MIX
        slot = ((mixed ^ (mixed >> _HALF)) * _MIX) >> _HALF
        while True:
            place = (slot & mask) << np.uint64(1)
            entry = np.int64(slots[place | np.uint64(1)])
            found = np.uint32(entry)
            if slots[place] == head and entry >> 32 == length:
                at = 8
                while at < length and (
                    _head(words, start + at, length - at) == _head(pooled, offsets[found] + at, length - at)
                ):
                    at += 8
                if at >= length:
                    break
            elif entry == 0:
                if size == len(counts):
                    return token, size
                found = np.uint32(size)
                slots[place], slots[place | np.uint64(1)] = head, np.uint64(length << 32 | size)
                used = offsets[size]
                for at in range(length):
                    pool[used + at] = text[start + at]
                pool[used + length] = 0
                size += 1
                offsets[size] = used + length + 1
                break
            slot += np.uint64(1)
        ids[token] = found
        counts[found] += 1
    return len(ids), size


class Interner:
    """A growing set of byte strings, numbered in order of first appearance."""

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
        """The (n,) int32 ids of the n non-empty `spans` (int64, as `scan` writes) of padded `text`."""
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
        table = self._slots, self._pool, self._offsets, self._counts, self.size
        text = text.view()
        text.flags.writeable = False  # one compiled version, whether or not the text is a `bytes`
        done, self.size = intern(text, spans, ids, first, table)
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

    def texts(self) -> list[str]:
        return self._pool[: self._offsets[self.size]].tobytes().decode().split("\0")[:-1]


@kernel
def renumber(
    ids: np.ndarray, new_ids: np.ndarray, start: int, stop: int, kept: int, breaks: np.ndarray
) -> int:
    """Write the `new_ids` >= 0 of `ids[start:stop]` at `kept`, and move their `breaks`. Return the end."""
    for sequence in range(len(breaks) + 1):
        end = breaks[sequence] if sequence < len(breaks) else stop
        for at in range(start, end):
            new_id = new_ids[np.uint32(ids[np.uint64(at)])]
            ids[np.uint64(kept)] = new_id
            kept += new_id >= 0
        if sequence < len(breaks):
            start, breaks[sequence] = end, kept
    return kept
