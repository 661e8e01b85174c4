"""Between Arrow and NumPy through buffers: pyarrow's own conversions import pandas, which costs 0.2 s."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa


def contiguous(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 0:
        return pa.nulls(0, column.type)
    return column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks)


@cache
def _dtype(kind: pa.DataType) -> np.dtype:
    return np.dtype({"float": "f4", "halffloat": "f2"}.get(str(kind), str(kind)))


def _bits(buffer: pa.Buffer, array: pa.Array) -> np.ndarray:
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8), count=array.offset + len(array), bitorder="little")
    return bits[array.offset :].view(bool)


def to_numpy(column: pa.Array | pa.ChunkedArray, fill: float = np.nan) -> np.ndarray:
    """Numbers or booleans as (n,), or fixed-size lists of them as (n, size). Nulls become `fill`.

    The result may be a read-only view.
    """
    array = contiguous(column)
    if pa.types.is_fixed_size_list(array.type):
        size = array.type.list_size
        values = array.values.slice(array.offset * size, len(array) * size)
        return to_numpy(values, fill).reshape(len(array), size)
    dtype = _dtype(array.type)
    if len(array) == 0:
        return np.empty(0, dtype)
    valid, data = array.buffers()
    if dtype.kind == "b":
        values = _bits(data, array)
    else:
        values = np.frombuffer(data, dtype, len(array), array.offset * dtype.itemsize)
    return np.where(_bits(valid, array), values, fill) if array.null_count else values


def from_numpy(values: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    """The inverse of `to_numpy`, with nulls where `valid` is false."""
    values = np.ascontiguousarray(values)
    if values.ndim == 2:
        kind = pa.list_(pa.from_numpy_dtype(values.dtype), values.shape[1])
        return pa.Array.from_buffers(kind, len(values), [None], children=[from_numpy(values.ravel())])
    data = np.packbits(values, bitorder="little") if values.dtype.kind == "b" else values.view(np.uint8)
    mask = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [mask, pa.py_buffer(data)])


def take(column: pa.Array, places: np.ndarray) -> pa.Array:
    """`column[places]`, with nulls for -1."""
    return column.take(from_numpy(places, places >= 0))


def places_in(values: pa.Array | pa.ChunkedArray, among: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """The first place of each of `values` in `among`, or -1."""
    import pyarrow.compute as pc

    return to_numpy(pc.index_in(values, contiguous(among)), -1).astype(np.int64)


def from_texts(texts: Sequence[str | None]) -> pa.Array:
    """A `large_string` array."""
    encoded = [text.encode() if text else b"" for text in texts]
    offsets = np.zeros(len(encoded) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded)), out=offsets[1:])
    mask = (
        pa.py_buffer(np.packbits([t is not None for t in texts], bitorder="little"))
        if None in texts
        else None
    )
    buffers = [mask, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)


def text_buffers(column: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """A text column as UTF-8 bytes (uint8) and the (n + 1,) int64 offsets of its values in them."""
    array = contiguous(column if column.type == pa.large_string() else column.cast(pa.large_string()))
    if len(array) == 0:
        return np.empty(0, np.uint8), np.zeros(1, np.int64)
    _, offsets, data = array.buffers()
    starts = np.frombuffer(offsets, np.int64, len(array) + 1, array.offset * 8)
    return np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]], starts - starts[0]
