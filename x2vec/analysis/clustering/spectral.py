"""Spectral clustering: k-means on the lowest eigenvectors of a graph's Laplacian (von Luxburg 2007)."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from x2vec.analysis.clustering.distances import PackedPoints
from x2vec.analysis.clustering.fit import Fit
from x2vec.analysis.clustering.geometry import distinct
from x2vec.analysis.clustering.graphs import similarity_graph
from x2vec.analysis.clustering.laplacian import lowest
from x2vec.analysis.clustering.lloyd import partition
from x2vec.analysis.clustering.selection import Curve, largest_k
from x2vec.analysis.clustering.settings import SpectralSettings
from x2vec.core import progress

_FLAT_DIM = 3
_NEARLY_ZERO, _ZERO = 5e-2, 4e-3
# A part of the graph below this share of an even cluster is a fragment, which must not use up a cluster.
_FRAGMENT = 0.1


def _parts(graph: Any) -> np.ndarray:
    """The connected part of each point, numbered by falling size."""
    if sparse.issparse(graph):
        return Fit(connected_components(graph, directed=False)[1]).by_size().labels
    parts = np.full(len(graph), -1)  # scipy would first copy a dense graph into a larger sparse one
    for start in range(len(graph)):
        pending = [start] if parts[start] < 0 else []
        parts[pending] = start
        while pending:
            reached = np.flatnonzero((graph[pending.pop()] > 0) & (parts < 0))
            parts[reached] = start
            pending += reached.tolist()
    return Fit(parts).by_size().labels


def _eigengap(values: np.ndarray, parts: int) -> tuple[int, Curve]:
    """The k after which eigenvalues rise by the largest factor. Those far below the last all count as 0."""
    raised = values + _NEARLY_ZERO * values[-1] + 1e-300
    gaps = raised[1:] / raised[:-1]
    if parts < len(values):  # true zeros need less to stand out
        gaps[parts - 1] = 1 + values[parts] / (_ZERO * values[-1] + 1e-300)
    curve = [{"k": k, "eigenvalue": value} for k, value in enumerate(values.tolist(), 1)]
    if len(values) < 3:
        return parts, curve
    return int(gaps[1:].argmax()) + 2, curve


def fit(points: np.ndarray, settings: SpectralSettings) -> Fit:
    # Copies of a point would fill each other's lists of neighbours, and cut themselves off.
    leaders, units = distinct(points)
    points, auto = points[leaders], settings.k == "auto"
    most = min(largest_k(settings, len(units)) if settings.k == "auto" else settings.k, len(points))
    if most in (1, len(points)):
        return Fit(units if most > 1 else np.zeros(len(units), np.int32))
    graph, report = similarity_graph(points, settings)
    parts = _parts(graph)
    sizes = np.bincount(parts[units])
    whole = int(np.clip(np.count_nonzero(sizes >= _FRAGMENT * len(units) / most), 1, most))
    while np.count_nonzero(parts < whole) < most:
        whole += 1
    if len(inside := np.flatnonzero(parts < whole)) < len(points):
        graph = graph[np.ix_(inside, inside)]
        progress.notice(
            f"The graph has {len(sizes):,} separate parts. The keys outside the {whole:,} largest, "
            f"{sizes[whole:].sum():,} in all, joined the cluster of their nearest key."
        )
    count, normalized = min(most + auto, len(inside)), settings.laplacian == "random-walk"
    values, vectors = lowest(graph, parts[inside], count, normalized, points.shape[1] <= _FLAT_DIM)
    k, curve = _eigengap(values, whole) if auto else (most, [])
    k = max(k, whole)
    labels = np.empty(len(points), np.int32)
    packed = PackedPoints(vectors[:, :k] / np.abs(vectors[:, :k]).max(), threads=settings.threads)
    labels[inside] = partition(packed, k, settings.seed).nearest.labels
    outside = PackedPoints(points, settings.distance, settings.threads, np.flatnonzero(parts >= whole))
    labels[outside.picks] = labels[inside][outside.nearest(points[inside]).labels]
    return Fit(labels[units], report={**report, "parts": len(sizes)}, curve=curve)
