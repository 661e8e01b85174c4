import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.manifold import smacof

from x2vec import DataError
from x2vec.embedding.features import mds
from x2vec.embedding.features.settings import MdsSettings

PLACES = np.random.default_rng(0).uniform(size=(80, 2)) * [30, 20]
TRUE = cdist(PLACES, PLACES)
OLD, NEW = TRUE[:60, :60], TRUE[60:, :60]


def fit(matrix, weights=None, **options):
    return mds.fit(matrix, MdsSettings(dissimilarities=True, **options), None, weights)


def error(*parts):
    """How far the distances between the vectors are from the true ones, whatever their scale."""
    found = pdist(np.vstack(parts))
    true = pdist(PLACES[: sum(map(len, parts))])
    return np.linalg.norm(found / np.linalg.norm(found) - true / np.linalg.norm(true))


def some_pairs(share):
    return squareform(np.random.default_rng(1).random(60 * 59 // 2) < share)


@pytest.mark.parametrize("scaling", ["classical", "metric"])
@pytest.mark.parametrize("landmarks", [None, 12])
def test_distances_give_back_the_places_of_old_and_new_rows(scaling, landmarks):
    made = fit(OLD, scaling=scaling, landmarks=landmarks)
    np.testing.assert_allclose(
        pdist(np.vstack([made.vectors, mds.embed(made.model, NEW)])), pdist(PLACES), atol=0.01
    )


def test_gaps_are_left_out_instead_of_filled():
    gaps = some_pairs(0.6)
    made = fit(np.where(gaps, np.nan, OLD))
    assert error(made.vectors, mds.embed(made.model, np.where(gaps[:20], np.nan, NEW))) < 0.005
    assert error(fit(np.where(gaps, OLD.mean(), OLD)).vectors) > 0.1


def test_weights_discount_bad_pairs():
    bad = some_pairs(0.2)
    spoilt = np.where(bad, 60.0, OLD)
    assert error(fit(spoilt, np.where(bad, 1e-4, 1.0)).vectors) < 0.01
    assert error(fit(spoilt).vectors) > 0.1


def test_non_metric_scaling_needs_only_the_order():
    made = fit(OLD**4, scaling="non-metric")
    assert error(made.vectors, mds.embed(made.model, NEW**4)) < 0.02
    assert error(fit(OLD**4).vectors) > 0.15


def test_the_stress_is_as_low_as_scikit_learns_and_is_reported():
    rows = np.random.default_rng(0).normal(size=(150, 5)) * [4, 3, 2, 1, 1]
    made, apart = mds.fit(rows, MdsSettings()), pdist(rows)
    theirs = smacof(squareform(apart), n_init=2, random_state=0)[0]
    ours, theirs = (
        np.linalg.norm(pdist(each) - apart) / np.linalg.norm(apart) for each in (made.vectors, theirs)
    )
    assert ours < 1.01 * theirs
    assert made.report["stress"] == pytest.approx(ours, rel=0.01)


def test_what_cannot_be_placed_is_refused():
    apart = OLD.copy()
    apart[:10, 10:] = apart[10:, :10] = np.nan
    with pytest.raises(DataError, match="2 groups"):
        fit(apart)
    with pytest.raises(DataError, match="`scaling` metric"):
        fit(apart, scaling="classical")
    with pytest.raises(DataError, match="at least 3"):
        mds.embed(fit(OLD).model, np.where(np.arange(60) < 2, NEW, np.nan))
