import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from x2vec.core.errors import UsageError
from x2vec.sql.connection import connect, literal
from x2vec.sql.filter import compile_filter

COLUMNS = {
    "key": "VARCHAR",
    "Price": "DOUBLE",
    "code": "VARCHAR",
    "day": "VARCHAR",
    "sold at": "TIMESTAMP",
    "ok": "BOOLEAN",
}


@pytest.fixture(scope="module")
def select():
    connection = connect()
    columns = ", ".join(f'"{name}" {kind}' for name, kind in COLUMNS.items())
    connection.execute(f"""CREATE TABLE t ({columns}); INSERT INTO t VALUES
        ('a', 1.5, '007', '2024-01-31', '2024-01-31 10:00', true),
        ('b', 20, '10', '01/02/24', '2024-02-01 00:00', false),
        ('c', 'nan', 'A7', '2023-12-01 08:00', NULL, NULL),
        ('d', NULL, NULL, NULL, NULL, true),
        ('e', -3, '9007199254740993', NULL, NULL, false)""")

    def run(expression):
        sql = compile_filter(expression, COLUMNS).sql
        return "".join(row[0] for row in connection.execute(f"SELECT key FROM t WHERE {sql}").fetchall())

    return run


@pytest.mark.parametrize(
    ("expression", "keys"),
    [
        ("price > 1", "ab"),
        ("PRICE between -3 and '1.5'", "ae"),
        ("price is null", "cd"),
        ("not (price < 0 or price >= 2e1)", "a"),
        ("code < 9", "a"),
        ("code < '9'", "a"),
        ("code = 7", "a"),
        ("code = '7'", ""),
        ("code = ''", ""),
        ("code != 7", "bce"),
        ("code not in (7, 'A7')", "be"),
        ("code = 9007199254740992", ""),
        ("code = 9007199254740993", "e"),
        ("code > price", "ae"),
        ("day < '2024-01-01'", "c"),
        ("day = date '2024-01-31'", "a"),
        ("\"Sold At\" >= '2024-02-01'", "b"),
        ("\"sold at\" = '2024-01-31T11:00+01:00'", "a"),
        ("ok", "ad"),
        ("not ok", "be"),
        ("ok is not true", "bce"),
        ("ok = 1 and code like '0%'", "a"),
        ("code ilike 'a_' or key not like '%' escape '!'", "c"),
        ("key in (" + "'x', " * 5000 + "'b')", "b"),
    ],
    ids=lambda value: value[:40],
)
def test_selects(select, expression, keys):
    assert select(expression) == keys


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("prise > 1", 'Did you mean "Price".*columns are key, Price'),
        ("code = France", "single quotes: 'France'"),
        ('code = "France"', "single quotes, not double"),
        ("code = United Kingdom", "single quotes"),
        ("day > 2024-01-01", "dates in single quotes"),
        ("\"sold at\" > '01/02/2024'", "Write dates as"),
        ('"sold at" > 2024', "holds dates"),
        ("price > 'cheap'", "holds numbers"),
        ("price = null", "IS NULL"),
        ("price", "holds numbers"),
        ("length(key) > 1", 'calls "length"'),
        ("price + 1 > 2", "may use"),
        ("key in (select 'a')", "may use"),
        ("ok; select 1", "one condition"),
        ("ok union select 2", "one condition"),
        ("ok limit 1", "one condition"),
        ("key = ?", "may use"),
        (" ", "empty"),
        ("(" * 100 + "ok" + ")" * 100, "nested"),
        ("not " * 100 + "ok", "nested"),
        ("ok or " * 20_000 + "ok", "longer"),
    ],
    ids=lambda value: value[:40],
)
def test_refuses(expression, message):
    with pytest.raises(UsageError, match=message):
        compile_filter(expression, COLUMNS)


def test_names_the_columns_that_it_uses():
    found = compile_filter("price > 1 and CODE > 2 and day > '2020-01-01'", COLUMNS)
    assert (found.columns, found.as_numbers, found.as_times) == (
        ("Price", "code", "day"),
        ("code",),
        ("day",),
    )


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.text(st.sampled_from("'\"\\;-() %é\n")))
def test_any_text_stays_a_value(select, text):
    assert select(f"key = {literal(text)} or key = 'b'") == "b"
