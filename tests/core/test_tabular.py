import pickle

import numpy as np
import pyarrow as pa
import pytest

MARKUP = "<img src=x>"


@pytest.fixture
def space(store):
    keys = [MARKUP, *map(str, range(99))]
    attributes = {MARKUP: [MARKUP, "b"] * 50, "score": list(range(100))}
    return store.import_vectors(
        "s", (keys, np.random.default_rng(0).normal(size=(100, 4))), attributes=attributes
    )


def test_every_result_converts_alike_and_keeps_text_as_text(store, space):
    results = [
        space,
        space.snapshot(),
        space.similar(space[MARKUP]),
        space.similar_many([MARKUP], k=2),
        space.cluster(k=2, compare=MARKUP),
        space.map("pca"),
        space.outliers(),
        space.predict(MARKUP, where="score < 3"),
        store.sql("FROM s"),
    ]
    for result in [*results, store, space.versions(), store.check()]:
        table = result.to_arrow()
        assert pa.RecordBatchReader.from_stream(result).read_all().equals(table)
        assert list(result.to_pandas()) == result.to_polars().columns == table.column_names
        assert len(result.to_pandas()) == len(result.to_polars()) == len(table) > 0
        assert "<td" in result._repr_html_()
        assert "<img" not in result._repr_html_()
    assert all("&lt;img src=x&gt;" in result._repr_html_() for result in results[:6])
    assert "10 of 100 rows" in results[-1]._repr_html_()


def test_no_hits_keep_their_columns(space):
    none = space.similar("0", where="score < 0")
    assert none.to_arrow().schema == space.similar("0").to_arrow().schema
    assert "No rows" in none._repr_html_()


@pytest.mark.parametrize("asked", [None, ["7", "3"], "7", np.array(["7"]), np.ones((2, 4)), [[1, 2, 3, 4]]])
def test_neighbours_convert_to_the_rows_of_the_stream(space, asked):
    found = pickle.loads(pickle.dumps(space.similar_many(asked, threshold=0.8)))
    assert found.to_arrow().equals(space.similar_batches(asked, threshold=0.8).read_all())


def test_columns_follow_the_order_of_the_hits(cli, space):
    hits = space.annotate(space.similar("0", where="score > 0"), "SCORE")
    assert [(row["score"], row["s.score"]) for row in hits.rows()] == [
        (hit.score, int(hit.key) + 1) for hit in hits
    ]
    shown = cli("similar", "s", "0", "--where", "score > 0", "--show", "score", "--format", "json")
    assert shown.json == hits.to_dict()
    first = cli("outliers", "s", "--show", "*", "--format", "json").json["hits"][0]
    assert first.keys() >= {"key", "score", "outlier", MARKUP, "s.score"}


def test_a_plot_without_a_path_is_the_picture(space):
    assert space.cluster(max_k=3).plot(kind="curve")._repr_png_()[0].startswith(b"\x89PNG")


def test_an_sql_answer_is_an_array_of_rows_and_compares_by_value(store):
    query = "SELECT * FROM (VALUES (1, 10), (2, 20), (3, 30))"
    assert np.asarray(store.sql(query)).tolist() == [[1, 10], [2, 20], [3, 30]]
    assert store.sql(query) == store.sql(query) != store.sql("SELECT 1")
