import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from x2vec.core.errors import DataError, UsageError

RANDOM = np.random.default_rng(0)
GROUPS = np.arange(330) % 3
POINTS = (4 * np.eye(4)[GROUPS] + RANDOM.normal(size=(330, 4))).astype(np.float32)
NAMES = np.array(["red", "green", "blue"])[GROUPS].tolist()
PRICES = POINTS @ [3, -2, 0, 1] + RANDOM.normal(0, 0.5, 330)


def gappy(values):
    return [*list(values)[:300], *[None] * 30]


@pytest.fixture
def space(store):
    columns = {
        "colour": gappy(NAMES),
        "price": gappy(PRICES),
        "grade": gappy(GROUPS.tolist()),
        "luck": gappy(np.random.default_rng(1).permutation(NAMES).tolist()),
        "noise": gappy(np.random.default_rng(1).normal(size=330)),
        "serial": [f"s{n}" for n in range(330)],
    }
    return store.import_vectors("rows", POINTS, "euclidean", attributes=columns)


@pytest.mark.parametrize("options", [{}, {"weights": "parzen"}, {"method": "ridge"}, {"method": "logistic"}])
def test_planted_categories_are_filled_in_and_random_ones_score_as_chance(space, options):
    found = space.predict("COLOUR", **options)
    assert found.keys == list(map(str, range(300, 330)))
    assert np.mean(np.array(found.values) == NAMES[300:]) > 0.9
    assert found.score > 0.97
    assert space.predict("luck", **options).score < 0.42


@pytest.mark.parametrize(("method", "least"), [("neighbours", 0.95), ("ridge", 0.99)])
def test_planted_numbers_are_filled_in_and_random_ones_explain_nothing(space, method, least):
    found = space.predict("price", method=method)
    assert found.score > least
    assert np.corrcoef(found.values, PRICES[300:])[0, 1] > least
    assert space.predict("noise", method=method).score < 0.03


def test_predictions_are_scikit_learns(space):
    known, new = POINTS[:300], POINTS[300:]
    votes = KNeighborsClassifier(7).fit(known, NAMES[:300]).predict_proba(new).max(axis=1)
    np.testing.assert_allclose(space.predict("colour", neighbours=7, weights="votes").confidence, votes)
    parzen = KNeighborsRegressor(9, weights=lambda apart: np.exp(-(apart**2) / 2 / 0.49))
    ridge = make_pipeline(StandardScaler(), Ridge(5))
    for peer, options in (
        (parzen, {"neighbours": 9, "bandwidth": 0.7}),
        (ridge, {"method": "ridge", "penalty": 5}),
    ):
        expected = peer.fit(known, PRICES[:300]).predict(new)
        np.testing.assert_allclose(space.predict("price", vectors=new, **options).values, expected, atol=1e-3)


def test_validation_asks_more_neighbours_when_labels_are_noisier(store):
    random = np.random.default_rng(0)
    points = random.random((900, 2))
    fine = (points * 8).astype(int).sum(axis=1) % 2
    noisy = (points[:, 0] > 0.5) ^ (random.random(900) < 0.3)
    space = store.import_vectors("rows", points, "euclidean", attributes={"fine": fine, "noisy": noisy})
    few, many = (space.predict(name, weights="votes").report["neighbours"] for name in ("fine", "noisy"))
    assert few <= 5 < 15 <= many


def test_a_column_that_went_into_the_vectors_cannot_predict_itself(store):
    luck = np.random.default_rng(1).permutation(NAMES).tolist()
    columns = {"x": POINTS[:, 0], "y": POINTS[:, 1]}
    space = store.train_table("rows", columns | {"luck": luck, "colour": [*NAMES[:300], *["NA"] * 30]})
    found = space.predict("luck")
    assert "went into the vectors" in found.notices[0]
    assert found.score < 0.42
    assert np.mean(np.array(space.predict("colour").values) == NAMES[300:]) > 0.8
    assert space.predict("colour", {"x": [4, 0], "y": [0, 4], "luck": ["red"] * 2}).values == ["red", "green"]
    assert not store.train_table("rows", columns | {"luck": luck}, ignore="luck").predict("luck").notices


def test_where_holds_keys_out_and_saving_leaves_the_column_alone(cli, store, space):
    found = space.predict("grade", where="price > 10")
    assert len(found) + found.report["labelled"] == 300
    assert np.mean(found.values == GROUPS[list(map(int, found.keys))]) > 0.9
    assert space.predict("grade", values="numbers").confidence is None
    assert (
        cli("predict", "rows", "colour", "--save", "--format", "json").json
        == space.predict("colour").to_dict()
    )
    space.save_prediction("price")
    counts = store.sql("SELECT count(colour), count(predicted_colour), count(predicted_price) FROM rows")
    assert [column[0].as_py() for column in counts.columns] == [300, 30, 30]


def test_what_cannot_be_predicted_is_explained(space):
    for column, options, error, message in [
        ("color", {}, UsageError, "Its columns are"),
        ("serial", {}, DataError, "nearly every key"),
        ("price", {"method": "logistic"}, UsageError, "holds numbers"),
        ("colour", {"values": "numbers"}, DataError, "not a number"),
        ("colour", {"penalty": 1}, UsageError, "It is for ridge, logistic"),
        ("colour", {"where": "colour <> 'red'"}, DataError, "It needs 2"),
    ]:
        with pytest.raises(error, match=message):
            space.predict(column, **options)


def test_keys_with_nothing_to_go_by_are_counted(store):
    space = store.train_table("rows", {"x": POINTS[:, 0], "y": POINTS[:, 1], "colour": gappy(NAMES)})
    found = space.add("more", space["0"]).predict("colour")
    assert len(found) == 30
    assert "no prediction: 1 of them" in found.notices[1]


def test_tags_stay_out_of_the_vectors_of_documents(store, topic_lines):
    luck = np.random.default_rng(1).permutation(NAMES).tolist()
    posts = {"body": topic_lines[:330], "luck": luck}
    found = store.train_documents("posts", posts, text_column="body", tags="luck", method="tfidf").predict(
        "luck"
    )
    assert found.score < 0.42
    assert not found.notices


def test_the_stored_prediction_is_the_last_and_follows_edits(store):
    sides = {name: [None] * 3 + list("ab" * 14) for name in ("x", "y")}
    space = store.import_vectors("s", np.random.default_rng(0).normal(size=(31, 4)), attributes=sides)
    for column in "xyx":
        space.save_prediction(column)
        assert store["s"].stored("predict").column == column
    assert space.remove("0").add("1", [1.0, 2, 3, 4]).stored("predict").keys == ["2"]
