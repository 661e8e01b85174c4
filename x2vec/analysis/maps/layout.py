"""Making a map by any method, placing new vectors into it, and measuring it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from x2vec.analysis.maps.settings import METHODS
from x2vec.core.errors import DataError
from x2vec.core.metric import lengths
from x2vec.embedding.result import Embedding
from x2vec.embedding.settings import MethodSettings
from x2vec.indexing.graph import nearest_rows

_PROBES, _K = 500, 10


def lay_out(method: str, features: np.ndarray, settings: MethodSettings) -> Embedding:
    """(n, 2) float32 points for vectors that the metric has prepared."""
    if len(features) < 2 or (features.min(axis=0) == features.max(axis=0)).all():
        raise DataError("A map needs at least two different vectors.")
    if "dim" in type(settings).model_fields:
        settings = settings.model_copy(update={"dim": 2})
    embedding = METHODS[method].fit(features, settings)
    if not np.isfinite(embedding.vectors).all():
        raise DataError(f"--method {method} gave coordinates that are not finite. Try another method.")
    return replace(embedding, vectors=_in_plane(embedding.vectors))


def place(
    method: str, model: Mapping[str, np.ndarray], features: np.ndarray, points: np.ndarray, new: np.ndarray
) -> np.ndarray:
    """(m, 2) points for `new` features, in the map that has `features` at `points`."""
    if len(new) == 0:
        return np.empty((0, 2), np.float32)
    code = METHODS[method].code
    if "place" not in METHODS[method].abilities:
        return _in_plane(code.embed(model, new))
    if len(features) == 0:
        raise DataError("None of the map's keys is left to place new ones beside. Make a new map.")
    return code.place(features, points, new)


def neighbours_kept(features: np.ndarray, points: np.ndarray, probes: int = _PROBES) -> float:
    """The share of a key's 10 nearest neighbours that are also its 10 nearest on the map, over some keys."""
    rows = np.random.default_rng(0).permutation(len(points))[:probes]
    k = min(_K, max(len(points) // 3, 1))
    radius = nearest_rows(features, "euclidean", features[rows], k + 1)[1][:, -1:]
    shown = nearest_rows(points, "euclidean", points[rows], k + 1)[0]
    # By distance and not by row, so that any of several keys that tie will do.
    apart = np.column_stack([lengths(features[column] - features[rows]) for column in shown.T])
    kept = (apart <= radius * (1 + 1e-6)) & (shown != rows[:, None])
    return float(np.minimum(kept.sum(axis=1), k).mean() / k)


def _in_plane(vectors: np.ndarray) -> np.ndarray:
    """Vectors that vary in one direction only lie on the x axis."""
    return np.pad(vectors, ((0, 0), (0, 2 - vectors.shape[1]))).astype(np.float32, copy=False)
