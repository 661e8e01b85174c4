"""Reading the DuckDB files that hold a version's truth, and the form that a model has in them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import numpy as np

from x2vec.compute.forking import ForkSafeLock
from x2vec.sql.connection import identifier, literal

if TYPE_CHECKING:
    import pyarrow as pa


def attach(connection: duckdb.DuckDBPyConnection, path: Path, name: str) -> None:
    connection.execute(f"ATTACH {literal(path)} AS {identifier(name)} (READ_ONLY)")


def model_tables(model: Mapping[str, Any]) -> dict[str, pa.Table]:
    """Arrow tables as they are, and each array as one flat column, with its shape in the table `arrays`."""
    import pyarrow as pa

    from x2vec.compute.arrow import from_texts

    tables, shapes = {}, {}
    for name, value in model.items():
        if isinstance(value, np.ndarray):
            flat = value.ravel()
            shapes[name] = " ".join(map(str, value.shape))
            value = pa.table(
                [from_texts(flat.tolist()) if flat.dtype.kind in "OU" else pa.array(flat)], ["value"]
            )
        tables[name] = value
    tables["arrays"] = pa.table(
        [from_texts(list(shapes)), from_texts(list(shapes.values()))], ["name", "shape"]
    )
    return tables


class StoredModel(Mapping[str, Any]):
    """What `model_tables` wrote, each entry read when first asked for. Arrays are read-only."""

    def __init__(self, fetch: Callable[[str], pa.Table], database: str) -> None:
        self._fetch, self._database = fetch, identifier(database)
        self._values: dict[str, Any] = {}
        self._lock = ForkSafeLock()
        self._shapes = dict(zip(*fetch(f"FROM {self._database}.arrays").to_pydict().values(), strict=True))
        listing = fetch(f"SELECT table_name FROM duckdb_tables() WHERE database_name = {literal(database)}")
        self._names = [name for name in listing.column(0).to_pylist() if name != "arrays"]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> Any:
        with self._lock:
            if name not in self._values:
                self._values[name] = self._read(name)
            return self._values[name]

    def _read(self, name: str) -> Any:
        from x2vec.compute.arrow import to_numpy

        if name not in self._names:
            raise KeyError(name)
        table = self._fetch(f"FROM {self._database}.{identifier(name)}")
        if name not in self._shapes:
            return table
        column = table["value"]
        array = np.array(column.to_pylist(), object) if "string" in str(column.type) else to_numpy(column)
        array.flags.writeable = False
        return array.reshape([int(length) for length in self._shapes[name].split()])
