"""The parts of the API that only the service and the exported page use."""

import numpy as np
import pytest

import x2vec
from x2vec.api import served
from x2vec.api.analyses import maps
from x2vec.api.together import is_quick_filter, similar_together


@pytest.fixture
def space(store):
    return store.import_vectors("some", np.random.default_rng(0).normal(size=(50, 6)), metric="euclidean")


def test_a_held_map_follows_edits_and_ends_with_a_retraining(store, space):
    held = served.analyse(space, "map", "pca", {}, store=False)
    held = held._replace(result=held.result._replace(facts=held.result.facts | {"report": "held"}))
    space.remove("0").add("twin", space["9"])
    points, facts, _ = served.current_map(space, held)
    assert facts["report"] == "held"
    assert np.allclose(points, held.result.values[[*range(1, 50), 9]], atol=1e-5)
    assert (
        served.current_map(store.import_vectors("some", -space.vectors, force=True), held).facts["report"]
        != "held"
    )


def test_held_clusters_give_way_to_ones_stored_later(space):
    space.cluster(k=2)
    held = served.analyse(space, "cluster", "kmeans", {"k": 3}, store=False)
    labels, facts, _ = served.current_clusters(space.remove("0").add("new", [0] * 6), held)
    assert labels.tolist() == [*held.result.values[1:], -1]
    assert sum(cluster["size"] for cluster in facts["clusters"]) == 49
    space.cluster(k=4)
    assert served.current_clusters(space, held).facts["k"] == 4


def test_clusters_of_words_are_named_by_frequent_ones(store, topic_lines):
    words = store.train_words("words", topic_lines, method="svd", dim=6)
    near = set(words.cluster(k=1).members(0)[: len(words) // 5 + 1])
    assert served.current_clusters(words).names == [", ".join([key for key in words if key in near][:3])]


def test_a_space_too_small_for_pca_still_has_a_map(space):
    assert served.current_map(space.remove(space.keys[1:])).values.tolist() == [[0, 0]]


@pytest.mark.parametrize("kind", ["flat", "ivf"])
def test_a_shared_search_gives_each_key_its_own_answer(store, kind):
    vectors = np.random.default_rng(0).normal(size=(1500, 8))
    vectors[:40], vectors[750:] = vectors[0], vectors[:750]  # twins tie, often for the last place
    space = store.import_vectors("ties", vectors).build_index(kind).remove("50").add("new", vectors[51] + 0.1)
    keys = ["0", "39", "new", *space.keys[45:300]]
    for k in 2, 5:
        assert similar_together(space, keys, k) == [space.similar(key, k) for key in keys]
    for where in "key LIKE '1%'", "key NOT LIKE '1%'":
        assert not is_quick_filter(space, where)
        assert similar_together(space, keys, 5, where) == [space.similar(key, 5, where=where) for key in keys]
        assert is_quick_filter(space, where)


def test_an_exported_page_holds_no_customer_and_no_path(stocked, tmp_path):
    made = maps.compute(served.loaded_of(stocked["shop"]), "pca")
    text = made.plot(tmp_path / "shop.html").read_text("utf-8")
    assert "Paint no. 7" in text
    assert "cust1x" not in text
    assert str(stocked.path.parent) not in text
    with pytest.raises(x2vec.UsageError, match="--labels"):
        made.plot(tmp_path / "shop.html", labels=3)


def test_the_command_writes_a_page(cli, space, tmp_path):
    assert cli("map", "some", "--method", "pca", "--plot", tmp_path / "map.html").status == 0
    assert '"space":"some"' in (tmp_path / "map.html").read_text("utf-8")


def test_the_oldest_filters_are_forgotten_when_they_hold_too_much(stocked, monkeypatch):
    monkeypatch.setattr("x2vec.space.filters._MOST_BYTES", 2.5 * 600 * 16 * 4)
    space, filters = stocked["words"], [f"rank >= {600 + more}" for more in range(3)]
    for where in filters:
        space.similar("w9", where=where)
    assert [is_quick_filter(space, where) for where in filters] == [False, True, True]
