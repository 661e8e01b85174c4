"""A frame's index gives the keys, and results join back onto it."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import x2vec

INDEXES = {
    "rows": pd.RangeIndex(30),
    "gaps": pd.Index(np.arange(30)[::-1] * 3),
    "ids": pd.Index(np.arange(30) ** 2 + 500, name="customer"),
    "floats": pd.Index(np.arange(30) / 4),
    "dates": pd.Index(pd.date_range("2024-03-20", periods=30).date),
    "classes": pd.CategoricalIndex(np.arange(30) + 9),
    "names": pd.Index([f"n{at}" for at in range(30)]),
    "days": pd.date_range("2024-03-20", periods=30),
    "zoned": pd.date_range("2024-03-20 09:30", periods=30, tz="Europe/Berlin", name="when"),
}


@pytest.fixture(params=INDEXES)
def frame(request):
    x, y = np.random.default_rng(0).normal(size=(2, 30))
    return pd.DataFrame({"x": x, "y": y, "side": np.where(x > 0, "right", "left")}, INDEXES[request.param])


def joined(frame, result):
    return frame.join(result.to_pandas().set_index("key").add_suffix("_stored"), how="inner")


def test_results_join_back(store, frame):
    space, new = store.train_table("s", frame), frame[20:]
    assert space.info()["report"]["features"] == 4
    both = joined(frame, pickle.loads(pickle.dumps(space)))
    assert both["x_stored"].tolist() == frame["x"].tolist()
    for result in space.cluster(k=2), space.map("pca"), space.outliers(), space.reconstruct():
        assert len(joined(frame, result)) == 30
    for result in space.embed(new), space.score_outliers(new), space.predict("side", new):
        assert joined(frame, result).index.equals(new.index)
    assert len(joined(frame, space.annotate(space.similar(space.keys[0], k=4), "x"))) == 4
    assert set(space.similar_many(k=1).to_pandas()["query"]) == set(frame.index)
    assert space.to_arrow()["key"].to_pylist() == space.keys


def test_a_filter_and_a_key_column_come_first(store, frame):
    assert joined(frame, store.train_table("a", frame, rows="x > 0"))["x"].min() > 0
    keyed = store.train_table("b", frame.assign(id=np.arange(30) + 7000), key="id")
    assert keyed.to_pandas()["key"].tolist() == list(range(7000, 7030))


def test_windows_join_back_at_their_starts(store):
    index = pd.date_range("2024-10-20", periods=300, freq="h", tz="Europe/Berlin")
    load = pd.Series(np.sin(np.arange(300)), index, name="load")
    assert len(joined(load.to_frame(), store.train_series("s", load, window=10).outliers())) == 291


def test_polars_keys_keep_their_type(store):
    frame = pl.DataFrame({"id": [5, 9, 70], "x": [0.5, 1.5, 0.2]})
    assert (
        len(frame.join(store.train_table("s", frame, key="id").to_polars(), left_on="id", right_on="key"))
        == 3
    )


def test_keys_stay_text_once_one_is_no_number(store):
    space = store.train_table("s", pd.DataFrame({"x": [0.5, 1.5, 0.2]}))
    assert space.add("007", [1.0]).to_pandas()["key"].tolist() == ["0", "1", "2", "007"]


def test_a_repeated_index_is_refused_and_several_levels_are_joined(store):
    frame = pd.DataFrame({"x": [0.5, 1.5, 0.2], "shop": list("aab"), "n": [1, 2, 1]})
    with pytest.raises(x2vec.DataError, match=r'index.* "0" in row 1 and again in row 4.*reset_index'):
        store.train_table("s", pd.concat([frame, frame]))
    assert store.train_table("s", frame.set_index(["shop", "n"])).keys == ["a/1", "a/2", "b/1"]


def test_what_is_set_follows_its_row_when_unnamed_numbers_shift(store):
    frame = pd.DataFrame({"x": [0.5, np.nan, 1.5, 0.2, 3.0]})
    store.train_table("s", frame.dropna()).set_attributes({"key": ["2"], "note": ["odd"]})
    later = store.train_table("s", frame[::-1][1:].reset_index(drop=True).dropna())
    assert later.to_pandas().query("note == 'odd'")[["key", "x"]].values.tolist() == [[1, 1.5]]


def test_texts_embedded_by_words_join_back(store, topic_lines):
    texts = pd.Series(topic_lines[:40], np.arange(40)[::-1] * 2, name="text")
    for space in store.train_words("w", texts, dim=4), store.train_documents("d", texts, dim=4):
        assert len(joined(texts.to_frame(), space.embed(texts[5:]))) == 35
