"""Outliers by the distance to their neighbours, on two scales.

Outliers often come in groups, which hide each other from a count of ten neighbours; the distance that takes
in a tenth of the keys sees past them. But among many small clusters, that distance is least in the gaps
between them, where only the nearest neighbours tell. So the score is the larger of the two, each as a
multiple of its median. With `neighbours` it is the plain distance to that one.
"""

from collections.abc import Mapping

import numpy as np

from x2vec.analysis.outliers.reference import Detected, draw, reduced
from x2vec.analysis.outliers.settings import NeighbourSettings
from x2vec.core.errors import DataError
from x2vec.kinds.extents import Extents, nearest_apart

_SAMPLE, _NEAR, _FAR_SHARE = 1000, 3, 0.1
_NEAR_SPREAD = 1.5  # near distances vary more among ordinary keys, so they count for less
_NEAR_FLOOR = 0.05  # of the usual far distance: among copies, the near one is 0


def _two_scales(near: int, far: int, squares: np.ndarray) -> np.ndarray:
    squares.partition(far - 1, axis=1)
    nearest = np.sort(squares[:, :far], axis=1)
    distances = np.sqrt(nearest[:, [*range(near), far - 1]].clip(0))
    return np.column_stack([distances[:, :-1].mean(axis=1), distances[:, -1]])


def fit(points: np.ndarray, own: Extents, settings: NeighbourSettings) -> Detected:
    k, size = settings.neighbours, settings.sample or (len(points) if settings.neighbours else _SAMPLE)
    reference = draw(points, own, size, settings.seed)
    model, resolved = {"reference": reference.points}, {"sample": len(reference.points)}
    if k is not None:
        if k > reference.usable:
            raise DataError(
                f"--neighbours cannot be {k:,}, as some keys have only {reference.usable:,} others."
            )
        found = nearest_apart(reference.points, reference.positions, points, own, k, settings.threads)
        return Detected(found[1][:, -1].astype(np.float64), model, resolved)
    near = min(_NEAR, (reference.usable + 1) // 2)
    far = max(round(_FAR_SHARE * reference.usable), near)
    distances = reduced(
        lambda squares: _two_scales(near, far, squares),
        reference.points,
        points,
        settings.threads,
        own.among(reference.positions),
    )
    wide = np.median(distances[:, 1]) or distances[:, 1].mean() or 1
    usual = np.array([_NEAR_SPREAD * max(np.median(distances[:, 0]), _NEAR_FLOOR * wide), wide])
    return Detected(
        (distances / usual).max(axis=1), model | {"usual": usual, "ranks": np.array([near, far])}, resolved
    )


def score(model: Mapping[str, np.ndarray], points: np.ndarray, settings: NeighbourSettings) -> np.ndarray:
    if settings.neighbours is not None:
        from x2vec.indexing.graph import nearest_rows

        found = nearest_rows(model["reference"], "euclidean", points, settings.neighbours, settings.threads)
        return found[1][:, -1].astype(np.float64)
    near, far = model["ranks"].tolist()
    distances = reduced(
        lambda squares: _two_scales(near, far, squares), model["reference"], points, settings.threads
    )
    return (distances / model["usual"]).max(axis=1)
