"""Prediction by the nearest labelled keys. One leave-one-out search serves every k and bandwidth."""

from collections.abc import Callable

import numpy as np

from x2vec.analysis.clustering.geometry import sample
from x2vec.analysis.prediction.settings import NeighbourSettings
from x2vec.analysis.prediction.validation import HELD_OUT, Choice, Labelled, Predictor, Trials
from x2vec.compute.threads import spans
from x2vec.core.errors import DataError
from x2vec.indexing.graph import finder
from x2vec.kinds.extents import nearest_apart

_COUNTS = (1, 3, 5, 7, 10, 15, 20, 30, 50)
_PARZEN_COUNT = 30
_WIDTHS = 2 ** np.arange(0.5, -3.1, -0.5)  # multiples of the usual spread of the neighbours' distances


def _ballot(
    values: np.ndarray, distances: np.ndarray
) -> Callable[[Choice], tuple[np.ndarray, np.ndarray | None]]:
    """What neighbours with these (m, k) values and distances decide. A tie goes to the nearer."""
    count, most = values.shape
    # Measured from the nearest, a weight cannot underflow for all of them at once.
    beyond = np.square(distances, dtype=np.float64) - np.square(distances[:, :1], dtype=np.float64)
    if values.dtype.kind == "i":
        # A category's votes go to its nearest member, however many categories there are.
        firsts = [(values[span, :, None] == values[span, None]).argmax(axis=2) for span in spans(count, 1024)]
        boxes = np.concatenate(firsts) + np.arange(count)[:, None] * most

    def decide(choice: Choice) -> tuple[np.ndarray, np.ndarray | None]:
        k, width = choice["neighbours"], choice.get("bandwidth")
        weights = (
            np.ones((count, k)) if width is None else np.exp(-(beyond[:, :k] / width / width).clip(0) / 2)
        )
        if values.dtype.kind != "i":
            return (weights * values[:, :k]).sum(axis=1) / weights.sum(axis=1), None
        votes = np.bincount(boxes[:, :k].ravel(), weights.ravel(), count * most).reshape(count, most)
        return values[np.arange(count), votes.argmax(axis=1)], votes.max(axis=1) / weights.sum(axis=1)

    return decide


def trials(data: Labelled, settings: NeighbourSettings) -> Trials:
    known, rows = data.extents.positions, sample(len(data.points), HELD_OUT, settings.seed)
    most = len(known) - data.extents.most_overlaps(known)
    if most < (settings.neighbours or 1):
        raise DataError(
            f"Some keys have only {most:,} labelled others, and need {settings.neighbours or 1:,}."
        )
    counts = [settings.neighbours] if settings.neighbours else [k for k in _COUNTS if k <= most]
    found, distances = nearest_apart(
        data.points, known, data.points[rows], data.extents.take(rows), counts[-1], settings.threads
    )
    choices: list[Choice] = []
    if settings.weights != "parzen" and settings.bandwidth is None:
        choices += [{"weights": "votes", "neighbours": k} for k in counts]
    if settings.weights != "votes":
        k = settings.neighbours or min(_PARZEN_COUNT, counts[-1])
        nearest, farthest = np.square(distances[:, [0, k - 1]].T, dtype=np.float64)
        spread = np.sqrt(np.median(farthest - nearest) or np.mean(farthest - nearest) or 1)
        widths = [settings.bandwidth] if settings.bandwidth else (spread * _WIDTHS).tolist()
        choices += [{"weights": "parzen", "neighbours": k, "bandwidth": width} for width in widths]
    decide = _ballot(data.values[found], distances)
    return Trials(choices, rows, np.array([decide(choice)[0] for choice in choices]))


def fit(data: Labelled, choice: Choice, settings: NeighbourSettings) -> Predictor:
    nearest = finder(data.points, "euclidean", choice["neighbours"], settings.threads)

    def predict(points: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        rows, distances = nearest(points)
        return _ballot(data.values[rows], distances)(choice)

    return predict
