import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from x2vec.compute.spill import working_within
from x2vec.core.errors import DataError
from x2vec.core.progress import recorded_notices
from x2vec.data.features.matrix import fit_features
from x2vec.data.features.settings import FeatureSettings
from x2vec.data.tables import formats, read, records
from x2vec.data.tables.cell_store import CellStore
from x2vec.data.tables.settings import TableSettings

ROWS = 3000


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "size": np.where(random.random(ROWS) < 0.1, np.nan, random.normal(size=ROWS).round(4)),
            "count": random.integers(0, 500, ROWS),
            "city": random.choice(["Oslo", "Lima", "Pune"], ROWS),
            "open": random.random(ROWS) < 0.5,
            "code": [f"{row:05}" for row in range(ROWS)],
        }
    )


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(records, "BLOCK", 10_000)
    monkeypatch.setattr(formats, "_BATCH_CELLS", 1)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "duckdb"])
def test_a_table_on_disk_reads_as_in_memory_and_holds_none(
    tmp_path, monkeypatch, frame, small_batches, suffix
):
    path, settings = tmp_path / f"t.{suffix}", FeatureSettings(rows="count > 3")
    if suffix == "duckdb":
        duckdb.connect(path).execute("CREATE TABLE t AS FROM frame").close()
    else:
        getattr(frame, f"to_{suffix}")(path, index=False)
    expected = read.read_table(frame, settings)
    matrix, typed = np.asarray(fit_features(expected, settings).matrix), expected.typed().to_pydict()
    monkeypatch.setattr(read, "budget", lambda: 0)
    before = pa.total_allocated_bytes()
    table = read.read_table(path, settings)
    features, attributes = fit_features(table, settings), table.typed()
    assert pa.total_allocated_bytes() - before < ROWS
    np.testing.assert_allclose(np.asarray(features.matrix), matrix, atol=1e-6)
    assert attributes.to_pydict() == typed


def test_room_fills_memory_first():
    room, values = CellStore(1000), np.arange(100.0)
    first, second = room.keep(values), room.keep(values)
    assert first is values
    assert not np.shares_memory(second, values)
    np.testing.assert_array_equal(second, values)


def test_an_array_in_batches_names_its_rows(tmp_path, small_batches):
    array = np.ones((ROWS, 2))
    array[2000, 1] = np.inf
    np.save(tmp_path / "t.npy", array)
    with pytest.raises(DataError, match="in row 2,001"):
        read.read_table(tmp_path / "t.npy", TableSettings()).numbers("column2")


def test_a_format_that_cannot_stream_says_so(tmp_path, frame):
    pd.concat([frame] * 5).to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    with working_within("1MB"), recorded_notices() as notices:
        read.read_table(tmp_path / "t.jsonl", TableSettings())
    assert "beyond --memory" in notices[0]


@pytest.mark.parametrize(("gap", "line"), [("", "30,002"), ("\n", "30,003")])
def test_joined_batches_keep_their_line_numbers(tmp_path, small_batches, gap, line):
    (tmp_path / "t.csv").write_text("a,b\n" + "1.5,x\n" * 29_990 + gap + "1.5,x\n" * 10 + "oops,x\n")
    with working_within("1MB"), pytest.raises(DataError, match=f"on line {line}"):
        read.read_table(tmp_path / "t.csv", TableSettings()).numbers("a")
