import csv
import gzip
import io
from datetime import date

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from x2vec.core.errors import DataError
from x2vec.core.progress import recorded_notices
from x2vec.data.tables import records, sniffer
from x2vec.data.tables.read import read_table
from x2vec.data.tables.settings import TableSettings

CLEAN = "id,name,price,day\n007,apple pie,1234.5,2024-01-02\n7,pear,-3.25,2024-02-13\nNA,fig,7,2024-03-04\n"
EXPECTED = {
    "id": ["007", "7", "NA"],
    "name": ["apple pie", "pear", "fig"],
    "price": [1234.5, -3.25, 7.0],
    "day": [date(2024, 1, 2), date(2024, 2, 13), date(2024, 3, 4)],
}
SEMICOLONS = CLEAN.replace(",", ";").replace("1234.5", "1.234,5").replace("3.25", "3,25")


@pytest.fixture
def read(tmp_path):
    def run(content, columns=None, name="t[1].csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, TableSettings(**options), columns)

    return run


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(records, "BLOCK", 16)
    monkeypatch.setattr(sniffer, "BLOCK", 16)


FORMS = {
    "clean": CLEAN,
    "mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": SEMICOLONS,
    "sep line": "sep=;\n" + SEMICOLONS,
    "title": "Sales, by day\n\n" + CLEAN,
    "title with a comma": "Sales, by day\nExported, today\n" + SEMICOLONS,
    "padded title": "Sales,,,\nExported,2024-05-01,,\n,,,\n" + CLEAN,
    "comments": "# a, b, c, d, e\n" + CLEAN,
    "group names": "Item,,Sale,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n7", "\n\n  \n,,,\n7") + "\n,,,\n",
    "padding": CLEAN.replace(",", " , "),
    "quotes after spaces": CLEAN.replace("pear", ' "pear"'),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters below the header": CLEAN.replace("\n", ",\n").replace("day,", "day"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "units": CLEAN.replace("day\n", "day\n-,,(EUR),-\n"),
    "joined files": CLEAN.replace("\n7", "\n\ufeffid,name,price,day\n7"),
    "ids kept from a spreadsheet": CLEAN.replace("007", '="007"'),
    "rule": CLEAN.replace("day\n", "day\n---,----,-----,---\n"),
    "total": CLEAN + "Total,,1238.25,\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_like_the_clean_one(read, form):
    assert read(FORMS[form]).typed().to_pydict() == EXPECTED


def test_compression_and_encoding(read):
    assert read(gzip.compress(CLEAN.encode()), name="t.CSV.gz").typed().to_pydict() == EXPECTED
    latin = "name,n\ncafé,1\n".encode("cp1252")
    assert read(latin, encoding="cp1252").text("name").to_pylist() == ["café"]
    with pytest.raises(DataError, match="`encoding`"):
        read(latin)


@pytest.mark.parametrize("odd", ["007", "+7", "0x7", "4.5", "70000000000000000000"])
def test_a_late_id_keeps_its_spelling(read, odd):
    table = read("id,n\n" + "7,1\n" * 30_000 + f"{odd},2\n")
    assert table.codes("ID ")[1].to_pylist() == ["7", odd]


def test_columns_of_integers_widen_when_they_must(read, small_blocks):
    rows = [[f"p{n}" for n in range(70)], *[["255"] * 70] * 20, ["40000", "-1", "0.5", *["0"] * 67]]
    typed = read("\n".join(map(",".join, rows))).typed()
    assert [typed[n].to_pylist()[-2:] for n in range(4)] == [[255, 40000], [255, -1], [255, 0.5], [255, 0]]


def test_apostrophes_and_inch_marks_join_no_rows(read):
    table = read("name,n\n'Tis,1\n12\" pizza,2\ndogs',3\n9\" pie,4\n")
    assert table.text("name").to_pylist() == ["'Tis", '12" pizza', "dogs'", '9" pie']


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "Line 4 .* 3 fields"),
        ("a,b\n1,2\n3,4\n5", "Line 4 .* 1 field,"),
        ('a,b\n1,"x\n2,"y\n3,z\n', "Line 2 .* `quotes=False`"),
        ('a,b\n1,x\n2,"y\n', "Line 3 .* quote"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "`header=False`"),
        ("1,2\n1,3\n", "`header=False`"),
        (",".join(f"c{n}" for n in range(100_001)), "limit is 100,000"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


def test_headers(read):
    assert read("1,2\n1,3\n", header=False).numbers("column2").tolist() == [2, 3]
    assert len(read("0.5,0.25\n1,3\n")) == 2
    assert read("land,2019,2020\nx,1,2\n").names == ["land", "2019", "2020"]
    assert read("0,1,2\n5,4,3\n").names == ["0", "1", "2"]
    assert read(",a,A,a_2\n0,1,2,3\n").names == ["column1", "a", "A_3", "a_2"]
    assert read("x,y\nu,v\n1,2\n", header_row=2).names == ["u", "v"]
    assert read('a\tb\n"x\t1\ny\t2\n', quotes=False).text("a").to_pylist() == ['"x', "y"]


def test_errors_count_lines_as_an_editor_does(read, small_blocks):
    table = read('a,b\n"x\r\ny",1\n\n' + "z,2\r\n" * 20 + "w,oops\n", rows="a <> 'z'")
    with pytest.raises(DataError, match='"b" has "oops" on line 25 '):
        table.numbers("b")


def test_pruning_keeps_rows_that_are_blank_only_in_the_chosen_columns(read):
    table = read("a,b\n1,x\n2,\n,\n3,y\n", ["B"])
    assert (table.names, table.text("b").to_pylist()) == (["b"], ["x", None, "y"])
    with pytest.raises(DataError, match=r'has no column "c"\. Its columns are a, b\.'):
        read("a,b\n1,2\n", ["c"])


def test_rows_filter(read):
    table = read(SEMICOLONS, ["name"], rows="PRICE > 0 and day < '2024-04-01' and id <> '7'")
    assert (table.names, table.rows_read, table.row_numbers.tolist()) == (["name"], 3, [0, 2])
    with pytest.raises(DataError, match='"about 3" on line 3'):
        read("a,b\n1,x\nabout 3,y\n", rows="a > 0")
    with pytest.raises(DataError, match="`date_format`"):
        read("a,b\n01/02/2024,x\n", rows="a > '2024-01-15'")
    with pytest.raises(DataError, match="None of the 3 rows"):
        read(CLEAN, rows="price > 1e9")


def test_files_are_joined_by_column_name(tmp_path):
    (tmp_path / "a.csv").write_text("id,n\n1,10\n")
    (tmp_path / "b.csv").write_text("N;ID;more\n2,5;007;x\n")
    with recorded_notices() as notices:
        table = read_table(tmp_path, TableSettings())
    assert table.typed().to_pydict() == {"id": ["1", "007"], "n": [10, 2.5], "more": [None, "x"]}
    assert "a.csv lacks" in notices[0]


@settings(
    derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.lists(st.text('ab",\n\r ;é'), min_size=1, max_size=20), st.sampled_from(["\n", "\r\n", "\r"]))
def test_any_cells_survive_any_block_boundary(read, small_blocks, cells, line_end):
    text = io.StringIO()
    rows = [("name", "n"), *((cell, at) for at, cell in enumerate(cells))]
    csv.writer(text, lineterminator=line_end, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    table = read(text.getvalue(), delimiter=",", header_row=1)
    assert table.text("name").to_pylist() == [cell.strip() or None for cell in cells]
    assert table.numbers("n").tolist() == list(range(len(cells)))


def test_ids_that_passed_through_floats_with_a_decimal_comma(tmp_path):
    (tmp_path / "sales.csv").write_text("customer;n\n17850,0;1\n12,0;2\n")
    assert read_table(tmp_path / "sales.csv", TableSettings()).text("customer").to_pylist() == ["17850", "12"]


def test_a_first_row_with_a_stray_word_or_gaps_is_not_taken_for_units(read):
    for first in ("x,oops,1", "x,-,-", ",oops,", ",NA,NA"):
        assert len(read(f"a,b,c\n{first}\ny,1,2\nz,3,4\n")) == 3
    assert len(read("a,b\nkg,cm\n1,2\n3,4\n")) == 2


def test_ids_agree_when_only_one_file_passed_through_floats(tmp_path):
    (tmp_path / "a.csv").write_text("who,n\n17.0,1\n,2\n")
    (tmp_path / "b.csv").write_text("who,n\n17,1\n18,2\n")
    assert read_table(tmp_path, TableSettings()).text("who").to_pylist() == ["17", None, "17", "18"]


def test_numbers_beside_a_word_are_stored_as_filters_read_them(read):
    table = read("price;code\n1,5;a\n1.200,50;1,5\ncall;b\n7;c\n;d\n").typed()
    assert table["price"].to_pylist() == ["1.5", "1200.5", "call", "7", None]
    assert table["code"][1].as_py() == "1,5"
