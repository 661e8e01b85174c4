"""One version of a space, open for reading from any thread."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb
import numpy as np

from x2vec.core import progress
from x2vec.core.errors import DamagedError
from x2vec.core.metric import Metric
from x2vec.sql.connection import connect, fork_barrier, identifier, literal, seal
from x2vec.sql.zones import ZONED, has_zones, stored_zones, type_with_zone, with_zones
from x2vec.storage.checksums import checksum, damage, damaged_roles, is_sound, reading_parts
from x2vec.storage.database import StoredModel
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.lookup import Segment, lookup_arrays, map_arrays
from x2vec.storage.manifest import Manifest, is_derived
from x2vec.storage.view import COLUMN_TABLES, View, attach_parts, build_view

if TYPE_CHECKING:
    from mmap import mmap
    from pathlib import Path

    import pyarrow as pa

    from x2vec.storage.contents import Contents

Opened = TypeVar("Opened")


def open_version(folder: SpaceFolder, version: int | None, opener: Callable[[Manifest], Opened]) -> Opened:
    """Give `opener` a version's manifest, and the next one if a writer takes its parts away meanwhile."""
    manifest = folder.manifest(version)
    while True:
        try:
            return opener(manifest)
        except DamagedError:
            failed, manifest = manifest, folder.manifest(version)
            if manifest == failed:
                raise


def sound_model(folder: SpaceFolder, manifest: Manifest) -> Mapping[str, Any] | None:
    """A version's model, whichever other parts are damaged."""
    if "model" not in manifest.parts or not is_sound(folder, manifest.parts["model"]):
        return None
    with reading_parts(folder, manifest):
        connection = connect()
        attach_parts(connection, folder, replace(manifest, parts={"model": manifest.parts["model"]}))
    return StoredModel(lambda query: connection.sql(query).to_arrow_table(), "model")


class Version:
    """Rows are numbered through `base` and on through `delta`; `alive` is false for the tombstoned ones."""

    def __init__(self, folder: SpaceFolder, manifest: Manifest, damaged: Collection[str] = ()) -> None:
        """`damaged` names derived parts to do without."""
        self.folder, self.manifest, self.metric = folder, manifest, Metric(manifest.metric)
        self.delta: Segment | None = None
        self.alive: np.ndarray | None = None
        self._mapped: mmap | None = None
        self._analyses: dict[str, StoredModel] = {}
        with reading_parts(folder, manifest):
            self._damaged = damaged_roles(folder, manifest) if folder.store.verify else list(damaged)
            if not all(map(is_derived, self._damaged)):
                raise damage(folder, self._damaged)
            self._connection = connect()
            attach_parts(self._connection, folder, manifest)
            seal(self._connection)
            if lookup := self.derived_path("lookup"):
                arrays, self._mapped = map_arrays(lookup)
                self.base = Segment(arrays)
            else:
                self.base = self._segment("rows")
            if "delta" in manifest.parts:
                self.delta = self._segment("delta")
                self.alive = np.ones(len(self.base) + len(self.delta), bool)
                self.alive[self.tombstones] = False
        self.segments = [self.base] if self.delta is None else [self.base, self.delta]
        self.row_count = sum(map(len, self.segments))

    def derived_path(self, role: str) -> Path | None:
        """Where a derived part lies, or None (with a notice) if it is lost and must be done without."""
        part = self.manifest.parts.get(role)
        if part is None:
            return None
        path = self.folder.part_path(part)
        if role not in self._damaged and path.is_file() and path.stat().st_size == part.size:
            return path
        if self.manifest.version not in (*self.folder.versions(), self.folder.next_version()):
            raise FileNotFoundError(path)  # it has just been retired
        progress.notice(
            f"The {role} of {self.folder.name} is damaged, so queries are slower. Run `x2vec check`."
        )
        return None

    def has_sound_lookup(self) -> bool:
        """Whether keys and vectors are as they were written. DuckDB checks the other parts as it reads."""
        if self._mapped is None:
            return True
        part = self.manifest.parts["lookup"]
        try:
            return checksum(self.folder.part_path(part)) == part.sha256
        except FileNotFoundError:
            return self._mapped_checksum == part.sha256

    @cached_property
    def _mapped_checksum(self) -> str:
        return hashlib.sha256(self._mapped or b"").hexdigest()

    @contextmanager
    def _cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with (
            reading_parts(self.folder, self.manifest),
            fork_barrier.delaying(),
            self._connection.cursor() as cursor,
        ):
            yield cursor

    def fetch(self, query: str) -> pa.Table:
        with self._cursor() as cursor:
            table = cursor.sql(query).to_arrow_table()
        return with_zones(table, self._zones) if has_zones(table) else table

    @cached_property
    def _zones(self) -> dict[str, str]:
        with self._cursor() as cursor:
            return stored_zones(cursor)

    def _segment(self, role: str) -> Segment:
        from x2vec.storage.contents import Contents

        rows = Contents.from_tables({"rows": self.fetch(f"FROM {role}.rows")})
        return Segment(lookup_arrays(rows.keys, rows.labels, rows.vectors, self.metric))

    @cached_property
    def tombstones(self) -> np.ndarray:
        from x2vec.compute.arrow import to_numpy

        has_any = "delta" in self.manifest.parts
        return to_numpy(self.fetch("FROM delta.tombstones")["row"]) if has_any else np.empty(0, np.int32)

    @cached_property
    def model(self) -> Mapping[str, Any]:
        """The arrays and tables that the training left."""
        return StoredModel(self.fetch, "model") if "model" in self.manifest.parts else {}

    def analysis(self, name: str) -> Mapping[str, Any]:
        """The arrays that one of `manifest.analyses` left, with its table `columns`."""
        if name not in self._analyses:
            self._analyses[name] = StoredModel(self.fetch, f"analysis-{name}")
        return self._analyses[name]

    @cached_property
    def stale(self) -> dict[str, set[str]]:
        """By the role of each analysis, the keys that have got another vector since it was made."""
        stale = {role: set[str]() for role in self.manifest.parts if role.startswith("analysis-")}
        if "stale" in self.manifest.parts:
            for role, key in zip(*self.fetch("FROM stale.stale").to_pydict().values(), strict=True):
                stale[role].add(key)
        return stale

    def analysed_rows(self, name: str, keys: pa.Array) -> np.ndarray:
        """The place of each key in an analysis's table `columns`, or -1 if that does not hold for it."""
        from x2vec.compute.arrow import from_texts, places_in

        is_stale = places_in(keys, from_texts(list(self.stale[f"analysis-{name}"]))) >= 0
        return np.where(is_stale, -1, places_in(keys, self.analysis(name)["columns"]["key"]))

    def rare_count(self, spellings: list[str]) -> int:
        """How often training saw a key that it left out, by the model's table `rare`."""
        texts = (literal(text) for text in spellings)
        found = self.fetch(f"SELECT max(count) FROM model.rare WHERE key IN ({', '.join(texts)})")
        return found.column(0).to_pylist()[0] or 0

    @cached_property
    def view(self) -> View:
        with self._cursor() as cursor:
            return build_view(cursor, self.manifest, as_stored=True)

    @cached_property
    def columns(self) -> dict[str, str]:
        """The DuckDB type of each column that a filter may use."""
        hidden = self.view.names["row"], self.view.names["vector"]
        if (types := self.view.types) is None:
            with self._cursor() as cursor:
                types = {row[0]: row[1] for row in cursor.execute(f"DESCRIBE {self.view.sql}").fetchall()}
        zones = self._zones if ZONED in types.values() else {}
        return {
            name: type_with_zone(kind, zones.get(name.lower().removeprefix("x2vec_")))
            for name, kind in types.items()
            if name not in hidden
        }

    def matching(self, expression: str) -> np.ndarray:
        """For each row, whether it is alive and passes a filter."""
        from x2vec.compute.arrow import to_numpy
        from x2vec.sql.filter import compile_filter

        condition = compile_filter(expression, self.columns).sql
        rows = self.fetch(
            f"SELECT {identifier(self.view.names['row'])} FROM ({self.view.sql}) WHERE {condition}"
        )
        mask = np.zeros(self.row_count, bool)
        mask[to_numpy(rows.column(0))] = True
        return mask

    def table(self, columns: list[str], rows: list[int] | None = None) -> pa.Table:
        """Some `columns` of the live rows, or of the given ones, in the order of the rows' numbers."""
        if rows is None and self.delta is None and set(self.view.attributes).issuperset(columns):
            # Stored in that order, they need no join and no sort.
            return self.fetch(f"SELECT {', '.join(map(identifier, columns))} FROM attributes.attributes")
        row = identifier(self.view.names["row"])
        where = "" if rows is None else f"WHERE {row} IN ({', '.join(map(str, rows)) or 'NULL'})"
        return self.fetch(
            f"SELECT {', '.join(map(identifier, columns))} FROM ({self.view.sql}) {where} ORDER BY {row}"
        )

    @cached_property
    def _delta_tables(self) -> set[str]:
        return set(self.fetch("SHOW TABLES FROM delta").column(0).to_pylist()) & {"rows", *COLUMN_TABLES}

    def stored(self, delta: bool = False, rows: np.ndarray | None = None, truth: bool = False) -> Contents:
        """The base or the delta as it was written, tombstoned rows included; or some sorted `rows` of it.

        With `truth`, the vectors too are read from DuckDB, which checks its blocks, and not from the lookup.
        """
        from x2vec.storage.contents import Contents

        segment = self.segments[delta]
        tables = {}
        for name in self._delta_tables if delta else self.manifest.parts.keys() & {"rows", *COLUMN_TABLES}:
            picked = "* EXCLUDE (vector)" if name == "rows" and not truth else "*"
            query = f"SELECT {picked} FROM {'delta' if delta else name}.{name}"
            if rows is not None and len(rows):
                query += f" WHERE #1 IN (SELECT unnest({literal(rows.tolist())}::INTEGER[])) ORDER BY 1"
            elif rows is not None:
                query += " LIMIT 0"
            tables[name] = self.fetch(query)
        if truth:
            return Contents.from_tables(tables)
        first = len(self.base) if delta else 0
        return Contents.from_tables(
            tables, segment.vectors if rows is None else segment.vectors[rows - first]
        )

    def contents(self) -> Contents:
        """Every live row, fit to be written anew: damage to a derived part does not reach it."""
        from x2vec.storage.contents import concatenate

        base = self.stored(truth=True)
        if self.alive is None:
            return base
        return concatenate(base.take(np.flatnonzero(self.alive[: len(base)])), self.stored(delta=True))
