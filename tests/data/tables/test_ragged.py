import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from x2vec.core.errors import DataError, UsageError
from x2vec.data.tables.ragged import read_ragged
from x2vec.data.tables.settings import TableSettings

LINES = "milk,bread,jam\ntea\nmilk,tea\nbread,jam\n"
BASKETS = [line.split(",") for line in LINES.split()]


@pytest.fixture
def read(tmp_path):
    def run(text, name="baskets.csv", **options):
        (tmp_path / name).write_text(text)
        return read_ragged(tmp_path / name, TableSettings(**options)).to_pylist()

    return run


@pytest.mark.parametrize("delimiter", ",;\t")
def test_ragged_rows(tmp_path, delimiter):
    path = tmp_path / "baskets.csv"
    path.write_text('milk\r\n"a# b", 007 ,,NA\n\n,,\nmilk,7,'.replace(",", delimiter).replace("#", ","))
    assert read_ragged(path, TableSettings()).to_pylist() == [["milk"], ["a, b", "007", "NA"], ["milk", "7"]]
    with pytest.raises(UsageError, match="`per_line`"):
        read_ragged(path, TableSettings(rows="a > 1"))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_lines_without_quotes_split_as_those_with(tmp_path, ending):
    path, text = tmp_path / "baskets.csv", ending.join(["milk, bread ,,", "", ",", "007,NA", "LAST"])
    for last in ("tea", '"tea"'):
        path.write_bytes(text.replace("LAST", last).encode())
        assert read_ragged(path, TableSettings()).to_pylist() == [["milk", "bread"], ["007", "NA"], ["tea"]]


@pytest.mark.parametrize(
    "above",
    [
        "Shop report,,\n,,\n",
        "Baskets\n\nExported on,2024-01-02\n\n",
        "# Exported: today\n# Source: tills, web\n",
        "Item 1,Item 2,Item 3\n",
        "Baskets\n\n0,1,2\n",
    ],
)
def test_titles_and_numbered_names_are_no_baskets(read, above):
    assert read(above + LINES) == BASKETS
    assert len(read(above + LINES, header=False)) > len(BASKETS)


@pytest.mark.parametrize("first", ["Item(s),Item 1,Item 2,Item 3", ",0,1,2"])
def test_a_column_of_counts_or_row_numbers_holds_no_items(read, first):
    assert read("\n".join([first, *(f"{n},{line}" for n, line in enumerate(LINES.split()))])) == BASKETS


@pytest.mark.parametrize(
    "text",
    [
        "milk\n\n" + LINES,
        "nuts,figs\n\n" + LINES,
        "0,1,2\n3,4\n5,6\n",
        "sku1,sku2\nsku3,tea\n",
        "#1 mug\n" + LINES,
    ],
)
def test_a_first_basket_is_kept(read, text):
    assert read(text) == [line.split(",") for line in text.splitlines() if line]


def test_a_workbook_has_a_basket_in_each_row(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Shop report"], [], *BASKETS, [7, 8]):
        book.active.append(row)
    book.save(tmp_path / "baskets.xlsx")
    assert read_ragged(tmp_path / "baskets.xlsx", TableSettings()).to_pylist() == [*BASKETS, ["7", "8"]]


def test_other_formats_are_not_split_as_text(read):
    with pytest.raises(DataError, match="brackets"):
        read("['milk', 'tea']\n['jam']\n")
    with pytest.raises(DataError, match="neither"):
        read('["milk", "tea"]\n', "baskets.jsonl")


def test_baskets_in_memory_lose_their_padding():
    frame, lists = pd.DataFrame([dict(enumerate(basket)) for basket in BASKETS]), pa.array(BASKETS)
    for source in (frame, frame.to_numpy().tolist(), lists, pa.table({"a": lists}), dict(enumerate(BASKETS))):
        assert read_ragged(source, TableSettings()).to_pylist() == BASKETS
    assert read_ragged(np.array([[7, 8, np.nan]]), TableSettings()).to_pylist() == [["7", "8"]]
