"""From a space's vectors and metric to points and a distance.

Methods work with *costs*: squared Euclidean distances, or Manhattan ones. Cosine distance is half the cost
between unit vectors.
"""

import numpy as np

from x2vec.core import progress
from x2vec.core.errors import DataError
from x2vec.core.metric import Metric, inverse_lengths

# Beyond these, sums of squared differences leave the range of float32.
_LARGEST, _SMALLEST = 1e15, 1e-15


def natural_distance(metric: Metric) -> str:
    if metric is Metric.DOT:
        progress.notice(
            "A dot product is no distance, so keys are grouped by direction. "
            "--distance euclidean counts their lengths too."
        )
    return "euclidean" if metric is Metric.EUCLIDEAN else "cosine"


def to_points(vectors: np.ndarray, distance: str, width: int | None = None) -> np.ndarray:
    """(n, width) float32 points. Give the `width` of earlier points to get ones that compare with them.

    Under cosine, zero vectors get an axis of their own, which puts them at distance 1 from all others.
    """
    if distance != "cosine":
        size = max(float(vectors.max(initial=0)), -float(vectors.min(initial=0)))
        if size > _LARGEST or (width is None and 0 < size < _SMALLEST):
            raise DataError(
                f"The largest number in these vectors is {size:.3g}, and clustering needs it between "
                f"{_SMALLEST:g} and {_LARGEST:g}. Rescale them, or use --distance cosine."
            )
        return np.ascontiguousarray(vectors, np.float32)
    scale = inverse_lengths(vectors)
    points = vectors * scale[:, None]
    lifted = not scale.all() if width is None else width > vectors.shape[1]
    return np.ascontiguousarray(np.column_stack([points, scale == 0]) if lifted else points, np.float32)


def to_distances(costs: np.ndarray, distance: str | None) -> np.ndarray:
    if distance == "manhattan":
        return costs
    return costs / 2 if distance == "cosine" else np.sqrt(costs)


def sample(count: int, most: int, seed: int | np.random.Generator) -> np.ndarray:
    """All of `count` row numbers, or `most` random ones, in order."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


def distinct(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each distinct point, and each row's number among those.

    They come in a fixed shuffled order, because searches that prune by their best are slow on sorted data.
    """
    plain = np.add(points, 0, dtype=np.float32, order="C")  # the sum turns -0 into 0
    rows = plain.view(f"V{points.shape[1] * 4}").ravel()
    _, leaders, numbers = np.unique(rows, return_index=True, return_inverse=True)
    order = np.random.default_rng(0).permutation(len(leaders))
    return leaders[order], order.argsort()[numbers]
