import pickle
from functools import cache

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info

from x2vec import UsageError
from x2vec.compute.blas import blas_threads
from x2vec.core import progress
from x2vec.core.metric import Metric
from x2vec.indexing.build import build_index, compare_kinds
from x2vec.indexing.codes import Coder
from x2vec.indexing.index import Allowed, Index
from x2vec.indexing.library import as_batch, faiss
from x2vec.indexing.points import Points
from x2vec.indexing.selecting import largest
from x2vec.indexing.settings import IndexSettings

KINDS = ["flat", "ivf", "lsh", "hnsw", "kdtree"]


def true_scores(metric, queries, vectors):
    if metric is Metric.EUCLIDEAN:
        return cdist(queries, vectors)
    products = queries.astype(float) @ vectors.astype(float).T
    sizes = np.outer(*(np.linalg.norm(side.astype(float), axis=1) for side in (queries, vectors)))
    return products / np.where(sizes == 0, 1, sizes) if metric is Metric.COSINE else products


def recall(index, queries, k, mask=None, far=False):
    """Checks the count, order and truth of the scores, and returns the recall."""
    points, metric = index.points, index.points.metric
    allowed = None if mask is None else Allowed(points, mask)
    # A large batch may be searched exactly, which would say nothing of an engine.
    batches = [queries] if index.engine is None else np.array_split(queries, len(queries) // 60 + 1)
    answers = [index.search(metric.prepare(batch), k, allowed, far) for batch in batches]
    rows, scores = map(np.concatenate, zip(*answers, strict=True))
    truth = true_scores(metric, queries, points.vectors)
    k = min(k, len(points) if mask is None else mask.sum())
    assert rows.shape == (len(queries), k)
    assert rows.min() >= 0
    assert all(len(set(row)) == k for row in rows.tolist())
    assert mask is None or mask[rows].all()
    found = np.take_along_axis(truth, rows, axis=1)
    np.testing.assert_allclose(scores, found, rtol=1e-4, atol=1e-4)
    assert (np.diff(scores * metric.sign) <= 0).all()
    bar = np.sort(truth[:, slice(None) if mask is None else mask] * metric.sign, axis=1)[:, -k, None]
    return (found * metric.sign >= bar - 1e-5 * abs(bar)).mean()


def clustered(count, dim, seed=0):
    random = np.random.default_rng(seed)
    centres = np.random.default_rng(9).normal(size=(60, dim))
    return (centres[random.integers(60, size=count)] + 0.7 * random.normal(size=(count, dim))).astype(
        np.float32
    )


@cache
def built(kind, metric):
    return build_index(Points(clustered(10_000, 31), metric), IndexSettings(kind=kind, recall=0.95))


@pytest.mark.parametrize("metric", list(Metric))
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [1, 2, 111])
def test_tiny_spaces_with_duplicates_and_zeros(kind, metric, count):
    vectors = clustered(count, 5)
    vectors[1::7], vectors[2::5] = 0, vectors[0]
    index = build_index(Points(vectors, metric), IndexSettings(kind=kind))
    queries = np.vstack([vectors, np.zeros((1, 5), np.float32)])
    assert recall(index, queries, 10) >= 0.97
    assert recall(index, queries, 500) == 1


@pytest.mark.parametrize(
    ("kind", "metric"),
    [*((kind, Metric.COSINE) for kind in KINDS), ("ivf", Metric.DOT), ("ivf", Metric.EUCLIDEAN)],
)
def test_recall_holds_near_far_and_deep(kind, metric):
    index = built(kind, metric)
    vectors = index.points.vectors
    assert index.info["kind"] == kind
    assert index.info["recall"] >= 0.95
    a, b, c = metric.prepare(vectors[:600]).reshape(3, 200, -1)
    assert recall(index, vectors[:200], 10) >= 0.95
    assert recall(index, b - a + c, 10, far=True) >= 0.95
    assert recall(index, vectors[:50], 100) >= 0.95


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("share", [0.5, 0.1, 0.01, 0.0001])
@pytest.mark.parametrize("scattered", [True, False])
def test_filters_keep_the_recall(kind, share, scattered, monkeypatch):
    monkeypatch.setattr("x2vec.indexing.index._SMALL_SUBSET", 10_000)
    index = built(kind, Metric.COSINE)
    vectors = index.points.vectors
    values = np.random.default_rng(1).random(len(vectors)) if scattered else vectors @ vectors[0]
    assert recall(index, vectors[:100], 10, values <= np.quantile(values, share)) >= 0.95


def test_a_low_target_is_not_exact_search_in_disguise():
    index = build_index(built("ivf", Metric.COSINE).points, IndexSettings(kind="ivf", recall=0.5))
    assert 0.5 <= recall(index, index.points.vectors[:200], 10) < 0.9


@pytest.mark.parametrize("kind", ["ivf", "lsh", "hnsw"])
def test_a_saved_index_gives_the_same_answers(kind, tmp_path):
    index = built(kind, Metric.COSINE)
    index.save(tmp_path / "índex")
    queries = Metric.COSINE.prepare(clustered(20, 31, seed=1))
    loaded = Index.load(index.points, index.info, tmp_path / "índex")
    np.testing.assert_array_equal(loaded.search(queries, 10)[0], index.search(queries, 10)[0])
    sent = pickle.loads(pickle.dumps(loaded))
    np.testing.assert_array_equal(sent.search(queries, 10)[0], index.search(queries, 10)[0])


def test_an_unreachable_recall_is_announced_and_exact(monkeypatch):
    monkeypatch.setattr("x2vec.indexing.engines.Lsh.most_candidates", 15)
    with progress.recorded_notices() as notices:
        index = build_index(Points(clustered(3000, 31), Metric.COSINE), IndexSettings(kind="lsh"))
    assert index.info["kind"] == "flat"
    assert "exact" in notices[0]


def test_auto_is_exact_when_small_and_ivf_when_large():
    kinds = [
        build_index(Points(clustered(n, 24), Metric.COSINE), IndexSettings()).info["kind"]
        for n in (3000, 40_000)
    ]
    assert kinds == ["flat", "ivf"]


@pytest.mark.parametrize("metric", list(Metric))
def test_copies_of_a_few_vectors_get_a_list_each(metric):
    vectors = clustered(30, 10)[np.random.default_rng(0).integers(30, size=20_000)]
    index = build_index(Points(vectors, metric), IndexSettings(kind="ivf"))
    assert (index.info["kind"], index.engine.index.nlist) == ("ivf", 30)
    assert recall(index, np.vstack([vectors[:50], clustered(50, 10, seed=1)]), 10, far=True) >= 0.99


@pytest.mark.parametrize("dim", [2, 10, 24])
def test_short_vectors_reach_faiss_in_batches_that_it_multiplies(dim):
    vectors = clustered(4096, dim)
    batch = as_batch(vectors, 1000)
    assert batch.size >= faiss.cvar.distance_compute_blas_threshold
    np.testing.assert_array_equal(batch[:4096], vectors)


def test_blas_gets_its_threads_back_when_holds_overlap():
    def counts():
        return [pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]]

    first, second, before = blas_threads(1), blas_threads(1), counts()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert counts() == [1] * len(before)
    assert counts() == before


def test_exact_search_tells_close_points_apart_far_from_the_origin():
    random = np.random.default_rng(0)
    towns = random.uniform(-90, 90, size=(5, 2)) + 1000
    places = (towns[random.integers(5, size=3000)] + random.normal(size=(3000, 2)) * 0.01).astype(np.float32)
    assert recall(Index(Points(places, Metric.EUCLIDEAN)), places[:300], 5) == 1


@pytest.mark.parametrize("metric", list(Metric))
@pytest.mark.parametrize("share", [1, 0.95, 0.001])
def test_exact_search_in_bulk_holds_when_later_rows_are_ever_nearer(metric, share, monkeypatch):
    monkeypatch.setattr("x2vec.indexing.index._SMALL_SUBSET", 0)
    vectors = clustered(9000, 6)
    vectors[:4000] = vectors[:4000][
        true_scores(metric, vectors[:1], vectors[:4000])[0].argsort()[:: metric.sign]
    ]
    queries = np.vstack([vectors[3900:4000], vectors[-30:], np.zeros((1, 6), np.float32)])
    mask = None if share == 1 else np.random.default_rng(0).random(9000) < share
    assert recall(Index(Points(vectors, metric)), queries, 10, mask) == 1


def test_codes_are_as_good_as_those_of_faiss():
    random = np.random.default_rng(0)
    shapes = [random.normal(size=4000), random.laplace(size=4000) + 9, random.integers(2, size=4000)]
    vectors = np.column_stack([*shapes, np.ones(4000)]).astype(np.float32)
    coder, theirs = Coder(vectors), faiss.ProductQuantizer(4, 4, 4)
    theirs.train(vectors)
    best = np.square(theirs.decode(theirs.compute_codes(vectors)) - vectors).mean(axis=0)
    faiss.copy_array_to_vector(coder.levels.ravel(), theirs.centroids)
    assert (np.square(theirs.decode(coder.packed(vectors)) - vectors).mean(axis=0) < 1.1 * best + 1e-5).all()


def test_largest_agrees_with_sorting():
    values = np.random.default_rng(0).normal(size=(7, 5003)).astype(np.float32)
    values[0, -1] = 99
    np.testing.assert_array_equal(np.sort(largest(values, 9)), np.sort(values.argsort()[:, -9:]))


def test_a_kdtree_is_refused_in_many_dimensions():
    with pytest.raises(UsageError, match="kdtree"):
        build_index(Points(clustered(50, 100), Metric.COSINE), IndexSettings(kind="kdtree"))


def test_compare_measures_every_kind():
    rows = compare_kinds(Points(clustered(1500, 8), Metric.EUCLIDEAN), 0.9)
    assert [row["kind"] for row in rows] == KINDS
    assert all(row["recall"] >= 0.9 and row["queries_per_second"] > 0 for row in rows)
    assert [row["bytes"] > 0 for row in rows] == [False, True, True, True, False]
