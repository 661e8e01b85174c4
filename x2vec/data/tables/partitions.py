"""The columns that Spark, DuckDB and pandas write as folders: `sales/year=2024/shop=north/part-0.parquet`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from x2vec.data.tables.batch import Batch, Chooser, folded

_NULLS = ("__HIVE_DEFAULT_PARTITION__", "NULL")


def with_partitions(
    path: Path, read: Callable[[Chooser], Iterator[Batch]], choose: Chooser
) -> Iterator[Batch]:
    """What `read` gives for a file, with a column for each such folder. The file's own columns come first."""
    folders = list(takewhile(lambda name: "=" in name[1:], reversed(path.parent.parts)))
    values = {unquote(name): unquote(value) for name, value in (each.split("=", 1) for each in folders[::-1])}
    wanted: list[str] = []

    def choose_own(origin: str, names: list[str]) -> list[str]:
        taken = set(map(folded, names))
        further = [name for name in values if folded(name) not in taken]
        wanted[:] = choose(origin, [*names, *further])
        return [name for name in wanted if name not in further] or names[:1]

    for batch in read(choose_own if values else choose):
        cells = batch.cells
        for name in set(wanted).difference(cells.column_names):
            value = "" if values[name] in _NULLS else values[name]
            cells = cells.append_column(name, pa.repeat(pa.scalar(value, pa.large_string()), len(cells)))
        yield replace(batch, cells=cells.select(wanted)) if values else batch
