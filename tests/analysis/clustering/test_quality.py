import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.datasets import make_blobs

from x2vec.analysis.clustering import quality
from x2vec.analysis.clustering.agreement import agreement
from x2vec.analysis.clustering.geometry import to_points


@pytest.mark.parametrize("name", ["euclidean", "cosine", "cityblock"])
def test_measures_match_their_references(name):
    vectors, labels = make_blobs(333, 5, centers=4, cluster_std=4, random_state=0)
    labels[0] = 4  # a cluster of one
    distance = name.replace("cityblock", "manhattan")
    points = to_points(vectors.astype(np.float32), distance)
    found = quality.measure(points, labels, distance)[0]
    apart, same = cdist(vectors, vectors, name), labels[:, None] == labels
    assert found["silhouette"] == pytest.approx(metrics.silhouette_score(vectors, labels, metric=name), 1e-5)
    assert found["dunn"] == pytest.approx(apart[~same].min() / apart[same].max(), 1e-4)
    assert found["sampled"] is None
    if distance != "manhattan":
        assert found["davies_bouldin"] == pytest.approx(metrics.davies_bouldin_score(points, labels), 1e-5)


def test_a_sampled_silhouette_is_close_and_says_so(monkeypatch):
    points, labels = make_blobs([1800, 800, 380, 19, 1], 4, cluster_std=3, random_state=0)
    monkeypatch.setattr(quality, "_EXACT", 2000)
    found = quality.measure(points.astype(np.float32), labels, "euclidean")[0]
    assert found["sampled"] == 1024
    assert found["silhouette"] == pytest.approx(metrics.silhouette_score(points, labels), abs=0.015)


@pytest.mark.parametrize(("clusters", "groups"), [(1, 1), (1, 3), (4, 6), (90, 2)])
def test_agreement_matches_scikit_learns(clusters, groups):
    rng = np.random.default_rng(0)
    ours = rng.integers(clusters, size=200)
    theirs = (ours + rng.integers(2, size=200)) % groups
    found = agreement(ours, theirs)
    assert found.adjusted_rand == pytest.approx(metrics.adjusted_rand_score(ours, theirs))
    assert found[1] == pytest.approx(metrics.normalized_mutual_info_score(ours, theirs))
    assert found.purity == metrics.cluster.contingency_matrix(ours, theirs).max(axis=1).sum() / 200
