import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from x2vec.analysis.clustering import agglomerative
from x2vec.analysis.clustering.geometry import distinct, to_points
from x2vec.analysis.clustering.settings import AgglomerativeSettings, CutSettings
from x2vec.analysis.clustering.tree import cut
from x2vec.compute import memory
from x2vec.core import progress

LINKAGES = ["ward", "single", "complete", "average", "centroid"]


def tree_of(vectors, linkage, distance="euclidean", **options):
    settings = AgglomerativeSettings(linkage=linkage, distance=distance, **options)
    return agglomerative.build_tree(to_points(vectors, distance), settings)[0]


def noise(count=300, dim=6):
    return np.random.default_rng(0).standard_normal((count, dim), np.float32)


def far_apart():
    """Groups whose inner distances float32 products could not resolve."""
    return noise() + np.float32(3e4) * (np.arange(300, dtype=np.float32)[:, None] % 3) ** 2


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize("points", [noise(), noise(2), noise(200, 1), noise(70, 300), far_apart()], ids=len)
def test_trees_match_scipys(linkage, points):
    ours, theirs = tree_of(points, linkage), hierarchy.linkage(points.astype(np.float64), linkage)
    assert hierarchy.is_valid_linkage(ours)
    np.testing.assert_allclose(hierarchy.cophenet(ours), hierarchy.cophenet(theirs), rtol=1e-8)
    np.testing.assert_allclose(ours[:, 2], theirs[:, 2], rtol=1e-8)


@pytest.mark.parametrize("linkage", ["single", "complete", "average"])
@pytest.mark.parametrize(("distance", "name"), [("cosine", "cosine"), ("manhattan", "cityblock")])
def test_other_distances_match_scipys(linkage, distance, name):
    theirs = hierarchy.linkage(pdist(noise(), name), linkage)
    np.testing.assert_allclose(tree_of(noise(), linkage, distance), theirs, atol=1e-6)


@pytest.mark.parametrize("linkage", LINKAGES)
def test_copies_weigh_as_they_do_in_scipy(linkage):
    points = noise(40)[np.random.default_rng(1).integers(40, size=200)]
    theirs = hierarchy.linkage(points.astype(np.float64), linkage)
    np.testing.assert_allclose(
        hierarchy.cophenet(tree_of(points, linkage)), hierarchy.cophenet(theirs), atol=1e-6
    )


@pytest.mark.parametrize("points", [np.eye(70), np.indices((12, 12)).reshape(2, -1).T], ids=len)
def test_ties_everywhere(points):
    single, ward = (tree_of(points.astype(np.float32), linkage) for linkage in ("single", "ward"))
    np.testing.assert_allclose(single[:, 2], hierarchy.linkage(points, "single")[:, 2])
    assert hierarchy.is_monotonic(ward)
    assert (ward[:, 2] ** 2).sum() / 2 == pytest.approx(points.var(axis=0).sum() * len(points))


@pytest.mark.parametrize("linkage", ["complete", "average", "centroid"])
def test_tied_points_all_merge_once(linkage):
    grid = np.indices((12, 12)).reshape(2, -1).T.astype(np.float32)
    tree = tree_of(grid, linkage)
    assert hierarchy.is_valid_linkage(tree)
    assert (tree[0, 2], tree[-1, 3]) == (1, len(grid))


def test_a_zero_vector_has_cosine_distance_one():
    vectors = np.array([[1, 0], [2, 0.1], [0, 0]], np.float32)
    assert tree_of(vectors, "single", "cosine")[-1, 2] == pytest.approx(1)


@pytest.mark.parametrize("linkage", ["average", "centroid"])
def test_cuts_match_scipys(linkage):
    tree = tree_of(noise(), linkage)
    for threshold in (0, 1.5, 2.5, 99):
        theirs = hierarchy.fcluster(tree, threshold, "distance")
        assert adjusted_rand_score(cut(tree, CutSettings(threshold=threshold)).labels, theirs) == 1
    assert [len(set(cut(tree, CutSettings(k=k)).labels)) for k in (1, 7, 300)] == [1, 7, 300]


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize("first_stage", [None, 40])
def test_the_largest_jump_finds_planted_groups(linkage, first_stage):
    points, truth = make_blobs(400, 10, centers=6, random_state=0)
    tree = tree_of(points.astype(np.float32), linkage, first_stage=first_stage)
    assert adjusted_rand_score(truth, cut(tree, CutSettings(), first_stage).labels) == 1


def test_a_linkage_that_does_not_fit_goes_through_a_first_stage_and_says_so(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 100_000)
    monkeypatch.setattr(agglomerative, "_FIRST_STAGE", 50)
    for linkage, stage in (("average", 50), ("ward", None), ("single", None), ("centroid", None)):
        with progress.recorded_notices() as notices:
            found = agglomerative.fit(noise(), AgglomerativeSettings(linkage=linkage, k=3))
        assert found.report["first_stage"] == stage
        assert any("approximate" in text for text in notices) == bool(stage)


@pytest.mark.parametrize("order", "CF")
def test_copies_are_found_in_any_layout(order):
    points = np.array([[0, 1], [2, 3], [-0.0, 1]], np.float32, order=order)
    leaders, numbers = distinct(points)
    assert leaders[numbers].tolist() == [0, 1, 0]
