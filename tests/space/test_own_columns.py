import numpy as np
import pytest

from x2vec.kinds import training


@pytest.fixture
def space(store, topic_lines):
    space = store.train_words("w", topic_lines[:300], method="svd", dim=6)
    space.map("pca")
    return space


@pytest.mark.parametrize("name", ["out.parquet", "out.csv", "out.jsonl"])
@pytest.mark.parametrize("removed", [[], ["t0w1"]])
def test_an_export_added_back_hides_none_of_our_columns(space, tmp_path, name, removed):
    before = space.attributes(sorted(space))
    space.export(tmp_path / name, where="key LIKE 't0%'")
    space.remove(removed).add(tmp_path / name)
    assert space.attributes(sorted(space)).equals(before)


def test_attributes_take_only_what_is_new(space):
    columns = list(space.info()["columns"])
    table = space.attributes(["t0w1", "t1w1"]).append_column("stock", [[1, 2]])
    assert set(space.set_attributes(table).info()["columns"]) == {*columns, "stock"}


def test_other_values_under_our_name_are_the_users(space):
    count = space.attributes("t0w1")["count"].to_pylist()
    space.add("t0w1", space["t0w1"], attributes={"count": [-1], "map_x": [7]})
    row = space.attributes("t0w1").to_pydict()
    assert (row["count"], row["x2vec_count"], row["map_x"]) == ([-1], count, [7])


def test_retrained_documents_keep_set_columns_where_the_text_is_the_same(store, topic_lines):
    texts = topic_lines[:60]
    space = store.train_documents("d", {"text": texts, "old": range(60)}, text_column="text", dim=4)
    space.set_attributes({"key": [0, 1], "stars": [5, 3]})
    table = {"text": [texts[0], *texts[:0:-1]], "new": range(60)}
    space = store.train_documents("d", table, text_column="text", dim=4)
    found = space.attributes(["0", "1"]).to_pydict()
    assert (found["stars"], found["new"], "old" in found) == ([5, None], [0, 1], False)
    assert space.labels[1].startswith(texts[-1][:40])


def test_retrained_series_keep_set_columns(store):
    table = {"t": np.arange(90), "v": np.sin(np.arange(90))}
    space = store.train_series("s", table, time="t", window=8, dim=2)
    space.set_attributes({"key": ["7"], "incident": ["flood"]})
    space = store.train_series("s", {name: v[5:] for name, v in table.items()}, time="t", window=8, dim=2)
    assert space.attributes(["5", "7"])["incident"].to_pylist() == [None, "flood"]


@pytest.mark.parametrize("kind", ["words", "items", "table", "documents"])
def test_columns_that_are_set_while_a_training_runs_are_kept(store, topic_lines, monkeypatch, kind):
    lines = topic_lines[:300]
    events = [(number, item) for number, line in enumerate(lines) for item in line.split()]
    source, options = {
        "words": (lines, {"method": "svd"}),
        "items": (
            dict(zip(("basket", "item"), map(list, zip(*events, strict=True)), strict=True)),
            {"method": "svd", "item": "item", "basket": "basket"},
        ),
        "table": ({"id": list("abcd"), "x": [1, 2, 4, 9], "y": [3, 1, 2, 2]}, {"key": "id"}),
        "documents": (lines, {"method": "tfidf"}),
    }[kind]
    space, publishing = store.train(kind, "s", source, dim=2, **options), training.writing

    def late(*arguments, **named):
        space.set_attributes({"key": [space.keys[1]], "stock": [7]}, key="key")
        return publishing(*arguments, **named)

    monkeypatch.setattr(training, "writing", late)
    again = store.train(kind, "s", source, dim=2, **options)
    assert again.attributes([space.keys[1]])["stock"].to_pylist() == [7]
