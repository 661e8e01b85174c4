"""Choosing among a method's settings on held-out keys, and scoring that choice honestly."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from x2vec.kinds.extents import Extents

HELD_OUT = 5000  # keys; the standard error of an accuracy is then at most 0.007

Choice = dict[str, Any]
# From (m, dim) points to their values, and for categories perhaps the probability of each.
Predictor = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray | None]]


class Labelled(NamedTuple):
    points: np.ndarray  # (n, dim) float32
    values: np.ndarray  # (n,) float64 numbers, or int64 categories from 0
    extents: Extents

    @property
    def are_categories(self) -> bool:
        return self.values.dtype.kind == "i"


class Trials(NamedTuple):
    """What each choice of a method's settings guessed for keys that it had not seen."""

    choices: list[Choice]
    rows: np.ndarray  # the keys that were held out
    guesses: np.ndarray  # (choices, rows)


def chosen(data: Labelled, trials: Trials, seed: int) -> tuple[Choice, dict[str, Any]]:
    """The best choice, and the score of choosing: each half of the keys is judged by the other's best."""
    truth = data.values[trials.rows]
    losses = trials.guesses != truth if data.are_categories else np.square(trials.guesses - truth)
    half = data.extents.take(trials.rows).groups(2, seed) == 0
    of_first, of_second = (losses[:, rows].sum(axis=1).argmin() for rows in (half, ~half))
    guesses = np.where(half, trials.guesses[of_second], trials.guesses[of_first])
    report: dict[str, Any] = {"held_out": len(truth)}
    if data.are_categories:
        counts = np.bincount(truth)
        recalls = np.bincount(truth, guesses == truth)[counts > 0] / counts[counts > 0]
        report["accuracy"] = float(np.mean(guesses == truth))
        report["balanced_accuracy"] = float(recalls.mean())
        report["baseline_accuracy"] = float(counts.max() / len(truth))
    else:
        squared = float(np.square(guesses - truth).mean())
        report |= {"r2": 1 - squared / float(truth.var() or data.values.var()), "rmse": squared**0.5}
    return trials.choices[losses.sum(axis=1).argmin()], report
