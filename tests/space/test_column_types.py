"""A column's type is settled when it is made. Later values are read as that type, or refused."""

import datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.space.worlds import column
from x2vec import DataError, UsageError

TEXTS = ["500 ml", "1.10", "12E3", "(7)", "007", "17850.0", "TRUE", "NA", "2024-01-31", "$1,200"]


@pytest.fixture
def space(store):
    columns = {
        "size": ["small", "large"],
        "n": [2**53 + 1, 3],
        "price": [10, 20],
        "day": [datetime.date(2024, 1, 31), None],
        "sold": [True, False],
        "ratio": np.array([1.1, 2], np.float32),
    }
    return store.import_vectors("s", (["a", "b"], np.eye(2)), attributes=columns)


def test_text_goes_into_a_text_column_as_it_is(space, cli, tmp_path):
    for text in TEXTS:
        space.add(["c"], [[1, 1]], attributes={"SIZE": [text]})
        (tmp_path / "set.csv").write_text(f'key,size\na,"{text}"\n')
        (tmp_path / "add.csv").write_text(f'key,size,dim_0,dim_1\nd,"{text}",1,2\n')
        assert cli("attributes", "s", tmp_path / "set.csv").status == 0
        assert cli("add", "s", tmp_path / "add.csv").status == 0
        assert column(space.refresh(), "size") == {"a": text, "b": "large", "c": text, "d": text}


def test_text_that_a_source_calls_text_makes_a_text_column(space, store, tmp_path):
    columns = {"volume": ["500 ml", "250 ml"], "release": ["1.10", "1.20"], "count": ["1", "2"]}
    pq.write_table(pa.table({"key": ["a", "b"], "vector": [[1.0], [2.0]], **columns}), tmp_path / "v.parquet")
    for made in (
        space.set_attributes({"key": ["a", "b"], **columns}),
        store.import_vectors("t", tmp_path / "v.parquet"),
    ):
        assert made.attributes().select(list(columns)).to_pydict() == columns | {"count": [1, 2]}


def test_embedded_documents_bring_their_text_columns_as_they_are(store):
    table = {"id": ["a", "b"], "text": ["red wine", "white wine"], "size": ["small", "large"]}
    space = store.train_documents("d", table, key="id", text_column="text", method="tfidf", dim=2)
    space.add(space.embed([{"id": "c", "text": "red", "size": "500 ml"}]))
    assert column(space, "size")["c"] == "500 ml"


@pytest.mark.parametrize("edit", ["add", "attributes"])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n", 1.5),
        ("n", "many"),
        ("n", str(10**20 + 1)),
        ("day", "soon"),
        ("sold", 2),
        ("price", datetime.date.max),
    ],
)
def test_a_value_that_does_not_fit_is_refused(space, edit, name, value):
    before = space.attributes()
    change = {
        "add": lambda: space.add(["c"], [[1, 1]], attributes={name: [value]}),
        "attributes": lambda: space.set_attributes({"key": ["b"], name: [value]}),
    }
    with pytest.raises(DataError, match=name):
        change[edit]()
    assert space.refresh().attributes().equals(before)


def test_a_column_widens_where_that_changes_no_value(space, store):
    new = {"price": [9.99], "day": ["2024-02-01 12:30"], "n": ["0012"], "ratio": [3.3], "sold": ["true"]}
    space.add(["c"], [[1, 1]], attributes=new)
    for _ in "with a delta", "folded":
        assert column(space, "price") == {"a": 10, "b": 20, "c": 9.99}
        assert column(space, "day") == {
            "a": datetime.datetime(2024, 1, 31),
            "c": datetime.datetime(2024, 2, 1, 12, 30),
        }
        assert column(space, "n") == {"a": 2**53 + 1, "b": 3, "c": 12}
        assert [space.info()["columns"][name] for name in ("n", "ratio", "sold")] == [
            "BIGINT",
            "FLOAT",
            "BOOLEAN",
        ]
        store.compact()
        space.refresh()


def test_dropping_takes_back_what_was_set(space, cli):
    space.set_attributes({"key": ["a"], "price": [11], "stock": [1]}).add(
        ["c"], [[1, 1]], attributes={"stock": [2]}
    )
    assert cli("attributes", "s", "--drop", "STOCK", "--drop", "price").status == 0
    assert "stock" not in space.refresh().info()["columns"]
    assert column(space, "price") == {"a": 10, "b": 20}
    assert column(space.set_attributes({"key": ["a"], "stock": ["few"]}), "stock") == {"a": "few"}
    with pytest.raises(UsageError, match="nothing to drop"):
        space.drop_attributes("size")


def test_stored_text_has_offsets_that_reach_past_2_gib(space):
    """A column that large takes a minute to write, and Arrow's plain `string` overflows when it is joined."""
    for _ in "base", "with a delta":
        assert (
            space.attributes()["size"].type == space.to_arrow(where="n > 0")["size"].type == pa.large_string()
        )
        space.add(["c"], [[1, 1]], attributes={"size": ["huge"]})
