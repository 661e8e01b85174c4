"""What Isomap and LLE share: a curved surface is flat among a point's neighbours.

So a point is a weighted mean of its neighbours, and the same weights place it among their coordinates.
"""

from collections.abc import Mapping

import numpy as np

from x2vec.core.errors import DataError
from x2vec.embedding.features.landmarks import blocks
from x2vec.indexing.graph import nearest_rows

_RIDGE = 1e-3  # of a Gram matrix's trace: with more neighbours than dimensions, the weights are not unique


def distinct_rows(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct float32 rows, and each row's place among them. Copies would fill a neighbourhood."""
    rows = np.ascontiguousarray(features, np.float32) + np.float32(0)  # which makes -0 into 0
    as_bytes = rows.view(f"V{4 * rows.shape[1]}").ravel()
    _, firsts, places = np.unique(as_bytes, return_index=True, return_inverse=True)
    if len(firsts) < 3:
        raise DataError("There are fewer than three different rows, so they have no shape to follow.")
    order = np.argsort(firsts)
    return rows[firsts[order]], np.argsort(order)[places]


def local_grams(points: np.ndarray, features: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(m, k, k) float64 products of the offsets from each of m points to its k `rows` of `features`."""
    grams = np.empty((*rows.shape, rows.shape[1]))
    for span in blocks(len(points), rows.shape[1] * features.shape[1]):
        offsets = np.subtract(features[rows[span]], points[span, None], dtype=np.float64)
        grams[span] = offsets @ offsets.mT
    return grams


def mean_weights(grams: np.ndarray) -> np.ndarray:
    """(m, k) weights, summing to 1, that best rebuild each point from its neighbours."""
    size = np.maximum(np.trace(grams, axis1=1, axis2=2), 1e-300)[:, None, None]
    weights = np.linalg.solve(grams / size + _RIDGE * np.eye(grams.shape[1]), np.ones(grams.shape[1]))
    return weights / weights.sum(axis=1, keepdims=True)


def local_model(features: np.ndarray, coordinates: np.ndarray, k: int) -> dict[str, np.ndarray]:
    return {"features": features, "coordinates": coordinates.astype(np.float32), "neighbours": np.array([k])}


def interpolate(
    model: Mapping[str, np.ndarray], points: np.ndarray, threads: int | None = None
) -> np.ndarray:
    """(m, dim) float32 coordinates of new points. One that the model knows gets its own."""
    features, coordinates = model["features"], model["coordinates"]
    rows, distances = nearest_rows(features, "euclidean", points, int(model["neighbours"][0]), threads)
    placed = coordinates[rows[:, 0]]
    new = np.flatnonzero(distances[:, 0] > 1e-6 * distances[:, -1])
    for span in blocks(len(new), rows.shape[1] ** 2):
        own = new[span]
        weights = mean_weights(local_grams(points[own], features, rows[own]))
        placed[own] = np.einsum("ij,ijk->ik", weights, coordinates[rows[own]])
    return placed
