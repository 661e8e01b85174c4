"""The mix: a small network that scores a candidate from its evidence, fitted on held-out baskets.

It is a linear term plus one hidden layer. The layer sees the cart's length, so one mix serves short and long
carts, and it sees the counts, so it can trust the links of best sellers and the vectors of rare items.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from x2vec.data.events.pieces import runs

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

Described = tuple[np.ndarray, np.ndarray]  # one question's evidence and answers, as in `Lessons`


class Lessons(NamedTuple):
    """Held-out questions. The candidates of each are consecutive rows."""

    evidence: np.ndarray  # (candidates, len(EVIDENCE)) float32
    answers: np.ndarray  # (candidates,) float32: a candidate's share of the right answer
    sizes: np.ndarray  # (questions,) int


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
    evidence, answers, sizes = lessons
    inputs, starts = np.vstack([evidence.T, np.ones_like(answers)]), sizes.cumsum() - sizes
    units = mix[:-1].T @ inputs
    active = (units > 0).astype(np.float32)
    active[0] = 1
    units *= active
    outputs = np.append(np.float32(1), mix[-1, 1:])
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
    """Adam on standardised evidence, with a Gaussian prior around the unfitted mix."""
    answered = [(evidence, answers) for evidence, answers in described if answers.any()]
    if (mass := sum(float(answers.sum()) for _, answers in answered)) < _FEWEST_ANSWERS:
        return unfitted()
    evidence, answers = map(np.concatenate, zip(*answered, strict=True))
    sizes = np.array([len(own) for _, own in answered])
    mean, starts = evidence.mean(axis=0, dtype=float), sizes.cumsum() - sizes
    evidence -= mean.astype(np.float32)
    spread = np.maximum(np.sqrt(np.einsum("ij,ij->j", evidence, evidence, dtype=float) / len(evidence)), 0.1)
    evidence = np.divide(evidence, spread.astype(np.float32), order="C")
    prior = unfitted()
    prior[:-2, 0] *= spread
    mix = prior.copy()
    mix[:-1, 1:] = rng.normal(0, len(EVIDENCE) ** -0.5, mix[:-1, 1:].shape)
    first, second, questions = np.zeros_like(mix), np.zeros_like(mix), len(sizes)
    steps = int(np.clip(questions // 3, 200, _STEPS))
    for step in range(1, steps + 1):
        batch = rng.integers(questions, size=_BATCH)
        rows = runs(starts[batch], sizes[batch])
        slope = gradient(mix, Lessons(evidence.take(rows, axis=0), answers[rows], sizes[batch]))
        slope *= questions / _BATCH
        slope = (slope + _PRIOR_STRENGTH * (mix - prior)) / mass
        first += 0.1 * (slope - first)
        second += 0.01 * (slope**2 - second)
        rate = _RATE * (1 - step / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        mix -= rate * first / (np.sqrt(second) + 1e-8)
        advance()
    mix[:-2] /= spread[:, None]
    mix[-2] -= mean @ mix[:-2]
    return mix
