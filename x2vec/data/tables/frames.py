"""Tables that are already in memory."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import contiguous, from_texts
from x2vec.core.errors import DataError, UsageError, listed, quoted
from x2vec.data.tables.batch import (
    Batch,
    Chooser,
    Index,
    cell_text,
    check_width,
    column_names,
    readable,
    typed_batch,
)
from x2vec.data.tables.column import TEXT, as_text, simplified
from x2vec.data.tables.numbers import with_nulls


def read_object(source: Any, choose: Chooser, origin: str = "The table") -> Batch:
    """A pandas, polars or Arrow table, a NumPy array, a dict of columns, or a list of rows."""
    with readable(
        origin.lower() if origin == "The table" else origin, "columns", pa.ArrowException, ValueError
    ):
        columns = _columns_of(source, origin)
        names = column_names([str(name) for name, _ in columns], origin)
        named = dict(zip(names, (values for _, values in columns), strict=True))
        if not named:
            raise DataError(f"{origin} is empty.")
        wanted = choose(origin, names)
        arrays = [_array(named[name], name) for name in wanted]
        if len(set(map(len, arrays))) > 1:
            raise DataError(f"The columns differ in length: {listed(map(len, arrays))}.")
        batch = typed_batch(pa.Table.from_arrays(arrays, names=wanted), origin)
        left_out = {name: named[name].left_out for name in wanted if isinstance(named[name], _Field)}
        return replace(batch, left_out=left_out, index=index_of(source, names))


def index_of(source: object, names: Sequence[str] = ()) -> Index | None:
    """That of a pandas frame or series, whose `names` as a table begin with any of its levels."""
    index = getattr(source, "index", None) if is_pandas(source) else None
    if index is None or (_is_places(index) and np.array_equal(index, np.arange(len(index)))):
        return None
    levels = [_array(index.get_level_values(at), "index") for at in range(index.nlevels)]
    levels = [contiguous(simplified(pa.table([level], [""])[0])) for level in levels]
    if len(levels) > 1:
        levels = [pc.binary_join_element_wise(*map(as_text, levels), pa.scalar("/", TEXT))]
    return Index(levels[0], [] if _is_places(index) else list(names[: index.nlevels]))


def is_pandas(source: object) -> bool:
    return any(kind.__module__.partition(".")[0] == "pandas" for kind in type(source).__mro__)


def _is_places(index: Any) -> bool:
    return not any(index.names) and index.dtype.kind in "iu"


class _Field(list[object]):
    """A column of records that do not all have the same fields."""

    def __init__(self, records: Sequence[Mapping[object, object]], name: object) -> None:
        super().__init__(record.get(name) for record in records)
        self.left_out = [row for row, record in enumerate(records) if name not in record]


def _columns_of(source: Any, origin: str) -> list[tuple[object, Any]]:
    if isinstance(source, Mapping):
        return list(source.items())
    if is_pandas(source):
        frame = source.to_frame() if source.ndim == 1 else source
        if not _is_places(frame.index):
            frame = frame.reset_index(allow_duplicates=True)
        return list(frame.items())
    source = source.collect() if type(source).__name__ == "LazyFrame" else source
    if hasattr(source, "__arrow_c_stream__"):
        table = pa.RecordBatchReader.from_stream(source).read_all()
        return list(zip(table.column_names, table.columns, strict=True))
    if isinstance(source, Sequence) and all(isinstance(row, Mapping) for row in source):
        names = list(source[0]) if source else []
        if all(list(row) == names for row in source):
            return list(zip(names, zip(*(row.values() for row in source), strict=True), strict=True))
        names = list(dict.fromkeys(name for row in source for name in row))
        return [(name, _Field(source, name)) for name in names]
    if isinstance(source, Sequence) and all(isinstance(row, list | tuple) for row in source):
        check_width(len(source[0]), origin)
        # As one array, long ids would be rounded to the floats beside them.
        return [("", column) for column in zip(*source, strict=True)]
    if not isinstance(source, Sequence) and not hasattr(source, "__array__"):
        raise UsageError(
            f"A table is a path, a data frame, an array or a dict, not a {type(source).__name__}."
        )
    array = np.asarray(source.filled(np.nan) if isinstance(source, np.ma.MaskedArray) else source)
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names]
    if array.ndim not in (1, 2):
        raise DataError(f"{origin} has shape {array.shape}, but a table has rows and columns only.")
    array = array[:, None] if array.ndim == 1 else array
    check_width(array.shape[1], origin)
    columns = np.empty(array.shape[::-1], array.dtype)
    for start in range(0, len(array), 256):  # turning a few rows at a time stays in the cache
        columns[:, start : start + 256] = array[start : start + 256].T
    return [("", column) for column in columns]


def _array(values: Any, name: str) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if isinstance(values, str | bytes) or not hasattr(values, "__len__"):
        raise DataError(f"Column {quoted(name)} should be a list of values, one for each row.")
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "biuf":
        return pa.array(values.astype(values.dtype.newbyteorder("="), copy=False))
    if isinstance(values, list | tuple) and set(map(type, values)) == {float}:
        return with_nulls(np.array(values))
    with suppress(pa.ArrowException, OverflowError):
        array = pa.array(values, from_pandas=True)
        if not isinstance(getattr(array.type, "value_type", array.type), pa.BaseExtensionType):
            return array
    # Values of several types, such as the ids 7 and "7A", or of a library's own, such as intervals.
    return from_texts(["" if (text := cell_text(value)) in ("<NA>", "NaT") else text for value in values])
