import numpy as np
import pytest
from scipy.spatial.distance import cdist

from x2vec.indexing import graph
from x2vec.indexing.graph import as_sparse, nearest_rows, neighbour_graph


@pytest.mark.parametrize("metric", ["cosine", "dot", "euclidean"])
@pytest.mark.parametrize("shape", [(300, 20), (2100, 3)])
def test_matches_all_pairs(metric, shape):
    vectors = np.random.default_rng(0).normal(1, 1, shape).astype(np.float32)
    prepared = vectors / np.linalg.norm(vectors, axis=1, keepdims=True) if metric == "cosine" else vectors
    apart = cdist(prepared, prepared)
    rows, distances = neighbour_graph(vectors, metric, 7)
    np.testing.assert_allclose(distances, np.sort(apart)[:, 1:8], atol=1e-5)
    np.testing.assert_allclose(distances, np.take_along_axis(apart, rows, 1), atol=1e-5)
    assert (nearest_rows(vectors, metric, vectors[:9], 3)[0][:, 0] == np.arange(9)).all()


def test_no_row_is_its_own_neighbour_even_among_copies():
    rows, distances = neighbour_graph(np.ones((40, 12)), "euclidean", 5)
    assert not (rows == np.arange(40)[:, None]).any()
    assert not distances.any()


def test_k_is_cut_to_the_other_rows():
    rows, distances = neighbour_graph(np.array([[0.0], [1], [3]]), "euclidean", 10)
    assert as_sparse(rows, distances).toarray().tolist() == [[0, 1, 3], [1, 0, 2], [3, 2, 0]]
    assert neighbour_graph(np.ones((1, 4)), "cosine", 10)[0].shape == (1, 0)


def test_a_large_input_goes_through_an_index_and_finds_nearly_all(monkeypatch):
    random = np.random.default_rng(0)
    vectors = (random.normal(size=(16_000, 5)) @ random.normal(size=(5, 100))).astype(np.float32)
    built, build = [], graph.build_index
    monkeypatch.setattr(graph, "_EXACT_PAIRS", 0)
    monkeypatch.setattr(graph, "_CACHE_BYTES", 0)
    monkeypatch.setattr(graph, "build_index", lambda *given: built.append(build(*given)) or built[0])
    rows = neighbour_graph(vectors, "euclidean", 10)[0][:200]
    true = cdist(vectors[:200], vectors).argsort()[:, 1:11]
    assert built[0].engine is not None
    assert (rows[:, :, None] == true[:, None]).sum() / true.size > 0.97
