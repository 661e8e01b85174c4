"""64-bit digests, by which a row is recognised in another input. Stores keep them: never change one."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import contiguous, to_numpy
from x2vec.compute.threads import spans

_ODD = np.uint64(0x9E3779B97F4A7C15)
_MISSING_NUMBER = -1.2345e300


def of_texts(texts: Iterable[str]) -> np.ndarray:
    hashes = (hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(hashes), "<u8")


def of_matrix(matrix: np.ndarray) -> np.ndarray:
    """Of the bytes of each row. `matrix` need only give its rows by slices."""
    count, width = matrix.shape
    size = width * matrix.dtype.itemsize
    factors = np.cumprod(np.full(-(-size // 8), _ODD))
    digests = np.empty(count, np.uint64)
    for span in spans(count, 2**18 // size + 1):
        padded = np.zeros((span.stop - span.start, 8 * len(factors)), np.uint8)
        padded[:, :size] = np.ascontiguousarray(matrix[span]).view(np.uint8)
        words = padded.view("<u8")
        # Folding the high bits down keeps two changed signs from cancelling.
        digests[span] = (words ^ (words >> np.uint64(29))) @ factors
    return digests


def of_columns(columns: Iterable[pa.Array | pa.ChunkedArray], count: int) -> np.ndarray:
    """Of each row's values. A number has one digest in whichever type it is held."""
    digests = np.zeros(count, np.uint64)
    for place, column in enumerate(columns):
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            # The product fills the low bits, which are zero in small whole numbers, and differs by column.
            numbers = np.multiply(to_numpy(column, _MISSING_NUMBER), np.pi + place, dtype=np.float64)
            own = numbers.view(np.uint64)
        else:
            coded = pc.dictionary_encode(contiguous(column.cast(pa.large_string())))
            own = np.append(of_texts(coded.dictionary.to_pylist()), _ODD)[to_numpy(coded.indices, -1)]
        digests *= _ODD
        digests += own
    return digests


def of_runs(digests: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    """Of `length` rows from each of `starts` on, given the `digests` of the rows."""
    runs = np.zeros(len(starts), np.uint64)
    for step in range(length):
        runs *= _ODD
        runs += digests.take(starts + step, mode="clip")
    return runs


def made_distinct(digests: np.ndarray) -> np.ndarray:
    """Equal rows are told apart by their order."""
    order = digests.argsort(kind="stable")
    ranked = digests[order]
    occurrence = np.empty(len(digests), np.uint64)
    occurrence[order] = np.arange(len(digests)) - ranked.searchsorted(ranked)
    return digests + occurrence * _ODD
