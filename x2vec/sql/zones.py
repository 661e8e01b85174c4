"""The zones of columns. DuckDB's TIMESTAMPTZ holds only instants, so a stored column's comment names one."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, cast

from x2vec.sql.connection import literal

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa

ZONED = "TIMESTAMP WITH TIME ZONE"
_BY_OFFSET = {
    "+03:30": "Asia/Tehran",
    "+04:30": "Asia/Kabul",
    "+05:30": "Asia/Kolkata",
    "+05:45": "Asia/Kathmandu",
    "+06:30": "Asia/Yangon",
    "+09:30": "Australia/Darwin",
}


def type_with_zone(kind: str, zone: str | None) -> str:
    """A DuckDB type, as filters and readers are given it."""
    return f"{ZONED} ({zone})" if kind == ZONED and zone else kind


def zone_in(kind: str) -> str | None:
    found = re.fullmatch(rf"{ZONED} \((.+)\)", kind)
    return found[1] if found else None


def zone_rules(zone: str) -> tzinfo:
    """Of a name such as Europe/Berlin, or of an offset."""
    from zoneinfo import ZoneInfo

    return cast(tzinfo, datetime.strptime(zone, "%z").tzinfo) if zone[0] in "+-" else ZoneInfo(zone)


def named_zone(zone: str) -> str:
    """As DuckDB takes it, which knows an offset only by a zone that has it."""
    if zone[0] not in "+-":
        return zone
    return _BY_OFFSET.get(zone, "UTC") if zone[-2:] != "00" else f"Etc/GMT{-int(zone[:3]):+}"


def stored_zones(connection: duckdb.DuckDBPyConnection, prefix: str = "") -> dict[str, str]:
    """By lower-case name, for the columns of the attached databases whose names have that prefix."""
    query = "SELECT lower(column_name), comment FROM duckdb_columns() WHERE comment IS NOT NULL"
    query += f" AND starts_with(database_name, {literal(prefix)})"
    return dict(connection.execute(query).fetchall())


def has_zones(table: pa.Table) -> bool:
    return any(getattr(kind, "tz", None) for kind in table.schema.types)


def with_zones(table: pa.Table, zones: Mapping[str, str]) -> pa.Table:
    """What DuckDB has returned in the machine's zone, in those of its columns."""
    import pyarrow as pa

    for at, field in enumerate(table.schema):
        if getattr(field.type, "tz", None):
            zone = zones.get(field.name.lower().removeprefix("x2vec_"), "UTC")
            table = table.set_column(at, field.name, table[at].cast(pa.timestamp("us", zone)))
    return table
