"""Applying `--rows`."""

import numpy as np

from x2vec.compute.arrow import to_numpy
from x2vec.core.errors import DataError, quoted
from x2vec.data.tables.table import Table
from x2vec.sql.connection import Stream, connect, seal
from x2vec.sql.filter import compile_filter
from x2vec.sql.zones import type_with_zone


class NoRowsError(DataError):
    """The filter passed no row."""


def passing_rows(table: Table, expression: str) -> np.ndarray:
    """(len(table),) bool. A value that cannot be compared as asked is an error, never a silent no."""
    used = compile_filter(expression, dict.fromkeys(table.names, "VARCHAR")).columns
    with connect() as connection:
        seal(connection)
        typed = table.typed(used or table.names[:1])
        connection.register("input", Stream(typed))
        described = connection.execute("DESCRIBE input").fetchall()
        types = {
            name: type_with_zone(kind, getattr(typed[name].type, "tz", None)) for name, kind, *_ in described
        }
        condition = compile_filter(expression, types)
        for name in condition.as_numbers:
            table.numbers(name)
        for name in condition.as_times:
            table.times(name)
        result = connection.sql(f"SELECT coalesce({condition.sql}, false) FROM input").to_arrow_table()
    passing = to_numpy(result.column(0))
    if not passing.any():
        raise NoRowsError(f"None of the {len(table):,} rows passes --rows {quoted(expression)}.")
    return passing
