import json

import numpy as np
import pyarrow as pa
import pytest

import x2vec
from x2vec.analysis.clustering.settings import METHODS

TRUTH = np.repeat([2, 0, 1], [20, 60, 40])
VECTORS = (10 * np.eye(4)[TRUTH] + np.random.default_rng(0).normal(0, 0.5, (120, 4))).astype(np.float32)
KEYS = [f"k{row}" for row in range(120)]
VARIANTS = [
    *({"method": method} for method in METHODS),
    {"distance": "manhattan"},
    {"method": "gmm", "bayesian": True},
    {"method": "gmm", "covariance": "tied"},
    *({"method": "agglomerative", "linkage": linkage} for linkage in ("single", "centroid")),
    *({"method": "spectral", "graph": graph} for graph in ("mutual", "epsilon", "gaussian")),
]


@pytest.fixture
def space(store):
    groups = pa.table({"group": [f"g{group}" for group in TRUTH]})
    return store.import_vectors("s", (KEYS, VECTORS), metric="euclidean", attributes=groups)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_every_method_finds_stores_and_extends_planted_groups(store, method, metric):
    lengths = np.random.default_rng(1).uniform(0.01, 9, (120, 1)) if metric == "cosine" else 1
    space = store.import_vectors("s", (KEYS, VECTORS * lengths), metric=metric)
    made = space.cluster(method, k=3)
    for found in (made, store["s"].stored_clustering()):
        assert np.array_equal(found.assignments, TRUTH)
        assert found.sizes.tolist() == [60, 40, 20]
        assert found.assign(10 * np.eye(4)[:3]).tolist() == [0, 1, 2]
        assert found.assign(VECTORS[0]) == 2
        assert json.loads(json.dumps(found.to_dict(), allow_nan=False)) == made.to_dict()
    assert made.version == space.version == 2
    assert {hit.key for hit in space.similar("k50", k=99, where="cluster = 2")} == set(KEYS[:20])


@pytest.mark.parametrize(
    "vectors",
    [[[1, 2]], [[1, 2], [3, 1]], [[0, 0]] * 5, [[0, 0], [0, 0], [1, 1], [1, 1], [5, 0]], VECTORS[::24]],
    ids=["one", "two", "zeros", "copies", "five"],
)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_tiny_and_degenerate_spaces(store, vectors, metric):
    vectors = np.array(vectors, np.float32)
    loaded = store.import_vectors("s", (KEYS[: len(vectors)], vectors), metric=metric)._loaded
    distinct = len(np.unique(vectors, axis=0))
    for variant in VARIANTS:
        for k in {"auto", 1, min(2, len(vectors)), len(vectors)}:
            options = {**variant, "k": k}
            found = x2vec.Clustering.run(loaded, options.pop("method", None), options)
            assert np.array_equal(found.assign(vectors), found.assignments), (variant, k)
            assert found.sizes.min() > 0
            assert k == "auto" or "bayesian" in variant or found.k == min(k, distinct), (variant, k)
            json.dumps(found.to_dict(), allow_nan=False)


def test_computing_publishes_nothing(space):
    found = x2vec.Clustering.run(space._loaded)
    assert (found.k, space.refresh().version) == (3, 1)
    nearest = np.linalg.norm(VECTORS[:20] - VECTORS[:20].mean(axis=0), axis=1).argsort()
    assert found.members(2) == [KEYS[row] for row in nearest]
    assert found.names()[2] == ", ".join(found.central(3)[2])
    assert "120 keys in 3 clusters by kmeans" in repr(found)
    with pytest.raises(x2vec.NotFoundError, match="x2vec cluster s"):
        space.stored_clustering()


def test_a_mixture_stores_its_confidence_until_another_method_replaces_it(space):
    found = space.cluster("gmm", k=5)
    np.testing.assert_allclose(found.memberships.sum(axis=1), 1, rtol=1e-5)
    assert np.array_equal(found.memberships.argmax(axis=1), found.assignments)
    np.testing.assert_allclose(space.attributes()["cluster_confidence"], found.memberships.max(axis=1), 1e-5)
    assert space.cluster(k=2).memberships is None
    assert "cluster_confidence" not in space.info()["columns"]


def test_a_stored_tree_is_recut_after_edits(space):
    space.cluster("agglomerative", k=1)
    space.remove(KEYS[:5]).add(["new", "k30"], VECTORS[[0, 30]])
    expected = dict(zip(KEYS, TRUTH.tolist(), strict=True)) | {"new": -1}
    for options in ({"k": 3}, {"threshold": 20}, {}):
        for found in (space.recut(**options), space.stored_clustering()):
            assert found.assignments.tolist() == [expected[key] for key in space.keys]
    assert "1 of 116" in found.notices[0]
    assert space.attributes(["new", "k5"])["cluster"].to_pylist() == [None, 2]


def test_keys_removed_meanwhile_leave_the_result_aligned(store, space):
    store["s"].remove(KEYS[:7])
    assert np.array_equal(space.cluster(k=3).assignments, TRUTH[7:])
    assert space.keys == KEYS[7:]


def test_agreement_with_a_column(space):
    found = space.cluster(k=3, compare="GROUP")
    assert (found.agreement["adjusted_rand"], found.agreement["notices"]) == (1, [])
    assert [row["mostly"] for row in found.summary()] == ["g0", "g1", "g2"]
    assert space.cluster(k=2).compare("group")["purity"] < 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"linkage": "ward"}, "kmeans does not use `linkage`"),
        ({"method": "dbscan"}, "Choose from kmeans"),
        ({"restart": 2}, "restarts"),
        ({"k": 0}, "`k` cannot be"),
        ({"k": 121}, "has 120 keys"),
        ({"k": 3, "max_k": 9}, "does not use `max_k`"),
        ({"compare": "colour"}, "no column"),
        ({"method": "gmm", "distance": "manhattan"}, "cannot use `distance` manhattan"),
        ({"method": "agglomerative", "distance": "manhattan"}, "`linkage` ward cannot"),
        ({"method": "agglomerative", "k": 2, "threshold": 1}, "not both"),
        ({"method": "spectral", "epsilon": 1}, "`graph` knn does not use `epsilon`"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_stored(space, options, message):
    with pytest.raises(x2vec.X2VecError, match=message):
        space.cluster(**options)
    assert space.refresh().version == 1


def test_numbers_whose_squares_overflow_are_refused(store):
    with pytest.raises(x2vec.DataError, match="Rescale"):
        store.import_vectors("s", (KEYS, VECTORS * 1e25)).cluster(distance="euclidean")
