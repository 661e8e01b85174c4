import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from x2vec.analysis.clustering import kmeans
from x2vec.analysis.clustering.distances import PackedPoints
from x2vec.analysis.clustering.lloyd import partition
from x2vec.analysis.clustering.settings import KMeansSettings
from x2vec.core.metric import unit


def noise(count, dim, seed=0):
    return np.random.default_rng(seed).standard_normal((count, dim), np.float32)


@pytest.mark.parametrize(("distance", "name"), [("euclidean", "sqeuclidean"), ("manhattan", "cityblock")])
@pytest.mark.parametrize(("count", "rows", "dim"), [(1, 1, 1), (65, 33, 3), (200, 7, 37)])
def test_costs_keep_their_digits_far_from_the_origin(distance, name, count, rows, dim):
    points, others = noise(count, dim) + 1e5, noise(rows, dim, 1) + 1e5
    packed, expected = PackedPoints(points, distance), cdist(others, points, name)
    np.testing.assert_allclose(packed.costs(others), expected, rtol=1e-5)
    found, ordered = packed.nearest(others), np.sort(np.vstack([expected, np.full(count, np.inf)]), axis=0)
    np.testing.assert_allclose(expected[found.labels, np.arange(count)], ordered[0], rtol=1e-5)
    np.testing.assert_allclose([found.best, found.second], ordered[:2], rtol=1e-5)


@pytest.mark.parametrize("count", [500, 20_000])
def test_inertia_is_as_low_as_scikit_learns(count):
    points = noise(count, 8)
    found = partition(PackedPoints(points), 12)
    assert found.cost == pytest.approx(cdist(points, found.centres, "sqeuclidean").min(axis=1).sum())
    assert found.cost < 1.005 * KMeans(12, n_init=1, random_state=0).fit(points).inertia_


@pytest.mark.parametrize("distance", ["euclidean", "cosine", "manhattan"])
def test_centres_are_means_directions_or_medians(distance):
    points = unit(noise(300, 4))
    centres, nearest, _ = partition(PackedPoints(points, distance), 4)
    average = np.median if distance == "manhattan" else np.mean
    expected = np.array([average(points[nearest.labels == c], axis=0) for c in range(4)])
    np.testing.assert_allclose(centres, unit(expected) if distance == "cosine" else expected, atol=1e-5)


def test_a_small_far_group_that_the_sample_misses_gets_its_cluster():
    points = noise(40_000, 2)
    points[:2] += 1000
    for seed in range(3):
        labels = partition(PackedPoints(points), 3, seed, restarts=1).nearest.labels
        assert np.flatnonzero(labels == labels[0]).tolist() == [0, 1]


def test_lone_points_in_the_seeding_sample_win_no_centres():
    rng = np.random.default_rng(0)
    points = (noise(12_000, 60) * rng.lognormal(0, 0.5, (12_000, 1))).astype(np.float32)
    assert (
        partition(PackedPoints(points), 30).cost
        < 1.005 * KMeans(30, n_init=1, random_state=0).fit(points).inertia_
    )


@pytest.mark.parametrize("count", [3000, 20_000])
def test_one_start_separates_groups_that_touch(count):
    points, truth = make_blobs(count, 24, centers=30, center_box=(-1.8, 1.8), random_state=0)
    means = np.array([points[truth == group].mean(axis=0) for group in range(30)])
    planted = cdist(points, means, "sqeuclidean").min(axis=1).sum()
    assert all(partition(PackedPoints(points), 30, seed, 1).cost < 1.001 * planted for seed in range(4))
    assert KMeans(30, n_init=1, random_state=0).fit(points).inertia_ > 1.01 * planted


def test_threads_do_not_change_the_result():
    points = noise(30_000, 64)
    one, two = (partition(PackedPoints(points, threads=threads), 40, iterations=3) for threads in (1, 2))
    assert np.array_equal(one.nearest.labels, two.nearest.labels)


@pytest.mark.parametrize("k", [2, 5, 17])
def test_auto_finds_the_planted_k(k):
    points, truth = make_blobs(60 * k, 12, centers=k, random_state=k)
    found = kmeans.fit(points.astype(np.float32), KMeansSettings())
    assert adjusted_rand_score(truth, found.labels) == 1
    assert {k - 1, k, k + 1} <= {row["k"] for row in found.curve}
