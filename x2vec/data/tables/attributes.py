"""Columns that are to be stored beside vectors. A column's type is settled when the column is made."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import contiguous
from x2vec.core.errors import DataError, quoted
from x2vec.data.tables.column import TEXT, Column, as_text
from x2vec.data.tables.numbers import are_whole, with_nulls
from x2vec.data.tables.table import Table
from x2vec.sql.zones import zone_in

ColumnTypes = Mapping[str, str]  # the DuckDB type of each column that a space has, by lower-case name
MOSTLY_NUMBERS = "numbers and a few words"  # in a text column, where numbers are spelt plainly for filters


class InputTypes(dict[str, str]):
    """`ColumnTypes` for a retrain or an import, which reads all other columns as the first one would."""


def as_before(table: Table, typed: pa.Table, types: ColumnTypes) -> pa.Table:
    """The newly `typed` columns of `table`, with each that has changed its type read as before."""
    for at, (name, values) in enumerate(zip(typed.column_names, typed.columns, strict=True)):
        stored, column = types.get(name.lower()), table.column(name)
        if stored == MOSTLY_NUMBERS and values.type != TEXT:
            typed = typed.set_column(at, name, column.mixed_text())
        elif stored == "VARCHAR" and not (values.type == TEXT and contiguous(values).equals(column.text())):
            typed = typed.set_column(at, name, column.verbatim())
        elif stored not in (None, "VARCHAR", MOSTLY_NUMBERS) and not _is_like(values.type, str(stored)):
            try:
                typed = typed.set_column(at, name, _read_as(column, str(stored)))
            except DataError as error:
                advice = f"The space has that column as {stored}. With --force, every column is typed anew."
                raise DataError(f"{error.message} {advice}") from None
    return typed


def _is_like(kind: pa.DataType, stored: str) -> bool:
    if stored.startswith(("DATE", "TIME")):
        lacks_its_zone = zone_in(stored) and not getattr(kind, "tz", None)
        return bool(pa.types.is_temporal(kind)) and not lacks_its_zone
    if stored == "BOOLEAN":
        return bool(pa.types.is_boolean(kind))
    return not (kind == TEXT or pa.types.is_temporal(kind) or pa.types.is_boolean(kind))


def read_attributes(table: Table, names: Sequence[str], types: ColumnTypes | None = None) -> pa.Table:
    """Columns of `table`, each read as the stored one of its name, or refused.

    `types` is None for a new space.
    """
    if isinstance(types, InputTypes):
        return as_before(table, read_attributes(table, names), types)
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
        return column.local_times() if kind == "DATE" else column.times_in(zone_in(kind))
    numbers = column.numbers()
    present = ~np.isnan(numbers)
    if kind == "BOOLEAN":
        _refuse(column, present & (numbers != 0) & (numbers != 1), "is neither true nor false")
        return pa.array(numbers == 1, mask=~present)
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
