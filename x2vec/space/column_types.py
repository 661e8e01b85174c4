"""Fitting new values to the type of their column, so that no stored value is ever altered."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

import pyarrow as pa

from x2vec.compute.arrow import contiguous
from x2vec.core.errors import DataError, quoted
from x2vec.data.tables.attributes import MOSTLY_NUMBERS, InputTypes
from x2vec.sql.connection import identifier
from x2vec.storage.contents import wider_type
from x2vec.storage.edits import columns_of, read_edits
from x2vec.storage.version import Version

_FAILURES = pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError


def attribute_types(version: Version) -> dict[str, str]:
    """The DuckDB type of each attribute, by its lower-case name."""
    return {name.lower(): version.columns[name] for name in version.view.attributes}


def input_types(version: Version) -> InputTypes:
    """`attribute_types` for the version's next training or import. A column with no value is not settled."""
    types = InputTypes(attribute_types(version))
    if not (texts := [name for name in version.view.attributes if version.columns[name] == "VARCHAR"]):
        return types
    shares = ", ".join(
        f"count(TRY_CAST({name} AS DOUBLE)) / count({name})" for name in map(identifier, texts)
    )
    found = version.fetch(f"SELECT {shares} FROM ({version.view.sql})")
    for name, column in zip(texts, found.columns, strict=True):
        share = column[0].as_py()
        if share is None or math.isnan(share):
            del types[name.lower()]
        elif 0.5 < share < 1:  # if all are numbers, their spelling is what made them text
            types[name.lower()] = MOSTLY_NUMBERS
    return types


def fitted(name: str, new: pa.Array, kind: pa.DataType, stored: Callable[[], Iterable[pa.Array]]) -> pa.Array:
    """`new` in its column's `kind`, or else in a wider one that changes none of the `stored` values."""
    new = contiguous(new)
    if new.null_count == len(new):
        return pa.nulls(len(new), kind)
    with suppress(*_FAILURES):
        narrowed = new.cast(kind)
        # Through text, a float32 comes back as the 1.1 that was given, and not as 1.10000002.
        back = narrowed.cast(pa.large_string()) if kind == pa.float32() else narrowed
        if back.cast(new.type).equals(new):
            return narrowed
    with suppress(*_FAILURES):
        wider = wider_type(kind, new.type)
        for column in stored():
            column.cast(wider)
        return new.cast(wider)
    raise DataError(
        f"The column {quoted(name)} is of the type {kind}, and cannot hold both its values and the new ones "
        "without changing some. Give the new ones another column."
    )


def fitted_columns(version: Version, new: pa.Table | None) -> dict[str, pa.Array]:
    """`fitted` for each of the `new` columns that a version has already, under the version's spelling."""
    if new is None:
        return {}
    spellings = {name.lower(): name for name in version.view.attributes}
    known = [spellings[name.lower()] for name in new.column_names if name.lower() in spellings]
    schema = version.table(known, []).schema if known else pa.schema([])

    def stored(name: str) -> list[pa.Array]:
        """Those of replaced rows and of absent keys too, which are still in the same files."""
        found = [columns_of(version.stored(delta)) for delta in (False, True)[: len(version.segments)]]
        found.append(
            {own: cells.values for own, cells in read_edits(version.folder, version.manifest).columns.items()}
        )
        return [columns[name.lower()] for columns in found if name.lower() in columns]

    columns = {}
    for given, values in zip(new.column_names, new.columns, strict=True):
        if (name := spellings.get(given.lower())) is None:
            columns[given] = contiguous(values)
        else:
            columns[name] = fitted(name, values, schema.field(name).type, partial(stored, name))
    return columns
