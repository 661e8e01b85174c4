"""Tables as other programs hand them over."""

from decimal import Decimal

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from x2vec.core.errors import DataError
from x2vec.data.tables.read import read_table
from x2vec.data.tables.settings import TableSettings

LONG_IDS = [1_700_000_000_000_000_003 + 7 * step for step in range(4)]


def read(source, columns=None, **options):
    return read_table(source, TableSettings(**options), columns)


def test_long_ids_in_rows_stay_exact_beside_floats():
    assert read([(each, 0.5) for each in LONG_IDS]).text("column1").to_pylist() == list(map(str, LONG_IDS))


@pytest.mark.parametrize("ids", [np.array(LONG_IDS, float), np.float32([3, 2**24 + 2]), ["7", "1.7e+18"]])
def test_ids_that_a_float_has_rounded_are_refused(store, ids):
    table = {"id": ids, "x": np.arange(len(ids)) ** 0.5}
    for use in (
        lambda: store.train_table("s", table, key="id"),
        lambda: store.train_items("s", table, item="id", basket="x"),
        lambda: store.train_graph("s", table),
    ):
        with pytest.raises(DataError, match="has rounded these ids"):
            use()


def test_a_decimals_scale_is_no_part_of_its_value(store):
    ids = pa.array([Decimal(17850), Decimal(0), Decimal(120)], pa.decimal128(20, 8))
    prices = pa.array([Decimal("1.10"), Decimal("20.00"), Decimal("0.05")])
    space = store.import_vectors("s", pa.table({"key": ids, "price": prices, "vector": np.eye(3).tolist()}))
    assert space.keys == ["17850", "0", "120"]
    assert space.attributes()["price"].to_pylist() == [1.1, 20, 0.05]


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in (
        [],
        [None, "order", "sku", "zip"],
        [None, "A", 123, 21340001],
        [None, None, 45678],
        [None, "B", 7],
    ):
        sheet.append(row)
    sheet.merge_cells("B3:B4")
    for place in "C3", "C4", "C5":
        sheet[place].number_format = "00000" if place == "C3" else "[$-409]00000;@"
    sheet["D3"].number_format = r"00000\-0000"
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx").typed().to_pydict() == {
        "order": ["A", "A", "B"],
        "sku": ["00123", "45678", "00007"],
        "zip": ["02134-0001", None, None],
    }


def test_a_header_may_be_merged_over_two_rows(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in ["id", "length", "mass"], [None, "(mm)", "(g)"], ["a", 1, 2], ["b", 3, 4]:
        sheet.append(row)
    sheet.merge_cells("A1:A2")
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx").typed().to_pydict() == {
        "id": ["a", "b"],
        "length": [1, 3],
        "mass": [2, 4],
    }


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_partition_folders_are_columns(tmp_path, form):
    rows = "VALUES (2023, 'a/b c', 1), (2024, 'north', 2), (2024, NULL, 3)"
    folder = tmp_path / "n=9" / "sales"
    folder.parent.mkdir()
    duckdb.execute(
        f"COPY (FROM ({rows}) t(year, shop, n)) TO '{folder}' (FORMAT {form}, PARTITION_BY (year, shop))"
    )
    for name in "_SUCCESS", "_committed_17", "._SUCCESS.crc":
        (folder / name).touch()
    found = read(folder).typed().sort_by("n").to_pydict()
    assert found == {"n": [1, 2, 3], "year": [2023, 2024, 2024], "shop": ["a/b c", "north", None]}
    assert read(folder, ["SHOP"], rows="year < 2024").typed().to_pydict() == {"shop": ["a/b c"]}


def test_a_folder_never_overwrites_a_files_own_column(tmp_path):
    (tmp_path / "user=x").mkdir()
    (tmp_path / "user=x" / "t.csv").write_text("User,n\nann,1\n")
    assert read(tmp_path).typed().to_pydict() == {"User": ["ann"], "n": [1]}


def test_json_values_keep_their_digits(tmp_path):
    lines = (
        '{"id": 1700000000000000003, "n": 1.0, "s": "1.10"}\n\n{"id": 123456789012345678901234, "n": NaN}\n'
    )
    (path := tmp_path / "t.jsonl").write_text(lines + '{"id": 7, "n": 2.5e-7, "s": null}')
    table = read(path)
    assert table.text("id").to_pylist() == ["1700000000000000003", "123456789012345678901234", "7"]
    assert table.typed(["n"])["n"].to_pylist() == [1, None, 2.5e-7]
    assert table.text("s").to_pylist() == ["1.10", None, None]
    assert table.left_out()["s"].tolist() == [False, True, False]
    path.write_text(lines + '{"id": 7,,}')
    with pytest.raises(DataError, match=r"Line 4 .* not valid JSON"):
        read(path)


def test_utf_16_without_a_mark_is_not_misread(tmp_path):
    (tmp_path / "t.csv").write_bytes("id,n\n1,2\n".encode("utf-16-le"))
    with pytest.raises(DataError, match="`encoding`"):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("name", "values", "use"),
    [
        ("candidate_salary", [25_000, 55_000], "number"),
        ("update_count", [25_000, 55_000], "number"),
        ("sales_to_date", [25_000, 55_000], "number"),
        ("sentiment_bytes", [1.1e9, 1.7e9], "number"),
        ("hireDate", [25_000, 55_000], "left out: date"),
        ("created_at", [1.1e9, 1.7e9], "left out: date"),
        ("dateHour", [2024010100, 2024020523], "left out: date"),
        ("total", [1.0, 1 + 2e-16, 1 - 2e-16], "left out: constant"),
        ("total", np.float32([0.3, 0.30000004]), "left out: constant"),
        ("tiny", [1e-20, 2e-20], "number"),
        ("close", [1.0, 1 + 1e-9], "number"),
    ],
)
def test_a_columns_use_goes_by_its_words_and_its_values(store, name, values, use):
    frame = pd.DataFrame({name: np.resize(values, 12), "x": np.arange(12) ** 0.5})
    assert store.train_table("s", frame).info()["report"]["columns"][0]["used_as"] == use
