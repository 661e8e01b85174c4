import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import entropy

from x2vec.analysis.maps import tsne
from x2vec.analysis.maps.affinities import conditional, halved
from x2vec.analysis.maps.layout import neighbours_kept
from x2vec.analysis.maps.repulsion import Repulsion
from x2vec.analysis.maps.settings import TsneSettings
from x2vec.indexing.graph import as_sparse, nearest_rows, neighbour_graph


def blobs(count):
    """Twenty groups that two principal components cannot keep apart."""
    groups = np.arange(count) % 20
    return (8 * np.eye(20)[groups] + np.random.default_rng(count).normal(size=(count, 20))).astype(
        "f4"
    ), groups


def purity(points, groups):
    return (groups[neighbour_graph(points, "euclidean", 5)[0]] == groups[:, None]).mean()


@pytest.mark.parametrize("count", [600, 2600])  # by all pairs, and on the grid
def test_planted_groups_come_apart_and_new_points_join_their_own(count):
    features, groups = blobs(count)
    points = tsne.fit(features, TsneSettings(iterations=240)).vectors
    assert purity(points, groups) > 0.98
    assert purity(tsne._start(features, 0), groups) < 0.7
    new, new_groups = blobs(200)
    placed = tsne.place(features, points, new)
    assert (groups[nearest_rows(points, "euclidean", placed, 1)[0][:, 0]] == new_groups).mean() > 0.98
    np.testing.assert_array_equal(tsne.place(features, points, new[:3]), placed[:3])
    np.testing.assert_array_equal(tsne.place(features, points, features[:3]), points[:3])


def test_shuffled_points_keep_no_neighbours():
    features = np.random.default_rng(0).uniform(size=(500, 2)).astype("f4")
    points = tsne.fit(features, TsneSettings(iterations=300)).vectors
    assert neighbours_kept(features, points) > 0.75
    assert neighbours_kept(features, points[::-1]) < 0.05


@pytest.mark.parametrize("count", [5, 12, 400, 2600])
def test_points_without_clusters_do_not_collapse(count):
    points = tsne.fit(np.random.default_rng(0).normal(size=(count, 60)).astype("f4"), TsneSettings()).vectors
    narrow, wide = np.sqrt(np.linalg.eigvalsh(np.cov(points.T)))
    assert narrow > max(0.1 * wide, 1)
    assert len(np.unique(points, axis=0)) == count


def test_copies_and_a_single_feature_are_mapped():
    values = np.repeat([0, 1, 5], [150, 150, 1]).astype("f4")
    assert purity(tsne.fit(values[:, None], TsneSettings(iterations=150)).vectors, values) > 0.99


def test_threads_do_not_change_the_map(monkeypatch):
    monkeypatch.setattr(tsne, "_ENTRIES", 2000)
    one, three = (tsne.fit(blobs(200)[0], TsneSettings(iterations=30, threads=n)).vectors for n in (1, 3))
    np.testing.assert_array_equal(one, three)


@pytest.mark.parametrize("spread", [0.01, 3, 30])
def test_the_grid_gives_the_forces_of_all_pairs(spread):
    points = (np.random.default_rng(0).normal(size=(3000, 2)) * [spread, spread / 2]).astype("f4")
    q = 1 / (1 + cdist(points[:300], points, "sqeuclidean"))
    exact = np.column_stack(
        [(q**2).sum(axis=1, keepdims=True) * points[:300] - q**2 @ points, q.sum(axis=1) - 1]
    )
    errors = np.linalg.norm(Repulsion(points).at()[:300] - exact, axis=0) / np.linalg.norm(exact, axis=0)
    assert (errors < [0.05, 0.05, 0.002]).all()


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_affinities_have_the_perplexity_and_are_symmetric(scale):
    rows, distances = neighbour_graph(blobs(300)[0], "euclidean", 60)
    weights = conditional(distances * np.float32(scale), 20)
    np.testing.assert_allclose(np.exp(entropy(weights, axis=1)), 20, rtol=0.002)
    half, order = halved(rows, weights)
    matrix = half + half.T
    plain = as_sparse(rows, weights).toarray()
    np.testing.assert_allclose(matrix.toarray(), ((plain + plain.T) / 2)[np.ix_(order, order)], atol=1e-7)


def test_copies_share_one_point(store):
    vectors = np.random.default_rng(1).normal(size=(80, 5))
    points = store.import_vectors("s", vectors[[*range(80), *[3, 7] * 60]]).map().points
    assert np.array_equal(points[80:], points[[3, 7] * 60])
    assert len(np.unique(points, axis=0)) == 80
    assert len(np.unique(store.import_vectors("two", vectors[[0, 1] * 9]).map().points, axis=0)) == 2
