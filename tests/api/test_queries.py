import pickle

import numpy as np
import pytest

import x2vec
from x2vec import DataError, NotFoundError, UsageError
from x2vec.api.snapshot import Snapshot
from x2vec.space.loaded import Loaded

KEYS = [f"k{n}" for n in range(200)]
VECTORS = np.random.default_rng(0).normal(size=(200, 12)).astype(np.float32)


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    """Its last rows are in the delta, and a tombstone lies in the base."""
    store = x2vec.open(tmp_path_factory.mktemp("store"))
    labels = ["Red Mug", "twin", "twin", "Big red kettle"] + [None] * 187
    source = [*KEYS[:190], "gone"], np.vstack([VECTORS[:190], VECTORS[:1]])
    space = store.import_vectors("s", source, labels=labels, attributes={"n": list(range(191))})
    return space.remove("gone").add(KEYS[190:], VECTORS[190:], attributes={"n": list(range(190, 200))})


def assert_same(hits, expected):
    assert [hit.key for hit in hits] == [key for key, _ in expected]
    assert [hit.score for hit in hits] == pytest.approx([score for _, score in expected], rel=1e-4)


def test_queries_agree_with_gensim(space):
    peer = space.to_gensim()
    assert_same(space.similar("k0"), peer.most_similar("k0"))
    assert_same(
        space.similar(["k1", "k195"], 7, minus="k3"), peer.most_similar(["k1", "k195"], ["k3"], topn=7)
    )
    assert_same(space.similar(VECTORS[5] + 1), peer.similar_by_vector(VECTORS[5] + 1))
    assert_same(space.analogy("k1", "k2", "k3"), peer.most_similar(["k2", "k3"], ["k1"]))
    assert_same(space.analogy("k1", "k2", "k3", rule="mul"), peer.most_similar_cosmul(["k2", "k3"], ["k1"]))
    assert space.similarity("k4", "k199") == pytest.approx(peer.similarity("k4", "k199"), rel=1e-5)


def test_a_space_is_a_mapping_of_stored_vectors(space):
    assert (list(space), len(space), "k199" in space, "gone" in space) == (KEYS, 200, True, False)
    np.testing.assert_array_equal(space.vectors, VECTORS)
    np.testing.assert_array_equal(space["k195"], VECTORS[195])
    assert not space.vectors.flags.writeable


def test_a_unique_label_stands_for_its_key(space):
    assert space.similar("Red Mug") == space.similar("k0")
    with pytest.raises(NotFoundError, match="k1, k2"):
        space.similar("twin")


def test_find_matches_words_in_any_case(space):
    assert [hit.key for hit in space.find("RED")] == ["k0", "k3"]
    assert [hit.key for hit in space.find("kettle big")] == ["k3"]
    assert space.find("k19", 2) == [("k19", 1, None), ("k190", 0.75, None)]
    assert space.find("%'\0") == space.find("gone") == space.find("\ud800") == []
    assert [hit.key for hit in space.find(" ", 2)] == ["k0", "k1"]


def test_find_lowers_the_text_as_it_does_the_keys(tmp_path):
    keys = ["ΟΔΟΣ", "İzmir", "Café"]
    space = x2vec.open(tmp_path).import_vectors("s", (keys, VECTORS[:3]))
    assert [space.find(text) for text in (*keys[:2], "CAFE\u0301")] == [[(key, 1, None)] for key in keys]


def test_attributes_are_the_same_from_sql_and_from_memory(space):
    pinned = Snapshot(Loaded(space._loaded.version))
    first, *later = (pinned.attributes(["k199", "k3", "k199", "k190"]) for _ in range(3))
    assert first["n"].to_pylist() == [199, 3, 199, 190]
    assert later == [first, first]
    assert pinned.attributes([]).num_rows == 0


@pytest.mark.parametrize("metric", ["cosine", "dot", "euclidean"])
def test_a_similarity_is_the_score_that_a_search_gives(tmp_path, metric):
    space = x2vec.open(tmp_path).import_vectors("s", (KEYS, VECTORS), metric=metric)
    assert all(space.similarity("k0", hit.key) == hit.score for hit in space.similar("k0", 199))


@pytest.mark.parametrize("rule", ["add", "mul"])
def test_a_filter_gives_all_that_match(space, rule):
    assert {hit.key for hit in space.analogy("k1", "k2", "k197", where="n > 195", rule=rule)} == {
        "k196",
        "k198",
        "k199",
    }
    assert space.analogy("k1", "k2", "k3", where="n < 0", rule=rule) == []


@pytest.mark.parametrize(
    "options", [{}, {"k": 500}, {"where": "n < 4"}, {"threshold": 0.1}, {"threshold": 0.7, "k": 2}]
)
def test_bulk_agrees_with_single_queries(space, options):
    found, stream = space.similar_many(**options), space.similar_batches(**options).read_all()
    singles = [space.similar(key, **options) for key in KEYS]
    assert [[key for key in row if key is not None] for row in found.keys] == [
        [hit.key for hit in hits] for hits in singles
    ]
    np.testing.assert_allclose(
        found.scores[~np.isnan(found.scores)], [h.score for hits in singles for h in hits], atol=1e-6
    )
    pairs = [(key, hit.key) for key, hits in zip(KEYS, singles, strict=True) for hit in hits]
    assert list(zip(stream["query"].to_pylist(), stream["key"].to_pylist(), strict=True)) == pairs


def test_a_threshold_gives_every_key_that_reaches_it(space):
    everything = space.similar("k9", 500)
    assert (
        space.similar("k9", threshold=0.05)
        == [hit for hit in everything if hit.score >= 0.05]
        != everything[:16]
    )


def test_a_matrix_of_queries_leaves_no_key_out(space):
    assert space.similar_many(VECTORS[[3, 198]], 1).keys.tolist() == [["k3"], ["k198"]]
    assert space.similar_many([]).keys.shape == (0, 0)


@pytest.mark.parametrize(
    ("metric", "expected"), [("euclidean", [("b", 1), ("c", 5)]), ("dot", [("c", 4), ("b", 2)])]
)
def test_scores_are_the_metrics_own(store, metric, expected):
    space = store.import_vectors("s", (["a", "b", "c"], [[1, 0], [2, 0], [4, 4]]), metric=metric)
    assert_same(space.similar("a"), expected)


def test_bad_queries(space):
    for query in ([1.0, 2.0], [np.nan] * 12, [1e99] * 12, ["k1", 2.0]):
        with pytest.raises(DataError):
            space.similar(query)
    for options in ({"k": 0}, {"k": 2.5}, {"where": "nope = 1"}, {"where": ["n"]}, {"threshold": np.nan}):
        with pytest.raises(UsageError):
            space.similar("k1", **options)
    with pytest.raises(UsageError, match="items"):
        space.recommend(["k1"])


def test_notebook_output_keeps_text_as_text(store):
    hits = store.import_vectors("s", (["a", "<b>"], np.eye(2))).similar("a")
    assert "<td>&lt;b&gt;</td>" in hits._repr_html_()


def test_callers_cannot_reorder_the_keys(space):
    with pytest.raises(TypeError, match="read-only"):
        space.keys.sort()
    assert space.keys == pickle.loads(pickle.dumps(space.keys)) == KEYS


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("metric", "scale"), [("cosine", 1e34), ("dot", 1e15), ("euclidean", 1e15), ("euclidean", 1e-25)]
)
def test_extreme_values_are_searched_rightly_or_refused(store, metric, scale):
    expected = store.import_vectors("s", VECTORS, metric=metric).analogy("1", "2", "3")
    space = store.import_vectors("s", VECTORS * scale, metric=metric)
    assert [hit.key for hit in space.analogy("1", "2", "3")] == [hit.key for hit in expected]
    assert len(space.similar("1", threshold=1e300)) == (199 if metric == "euclidean" else 0)
    with pytest.raises(DataError, match="overflow"):
        store.import_vectors("s", VECTORS * (1e36 if metric == "cosine" else 1e17), metric=metric)


def test_decomposed_accents_find_a_composed_key(store):
    space = store.import_vectors("s", (["caf\u00e9", "tea"], np.eye(2)))
    assert space["cafe\u0301"].tolist() == [1, 0]


@pytest.mark.parametrize("threads", [-1, "many", 10**6])
def test_bulk_threads_are_checked(store, threads):
    with pytest.raises(UsageError, match="`threads`"):
        store.import_vectors("v", np.eye(3)).similar_many(threads=threads)
