from datetime import datetime

import numpy as np
import pytest

from x2vec.core.errors import DataError
from x2vec.data.tables.read import read_table
from x2vec.data.tables.settings import TableSettings

NAN = np.nan


def table_of(values, **options):
    return read_table(
        {"x": values.split("|") if isinstance(values, str) else values}, TableSettings(**options)
    )


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("1|-2.5|1e3|.5", [1, -2.5, 1000, 0.5]),
        (" 1 |NA|?||n/a|NaN", [1, NAN, NAN, NAN, NAN, NAN]),
        ("1,5|1.234|1.234,5", [1.5, 1234, 1234.5]),
        ("1.5|1,234|12,34,567", [1.5, 1234, 1234567]),
        ("1\u00a0234,5|2", [1234.5, 2]),
        ("1'234.5|0.125", [1234.5, 0.125]),
        ("0,125|1,250", [0.125, 1.25]),
        ("(3.5)|2-|\u22121", [-3.5, -2, -1]),
        ("$1,200.50|-$3|4", [1200.5, -3, 4]),
        ("12 kg|3.5 kg|", [12, 3.5, NAN]),
        ("TRUE|false|", [1, 0, NAN]),
    ],
)
def test_numbers(values, expected):
    np.testing.assert_array_equal(table_of(values).numbers("x"), expected)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("1|2|ten", '"ten" in row 3'),
        ("1|inf", '"inf" in row 2'),
        ([1.0, np.inf], '"inf" in row 2'),
        ("1|2|5 million", '"5 million"'),
        ("1 kg|5 g", '"1 kg"'),
        ("1.5|2.5|1,5", '"1,5"'),
        ("7|1,234", '"1,234" in row 2.*`decimal`'),
    ],
)
def test_what_is_no_number(values, message):
    with pytest.raises(DataError, match=message):
        table_of(values).numbers("x")


def test_options_settle_numbers(tmp_path):
    assert table_of("1,234", decimal=",").numbers("x") == 1.234
    assert table_of("1.234", decimal=",").numbers("x") == 1234
    assert np.isnan(table_of("Unknown|-999.0", missing=["unknown", "-999"]).numbers("x")).all()
    path = tmp_path / "t.csv"
    path.write_text("a;b\n1.234;2,5\n")
    assert read_table(path, TableSettings(), ["a"]).numbers("a") == 1234
    path.write_text("a;b\n1.234;2\n")
    with pytest.raises(DataError, match="`decimal`"):
        read_table(path, TableSettings()).numbers("a")


@pytest.mark.parametrize(
    "value",
    [
        "2024-01-31 18:30",
        "2024-01-31T19:30:00+01:00",
        "2024-01-31 13:00:00.000 -0530",
        "2024/1/31 18:30:00 UTC",
        "31/01/2024 18:30",
        "1/31/2024 6:30 PM",
        "1/31/24 18:30",
        "31.01.24 18:30",
        "31-Jan-24 18:30",
        "Wed, 31 Jan 2024 18:30:00 GMT",
        "January 31st, 2024 6:30pm",
        "1706725800",
        "1706725800000",
        "20240131183000",
        1706725800,
        1706725800 * 10**9,
    ],
)
def test_times(value):
    assert table_of([value, None]).times("x").to_pylist() == [datetime(2024, 1, 31, 18, 30), None]


@pytest.mark.parametrize(
    ("values", "date_format", "first"),
    [
        ("01/02/2024|13/02/2024", None, datetime(2024, 2, 1)),
        ("01/02/2024|02/13/2024", None, datetime(2024, 1, 2)),
        ("01/02/24", "dmy", datetime(2024, 2, 1)),
        ("01/02/24", "ymd", datetime(2001, 2, 24)),
        ("3 Sept 2024", None, datetime(2024, 9, 3)),
        ("01022024", "%d%m%Y", datetime(2024, 2, 1)),
        ("45322.5", "excel", datetime(2024, 1, 31, 12)),
        ("20240229", None, datetime(2024, 2, 29)),
    ],
)
def test_order_of_day_and_month(values, date_format, first):
    assert table_of(values, date_format=date_format).times("x")[0].as_py() == first


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("01/01/2024|01/02/2024", '"01/02/2024" in row 2.*`date_format` dmy or mdy'),
        ("24/01/31", "dmy or ymd"),
        ("13/01/2024|01/13/2024", "row"),
        ("2024-01-01|2023-02-29", '"2023-02-29" in row 2'),
        ("2024-01-01|soon", '"soon" in row 2'),
        ("45322", "`date_format` excel"),
    ],
)
def test_what_is_no_time(values, message):
    with pytest.raises(DataError, match=message):
        table_of(values).times("x")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (" a |NA||007|7", ["a", "NA", None, "007", "7"]),
        ("17850.0||12.0", ["17850", None, "12"]),
        ("1.0|1.5", ["1.0", "1.5"]),
        ("1.0|1", ["1.0", "1"]),
        ("cafe\u0301|café", ["café", "café"]),
        ([123.0, NAN, 1e17, 0.1], ["123", None, "100000000000000000", "0.1"]),
        ([7, "7A", None], ["7", "7A", None]),
    ],
)
def test_ids(values, expected):
    assert table_of(values).text("x").to_pylist() == expected


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ("1|NA|3.0", "int64", [1, None, 3]),
        ("1.5|", "double", [1.5, None]),
        ("True|false|", "bool", [True, False, None]),
        ("9007199254740993|1", "int64", [9007199254740993, 1]),
        ("01234|12345", "large_string", ["01234", "12345"]),
        ("+4915112345678", "large_string", ["+4915112345678"]),
        ("1|2|many", "large_string", ["1", "2", "many"]),
        ("NA|EU", "large_string", ["NA", "EU"]),
        ("NA|NA", "large_string", ["NA", "NA"]),
        ("01/02/2024", "large_string", ["01/02/2024"]),
        ("2024-01-31 18:30|", "timestamp[us]", [datetime(2024, 1, 31, 18, 30), None]),
    ],
)
def test_typed_loses_nothing(values, kind, expected):
    column = table_of(values).typed()["x"]
    assert (str(column.type), column.to_pylist()) == (kind, expected)


@pytest.mark.parametrize("gap", ["", "NA", "?", "null"])
def test_one_gap_in_a_long_column(gap):
    table = table_of(["1.5"] * 4999 + [gap])
    np.testing.assert_array_equal(table.column("x").plain, [1.5] * 4999 + [NAN])


def test_records_are_read_by_name_in_any_order():
    rows = [{"a": 1.5, "b": 2.5}, {"b": NAN, "a": 3.5}]
    for records in (rows, [dict(sorted(row.items())) for row in rows]):
        assert read_table(records, TableSettings()).typed().to_pydict() == {"a": [1.5, 3.5], "b": [2.5, None]}
