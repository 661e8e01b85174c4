import tarfile
import threading
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import x2vec
from x2vec.storage.filling import write_tables


def test_packed_columns_of_format_1_still_open(tmp_path):
    """0.1.0 wrote columns of bytes eight to a number, behind a view. See `stores/make_packed.py`."""
    with tarfile.open(Path(__file__).with_name("stores") / "format-1-packed.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    store, pixels = x2vec.open(tmp_path / "store"), np.arange(67 * 40).reshape(40, 67) ** 2 % 256
    with duckdb.connect(next(tmp_path.rglob("attributes-*")), read_only=True) as connection:
        assert len(connection.sql("FROM attributes_packed").columns) == 10
    space = store["pixels"]
    found = {int(hit.key) for hit in space.similar("0", k=40, where="column67 > 100")}
    assert found == set(np.flatnonzero(pixels[:, 66] > 100)) - {0}
    differences = store.sql("SELECT column1 - column2 AS d FROM pixels ORDER BY key::INT")["d"]
    assert differences.to_pylist() == (pixels[:, 0] - pixels[:, 1]).tolist()
    space.remove(["1"]).set_attributes({"key": ["0"], "column9": [300]})
    store.compact()
    assert store["pixels"].attributes()["column9"].to_pylist() == [300, *pixels[2:, 8]]


def test_a_small_budget_still_writes_a_run_of_long_texts(tmp_path):
    table = pa.table({"text": ["x"] * 30_000 + ["y" * 60_000] * 1200})
    write_tables(tmp_path / "t.duckdb", {"t": table}, budget=1e6)
    with duckdb.connect(tmp_path / "t.duckdb") as connection:
        assert connection.sql("SELECT sum(strlen(text)) FROM t").fetchall() == [(72_030_000,)]


def test_a_stopped_write_is_an_error_and_never_a_short_table(tmp_path):
    stop = threading.Event()
    stop.set()
    with pytest.raises(OSError, match="stopped"):
        write_tables(tmp_path / "t.duckdb", {"t": pa.table({"a": [1, 2]})}, stop=stop)
    for name in "uv":  # neither a failed write nor a finished one is in the way of the next
        write_tables(tmp_path / f"{name}.duckdb", {"t": pa.table({"a": [name]})})
        with duckdb.connect(tmp_path / f"{name}.duckdb") as connection:
            assert connection.sql("FROM t").fetchall() == [(name,)]
