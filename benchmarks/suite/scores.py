"""Quality, measured by the same code for both sides. Higher is better unless the name says otherwise."""

from collections.abc import Callable
from typing import Any

import numpy as np

from suite import planted
from suite.case import Score
from suite.inputs import Data


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def nearest(points: np.ndarray, rows: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
    """The ten nearest other points to each of some rows, exactly."""
    costs = np.square(points).sum(axis=1) - 2 * points[rows] @ points.T
    costs[np.arange(len(rows)), rows] = np.inf
    if among is not None:
        costs[:, ~among] = np.inf
    return costs.argpartition(10)[:, :10]


def _probes(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[: min(2000, 50_000_000 // count)]


def same_group(groups: Callable[[Data, list[str]], np.ndarray], cosine: bool = False) -> Score:
    """Of `(keys, vectors)`: the share of ten neighbours that were planted in a key's own group."""

    def of(data: Data, found: Any) -> float:
        labels, rows = groups(data, found[0]), _probes(len(found[1]))
        return np.mean(labels[nearest(unit(found[1]) if cosine else found[1], rows)] == labels[rows, None])

    return Score("same group", of)


def neighbours_kept(name: str) -> Score:
    def of(data: Data, points: np.ndarray) -> float:
        rows = _probes(len(points))
        before, after = nearest(data.planted(name)[0], rows), nearest(points.astype(float), rows)
        return (before[:, :, None] == after[:, None]).any(axis=2).mean()

    return Score("neighbours kept", of)


def _analogies(data: Data, found: Any) -> float:
    numbers, vectors = {key: row for row, key in enumerate(found[0])}, unit(found[1])
    asked = np.array([[numbers.get(word, -1) for word in row] for row in planted.analogies(data.side())])
    a, b, c, wanted = asked[(asked >= 0).all(axis=1)].T
    scores = (vectors[b] - vectors[a] + vectors[c]) @ vectors.T
    scores[np.arange(len(a)), [a, b, c]] = -np.inf
    return np.sum(scores.argmax(axis=1) == wanted) / len(asked)


def _unrolled(data: Data, found: Any) -> float:
    """How much of the sheet's length a linear map of the vectors gives."""
    length = data.planted("roll")[1][:, 0]
    known = np.column_stack([found[1], np.ones(len(length))])
    return 1 - np.var(known @ np.linalg.lstsq(known, length)[0] - length) / length.var()


def inertia(points: np.ndarray, labels: np.ndarray) -> float:
    """The mean squared distance from the mean of a point's cluster."""
    sizes = np.bincount(labels)
    sums = np.array([np.bincount(labels, column) for column in points.T])
    between = np.square(sums).sum(axis=0) / np.maximum(sizes, 1)
    return (np.square(points, dtype=float).sum() - between.sum()) / len(points)


def rand_index(truth: Callable[[Data], np.ndarray]) -> Score:
    def of(data: Data, labels: np.ndarray) -> float:
        from sklearn.metrics import adjusted_rand_score

        return adjusted_rand_score(truth(data).ravel(), labels.ravel())

    return Score("adjusted Rand", of)


def outliers_found(name: str) -> Score:
    def of(data: Data, scores: np.ndarray) -> float:
        from sklearn.metrics import roc_auc_score

        return roc_auc_score(data.planted(name)[1] < 0, scores)

    return Score("ROC AUC", of)


ANALOGIES = Score("analogies", _analogies)
UNROLLED = Score("R² of the length", _unrolled)
