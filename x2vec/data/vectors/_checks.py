"""The limits, and the checks that vectors from every source pass."""

import codecs
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import contiguous, from_texts, text_buffers, to_numpy
from x2vec.compute.threads import spans
from x2vec.core.errors import DataError, quoted
from x2vec.core.limits import MAX_DIM
from x2vec.core.progress import notice
from x2vec.data.vectors.settings import ImportSettings
from x2vec.data.vectors.vector_set import VectorSet

MAX_ROWS = 500_000_000
MAX_KEY_BYTES = 65_536
CUT_KEYS = "x2vec.cut_keys"  # a policy for decoding errors


def _replace_cut_end(error: UnicodeError) -> tuple[str, int]:
    """word2vec cuts a long key at a number of bytes, perhaps inside its last character.

    A short key that ends in its only strange byte is rather café in another encoding.
    """
    if (
        isinstance(error, UnicodeDecodeError)
        and error.encoding == "utf-8"
        and error.object[error.start] >= 0xC2
    ):
        key = error.object[max(error.start - 50, 0) : error.start].rpartition(b"\n")[2]
        is_at_end = error.object[error.end : error.end + 1] in b" \t"
        if is_at_end and (len(key) == 50 or not key.isascii() or error.end - error.start > 1):
            notice(f"The key {quoted(key.decode(errors='ignore'))} was cut inside its last character.")
            return "\ufffd", error.end
    raise error


codecs.register_error(CUT_KEYS, _replace_cut_end)


def check_shape(name: str, rows: int, dim: int) -> None:
    """Refuse a shape, which a header may only claim, before any memory is taken for it."""
    if rows <= 0:
        raise DataError(f"{name} holds no vectors.")
    if rows > MAX_ROWS:
        raise DataError(f"{name} claims {rows:,} vectors. The limit is {MAX_ROWS:,}.")
    if not 0 < dim <= MAX_DIM:
        raise DataError(f"{name} has vectors of length {dim:,}. It must be from 1 to {MAX_DIM:,}.")


def row_numbers(rows: int) -> pa.Array:
    return pa.array(np.arange(rows)).cast(pa.large_string())


def as_keys(name: str, keys: Any) -> pa.Array:
    """Text or whole numbers, from any sequence, as a `large_string` array."""
    if isinstance(keys, pa.Array | pa.ChunkedArray):
        if keys.type in (pa.string(), pa.large_string()):
            return contiguous(keys.cast(pa.large_string()))
        keys = keys.to_pylist()
    keys = keys.tolist() if isinstance(keys, np.ndarray) else keys
    if isinstance(keys, str | bytes | set | frozenset) or not isinstance(keys, Iterable):
        raise DataError(f"{name} needs a sequence of keys, one for each vector, not {type(keys).__name__}.")
    texts = list(keys)
    if set(map(type, texts)) != {str}:
        for row, key in enumerate(texts):
            if not isinstance(key, str | Integral):
                raise DataError(
                    f"{name}: key {row + 1:,}, {quoted(key)}, is neither text nor a whole number."
                )
        texts = list(map(str, texts))
    try:
        return from_texts(texts)
    except UnicodeEncodeError as error:
        raise DataError(f"{name}: the key {error.object!a} holds half a surrogate pair.") from None


def as_matrix(name: str, values: Any) -> np.ndarray:
    """Anything that NumPy takes for rows of real numbers, as (n, dim) float32."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        values = values.to_pylist()
    try:
        matrix = np.asarray(values)
        if matrix.dtype.kind == "O" and matrix.ndim:  # a pandas column of arrays
            matrix = np.array(matrix.tolist())
    except ValueError:
        raise DataError(f"{name} is ragged: its vectors differ in length.") from None
    if matrix.shape == (0,):
        raise DataError(f"{name} holds no vectors.")
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub":
        raise DataError(
            f"{name} should be a dense matrix of real numbers with a row for each key, "
            f"not {matrix.dtype.name} of shape {matrix.shape}."
        )
    check_shape(name, *matrix.shape)
    with np.errstate(over="ignore"):  # `checked` reports the infinities
        return np.ascontiguousarray(matrix, np.float32)


def stacked(blocks: list[np.ndarray]) -> np.ndarray:
    """The rows of all `blocks`, each freed as it is copied."""
    matrix = np.empty((sum(map(len, blocks)), *blocks[0].shape[1:]), blocks[0].dtype)
    end = len(matrix)
    while blocks:
        block = blocks.pop()
        matrix[end - len(block) : end] = block
        end -= len(block)
    return matrix


def _rows(vector_set: VectorSet, rows: np.ndarray) -> VectorSet:
    parts = {name: getattr(vector_set, name) for name in ("keys", "labels", "attributes", "counts")}
    taken = {name: part.take(rows) for name, part in parts.items() if part is not None}
    return vector_set._replace(vectors=vector_set.vectors[rows], **taken)


def checked(name: str, vector_set: VectorSet, settings: ImportSettings) -> VectorSet:
    """`vector_set` within `--limit`, with distinct keys and finite values, or a named error."""
    if len(vector_set.keys) != len(vector_set.vectors):
        raise DataError(f"{name} has {len(vector_set.keys):,} keys for {len(vector_set.vectors):,} vectors.")
    if settings.limit and settings.limit < len(vector_set.keys):
        vector_set = _rows(vector_set, np.arange(settings.limit))
    keys, vectors = vector_set.keys, vector_set.vectors
    check_shape(name, *vectors.shape)

    lengths = np.diff(text_buffers(keys)[1])
    if keys.null_count:
        row = np.argmax(to_numpy(keys.is_null()))
        raise DataError(f"{name}: vector {row + 1:,} has no key.")
    if lengths.max() > MAX_KEY_BYTES:
        key = quoted(keys[int(lengths.argmax())].as_py(), limit=40)
        raise DataError(f"{name}: the key {key} is longer than the limit of {MAX_KEY_BYTES:,} bytes.")

    for span in spans(len(vectors), 1 + (1 << 20) // vectors.shape[1]):
        if not (finite := np.isfinite(vectors[span])).all():
            row, column = np.argwhere(~finite)[0]
            row += span.start
            fault = (
                "NaN or a missing value"
                if np.isnan(vectors[row, column])
                else "a value that is infinite as float32"
            )
            raise DataError(f"{name}: vector {row + 1:,}, of {quoted(keys[int(row)].as_py())}, has {fault}.")

    numbered = pc.dictionary_encode(keys)
    if repeats := len(keys) - len(numbered.dictionary):
        ids = to_numpy(numbered.indices)
        firsts = np.unique(ids, return_index=True)[1]
        if settings.keep_first:
            notice(f"Left out {repeats:,} of the vectors, whose keys came earlier too.")
            return _rows(vector_set, np.sort(firsts))
        row = np.argmax(firsts[ids] != np.arange(len(ids)))
        raise DataError(
            f"{name} has a duplicate key: {quoted(keys[int(row)].as_py())} is on vectors "
            f"{firsts[ids[row]] + 1:,} and {row + 1:,}. --keep-first drops all {repeats:,} repeats."
        )
    return vector_set
