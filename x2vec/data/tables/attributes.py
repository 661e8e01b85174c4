"""Columns that are to be stored beside vectors. A column's type is settled when the column is made."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import contiguous, from_numpy
from x2vec.core.errors import DataError, quoted
from x2vec.data.tables.column import TEXT, Column, as_text
from x2vec.data.tables.numbers import are_whole, with_nulls
from x2vec.data.tables.table import Table

ColumnTypes = Mapping[str, str]  # the DuckDB type of each column that a space has, by lower-case name


def read_attributes(table: Table, names: Sequence[str], types: ColumnTypes | None = None) -> pa.Table:
    """Columns of `table`, each read as the stored one of its name, or refused.

    `types` is None for a new space.
    """
    has_types = all(stretch.has_types for stretch in table.place.stretches)

    def read(column: Column) -> pa.Array | pa.ChunkedArray:
        if types is not None and column.name.lower() in types:
            return _read_as(column, types[column.name.lower()])
        values = column.typed()
        if column.is_text and values.type == TEXT and (has_types or types is not None):
            return column.verbatim()
        if column.is_text and has_types and not _spells(values, column.verbatim()):
            return column.verbatim()
        return values

    columns = list(map(table.column, names))
    return pa.table(table.each(read, columns), [column.name for column in columns])


def _spells(values: pa.Array, texts: pa.Array) -> bool:
    """Whether text can become `values` unchanged, as "12" can and "1.10" cannot. JSON's dates are text."""
    if pa.types.is_temporal(values.type):
        return True
    present = values.is_valid()
    return bool(contiguous(as_text(values.filter(present))).equals(contiguous(texts.filter(present))))


def _read_as(column: Column, kind: str) -> pa.Array | pa.ChunkedArray:
    if kind == "VARCHAR":
        return column.verbatim()
    if column.cells.null_count == len(column.cells):
        return pa.nulls(len(column.cells))
    if kind.startswith(("DATE", "TIMESTAMP")):
        return column.times()
    numbers = column.numbers()
    present = ~np.isnan(numbers)
    if kind == "BOOLEAN":
        _refuse(column, present & (numbers != 0) & (numbers != 1), "is neither true nor false")
        return from_numpy(numbers == 1, present)
    values = column.typed()  # only this holds a long integer exactly
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        return values
    if not kind.startswith(("DOUBLE", "FLOAT")):
        _refuse(column, np.abs(numbers) >= 2**53, "has more digits than the stored numbers can hold")
    return with_nulls(numbers).cast(pa.int64()) if are_whole(numbers) else with_nulls(numbers)


def _refuse(column: Column, wrong: np.ndarray, fault: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        value = quoted(column.verbatim()[row].as_py())
        raise DataError(f"Column {quoted(column.name)} has {value} {column.place(row)}, which {fault}.")
