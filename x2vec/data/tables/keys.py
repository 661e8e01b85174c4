"""The key of each row of a table."""

from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.core.errors import DataError, quoted
from x2vec.data.tables.batch import Index, folded
from x2vec.data.tables.column import TEXT, Column
from x2vec.data.tables.frames import index_of, is_pandas, read_object
from x2vec.data.tables.settings import TableSettings
from x2vec.data.tables.table import Table


def row_keys(table: Table, key: str | None) -> pa.Array:
    """The text of column `key`, or else of a data frame's index, or else the row numbers."""
    if key is not None:
        advice = "Choose another column, or leave out --key to use row numbers."
        return _distinct(table.column(key), f"The key column {quoted(table.find(key))}", advice)
    if table.index is not None:
        return index_keys(table.index)
    return pa.array(table.row_numbers).cast(TEXT)


def index_keys(index: Index) -> pa.Array:
    column = Column(
        "index",
        pa.chunked_array([index.values]),
        TableSettings.parse({}),
        "",
        lambda row: f"in row {row + 1:,}",
    )
    return _distinct(
        column, "The index, which gives the keys,", "Call reset_index(), or name a column with --key."
    )


def are_numbered(table: Table, key: str | None) -> bool:
    """Whether `row_keys` are places in some input, which may stand for other rows in the next one."""
    return key is None and not (table.index and table.index.columns)


def key_type_of(source: Any, key: str | None) -> str | None:
    """Of the `row_keys` of a data frame, as `core.tabular.typed_keys` takes it; None for any other source."""
    if not (is_pandas(source) or type(source).__name__ == "DataFrame"):
        return None
    columns = read_object(
        source.head(1), lambda origin, names: [n for n in names if key and folded(n) == folded(key)]
    ).cells
    if columns.num_columns:
        kind = columns.schema.types[0]
    elif (index := index_of(source.head(1))) is not None:
        kind = pa.array(source.index[:1]).type if source.index.dtype.kind == "M" else index.values.type
    else:
        return "integer"
    if pa.types.is_date(kind) or pa.types.is_floating(kind):
        return "date" if pa.types.is_date(kind) else "float"
    if pa.types.is_timestamp(kind):
        return f"time {kind.tz or ''}".strip()
    return "integer" if pa.types.is_integer(kind) else None


def _distinct(column: Column, subject: str, advice: str) -> pa.Array:
    codes, keys = column.ids()
    if len(keys) == len(codes):
        return keys
    row = int(np.argmax(codes != np.arange(len(codes))))  # up to the first fault, codes count the rows
    if codes[row] < 0:
        raise DataError(f"{subject} is blank {column.place(row)}. Every row needs a key.")
    first = int(codes[row])
    raise DataError(
        f"{subject} has {quoted(keys[first].as_py())} {column.place(first)} "
        f"and again {column.place(row)}. {advice}"
    )
