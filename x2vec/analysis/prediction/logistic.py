"""Multinomial logistic regression by scikit-learn. The penalty is its 1 / C."""

import warnings
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from x2vec.analysis.prediction.linear import over_folds, standardiser
from x2vec.analysis.prediction.settings import LinearSettings
from x2vec.analysis.prediction.validation import Choice, Labelled, Predictor, Trials

_PENALTIES = [1000.0, 100.0, 10.0, 1.0, 0.1, 0.01]
# Even coordinates make the solver fast, but give the noisy last components the say of the first.
_EVENING = 0.5


def _path(data: Labelled, penalties: Sequence[float]) -> Iterator[Predictor]:
    """Each fit starts from the one before."""
    scale, model = standardiser(data.points, _EVENING), LogisticRegression(max_iter=300, warm_start=True)
    rows = scale(data.points).astype(np.float32)

    def predict(fitted: Any, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shares = fitted.predict_proba(scale(points))
        return fitted.classes_[shares.argmax(axis=1)], shares.max(axis=1)

    for penalty in penalties:
        if np.ptp(data.values) == 0:  # a fold may hold out the only key of another category
            yield lambda points: (np.full(len(points), data.values[0]), np.ones(len(points)))
            continue
        with warnings.catch_warnings(action="ignore"):  # a fit that has not settled is still validated
            model.set_params(C=1 / penalty).fit(rows, data.values)
        yield partial(predict, deepcopy(model))


def trials(data: Labelled, settings: LinearSettings) -> Trials:
    return over_folds(_path, _PENALTIES, data, settings)


def fit(data: Labelled, choice: Choice, _: LinearSettings) -> Predictor:
    return next(_path(data, [choice["penalty"]]))
