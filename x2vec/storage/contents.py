"""A space's rows in memory, and the tables in which they are stored."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import contiguous, from_matrix, to_numpy
from x2vec.storage.view import COLUMN_TABLES, free_name


@dataclass(frozen=True)
class Contents:
    keys: pa.Array  # (n,) distinct text
    vectors: np.ndarray  # (n, dim) float32
    labels: pa.Array | None = None  # (n,) text, null where a key has none
    attributes: pa.Table | None = None  # n rows of the user's columns
    statistics: pa.Table | None = None  # n rows of our columns, such as `count`

    def __len__(self) -> int:
        return len(self.vectors)

    def tables(self, first_row: int = 0) -> dict[str, pa.Table]:
        """The table `rows`, and one for each group of columns. The first column of each numbers the rows."""
        numbers = pa.array(np.arange(first_row, first_row + len(self), dtype=np.int32))
        labels = pa.nulls(len(self), pa.large_string()) if self.labels is None else self.labels
        columns = [numbers, self.keys, labels, from_matrix(self.vectors)]
        tables = {"rows": pa.table(columns, ["row", "key", "label", "vector"])}
        for name in COLUMN_TABLES:
            table = getattr(self, name)
            if table is not None and table.num_columns:
                tables[name] = table.add_column(0, free_name("row", table.column_names), numbers)
        return tables

    @classmethod
    def from_tables(cls, tables: dict[str, pa.Table], vectors: np.ndarray | None = None) -> Self:
        rows = tables["rows"]
        keys, labels = (contiguous(rows[name].cast(pa.large_string())) for name in ("key", "label"))
        return cls(
            keys,
            to_numpy(rows["vector"]) if vectors is None else vectors,
            None if labels.null_count == len(labels) else labels,
            **{name: tables[name].remove_column(0) for name in COLUMN_TABLES if name in tables},
        )

    def take(self, rows: np.ndarray) -> Self:
        picks = pa.array(rows)
        labels, attributes, statistics = (
            None if column is None else column.take(picks)
            for column in (self.labels, self.attributes, self.statistics)
        )
        return type(self)(self.keys.take(picks), self.vectors[rows], labels, attributes, statistics)

    def without(self, left_out: np.ndarray) -> Self:
        """The rows that are false in the boolean array `left_out`."""
        return self.take(np.flatnonzero(~left_out)) if left_out.any() else self


def concatenate(first: Contents, second: Contents) -> Contents:
    """One after the other. A column that only one has is null in the other."""

    def join(a: pa.Array | None, b: pa.Array | None) -> pa.Array | None:
        if a is None and b is None:
            return None
        a, b = pa.nulls(len(first)) if a is None else a, pa.nulls(len(second)) if b is None else b
        return joined(a, b)

    def stack(a: pa.Table | None, b: pa.Table | None) -> pa.Table | None:
        names, upper, lower = _by_name(a, b)
        columns = [join(upper.get(name), lower.get(name)) for name in names]
        return pa.table(columns, list(names.values())) if names else None

    return Contents(
        join(first.keys, second.keys),
        np.concatenate([first.vectors, second.vectors]),
        join(first.labels, second.labels),
        stack(first.attributes, second.attributes),
        stack(first.statistics, second.statistics),
    )


def overlay(old: pa.Table | None, new: pa.Table | None, rows: np.ndarray, size: int) -> pa.Table | None:
    """`old` (`size` rows) with the columns of `new` written over it at `rows`."""
    names, before, after = _by_name(old, new)
    picks = np.arange(size)
    picks[rows] = size + np.arange(len(rows))
    for name, column in after.items():
        before[name] = joined(before.get(name, pa.nulls(size)), column).take(picks)
    return pa.table([before[name] for name in names], list(names.values())) if names else None


def _by_name(*tables: pa.Table | None) -> tuple[dict[str, pa.Array], ...]:
    """Each column's first spelling, then each table's columns: by lower-case name, as SQL ignores case."""
    spellings: dict[str, str] = {}
    columns = []
    for table in tables:
        names = [] if table is None else table.column_names
        columns.append({name.lower(): table[name] for name in names if table is not None})
        for name in names:
            spellings.setdefault(name.lower(), name)
    return spellings, *columns


def joined(first: pa.Array, second: pa.Array) -> pa.Array:
    return pa.concat_arrays([contiguous(column) for column in same_type(first, second)])


def same_values(old: pa.Array, new: pa.Array) -> np.ndarray:
    """For each row, whether two columns agree. A missing value equals another."""
    old, new = same_type(old, new)
    return to_numpy(pc.equal(old, new), False) | (to_numpy(old.is_null()) & to_numpy(new.is_null()))


def same_type(old: pa.Array, new: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Both in the narrowest type that loses nothing of either, which at worst is text."""
    if new.null_count == len(new) and not pa.types.is_null(old.type):
        return old, pa.nulls(len(new), old.type)
    try:
        common = wider_type(old.type, new.type)
        return pc.cast(old, common), pc.cast(new, common)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError):
        return pc.cast(old, pa.large_string()), pc.cast(new, pa.large_string())


def wider_type(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    """The type for both, or an `ArrowTypeError`. Casting to it fails for a value that it would round."""
    if first != second and pa.types.is_temporal(first) and pa.types.is_temporal(second):
        return pa.timestamp("us", getattr(first, "tz", None) or getattr(second, "tz", None))
    schemas = [pa.schema([("column", kind)]) for kind in (first, second)]
    return pa.unify_schemas(schemas, promote_options="permissive")[0].type
