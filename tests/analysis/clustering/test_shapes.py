"""The methods that follow curved groups, with k-means as the control."""

import numpy as np
import pytest
from scipy import linalg
from scipy.sparse.csgraph import connected_components
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score

from x2vec.analysis.clustering.graphs import similarity_graph
from x2vec.analysis.clustering.laplacian import lowest
from x2vec.analysis.clustering.settings import METHODS
from x2vec.compute import memory
from x2vec.core import progress
from x2vec.core.errors import DataError


def spiral():
    turns, arms = np.tile(np.linspace(1, 8, 110), 3), np.repeat([0, 1, 2], 110)
    angles = turns + arms * 2 * np.pi / 3
    return np.column_stack([turns * np.cos(angles), turns * np.sin(angles)]), arms


def chainlink():
    angles = np.linspace(0, 2 * np.pi, 300, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(300)])
    points = np.vstack([ring, ring[:, [0, 2, 1]] + [1, 0, 0]])
    return points + np.random.default_rng(0).normal(0, 0.04, points.shape), np.repeat([0, 1], 300)


def score(data, method, **options):
    points, truth = data
    settings = METHODS.parse(method, {"k": len(set(truth)), "distance": "euclidean", **options})
    return adjusted_rand_score(truth, METHODS[method].fit(points.astype("f4"), settings).labels)


@pytest.mark.parametrize("shape", [spiral, chainlink])
def test_single_linkage_and_mutual_neighbours_succeed_where_kmeans_fails(shape):
    assert score(shape(), "agglomerative", linkage="single") >= 0.95
    assert score(shape(), "spectral", graph="mutual") >= 0.95
    assert score(shape(), "kmeans") < 0.3


@pytest.mark.parametrize("graph", ["knn", "mutual", "epsilon", "gaussian"])
@pytest.mark.parametrize("laplacian", ["random-walk", "unnormalized"])
@pytest.mark.parametrize("distance", ["euclidean", "manhattan"])
def test_every_graph_separates_the_rings(graph, laplacian, distance):
    assert score(chainlink(), "spectral", graph=graph, laplacian=laplacian, distance=distance) >= 0.95


@pytest.mark.parametrize("graph", ["knn", "mutual", "epsilon", "gaussian"])
def test_the_eigengap_finds_k(graph):
    data = make_blobs(500, 2, centers=[(0, 0), (7, 0), (0, 7), (7, 7)], random_state=0)
    assert score(data, "spectral", graph=graph, k="auto") > 0.97
    assert score(chainlink(), "spectral", graph=graph, k="auto") > 0.97


@pytest.mark.parametrize("normalized", [True, False])
@pytest.mark.parametrize("flat", [True, False])
def test_sparse_eigenvectors_match_dense_ones_on_a_graph_in_parts(normalized, flat):
    points = make_blobs(700, 3, centers=3, random_state=1)[0].astype(np.float32)
    graph = similarity_graph(points, METHODS.parse("spectral", {}))[0]
    count, parts = connected_components(graph)
    values, vectors = lowest(graph, parts, 8, normalized, flat)
    degrees = np.diag(graph.sum(axis=1))
    matrix, mass = degrees - graph.toarray(), degrees if normalized else np.eye(700)
    assert count > 1
    np.testing.assert_allclose(values, linalg.eigh(matrix, mass, eigvals_only=True)[:8], atol=1e-7)
    np.testing.assert_allclose(matrix @ vectors, mass @ vectors * values, atol=1e-4)


def test_stray_points_and_copies_use_up_no_cluster():
    points, truth = chainlink()
    data = np.vstack([points, [[-3, 0, 0]], np.repeat(points[:1], 40, axis=0)]), np.append(truth, [0] * 41)
    with progress.recorded_notices() as notices:
        assert score(data, "spectral", graph="mutual") == 1
    assert "nearest key" in notices[0]


def test_kernel_kmeans_separates_concentric_rings():
    data = make_circles(400, noise=0.04, factor=0.3, random_state=0)
    assert score(data, "kernel-kmeans") == 1
    assert score(data, "kernel-kmeans", landmarks=100) == 1
    assert score(data, "kmeans") < 0.1


@pytest.mark.parametrize("options", [{"graph": "gaussian"}, {"graph": "epsilon", "epsilon": 9}])
def test_a_graph_that_does_not_fit_is_refused_with_an_alternative(options, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 1e6)
    with pytest.raises(DataError, match="`graph` knn"):
        score(chainlink(), "spectral", **options)
