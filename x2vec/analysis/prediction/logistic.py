"""Multinomial logistic regression by L-BFGS. The penalty is scikit-learn's 1 / C."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.optimize import minimize

from x2vec.analysis.prediction.linear import over_folds, standardiser
from x2vec.analysis.prediction.settings import LinearSettings
from x2vec.analysis.prediction.validation import Choice, Labelled, Predictor, Trials
from x2vec.compute.blas import blas_threads
from x2vec.compute.threads import Pool, spans, thread_count

_PENALTIES = [1000.0, 100.0, 10.0, 1.0, 0.1, 0.01]
# Even coordinates make the solver fast, but give the noisy last components the say of the first.
_EVENING = 0.5
_BLOCK_CELLS = 2**17  # shares that stay in a core's cache
_STOPPING = {"maxiter": 300, "gtol": 1e-4, "ftol": 1e-9}  # a fit that has not settled is still validated


def _softmax(logits: np.ndarray) -> np.ndarray:
    """Turn (categories, n) logits into shares, in place. Returns the log of each column's normaliser."""
    logits -= (top := logits.max(axis=0))
    totals = np.exp(logits.clip(-60, out=logits), out=logits).sum(axis=0)
    logits /= totals
    return top + np.log(totals)


def _loss(weights: np.ndarray, block: tuple[np.ndarray, np.ndarray]) -> tuple[float, np.ndarray]:
    """The cross-entropy of some rows with their categories, and its gradient: (shares - truth) x."""
    rows, own = block[0], (block[1], np.arange(len(block[1])))
    shares = weights @ rows.T
    right = shares[own]
    loss = (_softmax(shares) - right).sum(dtype=np.float64)
    shares[own] -= 1
    return float(loss), (shares @ rows).astype(np.float64)


def _path(threads: int | None, data: Labelled, penalties: Sequence[float]) -> Iterator[Predictor]:
    """Each fit starts from the one before. The last column of the weights is the intercept."""
    scale, count = standardiser(data.points, _EVENING), len(data.points)
    categories, values = np.unique(data.values, return_inverse=True)
    rows = np.column_stack([scale(data.points), np.ones(count)]).astype(np.float32)
    blocks = [(rows[span], values[span]) for span in spans(count, max(_BLOCK_CELLS // len(categories), 256))]
    weights = np.zeros((len(categories), rows.shape[1]))
    # Two categories each hold half of what is usually one vector of weights.
    penalised = np.append(np.full(rows.shape[1] - 1, 2.0 if len(categories) == 2 else 1.0), 0)

    def objective(flat: np.ndarray, penalty: float, pool: Pool) -> tuple[float, np.ndarray]:
        at = flat.reshape(-1, rows.shape[1])
        each = pool.map if len(blocks) > 1 else map
        losses, gradients = zip(*each(partial(_loss, at.astype(np.float32)), blocks), strict=True)
        pull = penalty * penalised * at
        return (sum(losses) + np.vdot(pull, at) / 2) / count, (sum(gradients) + pull).ravel() / count

    def predict(fitted: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shares = fitted[:, :-1] @ scale(points).T + fitted[:, -1:]
        _softmax(shares)
        return categories[shares.argmax(axis=0)], shares.max(axis=0)

    with Pool(thread_count(threads)) as pool:
        for penalty in penalties:
            with blas_threads(1):  # NumPy's and scipy's BLAS would fight over the cores
                found = minimize(
                    objective, weights.ravel(), (penalty, pool), "L-BFGS-B", True, options=_STOPPING
                )
            weights = found.x.reshape(weights.shape)
            yield partial(predict, weights)


def trials(data: Labelled, settings: LinearSettings) -> Trials:
    return over_folds(partial(_path, settings.threads), _PENALTIES, data, settings)


def fit(data: Labelled, choice: Choice, settings: LinearSettings) -> Predictor:
    return next(_path(settings.threads, data, [choice["penalty"]]))
