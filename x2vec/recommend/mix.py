"""The mix: a small network that scores a candidate from its evidence, fitted on held-out baskets.

It is a linear term plus one hidden layer. The layer sees the cart's length, so one mix serves short and long
carts, and it sees the counts, so it can trust the links of best sellers and the vectors of rare items.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# Each kind of evidence, with its weight where there are no held-out baskets to fit on.
EVIDENCE = {
    "log probability by the vectors": 0.4,
    "ridge weight": 0.5,
    "first share": 0.1,
    "recent share": 0.3,
    "third share": 0.1,
    "share of the cart that links to it": 0.0,
    "log count": 0.0,
    "slow trend": 0.2,
    "fast trend": 0.1,
    "mean log size of its baskets": 0.0,
    "log size of the cart": 0.0,
    "mean log count of the cart's items": 0.0,
    "mean log size of their baskets": 0.0,
    "weight in the customer's history": 3.0,
}
SCALES = np.array([[50], [500], [500], [500], [10]], np.float32)  # the inverse of a small value of 1 to 5
_HIDDEN = 31
_STEPS, _BATCH, _RATE = 1000, 48, 0.02
_PRIOR_STRENGTH = 4.0  # in questions: how firmly a few of them leave the weights where they started
_FEWEST_ANSWERS = 50


class Lessons(NamedTuple):
    """Held-out questions, each with its candidates padded to one width."""

    evidence: np.ndarray  # (questions, width, len(EVIDENCE)) float32
    present: np.ndarray  # (questions, width) bool
    answers: np.ndarray  # (questions, width) float32: a candidate's share of the right answer


def unfitted() -> np.ndarray:
    mix = np.zeros((len(EVIDENCE) + 2, 1 + _HIDDEN), np.float32)
    mix[:-2, 0] = list(EVIDENCE.values())
    return mix


def vectors_alone() -> np.ndarray:
    mix = np.zeros_like(unfitted())
    mix[0, 0] = 1
    return mix


def apply(mix: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """Scores (...,) from evidence (..., len(EVIDENCE)).

    The rows of `mix` are the weights of each kind of evidence, the biases, and the output weights. Its first
    column is the linear term, and the others are rectified.
    """
    units = evidence @ mix[:-2] + mix[-2]
    return units[..., 0] + np.maximum(units[..., 1:], 0) @ mix[-1, 1:]


def gradient(mix: np.ndarray, lessons: Lessons) -> np.ndarray:
    """Of the questions' summed cross-entropy between the answers and the softmax of the scores."""
    evidence = lessons.evidence.reshape(-1, len(EVIDENCE))
    units = evidence @ mix[:-2] + mix[-2]
    active = units > 0
    active[:, 0] = True
    units *= active
    outputs = np.append(np.float32(1), mix[-1, 1:])
    scores = np.where(lessons.present, (units @ outputs).reshape(lessons.present.shape), -np.inf)
    chances = np.exp(scores - scores.max(axis=1, keepdims=True))
    chances *= lessons.answers.sum(axis=1, keepdims=True) / chances.sum(axis=1, keepdims=True)
    errors = (chances - lessons.answers).ravel()
    inputs = np.vstack([evidence.T * errors, errors])
    result = np.vstack([inputs @ active.astype(np.float32) * outputs, errors @ units])
    result[-1, 0] = 0
    return result


def fit(lessons: Lessons, rng: np.random.Generator, advance: Callable[[], None]) -> np.ndarray:
    """Adam on standardised evidence, with a Gaussian prior around the unfitted mix."""
    lessons = Lessons(*(array[lessons.answers.any(axis=1)] for array in lessons))
    mass = float(lessons.answers.sum())
    if mass < _FEWEST_ANSWERS:
        return unfitted()
    known = lessons.evidence[lessons.present]
    mean, spread = known.mean(axis=0, dtype=float), np.maximum(known.std(axis=0, dtype=float), 0.1)
    lessons = lessons._replace(evidence=(lessons.evidence - mean.astype("f4")) / spread.astype("f4"))
    prior = unfitted()
    prior[:-2, 0] *= spread
    mix = prior.copy()
    mix[:-1, 1:] = rng.normal(0, len(EVIDENCE) ** -0.5, mix[:-1, 1:].shape)
    first, second, questions = np.zeros_like(mix), np.zeros_like(mix), len(lessons.answers)
    steps = int(np.clip(questions // 3, 200, _STEPS))
    for step in range(1, steps + 1):
        batch = rng.integers(questions, size=_BATCH)
        slope = gradient(mix, Lessons(*(array[batch] for array in lessons))) * (questions / _BATCH)
        slope = (slope + _PRIOR_STRENGTH * (mix - prior)) / mass
        first += 0.1 * (slope - first)
        second += 0.01 * (slope**2 - second)
        rate = _RATE * (1 - step / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        mix -= rate * first / (np.sqrt(second) + 1e-8)
        advance()
    mix[:-2] /= spread[:, None]
    mix[-2] -= mean @ mix[:-2]
    return mix
