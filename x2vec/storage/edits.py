"""What the user has done to keys: the record by which their changes outlast a training."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import contiguous, from_texts, places_in, take, to_numpy
from x2vec.sql.connection import Stream, borrowed
from x2vec.sql.zones import has_zones, stored_zones, with_zones
from x2vec.storage.checksums import reading_parts
from x2vec.storage.contents import Contents, joined, same_type, same_values
from x2vec.storage.database import attach
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.manifest import Manifest

LABEL = ""  # labels are kept as the column of this name, which no attribute can have


class State(IntEnum):
    """What the user has done to a key's vector."""

    UNCHANGED = 0
    ADDED = 1  # or replaced: the vector is the user's
    LEARNT = 2  # added, and given a vector by a training since
    REMOVED = 3


class Cells(NamedTuple):
    """What the user has set in one column."""

    name: str
    values: pa.Array  # null where not given
    given: np.ndarray  # bool; a null that is given hides the input's value
    input_values: pa.Array  # what a training's input last had for each given cell
    of_input: bool  # whether a training made the column, and not the user

    @classmethod
    def blank(cls, name: str, kind: pa.DataType, length: int, of_input: bool) -> Self:
        return cls(name, pa.nulls(length, kind), np.zeros(length, bool), pa.nulls(length, kind), of_input)

    def take(self, places: np.ndarray) -> Self:
        return self._replace(
            values=take(self.values, places),
            given=np.append(self.given, False)[places],
            input_values=take(self.input_values, places),
        )

    def without(self, released: np.ndarray) -> Self:
        """With the cells marked in `released` given back to the training."""
        return self.take(np.where(released, -1, np.arange(len(released))))


def chosen(condition: np.ndarray, if_so: pa.Array, otherwise: pa.Array) -> pa.Array:
    """`np.where` for columns that may differ in type."""
    otherwise, if_so = same_type(contiguous(otherwise), contiguous(if_so))
    return pc.if_else(pa.array(condition), if_so, otherwise)


def columns_of(contents: Contents) -> dict[str, pa.Array]:
    """The labels and attributes, by the names that `Edits.columns` has for them."""
    found = {} if contents.labels is None else {LABEL: contents.labels}
    if (table := contents.attributes) is not None:
        found |= {
            name.lower(): column for name, column in zip(table.column_names, table.columns, strict=True)
        }
    return found


def _with_columns(contents: Contents, changed: Mapping[str, pa.Array | None]) -> Contents:
    """`changed` holds columns by their names, in any case. None takes one away."""
    table = contents.attributes
    names = {name.lower(): name for name in ([] if table is None else table.column_names)}
    columns = columns_of(contents)
    for name, column in changed.items():
        names.setdefault(name.lower(), name)
        columns[name.lower()] = column
    labels = columns.pop(LABEL, None)
    kept = {names[name]: column for name, column in columns.items() if column is not None}
    return replace(
        contents,
        labels=None if labels is None or labels.null_count == len(labels) else labels,
        attributes=pa.table(list(kept.values()), list(kept)) if kept else None,
    )


@dataclass(frozen=True)
class Edits:
    """A row for each key that the user has touched, whether or not it is in the space now."""

    keys: pa.Array  # (n,) distinct text
    states: np.ndarray  # (n,) int8: a `State`
    replaced: np.ndarray  # (n,) uint64: the digest of the training's vector that the user's hides, or 0
    columns: dict[str, Cells]  # by lower-case name, as SQL ignores case

    @classmethod
    def none(cls) -> Self:
        return cls(from_texts([]), np.empty(0, np.int8), np.empty(0, np.uint64), {})

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def has_values(self) -> np.ndarray:
        """For each key, whether the user has set its label or any column."""
        return np.logical_or.reduce([np.zeros(len(self), bool), *(c.given for c in self.columns.values())])

    @property
    def changes_values(self) -> np.ndarray:
        """`has_values`, not counting those that only repeat the input's."""
        changes = np.zeros(len(self), bool)
        for cells in self.columns.values():
            changes |= cells.given & ~(same_values(cells.values, cells.input_values) & cells.of_input)
        return changes

    def take(self, places: np.ndarray) -> Self:
        """The rows at `places`. -1 gives a row that records nothing."""
        return type(self)(
            take(self.keys, places),
            np.append(self.states, np.int8(State.UNCHANGED))[places],
            np.append(self.replaced, np.uint64(0))[places],
            {name: cells.take(places) for name, cells in self.columns.items()},
        )

    def of(self, keys: pa.Array) -> Self:
        """A row for each of `keys`, in their order."""
        return replace(self.take(places_in(keys, self.keys)), keys=keys)

    def then(self, later: Edits) -> Self:
        """With the rows of `later` in place of those for the same keys."""
        if not len(later) and not later.columns:
            return self
        earlier = self.take(np.flatnonzero(places_in(self.keys, later.keys) < 0))
        columns = {}
        for name, cells in (later.columns | earlier.columns).items():
            first, second = (
                edits.columns.get(name, Cells.blank(cells.name, cells.values.type, len(edits), False))
                for edits in (earlier, later)
            )
            columns[name] = cells._replace(
                values=joined(first.values, second.values),
                given=np.append(first.given, second.given),
                input_values=joined(first.input_values, second.input_values),
            )
        return type(self)(
            joined(earlier.keys, later.keys),
            np.append(earlier.states, later.states),
            np.append(earlier.replaced, later.replaced),
            {name: columns[name] for name in (*earlier.columns, *later.columns)},
        )

    def with_values(
        self,
        new: Mapping[str, pa.Array],
        shown: Mapping[str, pa.Array],
        left_out: Mapping[str, np.ndarray] = {},
        even_if_equal: bool = False,
    ) -> Self:
        """Record that the user has written `new` columns over those that were `shown`, row for row.

        Cells that were `left_out` keep their values. One that changes nothing stays whose it was, as in an
        export that is added again, unless it is wanted `even_if_equal`.
        """
        columns = dict(self.columns)
        for name, values in new.items():
            old = shown.get(name.lower(), pa.nulls(len(self), values.type))
            written, of_input = ~same_values(old, values), name == LABEL or name.lower() in shown
            if even_if_equal:
                written = written | to_numpy(values.is_valid())
            if name.lower() in left_out:
                written = written & ~left_out[name.lower()]
            if of_input and not written.any():
                continue
            cells = columns.get(name.lower(), Cells.blank(name, values.type, len(self), of_input))
            if cells.of_input:
                cells = cells._replace(input_values=chosen(written & ~cells.given, old, cells.input_values))
            columns[name.lower()] = cells._replace(
                values=chosen(written, values, cells.values), given=cells.given | written
            )
        return replace(self, columns=columns)

    def shown_on(self, contents: Contents) -> Contents:
        """`contents` with the user's labels and values written over its own."""
        own, changed = columns_of(contents), {}
        for name, cells in self.of(contents.keys).columns.items():
            changed[cells.name] = (
                chosen(cells.given, cells.values, own[name]) if name in own else cells.values
            )
        return _with_columns(contents, changed)

    def taken_off(self, contents: Contents) -> Contents:
        """The inverse of `shown_on`. A column that only the user filled goes."""
        own, changed = columns_of(contents), dict[str, pa.Array | None]()
        for name, cells in self.of(contents.keys).columns.items():
            if name in own:
                hidden = cells.input_values if cells.of_input else pa.nulls(len(contents))
                column = chosen(cells.given, hidden, own[name])
                changed[name] = column if column.null_count < len(column) else None
        return _with_columns(contents, changed)

    def to_table(self) -> pa.Table:
        columns = {"key": self.keys, "state": pa.array(self.states), "replaced": pa.array(self.replaced)}
        for cells in self.columns.values():
            columns[f"value:{cells.name}"] = cells.values
            columns[f"given:{cells.name}"] = pa.array(cells.given)
            columns[f"{'hidden' if cells.of_input else 'catalogue'}:{cells.name}"] = cells.input_values
        return pa.table(list(columns.values()), list(columns))

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        arrays, names, columns = list(map(contiguous, table.columns)), table.column_names, {}
        for at in range(3, len(arrays), 3):
            values, given, input_values = arrays[at : at + 3]
            prefix, _, name = names[at + 2].partition(":")
            columns[name.lower()] = Cells(name, values, to_numpy(given), input_values, prefix == "hidden")
        return cls(arrays[0], to_numpy(arrays[1]), to_numpy(arrays[2]), columns)


def read_part(folder: SpaceFolder, manifest: Manifest, role: str, keys: pa.Array | None = None) -> Edits:
    """The table `edits` of a part, or its rows for some `keys`. No other part need be sound."""
    if role not in manifest.parts or manifest.format == 1:
        return Edits.none()
    with reading_parts(folder, manifest), borrowed() as connection:
        attach(connection, folder.part_path(manifest.parts[role]), "part")
        query = "FROM part.edits"
        if keys is not None:
            connection.register("wanted", Stream(pa.table([keys], ["key"])))
            query += " WHERE key IN (FROM wanted)"
        table = connection.sql(query).to_arrow_table()
        if has_zones(table):
            table = with_zones(table, stored_zones(connection))
        connection.execute("DROP VIEW IF EXISTS wanted; DETACH part")
    return Edits.from_table(table)


def read_edits(folder: SpaceFolder, manifest: Manifest) -> Edits:
    """All of a version's edits. The recent ones lie in its delta, so that a small change writes little."""
    return read_part(folder, manifest, "edits").then(read_part(folder, manifest, "delta"))
