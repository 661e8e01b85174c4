"""Users' SQL over the whole store."""

from __future__ import annotations

from concurrent.futures import wait
from functools import partial
from itertools import count

import duckdb
import pyarrow as pa

from x2vec.compute.threads import Pool
from x2vec.core import progress
from x2vec.core.errors import NotFoundError, StoreError, UsageError
from x2vec.sql.connection import connect, identifier, literal, seal
from x2vec.sql.zones import named_zone, stored_zones
from x2vec.storage.checksums import damage, damaged_roles, reading_parts
from x2vec.storage.folder import SpaceFolder, StoreFolder
from x2vec.storage.manifest import Manifest
from x2vec.storage.version import open_version
from x2vec.storage.view import attach_parts, build_view


def _add_view(connection: duckdb.DuckDBPyConnection, folder: SpaceFolder, manifest: Manifest) -> Manifest:
    prefix = f"{folder.name} {manifest.version} "
    with reading_parts(folder, manifest):
        try:
            attach_parts(connection, folder, manifest, prefix)
            view = build_view(connection, manifest, prefix)
        except duckdb.Error:
            for role in manifest.parts:  # listing the next space's columns would read these too
                connection.execute(f"DETACH DATABASE IF EXISTS {identifier(prefix + role)}")
            raise
    row = identifier(view.names["row"])
    connection.execute(f"CREATE VIEW {identifier(folder.name)} AS SELECT * EXCLUDE ({row}) FROM ({view.sql})")
    return manifest


def sql(store: StoreFolder, query: str) -> pa.Table:
    """Run one SELECT, with each space as a view and no file within reach."""
    if any("\ud800" <= character <= "\udfff" for character in query):
        raise UsageError("The query holds a character that is not text.")
    opened: dict[SpaceFolder, Manifest] = {}
    with connect() as connection:
        try:
            statements = connection.extract_statements(query)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise UsageError("sql runs one SELECT statement. It cannot change the store.")
            for folder in map(partial(SpaceFolder, store), store.names()):
                try:
                    opened[folder] = open_version(folder, None, partial(_add_view, connection, folder))
                except (NotFoundError, StoreError) as error:  # the other spaces can still be queried
                    progress.notice(error.message)
            # DuckDB has one zone for a query: that of the columns, where those of the named spaces agree.
            zones = {
                zone
                for folder in opened
                if folder.name.lower() in query.lower()
                for zone in stored_zones(connection, f"{folder.name} ").values()
            }
            connection.execute(
                f"SET TimeZone = {literal(named_zone(zones.pop()) if len(zones) == 1 else 'UTC')}"
            )
            seal(connection)
            table = _interruptible(connection, query)
        except duckdb.OutOfMemoryException as error:
            raise MemoryError(str(error).splitlines()[0]) from error
        except duckdb.Error as error:
            for folder, manifest in opened.items() if _may_be_damage(error) else ():
                if folder.name.lower() in query.lower() and (roles := damaged_roles(folder, manifest)):
                    raise damage(folder, roles) from error
            raise UsageError(" ".join(str(error).split("\n\nLINE")[0].split())) from None
    return table.rename_columns(_distinct(table.column_names))


def _may_be_damage(error: duckdb.Error) -> bool:
    """A mistake in the query is not worth reading every part for."""
    return not isinstance(error, duckdb.ProgrammingError | duckdb.DataError)


def _interruptible(connection: duckdb.DuckDBPyConnection, query: str) -> pa.Table:
    """On a thread of its own, since DuckDB hears no Ctrl-C while it fills an Arrow table."""
    with Pool(1) as pool:
        running = pool.submit(lambda: connection.sql(query).to_arrow_table())
        try:
            return running.result()
        finally:
            while not running.done():
                connection.interrupt()
                wait([running], timeout=0.05)


def _distinct(names: list[str]) -> list[str]:
    """`key, key` as `key, key_1`: in JSON and Parquet, one would hide the other."""
    found: list[str] = []
    for name in names:
        spellings = (f"{name}_{number}" for number in count(1))
        found.append(next(s for s in spellings if s not in names + found) if name in found else name)
    return found
