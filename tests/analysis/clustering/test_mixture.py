import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from x2vec.analysis.clustering.em import fit_mixture
from x2vec.analysis.clustering.settings import GmmSettings

COVARIANCES = ["full", "diag", "tied", "spherical"]


def blobs(count=900, dim=5, spread=1.0):
    points, truth = make_blobs(count, dim, centers=3, cluster_std=spread, random_state=1)
    return points.astype(np.float32), truth


@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize("dim", [1, 5])
def test_likelihoods_match_scikit_learns(covariance, dim):
    points = blobs(dim=dim, spread=0.6 if dim == 1 else [2, 3, 4])[0]
    ours = fit_mixture(points, GmmSettings(k=3, covariance=covariance, tolerance=1e-8, regularization=1e-6))
    exact = points.astype(np.float64)
    theirs = GaussianMixture(3, covariance_type=covariance, tol=1e-9, max_iter=999, random_state=0).fit(exact)
    assert ours.log_likelihood == pytest.approx(theirs.score(exact), abs=1e-5)
    assert ours.bic == pytest.approx(theirs.bic(exact), abs=0.02)
    np.testing.assert_allclose(ours.mixture.log_likelihood(points), theirs.score_samples(exact), atol=5e-3)
    shares = ours.mixture.memberships(points)[:, ours.mixture.means[:, 0].argsort()]
    np.testing.assert_allclose(
        shares, theirs.predict_proba(exact)[:, theirs.means_[:, 0].argsort()], atol=3e-3
    )


@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize("bayesian", [False, True])
def test_k_is_found_by_bic_or_by_switching_components_off(covariance, bayesian):
    points, truth = blobs()
    found = fit_mixture(points, GmmSettings(covariance=covariance, bayesian=bayesian, max_k=8, restarts=1))
    assert len(found.mixture.weights) == 3
    assert adjusted_rand_score(truth, found.mixture.memberships(points).argmax(axis=1)) == 1


@pytest.mark.parametrize("bayesian", [False, True])
def test_one_gaussian_is_not_split(bayesian):
    points = np.random.default_rng(0).standard_normal((500, 3), np.float32)
    assert len(fit_mixture(points, GmmSettings(bayesian=bayesian, restarts=1)).mixture.weights) == 1


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_tight_flat_and_duplicate_clusters_far_from_the_origin(covariance):
    rng = np.random.default_rng(0)
    tight, line = rng.normal(1e4, 0.01, (200, 4)), rng.normal(size=(200, 1)) * [1, 2, 3, 0] - 1e4
    points = np.vstack([tight, line, np.full((200, 4), 3e4)]).astype(np.float32)
    found = fit_mixture(points, GmmSettings(k=3, covariance=covariance)).mixture
    labels = found.memberships(points).argmax(axis=1)
    assert adjusted_rand_score(np.repeat([0, 1, 2], 200), labels) == 1
    assert np.isfinite(found.log_likelihood(np.vstack([points, np.full((1, 4), 1e30, np.float32)]))).all()
    if covariance == "full":
        np.testing.assert_allclose(found.covariances[labels[0]], np.cov(points[:200].T, bias=True), atol=5e-6)


def test_the_fit_does_not_depend_on_the_units():
    points = blobs(spread=3)[0]
    plain, tiny = (fit_mixture(points * scale, GmmSettings(k=3)) for scale in (1, 2**-20))
    assert tiny.log_likelihood == pytest.approx(plain.log_likelihood + 5 * np.log(2**20), abs=1e-4)


@pytest.mark.parametrize(("bands", "dim", "k"), [(2, 2, "auto"), (3, 2, "auto"), (4, 3, 4), (2, 8, 2)])
def test_parallel_bands_are_not_cut_across(store, bands, dim, k):
    random = np.random.default_rng(bands)
    truth = np.arange(300 * bands) % bands
    points = random.normal(size=(len(truth), dim)) * [0.3, 25, *[1] * (dim - 2)]
    points[:, 0] += 3 * truth
    turned = points @ np.linalg.qr(random.normal(size=(dim, dim)))[0]
    space = store.import_vectors("s", turned, metric="euclidean", attributes={"band": truth})
    assert space.cluster("gmm", k=k).compare("band")["adjusted_rand"] > 0.99
