"""k-means: Euclidean, spherical under cosine, and k-medians under Manhattan."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from x2vec.analysis.clustering.distances import PackedPoints
from x2vec.analysis.clustering.fit import Fit
from x2vec.analysis.clustering.geometry import sample
from x2vec.analysis.clustering.lloyd import partition
from x2vec.analysis.clustering.quality import separation
from x2vec.analysis.clustering.selection import Curve, largest_k, search
from x2vec.analysis.clustering.settings import KMeansSettings
from x2vec.core import progress

_SEARCH_SAMPLE = 10_000
_SILHOUETTE_SAMPLE = 1024
# Below this silhouette the data is more of a continuum than separate groups, and the peak means little.
_CLEAR = 0.25


def _inertia(cost: float, distance: str | None) -> float:
    return cost / 2 if distance == "cosine" else cost


def _elbow(curve: Curve) -> int:
    """Where the inertia lies farthest below the line between its ends."""
    ks, inertias = (np.array([row[name] for row in curve]) for name in ("k", "inertia"))
    return int(ks[(np.interp(ks, ks[[0, -1]], inertias[[0, -1]]) - inertias).argmax()])


def _choose(curve: Curve) -> int:
    """The best silhouette: near the elbow if none is clear. Near ties go to the elbow and beyond."""
    scored, elbow = [row for row in curve if row["silhouette"] is not None], _elbow(curve)
    if not scored:
        return 1
    if (peak := max(row["silhouette"] for row in scored)) < _CLEAR:
        favoured = [row for row in scored if elbow / 1.25 <= row["k"] <= elbow * 1.25]
    else:
        favoured = [row for row in scored if row["k"] >= elbow and row["silhouette"] > 0.97 * peak]
    return max(favoured or scored, key=lambda row: row["silhouette"])["k"]


def _search(points: np.ndarray, settings: KMeansSettings) -> tuple[int, Curve, dict[str, Any]]:
    most = largest_k(settings, len(points))
    points = points[sample(len(points), max(_SEARCH_SAMPLE, 20 * most), settings.seed)]
    packed = PackedPoints(points, settings.distance, settings.threads)
    sampled = packed.subset(sample(len(points), _SILHOUETTE_SAMPLE, settings.seed))

    def measure(k: int) -> dict[str, Any]:
        found = partition(packed, k, settings.seed, settings.restarts or 1, settings.iterations)
        silhouette = separation(sampled, found.nearest.labels)[0]
        return {"inertia": _inertia(found.cost, settings.distance), "silhouette": silhouette}

    k, curve = search(most, measure, _choose)
    return k, curve, {"elbow": _elbow(curve), "curve_keys": len(points)}


def fit(points: np.ndarray, settings: KMeansSettings) -> Fit:
    k, curve, report = _search(points, settings) if settings.k == "auto" else (settings.k, [], {})
    packed = PackedPoints(points, settings.distance, settings.threads)
    with progress.task("Clustering", None, "passes") as task:
        found = partition(packed, k, settings.seed, settings.restarts, settings.iterations, task)
    report = {"inertia": _inertia(found.cost, settings.distance), **report}
    return Fit(found.nearest.labels, {"centres": found.centres}, report=report, curve=curve)


def assign(model: Mapping[str, np.ndarray], points: np.ndarray, settings: KMeansSettings) -> np.ndarray:
    return PackedPoints(points, settings.distance, settings.threads).nearest(model["centres"]).labels
