"""The re-ranker: a small network that scores a candidate from its features, fitted on held-out baskets.

It is a linear term plus one hidden layer. The layer sees the cart's length, so one network serves short and
long carts, and it sees the counts, so it can trust the item-item weights of best sellers and the vectors of
rare items.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from x2vec.compute.adam import Adam
from x2vec.data.events.pieces import runs

Values = np.ndarray | float


class Features(NamedTuple):
    """Of each candidate, or one value for all. The order is that of the stored weights."""

    log_probability: Values  # by the vectors
    ridge_weight: Values
    first_share: Values
    recent_share: Values
    third_share: Values
    cart_share: Values  # of the cart's items that have it as a neighbour
    log_count: Values
    slow_trend: Values
    fast_trend: Values
    log_basket_size: Values  # the mean over its baskets
    log_cart_size: Values
    cart_log_count: Values  # the mean over the cart's items
    cart_log_basket_size: Values
    history_weight: Values  # in the customer's history

    def as_matrix(self, candidates: int) -> np.ndarray:
        """(candidates, features) float32."""
        matrix = np.empty((len(self), candidates), np.float32)
        for row, values in zip(matrix, self, strict=True):
            row[:] = values
        return matrix.T


# The linear weights where there are no held-out baskets to fit on.
_PRIOR = Features(*[0.0] * len(Features._fields))._replace(
    log_probability=0.4,
    ridge_weight=0.5,
    first_share=0.1,
    recent_share=0.3,
    third_share=0.1,
    slow_trend=0.2,
    fast_trend=0.1,
    history_weight=3.0,
)
_HIDDEN = 31
_STEPS, _BATCH, _RATE = 1000, 48, 0.02
_PRIOR_STRENGTH = 4.0  # in queries: how firmly a few of them leave the weights where they started
_FEWEST_ANSWERS = 50

Described = tuple[np.ndarray, np.ndarray]  # one query's features and answers, as in `Examples`


class Examples(NamedTuple):
    """Held-out queries. The candidates of each are consecutive rows."""

    features: np.ndarray  # (candidates, features) float32
    answers: np.ndarray  # (candidates,) float32: a candidate's share of the right answer
    sizes: np.ndarray  # (queries,) int


def unfitted() -> np.ndarray:
    weights = np.zeros((len(_PRIOR) + 2, 1 + _HIDDEN), np.float32)
    weights[:-2, 0] = _PRIOR
    return weights


def vectors_alone() -> np.ndarray:
    weights = np.zeros_like(unfitted())
    weights[0, 0] = 1
    return weights


def apply(weights: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Scores (...,) from features (..., features).

    The rows of `weights` are the weights of each feature, the biases, and the output weights. Its first
    column is the linear term, and the others are rectified.
    """
    units = features @ weights[:-2] + weights[-2]
    return units[..., 0] + np.maximum(units[..., 1:], 0) @ weights[-1, 1:]


def gradient(weights: np.ndarray, examples: Examples) -> np.ndarray:
    """Of the queries' summed cross-entropy between the answers and the softmax of the scores."""
    features, answers, sizes = examples
    inputs, starts = np.vstack([features.T, np.ones_like(answers)]), sizes.cumsum() - sizes
    units = weights[:-1].T @ inputs
    active = (units > 0).astype(np.float32)
    active[0] = 1
    units *= active
    outputs = np.append(np.float32(1), weights[-1, 1:])
    scores = outputs @ units
    chances = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(sizes))
    errors = (
        chances * (np.add.reduceat(answers, starts) / np.add.reduceat(chances, starts)).repeat(sizes)
        - answers
    )
    result = np.vstack([(inputs * errors) @ active.T * outputs, units @ errors])
    result[-1, 0] = 0
    return result


def fit(described: Sequence[Described], rng: np.random.Generator, advance: Callable[[], None]) -> np.ndarray:
    """Adam on standardised features, with a Gaussian prior around the unfitted weights."""
    answered = [(features, answers) for features, answers in described if answers.any()]
    if (mass := sum(float(answers.sum()) for _, answers in answered)) < _FEWEST_ANSWERS:
        return unfitted()
    features, answers = map(np.concatenate, zip(*answered, strict=True))
    sizes = np.array([len(own) for _, own in answered])
    mean, starts = features.mean(axis=0, dtype=float), sizes.cumsum() - sizes
    features -= mean.astype(np.float32)
    deviations = np.maximum(
        np.sqrt(np.einsum("ij,ij->j", features, features, dtype=float) / len(features)), 0.1
    )
    features = np.divide(features, deviations.astype(np.float32), order="C")
    prior = unfitted()
    prior[:-2, 0] *= deviations
    weights = prior.copy()
    weights[:-1, 1:] = rng.normal(0, len(_PRIOR) ** -0.5, weights[:-1, 1:].shape)
    optimiser, queries = Adam(weights), len(sizes)
    steps = int(np.clip(queries // 3, 200, _STEPS))
    for step in range(1, steps + 1):
        batch = rng.integers(queries, size=_BATCH)
        rows = runs(starts[batch], sizes[batch])
        slope = gradient(weights, Examples(features.take(rows, axis=0), answers[rows], sizes[batch]))
        slope *= queries / _BATCH
        optimiser.step((slope + _PRIOR_STRENGTH * (weights - prior)) / mass, _RATE * (1 - step / steps))
        advance()
    weights[:-2] /= deviations[:, None]
    weights[-2] -= mean @ weights[:-2]
    return weights
