"""Steps between Arrow and NumPy that take more than one call."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa


def contiguous(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 0:
        return pa.nulls(0, column.type)
    return column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks)


def to_numpy(column: pa.Array | pa.ChunkedArray, fill: float = np.nan) -> np.ndarray:
    """Numbers or booleans as (n,), or fixed-size lists of them as (n, size). Nulls become `fill`.

    The result may be a read-only view.
    """
    array = contiguous(column)
    if pa.types.is_fixed_size_list(array.type):
        size = array.type.list_size
        values = array.values.slice(array.offset * size, len(array) * size)
        return to_numpy(values, fill).reshape(len(array), size)
    if array.null_count:
        values = np.full(len(array), fill, np.result_type(array.type.to_pandas_dtype(), fill))
        values[to_numpy(array.is_valid())] = to_numpy(array.drop_null())
        return values
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8())).view(bool)
    return np.from_dlpack(array)  # `to_numpy` would have a query import pandas


def from_matrix(values: np.ndarray) -> pa.Array:
    """A fixed-size list for each row."""
    return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])


def take(column: pa.Array, places: np.ndarray) -> pa.Array:
    """`column[places]`, with nulls for -1."""
    return column.take(pa.array(places, mask=places < 0))


def places_in(values: pa.Array | pa.ChunkedArray, among: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """The first place of each of `values` in `among`, or -1."""
    import pyarrow.compute as pc

    return to_numpy(pc.index_in(values, contiguous(among)), -1).astype(np.int64)


def from_texts(texts: Sequence[str | None]) -> pa.Array:
    """The type of all our text, as a `string` array ends at 2 GiB."""
    return pa.array(texts, pa.large_string())


def text_buffers(column: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """A text column as UTF-8 bytes (uint8) and the (n + 1,) int64 offsets of its values in them."""
    array = contiguous(column if column.type == pa.large_string() else column.cast(pa.large_string()))
    if len(array) == 0:
        return np.empty(0, np.uint8), np.zeros(1, np.int64)
    _, offsets, data = array.buffers()
    starts = np.frombuffer(offsets, np.int64, len(array) + 1, array.offset * 8)
    return np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]], starts - starts[0]
