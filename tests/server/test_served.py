"""The parts of the API that only the service and the exported page use."""

import numpy as np
import pytest

import x2vec
from x2vec.server import results
from x2vec.server.served import Served


@pytest.fixture
def space(store):
    return store.import_vectors("some", np.random.default_rng(0).normal(size=(50, 6)), metric="euclidean")


def test_an_unstored_map_follows_edits_and_ends_with_a_retraining(store, space):
    made = x2vec.Map.run(space._loaded, "mds")
    kept = results.unstored(space._loaded, made)
    space.remove("0").add(["twin", "3"], space[["9", "8"]])
    shown = results.current_map(space._loaded, kept)
    assert (type(shown), shown.method, shown.is_stored, shown.placed) == (x2vec.Map, "mds", False, 2)
    assert np.array_equal(shown.points[:-2], made.points[[1, 2, *range(4, 50)]])
    assert np.allclose(shown.points[-2:], made.place(space[["9", "8"]]), atol=1e-5)
    retrained = store.import_vectors("some", -space.vectors, force=True)
    assert results.current_map(retrained._loaded, kept).method == "pca"


def test_unstored_clusters_give_way_to_ones_stored_later(space):
    space.cluster(k=2)
    made = x2vec.Clustering.run(space._loaded, "kmeans", {"k": 3})
    kept = results.unstored(space._loaded, made)
    shown = results.current(space.remove("0").add("new", [0] * 6)._loaded, x2vec.Clustering, kept)
    assert shown.assignments.tolist() == [*made.assignments[1:], -1]
    assert sum(cluster["size"] for cluster in shown.describe()["clusters"]) == 49
    space.cluster(k=4)
    assert results.current(space._loaded, x2vec.Clustering, kept).k == 4


def test_clusters_of_words_are_named_by_frequent_ones(store, topic_lines):
    words = store.train_words("words", topic_lines, method="svd", dim=6)
    near = set(words.cluster(k=1).members(0)[: len(words) // 5 + 1])
    assert words.stored_clustering().names(20) == [", ".join([key for key in words if key in near][:3])]


def test_a_space_too_small_for_pca_still_has_a_map(space):
    assert results.current_map(space.remove(space.keys[1:])._loaded, None).points.tolist() == [[0, 0]]


@pytest.mark.parametrize("kind", ["flat", "ivf"])
def test_a_shared_search_gives_each_key_its_own_answer(store, kind):
    vectors = np.random.default_rng(0).normal(size=(1500, 8))
    vectors[:40], vectors[750:] = vectors[0], vectors[:750]  # twins tie, often for the last place
    space = store.import_vectors("ties", vectors).build_index(kind).remove("50").add("new", vectors[51] + 0.1)
    space = Served(space._loaded)
    keys = ["0", "39", "new", *space.keys[45:300]]
    for k in 2, 5:
        assert space.similar_together(keys, k) == [space.similar(key, k) for key in keys]
    for where in "key LIKE '1%'", "key NOT LIKE '1%'":
        assert not space.is_quick_filter(where)
        assert space.similar_together(keys, 5, where) == [space.similar(key, 5, where=where) for key in keys]
        assert space.is_quick_filter(where)


def test_an_exported_page_holds_no_customer_and_no_path(stocked, tmp_path):
    made = x2vec.Map.run(stocked["shop"]._loaded, "pca")
    text = made.plot(tmp_path / "shop.html").read_text("utf-8")
    assert "Paint no. 7" in text
    assert "cust1x" not in text
    assert str(stocked.path.parent) not in text
    with pytest.raises(x2vec.UsageError, match="`labels`"):
        made.plot(tmp_path / "shop.html", labels=3)


def test_the_command_writes_a_page(cli, space, tmp_path):
    assert cli("map", "some", "--method", "pca", "--plot", tmp_path / "map.html").status == 0
    assert '"space":"some"' in (tmp_path / "map.html").read_text("utf-8")


def test_the_oldest_filters_are_forgotten_when_they_hold_too_much(stocked, monkeypatch):
    monkeypatch.setattr("x2vec.space.filters._MOST_BYTES", 2.5 * 600 * 16 * 4)
    space, filters = Served(stocked["words"]._loaded), [f"rank >= {600 + more}" for more in range(3)]
    for where in filters:
        space.similar("w9", where=where)
    assert [space.is_quick_filter(where) for where in filters] == [False, True, True]
