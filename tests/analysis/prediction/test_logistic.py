import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression

from x2vec.analysis.prediction import logistic
from x2vec.analysis.prediction.linear import standardiser
from x2vec.analysis.prediction.settings import LinearSettings
from x2vec.analysis.prediction.validation import Labelled
from x2vec.kinds.extents import Extents


def fitted(points, values, penalty):
    data = Labelled(points.astype(np.float32), values, Extents(np.arange(len(points)), 1))
    return logistic.fit(
        data,
        {"penalty": penalty},
        LinearSettings(
            column="c",
        ),
    )(data.points)


@pytest.mark.parametrize(("categories", "penalty"), [(2, 30), (5, 30), (5, 0.1)])
def test_probabilities_are_scikit_learns(categories, penalty, monkeypatch):
    monkeypatch.setattr(logistic, "_BLOCK_CELLS", 1)
    points, values = make_blobs(600, 4, centers=categories, cluster_std=6, random_state=0)
    rows = standardiser(points, 0.5)(points)
    theirs = LogisticRegression(C=1 / penalty, tol=1e-8).fit(rows, values)
    guesses, shares = fitted(points, 2 * values + 1, penalty)
    np.testing.assert_allclose(shares, theirs.predict_proba(rows).max(axis=1), atol=0.005)
    assert np.mean(guesses == 2 * theirs.predict(rows) + 1) > 0.99


def test_a_fold_with_one_category_predicts_it():
    guesses, shares = fitted(np.eye(4), np.full(4, 3), 1)
    assert (guesses.tolist(), shares.tolist()) == ([3] * 4, [1] * 4)
