import numpy as np
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import scale

from x2vec.analysis.prediction import ridge
from x2vec.analysis.prediction.settings import LinearSettings
from x2vec.analysis.prediction.validation import Labelled
from x2vec.kinds.extents import Extents


@pytest.mark.parametrize("dim", [5, 60])
def test_keys_are_left_out_as_by_scikit_learn(dim):
    random = np.random.default_rng(0)
    points = random.normal(size=(40, dim))
    values = points[:, 0] + random.normal(3, 1, 40)
    found = ridge.trials(
        Labelled(points, values, Extents(np.arange(40), 1)),
        LinearSettings(
            column="c",
        ),
    )
    theirs = RidgeCV([choice["penalty"] for choice in found.choices], store_cv_results=True)
    squares = theirs.fit(scale(points), values).cv_results_[found.rows].T
    assert np.square(found.guesses - values[found.rows]) == pytest.approx(squares, rel=1e-4)


def test_a_window_is_not_predicted_from_those_that_overlap_it():
    random = np.random.default_rng(0)
    points, values = random.normal(size=(40, 60)).repeat(5, axis=0), random.normal(size=40).repeat(5)
    found = ridge.trials(
        Labelled(points, values, Extents(np.arange(200), 5)), LinearSettings(column="c", penalty=0.01)
    )
    assert np.square(found.guesses - values[found.rows]).mean() > 0.5
