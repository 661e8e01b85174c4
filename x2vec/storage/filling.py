"""Writing Arrow tables to a new DuckDB file."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping
from itertools import takewhile
from pathlib import Path

import pyarrow as pa

from x2vec.compute.threads import spans, thread_count
from x2vec.sql.connection import connect, identifier, literal
from x2vec.storage.packing import Packing

_SMALL_FILE = 2**22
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
    # Each column of each row group takes a block at least, so large blocks suit only long, narrow tables.
    block = 2**14 if sum(sizes) < _SMALL_FILE or width > _WIDE else 2**18
    group = 16_384 if length < 500_000 or block == 2**14 else 122_880
    group = (
        int(min(group, max(budget / (_GROUPS_HELD * row_size * _VECTOR), 1) * _VECTOR)) // _VECTOR * _VECTOR
    )
    layout = f"STORAGE_VERSION 'v1.4.0', BLOCK_SIZE {block}, ROW_GROUP_SIZE {group}"
    with connect() as connection:
        # Vectors do not compress, and finding that out would take most of the time.
        connection.execute("SET force_compression = 'uncompressed'")
        if sum(sizes) > budget:
            largest = max(t[span].nbytes for t in tables.values() for span in spans(len(t), group))
            each = max(_GROUPS_HELD * (largest + width * block), _LEAST_MEMORY)
            threads = max(min(thread_count(), int(budget // each)), 1)
            connection.execute(f"SET threads = {threads}; SET memory_limit = '{max(budget, each):.0f}B'")
        connection.execute(f"ATTACH {literal(path)} AS part ({layout}); USE part")
        for name, table in tables.items():
            packing = Packing(table)
            stored = f"{name}_packed" if (packs := name == "attributes" and packing.is_worthwhile) else name
            connection.register("incoming", _Batches(table, group, packing.pack if packs else None, stopped))
            connection.execute(f"CREATE TABLE {identifier(stored)} AS FROM incoming")
            if stopped():
                raise OSError(f"Writing {path.name} was stopped")
            if packs:
                connection.execute(f"CREATE VIEW {identifier(name)} AS {packing.view(stored)}")
        connection.execute("CHECKPOINT part")  # close() would hide its failure
    if path.with_name(path.name + ".wal").exists():
        raise OSError(f"DuckDB could not finish {path.name}")


class _Batches:
    """A table for `register`, each batch changed as it is drawn, which ends early once `stopped`."""

    def __init__(
        self,
        table: pa.Table,
        rows: int,
        change: Callable[[pa.RecordBatch], pa.RecordBatch] | None,
        stopped: Callable[[], bool],
    ) -> None:
        self._table, self._rows, self._change, self._stopped = table, rows, change, stopped

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        batches: Iterator[pa.RecordBatch] = iter(self._table.to_reader(self._rows))
        schema = self._table.schema
        if self._change:
            schema = self._change(next(iter(self._table.to_reader(1)))).schema
            batches = map(self._change, batches)
        wanted = takewhile(lambda _: not self._stopped(), batches)
        return pa.RecordBatchReader.from_batches(schema, wanted).__arrow_c_stream__(requested_schema)
