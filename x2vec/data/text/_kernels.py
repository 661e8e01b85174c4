"""Compiled loops that turn tokens into numbers."""

import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from x2vec.compute.jit import inline, kernel
from x2vec.data.text import tokens

assert sys.byteorder == "little", "_head masks words from their low end"

scan = kernel(tokens.scan)

_MIX = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio
_ALL = np.uint64(0xFFFFFFFFFFFFFFFF)
_HALF = np.uint64(32)


@intrinsic
def _word(_: Any, data: Any, at: Any) -> Any:
    """The eight bytes at `data[at]`, which need not be aligned."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = context.make_array(signature.args[0])(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(first, [values[1]]), ir.IntType(64).as_pointer())
        return builder.load(address, align=1)

    return types.uint64(data, types.int64), generate


@inline
def _head(data: np.ndarray, at: int, length: int) -> Any:
    """Up to eight of the `length` >= 1 bytes at `data[at]`."""
    return _word(data, at) & (_ALL >> np.uint64(64 - 8 * min(length, 8)))


@kernel
def intern(
    text: np.ndarray,
    spans: np.ndarray,
    ids: np.ndarray,
    first: int,
    slots: np.ndarray,
    pool: np.ndarray,
    offsets: np.ndarray,
    counts: np.ndarray,
    size: int,
) -> tuple[int, int]:
    """Number the tokens from `first` on, until `counts` is full. Return the next token and the new `size`.

    `slots` is an open-addressing table of pairs: a token's first eight bytes, and its length << 32 | id.
    Most tokens are so short that the slot alone settles a match. New ones go to `pool`, with a NUL after.
    """
    mask = np.uint64(len(slots) // 2 - 1)
    for token in range(first, len(ids)):
        start = np.int64(spans[2 * token])
        length = np.int64(spans[2 * token + 1]) - start
        head = _head(text, start, length)
        mixed = head * _MIX
        for at in range(8, length, 8):
            mixed = (mixed ^ (mixed >> _HALF) ^ _head(text, start + at, length - at)) * _MIX
        slot = ((mixed ^ (mixed >> _HALF)) * _MIX) >> _HALF
        while True:
            place = (slot & mask) << np.uint64(1)
            entry = np.int64(slots[place | np.uint64(1)])
            found = np.uint32(entry)
            if slots[place] == head and entry >> 32 == length:
                at = 8
                while at < length and (
                    _head(text, start + at, length - at) == _head(pool, offsets[found] + at, length - at)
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


@kernel
def renumber(
    ids: np.ndarray,
    offsets: np.ndarray,
    new_ids: np.ndarray,
    drop_empty: bool,
    stop: int,
    token: int,
    tokens_kept: int,
    offset: int,
    offsets_kept: int,
) -> tuple[int, int, int, int]:
    """Replace the ids before `stop` by `new_ids`, in place, dropping negative ones and moving `offsets`.

    The last four arguments say how far the two arrays have been read and written, and are returned.
    """
    while True:
        end = min(offsets[offset], stop) if offset < len(offsets) else stop
        for at in range(token, end):
            new_id = new_ids[np.uint32(ids[np.uint64(at)])]
            ids[np.uint64(tokens_kept)] = new_id
            tokens_kept += new_id >= 0
        token = end
        if offset == len(offsets) or offsets[offset] > stop:
            return token, tokens_kept, offset, offsets_kept
        offsets[offsets_kept] = tokens_kept
        offsets_kept += not drop_empty or tokens_kept > offsets[offsets_kept - 1]
        offset += 1


@kernel
def join_pairs(ids: np.ndarray, breaks: np.ndarray, rows: np.ndarray, seconds: np.ndarray, base: int) -> int:
    """Replace pairs in place, from the left, and move `breaks` to match. Return the new length.

    Pair p is (a, seconds[p]) for p in rows[a]:rows[a + 1], sorted by `seconds`; it becomes `base + p`.
    """
    token = at = 0
    for sequence in range(len(breaks)):
        stop = breaks[sequence]
        while token < stop:
            found = np.int64(ids[token])
            token += 1
            pair, left = rows[found], rows[found + 1] - rows[found]
            if left > 0 and token < stop:
                second = ids[token]
                while left > 1:
                    half = left >> 1
                    pair += half * (seconds[pair + half] <= second)
                    left -= half
                if seconds[pair] == second:
                    found = base + pair
                    token += 1
            ids[at] = found
            at += 1
        breaks[sequence] = at
    return at
