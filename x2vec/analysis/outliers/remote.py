"""How far inputs lie from the rows that manifold learning learnt from.

Kernel PCA, Isomap and LLE place any input among those rows' vectors, however unlike them it is.
"""

import numpy as np

from x2vec.embedding.features.landmarks import squared_distances
from x2vec.indexing.graph import nearest_rows

_SAMPLE, _SHARE = 500, 0.1


def usual_distance(points: np.ndarray) -> float:
    """The distance that typically takes in a tenth of the points, apart from copies."""
    some = np.unique(points[:: len(points) // _SAMPLE + 1], axis=0)
    rank = min(max(round(_SHARE * len(some)), 1), len(some) - 1)
    return float(np.median(np.sqrt(np.sort(squared_distances(some, some), axis=1)[:, rank])))


def remoteness(known: np.ndarray, features: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """How much farther than usual each row of `features` is from the nearest other row of `known`.

    `usual` has the `usual_distance` of the known rows and of the vectors. The result is in the vectors' unit.
    """
    distances = nearest_rows(known, "euclidean", features, 2)[1].astype(np.float64)
    nearest = np.where(distances[:, 0] > 1e-6 * distances[:, -1], distances[:, 0], distances[:, -1])
    return (nearest / (usual[0] or 1) - 1).clip(0) * (usual[1] or 1)
