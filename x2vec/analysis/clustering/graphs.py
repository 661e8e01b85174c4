"""The similarity graphs of spectral clustering: symmetric, with no loops."""

from typing import Any

import numpy as np
from scipy import sparse

from x2vec.analysis.clustering.distances import PackedPoints
from x2vec.analysis.clustering.geometry import sample, to_distances
from x2vec.analysis.clustering.settings import SpectralSettings
from x2vec.compute.memory import require_memory
from x2vec.compute.threads import spans
from x2vec.core import progress
from x2vec.indexing.graph import as_sparse, neighbour_graph

Graph = tuple[Any, dict[str, Any]]  # a sparse or dense float64 matrix, and the options that shaped it

_NEIGHBOURS = 10
_BLOCK = 2**22
_EDGE_BYTES = 48


def _neighbours(points: np.ndarray, count: int, settings: SpectralSettings) -> tuple[np.ndarray, np.ndarray]:
    """Rows and distances, nearest first."""
    if settings.distance != "manhattan":
        return neighbour_graph(points, "euclidean", count, settings.threads)
    packed, rows, lengths = PackedPoints(points, "manhattan", settings.threads), [], []
    with progress.task("Finding neighbours", len(points), "keys") as task:
        for span in spans(len(points), max(_BLOCK // len(points), 1)):
            costs = packed.costs(points[span])
            np.fill_diagonal(costs[:, span], np.inf)
            found = costs.argpartition(count - 1, axis=1)[:, :count]
            found = np.take_along_axis(found, np.take_along_axis(costs, found, 1).argsort(axis=1), 1)
            rows.append(found)
            lengths.append(np.take_along_axis(costs, found, 1))
            task.advance(len(found))
    return np.concatenate(rows), np.concatenate(lengths)


def _nearest(points: np.ndarray, settings: SpectralSettings) -> Graph:
    """Edges weaken with length, on the scale of their ends' surroundings (Zelnik-Manor and Perona 2004)."""
    count = min(settings.neighbours or min(_NEIGHBOURS, max(len(points) // 3, 1)), len(points) - 1)
    rows, lengths = _neighbours(points, count, settings)
    scales = np.maximum(lengths.mean(axis=1, dtype=np.float64), 1e-100)
    weights = np.exp(-np.minimum(np.square(lengths, dtype=np.float64) / (scales[:, None] * scales[rows]), 10))
    directed = as_sparse(rows, weights)
    graph = directed.minimum(directed.T) if settings.graph == "mutual" else directed.maximum(directed.T)
    return graph, {"neighbours": count}


def _reaches(packed: PackedPoints, settings: SpectralSettings) -> np.ndarray:
    """Sorted distances from some points to all, a row each."""
    picks = sample(len(packed), max(_BLOCK * 4 // len(packed), 100), settings.seed)[:1000]
    return to_distances(np.sort(packed.costs(packed.points[picks]), axis=1), settings.distance)


def _epsilon(points: np.ndarray, settings: SpectralSettings) -> Graph:
    """By default, nine points in ten have five neighbours or more."""
    packed = PackedPoints(points, settings.distance, settings.threads)
    reaches = _reaches(packed, settings)
    epsilon = settings.epsilon or float(np.quantile(reaches[:, min(5, max(len(points) // 4, 1))], 0.9))
    edges = float((reaches <= epsilon).mean()) * len(points) ** 2
    require_memory(
        edges * _EDGE_BYTES, f"A graph of {edges:,.0f} edges", "Use a smaller --epsilon, or --graph knn."
    )
    blocks = []
    with progress.task("Finding neighbours", len(points), "keys") as task:
        for span in spans(len(points), max(_BLOCK // len(points), 1)):
            near = to_distances(packed.costs(points[span]), settings.distance) <= epsilon
            np.fill_diagonal(near[:, span], False)
            places = np.flatnonzero(near)
            blocks.append(
                sparse.csr_array((np.ones(len(places)), np.divmod(places, len(points))), near.shape)
            )
            task.advance(len(near))
    return sparse.vstack(blocks, format="csr"), {"epsilon": epsilon}


def _gaussian(points: np.ndarray, settings: SpectralSettings) -> Graph:
    """By default, sigma is the usual distance to the third neighbour. Under cosine it is a chord's length."""
    require_memory(14 * len(points) ** 2, f"The full graph of {len(points):,} keys", "Use --graph knn.")
    packed = PackedPoints(points, settings.distance, settings.threads)
    straight = settings.model_copy(update={"distance": "manhattan" if packed.manhattan else "euclidean"})
    sigma = settings.sigma or float(
        np.median(_reaches(packed, straight)[:, min(3, max(len(points) // 4, 1))])
    )
    weights = packed.costs(points).astype(np.float64)
    if packed.manhattan:
        weights *= weights
    weights *= -0.5 / max(sigma, 1e-100) ** 2
    np.exp(weights, out=weights)
    weights[weights < 1e-12] = 0  # an eigensolver could not tell these from no edge
    np.fill_diagonal(weights, 0)
    return weights, {"sigma": sigma}


def similarity_graph(points: np.ndarray, settings: SpectralSettings) -> Graph:
    """Of two or more distinct points."""
    return {"epsilon": _epsilon, "gaussian": _gaussian}.get(settings.graph, _nearest)(points, settings)
