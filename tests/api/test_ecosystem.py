"""With scikit-learn and NumPy."""

import gc

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import x2vec


@pytest.fixture
def frame():
    """The third direction, which varies least, tells the `side`. The index is not the rows' places."""
    a, b, c = np.random.default_rng(0).normal(size=(3, 200))
    columns = {"a": a, "a2": a + 0.1 * b, "a3": a - 0.1 * b, "b": b, "b2": b + 0.1 * a, "c": c}
    return pd.DataFrame(columns | {"side": c > 0}, index=np.arange(200)[::-1] * 2)


def test_a_search_over_a_pipeline_finds_the_dimension_that_is_needed(frame):
    pipeline = make_pipeline(x2vec.Transformer("table"), LogisticRegression())
    search = GridSearchCV(pipeline, {"transformer__dim": [1, 3]}, cv=2, error_score="raise")
    search.fit(frame.drop(columns="side"), frame["side"])
    few, enough = search.cv_results_["mean_test_score"]
    assert few < 0.65
    assert enough > 0.95


def test_texts_keep_their_rows_even_when_empty_or_named_like_a_file(topic_lines, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t1w1").write_text("t2w2\nt2w3\n")
    texts, topics = [*topic_lines[:300], "", np.nan], [*np.arange(300) % 6, 0, 0]
    for kind in "words", "documents":
        pipeline = make_pipeline(x2vec.Transformer(kind, dim=8), LogisticRegression()).fit(texts, topics)
        for given in list, np.array, pd.Series:
            assert pipeline.predict(given(["t1w1"])).tolist() == [1]
            assert pipeline.predict(given(["t3w1 t3w2", "", "t4w0"]))[::2].tolist() == [3, 4]


def test_columns_of_a_frame_go_to_their_kinds_and_come_back_named(frame, topic_lines):
    frame["text"] = topic_lines[:200]
    steps = make_column_transformer(
        (x2vec.Transformer("documents", method="tfidf", dim=3), "text"),
        (x2vec.Transformer("table", dim=2), ["a", "b", "c"]),
    )
    found = steps.set_output(transform="pandas").fit_transform(frame)
    assert found.shape == (200, 5)
    assert found.index.equals(frame.index)


def test_the_transformer_refuses_in_scikit_learns_way_and_in_ours(frame):
    with pytest.raises(NotFittedError):
        x2vec.Transformer().transform(frame)
    with pytest.raises(x2vec.UsageError, match="embed works on"):
        x2vec.Transformer("items").fit(frame)


def test_asarray_gives_the_matrix(store, frame):
    space = store.train_table("s", frame, dim=3)
    embedded = space.embed(frame[:7])
    assert np.array_equal(np.asarray(space), space.vectors)
    assert np.array_equal(np.asarray(embedded), embedded.vectors)
    assert np.asarray(embedded, np.float64).dtype == np.float64
    np.array(space)[:] = 0
    assert space.vectors.any()


def test_a_throwaway_store_lasts_while_it_is_used_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = x2vec.open(":memory:")
    space, path = store.import_vectors("s", np.eye(3)), store.path
    assert not len(x2vec.open(":memory:"))
    del store
    gc.collect()
    assert space.add("twin", [1, 0, 0]).similar("0", k=1)[0].key == "twin"
    del space
    gc.collect()
    assert not path.exists()
    assert not list(tmp_path.iterdir())


def test_what_other_steps_hand_on_is_taken(frame, topic_lines):
    step = x2vec.Transformer("table", dim=2).fit(numbers := frame.drop(columns="side"))
    assert np.array_equal(step.transform(numbers.to_numpy()), step.transform(numbers))
    assert step.n_features_in_ == 6
    assert step.fit_transform(numbers.sample(300, replace=True, random_state=0)).shape == (300, 2)
    texts, step = np.array(topic_lines[:60], object), x2vec.Transformer("documents", method="tfidf", dim=3)
    assert np.array_equal(step.fit_transform(texts[:, None]), step.fit_transform(texts))
