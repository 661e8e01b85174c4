"""Arrays and columns as the JSON that the page reads."""

import base64
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import contiguous, from_texts, to_numpy
from x2vec.compute.threads import spans
from x2vec.core.json_text import encoded

_EXACT_IN_JAVASCRIPT = 2**53


def packed(array: np.ndarray) -> str:
    """Little-endian float32 or int32 in base64, which a browser turns into a typed array at once."""
    return base64.b64encode(array.astype("<f4" if array.dtype.kind == "f" else "<i4").tobytes()).decode()


def json_list(values: pa.Array | pa.ChunkedArray) -> orjson.Fragment:
    """A few thousand values at a time, since each step holds the interpreter against other threads."""
    parts = [encoded(values[span].to_pylist())[1:-1] for span in spans(len(values), 2048)]
    return orjson.Fragment(b"[" + b",".join(parts) + b"]")


def coded(values: pa.Array | pa.ChunkedArray) -> dict[str, Any]:
    """A column as its sorted distinct `values`, and each row's place among them, or -1, in `codes`."""
    column = contiguous(values)
    kind = column.type
    if pa.types.is_decimal(kind):
        column = column.cast(pa.float64(), safe=False)
    ordered = pa.types.is_integer(kind) or pa.types.is_floating(column.type) or pa.types.is_temporal(kind)
    if not (
        ordered or pa.types.is_boolean(kind) or pa.types.is_string(kind) or pa.types.is_large_string(kind)
    ):
        column = from_texts([None if value is None else str(value) for value in column.to_pylist()])
    distinct = pc.unique(column).drop_null()
    if pa.types.is_floating(distinct.type):
        distinct = distinct.filter(pc.is_finite(distinct))
    distinct = distinct.take(pc.sort_indices(distinct))
    codes = to_numpy(pc.index_in(column, distinct), -1)
    if (
        pa.types.is_integer(kind)
        and np.abs(to_numpy(distinct).astype(float)).max(initial=0) >= _EXACT_IN_JAVASCRIPT
    ):
        distinct = distinct.cast(pa.string())
    return {"ordered": ordered, "values": json_list(distinct), "codes": packed(codes)}
