"""Kernel PCA, Isomap and LLE, and what every method for curved data must do."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.datasets import make_circles, make_swiss_roll
from sklearn.decomposition import KernelPCA
from sklearn.manifold import Isomap, locally_linear_embedding
from sklearn.metrics import roc_auc_score

from x2vec import DataError, UsageError
from x2vec.core.progress import recorded_notices
from x2vec.embedding.registry import TABLE_METHODS

CURVED = [method for method in TABLE_METHODS if method != "pca"]


def fit(method, features, **options):
    """The embedding, and a function that embeds new rows."""
    entry = TABLE_METHODS[method]
    options = {"epochs": 2, **options} if method == "autoencoder" else options
    made = entry.fit(np.asarray(features, np.float32), entry.settings.parse(options))
    return made, lambda new: entry.code.embed(made.model, new.astype(np.float32))


@pytest.fixture(scope="module")
def roll():
    """Points, and their places along and across the unrolled sheet."""
    points, turn = make_swiss_roll(1800, random_state=0)
    return points, np.column_stack([turn**2 / 2, points[:, 1]])


def unexplained(coordinates, sheet, learnt=1500):
    """For each side of the sheet, what a linear map that is fitted on the first rows misses on the others."""
    design = np.column_stack([coordinates, np.ones(len(sheet))])
    errors = design @ np.linalg.lstsq(design[:learnt], sheet[:learnt])[0] - sheet
    return errors[learnt:].var(axis=0) / sheet.var(axis=0)


@pytest.mark.parametrize(
    ("method", "options"),
    [("isomap", {}), ("isomap", {"landmarks": 40}), ("lle", {}), ("lle", {"landmarks": 1200})],
)
def test_a_swiss_roll_is_unrolled_and_held_out_points_land_where_they_belong(roll, method, options):
    points, sheet = roll
    made, embed = fit(method, points[:1500], **options)
    assert (unexplained(np.vstack([made.vectors, embed(points[1500:])]), sheet) < 0.03).all()


@pytest.mark.parametrize(
    ("method", "options"), [("pca", {"dim": 2}), ("isomap", {"neighbours": 150, "landmarks": 40})]
)
def test_it_is_not_unrolled_by_a_projection_or_across_short_cuts(roll, method, options):
    points, sheet = roll
    made, embed = fit(method, points[:1500], **options)
    assert unexplained(np.vstack([made.vectors, embed(points[1500:])]), sheet).max() > 0.3


def test_isomap_matches_scikit_learn(roll):
    points = roll[0][:400]
    theirs = Isomap(n_neighbors=10).fit_transform(points)
    np.testing.assert_allclose(pdist(fit("isomap", points)[0].vectors), pdist(theirs), atol=1e-3)


@pytest.mark.parametrize("count", [250, 600])
@pytest.mark.parametrize(("modified", "name"), [(False, "standard"), (True, "modified")])
def test_lle_matches_scikit_learn(roll, count, modified, name):
    points = roll[0][:count].astype(np.float32).astype(float)
    theirs = locally_linear_embedding(
        points, n_neighbors=10, n_components=2, method=name, eigen_solver="dense"
    )[0]
    ours = fit("lle", points, modified=modified)[0].vectors
    assert spearmanr(pdist(ours[:100]), pdist(theirs[:100]))[0] > 0.995


@pytest.mark.parametrize(("kernel", "name"), [("rbf", "rbf"), ("polynomial", "poly")])
def test_kernel_pca_matches_scikit_learn_on_old_and_new_rows(kernel, name):
    rows = np.random.default_rng(0).normal(size=(450, 5)) * [3, 2, 1, 1, 1]
    made, embed = fit("kernel-pca", rows[:400], dim=3, kernel=kernel, gamma=0.1)
    theirs = KernelPCA(3, kernel=name, gamma=0.1, eigen_solver="dense").fit(rows[:400]).transform(rows)
    np.testing.assert_allclose(
        np.abs(np.vstack([made.vectors, embed(rows[400:])])), np.abs(theirs), atol=1e-3
    )


@pytest.mark.parametrize(("kernel", "separated"), [("rbf", True), ("linear", False)])
def test_a_curved_kernel_separates_rings_through_landmarks(kernel, separated):
    points, ring = make_circles(2000, factor=0.3, noise=0.04, random_state=0)
    vectors = fit("kernel-pca", points, kernel=kernel, landmarks=100)[0].vectors[:, :3]
    assert (max(abs(roc_auc_score(ring, column) - 0.5) for column in vectors.T) > 0.49) == separated


@pytest.mark.parametrize("method", ["isomap", "lle"])
def test_separate_pieces_stay_apart_and_keep_their_insides(method):
    inside = np.random.default_rng(0).uniform(size=(3, 150, 2))
    points = np.pad(inside, ((0, 0), (0, 0), (0, 1))) + np.array([[0, 0, 0], [9, 0, 0], [9, 7, 1]])[:, None]
    with recorded_notices() as notices:
        vectors = fit(method, points.reshape(-1, 3))[0].vectors.reshape(3, 150, 2)
    assert "3 pieces" in notices[0]
    assert pdist(vectors.mean(axis=1)).min() > 5 * vectors.std(axis=1).max()
    assert min(spearmanr(pdist(a), pdist(b))[0] for a, b in zip(vectors, inside, strict=True)) > 0.5


@pytest.mark.parametrize("method", CURVED)
class TestEveryMethod:
    def test_a_training_row_embeds_as_its_vector_and_copies_coincide(self, method, roll):
        points = np.vstack([roll[0][:150], np.repeat(roll[0][:1], 30, axis=0)])
        made, embed = fit(method, points, dim=2)
        assert made.vectors.dtype == np.float32
        tolerance = 0.01 * made.vectors.std()
        np.testing.assert_allclose(embed(points), made.vectors, atol=tolerance)
        assert np.ptp(made.vectors[150:], axis=0).max() <= tolerance

    @pytest.mark.parametrize("scale", [1e-12, 1e12])
    def test_units_do_not_matter(self, method, scale):
        points = np.random.default_rng(0).normal(size=(60, 3)) * [3, 2, 1]
        plain, scaled = (pdist(fit(method, points * by, dim=2)[0].vectors) for by in (1, scale))
        assert np.corrcoef(plain, scaled)[0, 1] > 0.99

    def test_five_rows_give_what_dim_they_can(self, method):
        with recorded_notices() as notices:
            vectors = fit(method, np.random.default_rng(0).normal(size=(5, 8)), dim=6)[0].vectors
        assert 3 <= vectors.shape[1] <= 4
        assert np.isfinite(vectors).all()
        assert len(notices) == 1

    def test_rows_that_are_all_alike_are_refused(self, method):
        with pytest.raises(DataError, match=r"alike|same|different"):
            fit(method, np.full((20, 3), 0.1))


def test_an_option_that_would_do_nothing_is_refused():
    with pytest.raises(UsageError, match="`degree` is for"):
        fit("kernel-pca", np.eye(3), degree=2)


def test_a_matrix_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr("x2vec.compute.memory.available_memory", lambda: 1e6)
    with pytest.raises(DataError, match="fewer `landmarks`"):
        fit("kernel-pca", np.random.default_rng(0).normal(size=(500, 2)))
