"""Ridge regression on standardised vectors. Categories are regressed as 0 or 1 each, and the largest wins."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from x2vec.analysis.prediction.linear import over_folds, standardiser
from x2vec.analysis.prediction.settings import LinearSettings
from x2vec.analysis.prediction.validation import Choice, Labelled, Predictor, Trials

_PENALTIES = [10.0**power for power in range(5, -4, -1)]


def _path(data: Labelled, penalties: Sequence[float]) -> Iterator[Predictor]:
    """One factorisation serves every penalty."""
    scale, values = standardiser(data.points), data.values[:, None]
    rows, targets = (
        scale(data.points),
        values == np.arange(values.max() + 1) if data.are_categories else values,
    )
    mean = targets.mean(axis=0)
    squares, turn = np.linalg.eigh(rows.T @ rows)
    moments = turn.T @ (rows.T @ (targets - mean))

    def predict(weights: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, None]:
        outputs = scale(points) @ weights + mean
        return outputs.argmax(axis=1) if data.are_categories else outputs[:, 0], None

    for penalty in penalties:
        yield partial(predict, turn @ (moments / (squares.clip(0) + penalty)[:, None]))


def trials(data: Labelled, settings: LinearSettings) -> Trials:
    return over_folds(_path, _PENALTIES, data, settings)


def fit(data: Labelled, choice: Choice, _: LinearSettings) -> Predictor:
    return next(_path(data, [choice["penalty"]]))
