import threading

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import x2vec
from x2vec.storage import packing
from x2vec.storage.filling import write_tables


def test_packed_bytes_read_as_plain_columns(tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "_LEAST_ROWS", 10)
    pixels = np.random.default_rng(0).integers(0, 256, (67, 40), np.uint8)
    table = pa.table({"c1": ["a", "b"] * 20, **{f'p"{at}': column for at, column in enumerate(pixels)}})
    table = table.append_column("gappy", pa.array([None, 7] * 20, pa.uint8()))
    store = x2vec.open(tmp_path)
    space = store.train_table("pixels", table, dim=3)
    with duckdb.connect(next(tmp_path.rglob("attributes-*")), read_only=True) as connection:
        assert len(connection.sql("FROM attributes_packed").columns) == 12
        assert connection.sql("SELECT * EXCLUDE (row) FROM attributes").to_arrow_table().equals(table)
    found = {int(hit.key) for hit in space.similar("0", k=40, where='"p""66" > 200')}
    assert found == set(np.flatnonzero(pixels[66] > 200)) - {0}
    differences = store.sql('SELECT "p""0" - "p""1" AS d FROM pixels ORDER BY key::INT')["d"]
    assert differences.to_pylist() == (pixels[0].astype(int) - pixels[1]).tolist()
    space.remove(["1"])
    store.compact()
    assert store.sql('SELECT sum("p""8") AS total FROM pixels')["total"][0].as_py() == int(
        np.delete(pixels[8], 1).sum()
    )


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
