"""Seeded properties: what is written in any dialect is read back."""

import csv
import io
from datetime import date, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from x2vec.data.graphs.read import read_edges
from x2vec.data.graphs.settings import GraphSettings
from x2vec.data.tables import records
from x2vec.data.tables.ragged import read_ragged
from x2vec.data.tables.read import read_table
from x2vec.data.tables.settings import TableSettings

NAMES = [
    "plain",
    "two words",
    "a, b",
    "c; d",
    'the "best"',
    "é|ü",
    '12" pie',
    "line\nbreak",
    "'Tis",
    "tab\there",
]
DIALECTS = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
        "lineterminator": st.sampled_from(["\n", "\r\n"]),
    }
)
TITLES = st.sampled_from([[], [["Monthly report"], []], [["Our report"], ["Exported on", "Monday"], []]])
SAVINGS = st.tuples(
    DIALECTS, TITLES, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]), st.booleans()
)
ROWS = st.lists(
    st.tuples(st.sampled_from(NAMES), st.integers(-(10**6), 10**6), st.integers(0, 3000)),
    min_size=4,
    max_size=25,
)


def saved(folder, monkeypatch, rows, saving):
    dialect, titles, encoding, has_small_blocks = saving
    monkeypatch.setattr(records, "BLOCK", 32 if has_small_blocks else 1 << 20)
    csv.writer(text := io.StringIO(), **dialect).writerows([*titles, *rows])
    (folder / "t.csv").write_bytes(text.getvalue().encode(encoding))
    return folder / "t.csv", encoding


@settings(max_examples=150)
@given(
    ROWS, SAVINGS, st.sampled_from(".,"), st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%d %b %Y"])
)
def test_a_table(tmp_path, monkeypatch, rows, saving, mark, pattern):
    days = [date(2020, 1, 31) + timedelta(days * bool(at)) for at, (_, _, days) in enumerate(rows)]
    written = [
        (f"{at:03}", name, f"{cents / 100:.2f}".replace(".", mark), cents, day.strftime(pattern))
        for at, ((name, cents, _), day) in enumerate(zip(rows, days, strict=True))
    ]
    path, encoding = saved(tmp_path, monkeypatch, [("id", "name", "price", "cents", "day"), *written], saving)
    assert read_table(path, TableSettings(encoding=encoding)).typed().to_pydict() == {
        "id": [row[0] for row in written],
        "name": [row[0] for row in rows],
        "price": [row[1] / 100 for row in rows],
        "cents": [row[1] for row in rows],
        "day": days,
    }


@settings(max_examples=80)
@given(st.lists(st.lists(st.sampled_from(NAMES), min_size=2, max_size=5), min_size=8, max_size=20), SAVINGS)
def test_baskets(tmp_path, monkeypatch, baskets, saving):
    baskets = [["milk", "tea"], *baskets]  # one line that only the delimiter can split
    path, encoding = saved(tmp_path, monkeypatch, baskets, saving)
    assert read_ragged(path, TableSettings(encoding=encoding)).to_pylist() == baskets


@settings(max_examples=80)
@given(
    st.lists(st.tuples(*[st.integers(0, 99)] * 2), min_size=8, max_size=20),
    SAVINGS,
    st.booleans(),
    st.booleans(),
)
def test_edges(tmp_path, monkeypatch, edges, saving, has_header, is_spaced):
    dialect = saving[0] | {"delimiter": " ", "quoting": csv.QUOTE_MINIMAL} if is_spaced else saving[0]
    rows = [("from", "to")] * has_header + edges
    path, encoding = saved(tmp_path, monkeypatch, rows, (dialect, *saving[1:]))
    found = read_edges(path, GraphSettings(encoding=encoding))
    keys = [int(key) for key in found.keys.to_pylist()]
    assert [(keys[a], keys[b]) for a, b in zip(found.sources, found.targets, strict=True)] == edges
