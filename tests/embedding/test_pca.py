import numpy as np
import pytest
from sklearn.decomposition import PCA

from x2vec.compute import workers
from x2vec.core.errors import DataError
from x2vec.core.progress import recorded_notices
from x2vec.embedding.features import _scatter, pca
from x2vec.embedding.features.settings import PcaSettings


def planted(rows, width, rank):
    random = np.random.default_rng(0)
    return (random.normal(size=(rows, rank)) * 0.8 ** np.arange(rank)) @ random.normal(size=(rank, width))


@pytest.fixture(params=["small", "large"])
def size(request, monkeypatch):
    """Sends small inputs down the paths for large ones: float32 products, and the iterative solver."""
    if request.param == "large":
        monkeypatch.setattr(pca, "_SMALL_WORK", 0)
        monkeypatch.setattr(pca, "_LARGE_SIDE", 10)


@pytest.mark.parametrize("shape", [(20_000, 70), (70, 3000)])
@pytest.mark.parametrize(("offset", "dtype"), [(0, np.float32), (1e4, np.float32), (1e9, np.float64)])
def test_matches_scikit_learn(size, shape, offset, dtype):
    features = (planted(*shape, 20) + offset).astype(dtype)
    reference = PCA(5, svd_solver="full").fit(features.astype(np.float64))
    result = pca.fit(features, PcaSettings(dim=5))
    expected = (features - reference.mean_) @ reference.components_.T
    np.testing.assert_allclose(result.vectors, expected, atol=1e-4 * np.abs(expected).max())
    np.testing.assert_allclose(result.model["explained_variance"], reference.explained_variance_, rtol=1e-4)
    np.testing.assert_allclose(
        result.report["explained_variance_ratio"], reference.explained_variance_ratio_, atol=1e-5
    )
    np.testing.assert_allclose(pca.embed(result.model, features[:3]), result.vectors[:3], atol=1e-3)


@pytest.mark.parametrize("shape", [(5000, 100), (40, 500)])
def test_a_dim_above_the_rank_is_lowered(size, shape):
    features = planted(*shape, 3).astype(np.float32)
    with recorded_notices() as notices:
        result = pca.fit(features, PcaSettings(dim=8))
    assert notices == ["The data has rank 3, so dim is 3 and not 8."]
    assert result.resolved == {"dim": 3}
    np.testing.assert_allclose(pca.reconstruct(result.model, result.vectors), features, atol=1e-4)


def test_a_small_feature_beside_a_huge_one_counts(size):
    features = (np.random.default_rng(0).normal(size=(1000, 2)) * [1e5, 0.1]).astype(np.float32)
    result = pca.fit(features, PcaSettings(), ["income", "share"])
    np.testing.assert_allclose(result.vectors.std(axis=0), [1e5, 0.1], rtol=0.1)
    assert result.report["components"][1]["loadings"] == {"share": 1, "income": 0}


@pytest.mark.parametrize("variance", [0.5, 0.95, 0.999])
def test_variance_chooses_the_dim(variance):
    features = planted(500, 30, 20)
    assert (
        pca.fit(features, PcaSettings(variance=variance)).resolved["dim"]
        == PCA(variance).fit(features).n_components_
    )


@pytest.mark.parametrize(("value", "message"), [(0.1, "same features"), (np.nan, "not numbers")])
def test_features_with_nothing_to_find(value, message):
    with pytest.raises(DataError, match=message):
        pca.fit(np.full((7, 3), value), PcaSettings())


def test_a_cluster_gives_the_same_components(scheduler, monkeypatch):
    monkeypatch.setattr(_scatter, "_SHARD_CELLS", 1)
    features = (planted(50_000, 12, 8) + 100).astype(np.float32)
    alone = pca.fit(features, PcaSettings(dim=5))
    monkeypatch.setattr(_scatter._Shard, "__array__", None)  # this process may sum no shard itself
    with workers.using(scheduler):
        spread = pca.fit(features, PcaSettings(dim=5))
    np.testing.assert_array_equal(spread.vectors, alone.vectors)


@pytest.mark.parametrize("offset", [0, 1e7])
def test_residuals_are_the_distances_from_scikit_learns_reconstruction(offset):
    features = planted(9000, 12, 12) + offset
    made, peer = pca.fit(features, PcaSettings(dim=3)), PCA(3, svd_solver="full").fit(features)
    expected = np.linalg.norm(features - peer.inverse_transform(peer.transform(features)), axis=1)
    for vectors in (None, made.vectors):
        np.testing.assert_allclose(pca.residuals(made.model, features, vectors), expected, rtol=1e-4)
