"""Ridge regression on standardised vectors. Categories are regressed as 0 or 1 each, and the largest wins."""

from collections.abc import Iterator, Sequence

import numpy as np

from x2vec.analysis.prediction.linear import over_folds, require_room, standardiser
from x2vec.analysis.prediction.settings import LinearSettings
from x2vec.analysis.prediction.validation import HELD_OUT, Choice, Labelled, Predictor, Trials

_PENALTIES = [10.0**power for power in range(5, -4, -1)]


class _Ridge:
    """One factorisation serves every penalty."""

    def __init__(self, data: Labelled) -> None:
        self.data, self.scale, values = data, standardiser(data.points), data.values[:, None]
        rows = self.scale(data.points)
        self.targets = values == np.arange(values.max() + 1) if data.are_categories else values
        self.mean = self.targets.mean(axis=0)
        squares, self.turn = np.linalg.eigh(rows.T @ rows)
        self.squares, self.moments = squares.clip(0), self.turn.T @ (rows.T @ (self.targets - self.mean))

    def _weights(self, penalty: float) -> np.ndarray:
        """Of the turned coordinates."""
        return self.moments / (self.squares + penalty)[:, None]

    def _values(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.argmax(axis=1) if self.data.are_categories else outputs[:, 0]

    def predictor(self, penalty: float) -> Predictor:
        weights = self.turn @ self._weights(penalty)
        return lambda points: (self._values(self.scale(points) @ weights + self.mean), None)

    def left_out(self, rows: np.ndarray, penalties: Sequence[float]) -> Iterator[np.ndarray]:
        """Each row's value by a fit without it: its error in the whole fit, over 1 less its leverage."""
        turned, targets = self.scale(self.data.points[rows]) @ self.turn, self.targets[rows]
        for penalty in penalties:
            leverages = np.square(turned) @ (1 / (self.squares + penalty)) + 1 / len(self.targets)
            errors = targets - self.mean - turned @ self._weights(penalty)
            yield self._values(targets - errors / np.maximum(1 - leverages, 1e-12)[:, None])


def _path(data: Labelled, penalties: Sequence[float]) -> Iterator[Predictor]:
    return map(_Ridge(data).predictor, penalties)


def trials(data: Labelled, settings: LinearSettings) -> Trials:
    if data.extents.most_overlaps(data.extents.positions) > 1:  # those that overlap a key would give it away
        return over_folds(_path, _PENALTIES, data, settings)
    require_room(data)
    penalties = [settings.penalty] if settings.penalty else _PENALTIES
    rows = np.random.default_rng(settings.seed).permutation(len(data.points))[:HELD_OUT]
    guesses = np.array(list(_Ridge(data).left_out(rows, penalties)))
    return Trials([{"penalty": penalty} for penalty in penalties], rows, guesses)


def fit(data: Labelled, choice: Choice, _: LinearSettings) -> Predictor:
    return _Ridge(data).predictor(choice["penalty"])
