"""A version as one SQL relation: its rows, their columns and the delta."""

from collections.abc import Iterable
from typing import NamedTuple

import duckdb

from x2vec.sql.connection import identifier, literal
from x2vec.storage.database import attach
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.manifest import Manifest, is_derived

COLUMN_TABLES = ("attributes", "statistics")
_SHORT_INTEGERS = ("UTINYINT", "TINYINT", "USMALLINT", "SMALLINT")


def free_name(name: str, taken: Iterable[str]) -> str:
    """The name for a column of ours: a user's column never loses its own."""
    lowered = {other.lower() for other in taken}
    while name.lower() in lowered:
        name = f"x2vec_{name}"
    return name


class View(NamedTuple):
    sql: str  # a query for the live rows, in no order
    names: dict[str, str]  # the name in it of each of our columns: row, key, label, vector, count...
    attributes: list[str]  # the user's columns
    types: dict[str, str] | None  # each column's DuckDB type; None if a delta may have widened some


def attach_parts(
    connection: duckdb.DuckDBPyConnection, folder: SpaceFolder, manifest: Manifest, prefix: str = ""
) -> None:
    """Open the DuckDB parts that queries use, as `prefix + role`. Once open, it outlives its deletion."""
    for role, part in manifest.parts.items():
        if not is_derived(role) and role != "edits":
            attach(connection, folder.part_path(part), prefix + role)


def build_view(
    connection: duckdb.DuckDBPyConnection, manifest: Manifest, prefix: str = "", as_stored: bool = False
) -> View:
    """The relation over parts that `attach_parts` opened.

    Unless `as_stored`, bytes and short integers are widened, as the sum of two would overflow their type.
    """
    databases = ", ".join(literal(prefix + role) for role in manifest.parts)
    listing = connection.execute(
        "SELECT database_name, table_name, column_name, data_type FROM duckdb_columns() "
        f"WHERE database_name IN ({databases}) ORDER BY column_index"
    ).fetchall()
    columns: dict[tuple[str, str], list[str]] = {}
    kinds: dict[tuple[str, str, str], str] = {}
    for database, table, column, kind in listing:
        role = database.removeprefix(prefix)
        columns.setdefault((role, table), []).append(column)
        kinds[role, table, column] = kind

    def names_in(table: str) -> list[str]:
        found = [*columns.get((table, table), [])[1:], *columns.get(("delta", table), [])[1:]]
        return list({name.lower(): name for name in found}.values())

    attributes = names_in("attributes")
    names: dict[str, str] = {}
    analyses = {role: columns[role, "columns"][1:] for role in manifest.parts if role.startswith("analysis-")}
    found = [name for own in analyses.values() for name in own]
    for name in ("row", "key", "label", *names_in("statistics"), *found, "vector"):
        names[name] = free_name(name, [*attributes, *names.values()])

    def segment(delta: bool) -> tuple[str, dict[str, str]]:
        picked: list[str] = []
        types: dict[str, str] = {}

        def pick(role: str, table: str, alias: str, own: Iterable[str]) -> None:
            for name in own:
                shown = name if table == "attributes" else names[name]
                column, types[shown] = f"{alias}.{identifier(name)}", kinds[role, table, name]
                if types[shown] in _SHORT_INTEGERS and not as_stored:
                    column, types[shown] = f"{column}::BIGINT", "BIGINT"
                picked.append(f"{column} AS {identifier(shown)}")

        rows = "delta" if delta else "rows"
        source = f"{identifier(prefix + rows)}.rows AS rows"
        pick(rows, "rows", "rows", ("row", "key", "label"))
        for table in COLUMN_TABLES:
            role = "delta" if delta else table
            if (role, table) in columns:
                number, *rest = columns[role, table]
                pick(role, table, table, rest)
                source += f" LEFT JOIN {identifier(prefix + role)}.{table} AS {table}"
                source += f' ON {table}.{identifier(number)} = rows."row"'
        for role, own in analyses.items():  # by key, so that they outlast edits
            alias = identifier(role)
            pick(role, "columns", alias, own)
            results = f"{identifier(prefix + role)}.columns"
            if "stale" in manifest.parts:
                stale = f"{identifier(prefix + 'stale')}.stale WHERE role = {literal(role)}"
                results = f"(FROM {results} WHERE key NOT IN (SELECT key FROM {stale}))"
            source += f" LEFT JOIN {results} AS {alias} ON {alias}.key = rows.key"
        pick(rows, "rows", "rows", ["vector"])
        return f"SELECT {', '.join(picked)} FROM {source}", types

    sql, types = segment(delta=False)
    if "delta" not in manifest.parts:
        return View(sql, names, attributes, types)
    sql += f' WHERE rows."row" NOT IN (FROM {identifier(prefix + "delta")}.tombstones)'
    return View(f"{sql} UNION ALL BY NAME {segment(delta=True)[0]}", names, attributes, None)
