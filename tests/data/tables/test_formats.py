import json
from datetime import datetime

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from x2vec.core.errors import DataError
from x2vec.data.tables.read import read_table
from x2vec.data.tables.settings import TableSettings

COLUMNS = {
    "id": [123, 7, 8],
    "name": ["007", None, "NA"],
    "price": [1.234, None, 3.0],
    "when": [datetime(2024, 1, 2, 10), datetime(2024, 2, 3, 11), None],
    "ok": [True, False, True],
}
RECORDS = pa.table(COLUMNS).to_pylist()


def write_workbook(path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Sales")
    for row in [["A title"], [], list(COLUMNS), *(list(record.values()) for record in RECORDS)]:
        sheet.append(row)
    book.save(path)
    return book


def write_database(path):
    with duckdb.connect(path) as connection:
        connection.register("source", pa.table(COLUMNS))
        connection.execute("CREATE TABLE sales AS FROM source")


WRITERS = {
    "t.parquet": lambda path: pq.write_table(pa.table(COLUMNS), path, row_group_size=2),
    "t.jsonl": lambda path: path.write_text("\n\n".join(json.dumps(row, default=str) for row in RECORDS)),
    "t.json": lambda path: path.write_text(json.dumps(RECORDS, default=str, indent=1)),
    "t.xlsx": write_workbook,
    "t.duckdb": write_database,
}
OBJECTS = {
    "dict": lambda: COLUMNS,
    "records": lambda: RECORDS,
    "arrow": lambda: pa.table(COLUMNS),
    "pandas": lambda: pd.DataFrame(COLUMNS).astype({"name": "category"}).set_index("id"),
    "polars": lambda: pl.DataFrame(COLUMNS).with_columns(pl.col("name").cast(pl.Categorical)),
}


def check(source):
    table = read_table(source, TableSettings())
    assert table.typed().to_pydict() == COLUMNS
    assert table.text("id").to_pylist() == ["123", "7", "8"]
    assert read_table(source, TableSettings(rows="price > 2"), ["NAME"]).typed().to_pydict() == {
        "name": ["NA"]
    }


@pytest.mark.parametrize("name", WRITERS)
def test_files(tmp_path, name):
    WRITERS[name](tmp_path / name)
    check(tmp_path / name)


@pytest.mark.parametrize("kind", OBJECTS)
def test_objects(kind):
    check(OBJECTS[kind]())


@pytest.mark.parametrize("name", [*WRITERS, "t.npy", "t.pkl"])
def test_damaged_files_are_named(tmp_path, name):
    (tmp_path / name).write_text("not what the suffix says")
    with pytest.raises(DataError, match=name):
        read_table(tmp_path / name, TableSettings())


def test_several_sheets_need_a_choice(tmp_path):
    path = tmp_path / "t.xlsx"
    book = write_workbook(path)
    book.active.append(["notes"])
    book.save(path)
    with pytest.raises(DataError, match="`sheet`: Sheet, Sales"):
        read_table(path, TableSettings())
    assert len(read_table(path, TableSettings(sheet="sales"))) == 3


def test_a_number_left_as_text_in_a_workbook_is_not_guessed(tmp_path):
    book = openpyxl.Workbook()
    for row in [["mass", "ratio"], ["3.750", 1.234], [3800, 2]]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(DataError, match="`decimal`"):
        read_table(tmp_path / "t.xlsx", TableSettings()).numbers("mass")
    settled = read_table(tmp_path / "t.xlsx", TableSettings(decimal=",")).typed()
    assert settled.to_pydict() == {"mass": [3750, 3800], "ratio": [1.234, 2]}


def test_pandas_own_types_become_their_text():
    frame = pd.DataFrame(
        {"bin": pd.cut([1, 9], [0, 2]), "month": pd.PeriodIndex(["2020-01", None], freq="M")}
    )
    assert read_table(frame, TableSettings()).typed().to_pydict() == {
        "bin": ["(0.0, 2.0]", None],
        "month": ["2020-01", None],
    }


def test_json_keys_may_come_and_go(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"a": 1}\n{"b": [1], "A": "007"}\n{}')
    table = read_table(tmp_path / "t.jsonl", TableSettings())
    assert table.typed().to_pydict() == {"a": ["1", "007", None], "b": [None, "[1]", None]}


def test_arrays(tmp_path):
    path, array = tmp_path / "t.npy", np.arange(900, dtype=">f4").reshape(300, 3)
    np.save(path, array)
    for source in (path, array, array.tolist()):
        np.testing.assert_array_equal(read_table(source, TableSettings()).numbers("column2"), array[:, 1])
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f4", "fortran_order": False, "shape": (10**9, 100)}
        )
    with pytest.raises(DataError, match="truncated"):
        read_table(path, TableSettings())
    np.save(path, np.array([{}]))
    with pytest.raises(DataError, match="pickled"):
        read_table(path, TableSettings())
