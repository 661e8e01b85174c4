"""Working on a log of any length in bounded memory: a piece at a time, with the long arrays on disk.

No result may depend on the size of a piece, so floats are summed one by one, with `np.add.at`.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from x2vec.compute.arrow import text_buffers, to_numpy
from x2vec.compute.spill import Spool, budget, spilled_join, spilled_zeros
from x2vec.compute.threads import spans

MOST_ROWS = 2**31 - 1  # a row's number is an int32
_SMALLEST_PIECE, _LARGEST_PIECE = 2**12, 2**18  # in rows; larger pieces outgrow the caches
_BYTES_A_ROW = 1024  # of a piece's temporaries, in a training and its trial together
_ARRAYS = 64  # that may be in use at once
_LARGEST_ARRAY = 2**24  # bytes; spilling a longer one costs little beside the work on it


def piece_size() -> int:
    return int(min(max(budget() / _BYTES_A_ROW, _SMALLEST_PIECE), _LARGEST_PIECE))


def pieces_of(length: int) -> list[slice]:
    return spans(length, piece_size())


def _in_memory() -> float:
    return min(budget() / _ARRAYS, _LARGEST_ARRAY)


def spool() -> Spool:
    return Spool(_in_memory())


def zeros(length: int, dtype: DTypeLike) -> np.ndarray:
    return spilled_zeros(length, dtype, _in_memory())


def joined(arrays: Iterable[np.ndarray], dtype: DTypeLike) -> np.ndarray:
    """`np.concatenate`, flat and writable."""
    return spilled_join(arrays, dtype, _in_memory())


def joined_columns(parts: Iterable[tuple[np.ndarray | None, ...]]) -> list[Any]:
    """`joined` for each column of one or more parts. A column of None stays None."""
    spools: list[Spool] = []
    for part in parts:
        spools = spools or [spool() for _ in part]
        for whole, array in zip(spools, part, strict=True):
            if array is not None:
                whole.write(np.ascontiguousarray(array))
    return [None if a is None else whole.array(a.dtype) for whole, a in zip(spools, part, strict=True)]


def converted(array: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """`array.astype(dtype)`: always a copy."""
    return joined((array[span] for span in pieces_of(len(array))), dtype)


def looked_up(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`values[places]`."""
    return joined((values.take(places[span]) for span in pieces_of(len(places))), values.dtype)


def marked(marks: np.ndarray) -> np.ndarray:
    """`np.flatnonzero`."""
    return joined((span.start + np.flatnonzero(marks[span]) for span in pieces_of(len(marks))), np.int64)


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """(len(lengths) + 1,) int64: where each of consecutive runs starts."""
    offsets = zeros(len(lengths) + 1, np.int64)
    for span in pieces_of(len(lengths)):
        offsets[1:][span] = offsets[span.start] + lengths[span].cumsum()
    return offsets


def runs(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The ranges of `sizes` from `starts`, end to end. In memory."""
    shifts = (starts + sizes - sizes.cumsum()).repeat(sizes)
    return np.arange(len(shifts)) + shifts


def is_sorted(values: np.ndarray) -> bool:
    return all((values[1:][span] >= values[span]).all() for span in pieces_of(len(values) - 1))


def by_key(keys: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A stable sort: pieces of sorted `keys`, with their rows. No key is in two, and negative ones in none.

    Key and row share an int64, which NumPy sorts in place, by partitioning: on a disk too.
    """
    rows = ((span, np.arange(span.start, span.stop)) for span in pieces_of(len(keys)))
    pairs = joined((keys[span].astype(np.int64) << 32 | numbers for span, numbers in rows), np.int64)
    if not is_sorted(pairs):
        pairs.sort()
    start, size = int(pairs.searchsorted(0)), piece_size()
    while start < len(pairs):
        stop = int(pairs.searchsorted(pairs[min(start + size, len(pairs)) - 1] | 0xFFFFFFFF, "right"))
        yield pairs[start:stop] >> 32, pairs[start:stop] & 0xFFFFFFFF
        start = stop


class TextSpool:
    """Texts that are appended, and then read as one `large_string` array. An empty text may mean null."""

    def __init__(self) -> None:
        self._bytes, self._offsets = spool(), spool()
        self._offsets.write(np.zeros(1, np.int64))
        self.count = 0

    def write(self, texts: pa.Array) -> None:
        data, offsets = text_buffers(texts)
        self._offsets.write(offsets[1:] + self._bytes.size)
        self._bytes.write(data)
        self.count += len(texts)

    def array(self, empty_is_null: bool = False) -> pa.Array:
        offsets = self._offsets.array(np.int64)
        valid = pa.array(offsets[1:] > offsets[:-1]).buffers()[1] if empty_is_null else None
        buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(self._bytes.array())]
        return pa.Array.from_buffers(pa.large_string(), self.count, buffers)


def texts_at(texts: pa.Array, codes: np.ndarray) -> pa.Array:
    """`texts[codes]`, with nulls for -1."""
    whole = TextSpool()
    for span in pieces_of(len(codes)):
        whole.write(texts.take(pa.array(np.maximum(codes[span], 0), mask=codes[span] < 0)))
    return whole.array(empty_is_null=True)


def text_codes(texts: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Each text's position among the distinct texts, or -1 for a null, and those texts. In memory."""
    encoded = texts.dictionary_encode()
    return to_numpy(encoded.indices, -1), encoded.dictionary
