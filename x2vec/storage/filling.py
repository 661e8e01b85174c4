"""Writing Arrow tables to a new DuckDB file."""

import math
import threading
from collections.abc import Callable, Mapping
from itertools import takewhile
from pathlib import Path

import pyarrow as pa

from x2vec.compute.threads import spans, thread_count
from x2vec.sql.connection import borrowed, identifier, literal

_SMALL_FILE = 2**22
_MODEST_FILE = 2**25
_WIDE = 64
_VECTOR = 2048  # DuckDB's row groups are multiples of this
# A thread holds the row group that it fills, the one that it writes, and a block or two for each column.
_GROUPS_HELD = 4
_LEAST_MEMORY = 48e6


def write_tables(
    path: Path, tables: Mapping[str, pa.Table], budget: float = math.inf, stop: threading.Event | None = None
) -> None:
    """Write a new file that DuckDB 1.4 and later can open. Each table keeps the order of its rows.

    DuckDB is held to about `budget` bytes. Once `stop` is set, the writing soon ends in an `OSError`.
    """
    stopped = (stop or threading.Event()).is_set
    sizes = [table.nbytes for table in tables.values()]
    width, length = max(table.num_columns for table in tables.values()), max(map(len, tables.values()))
    row_size = max(size / max(len(table), 1) for size, table in zip(sizes, tables.values(), strict=True)) + 1
    is_narrow = sum(sizes) >= _SMALL_FILE and width <= _WIDE
    group = 122_880 if is_narrow and length >= 500_000 else 16_384
    group = (
        int(min(group, max(budget / (_GROUPS_HELD * row_size * _VECTOR), 1) * _VECTOR)) // _VECTOR * _VECTOR
    )
    # Large blocks are faster, but each column of each row group takes one at least, and so should fill it.
    filled = min(group, length) * row_size / width if sum(sizes) >= _SMALL_FILE else 1
    block = 2**18 if is_narrow else 2 ** min(max(int(math.log2(1.1 * filled)), 14), 17)
    layout = f"STORAGE_VERSION 'v1.4.0', BLOCK_SIZE {block}, ROW_GROUP_SIZE {group}"
    # A database that has written much keeps some of the memory.
    with borrowed(returned=sum(sizes) <= min(budget, _MODEST_FILE)) as connection:
        # Vectors do not compress, and finding that out would take most of the time.
        connection.execute("SET force_compression = 'uncompressed'")
        if sum(sizes) > budget:
            largest = max(t[span].nbytes for t in tables.values() for span in spans(len(t), group))
            each = max(_GROUPS_HELD * (largest + width * block), _LEAST_MEMORY)
            threads = max(min(thread_count(), int(budget // each)), 1)
            connection.execute(f"SET threads = {threads}; SET memory_limit = '{max(budget, each):.0f}B'")
        connection.execute(f"ATTACH {literal(path)} AS part ({layout}); USE part")
        for name, table in tables.items():
            connection.register("incoming", _Batches(table, group, stopped))
            connection.execute(f"CREATE TABLE {identifier(name)} AS FROM incoming")
            if stopped():
                raise OSError(f"Writing {path.name} was stopped")
            for field in table.schema:
                if zone := getattr(field.type, "tz", None):  # DuckDB keeps only the instants
                    column = f"{identifier(name)}.{identifier(field.name)}"
                    connection.execute(f"COMMENT ON COLUMN {column} IS {literal(zone)}")
        connection.execute("CHECKPOINT part")  # detaching would hide its failure
        connection.unregister("incoming")
        connection.execute("USE memory; DETACH part")
    if path.with_name(path.name + ".wal").exists():
        raise OSError(f"DuckDB could not finish {path.name}")


class _Batches:
    """A table for `register`, which ends early once `stopped`."""

    def __init__(self, table: pa.Table, rows: int, stopped: Callable[[], bool]) -> None:
        self._table, self._rows, self._stopped = table, rows, stopped

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        wanted = takewhile(lambda _: not self._stopped(), self._table.to_reader(self._rows))
        return pa.RecordBatchReader.from_batches(self._table.schema, wanted).__arrow_c_stream__(
            requested_schema
        )
