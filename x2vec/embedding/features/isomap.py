"""Isomap (Tenenbaum, de Silva and Langford 2000): classical MDS of distances along the neighbour graph."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra, reverse_cuthill_mckee

from x2vec.compute.memory import require_memory
from x2vec.compute.threads import spans
from x2vec.core import progress
from x2vec.core.metric import lengths
from x2vec.core.types import RowBlocks
from x2vec.embedding.features import _local, landmarks
from x2vec.embedding.features.settings import IsomapSettings
from x2vec.embedding.result import Embedding
from x2vec.indexing.graph import as_sparse, neighbour_graph

_PATHS = 5_000_000  # by default, landmarks times rows stay near this


def fit(features: RowBlocks, settings: IsomapSettings, names: Sequence[str] | None = None) -> Embedding:
    """The graph joins all the rows, but paths are followed from the landmarks alone."""
    points, places = _local.distinct_rows(features[:])
    count = len(points)
    wanted = settings.landmarks or max(min(_PATHS // count, 1500), 50, 4 * settings.dim)
    chosen = landmarks.choose_landmarks(count, wanted, settings.seed)
    require_memory(4 * count * len(chosen), f"Isomap of {count:,} rows", "Use fewer --landmarks.")
    rows, distances = neighbour_graph(points, "euclidean", settings.neighbours, settings.threads)
    paths = _shortest_paths(_connected(as_sparse(rows, distances.astype(np.float64)), points), chosen)
    solved = landmarks.solve(-0.5 * np.square(paths[:, chosen].T, dtype=np.float64), settings.dim)
    coordinates = np.concatenate(
        [
            landmarks.project(solved, -0.5 * np.square(paths[:, span].T, dtype=np.float64))
            for span in landmarks.blocks(count, len(chosen))
        ]
    )
    resolved = {"dim": landmarks.found_dim(solved, settings.dim), "landmarks": len(chosen)}
    report = {"residual_variance": _residual_variance(paths[:, chosen], coordinates[chosen])}
    return Embedding(
        coordinates[places], _local.local_model(points, coordinates, rows.shape[1]), report, resolved
    )


def embed(model: landmarks.Model, features: RowBlocks) -> np.ndarray:
    """(rows, dim) float32."""
    return _local.interpolate(model, features[:])


def _shortest_paths(graph: sparse.csr_array, sources: np.ndarray) -> np.ndarray:
    """(sources, n) float32 lengths."""
    order = reverse_cuthill_mckee(graph, symmetric_mode=True)  # neighbours then share cache lines
    graph, places = graph[order][:, order], np.argsort(order)
    paths = np.empty((len(sources), len(order)), np.float32)
    with progress.task("Following paths", len(sources), "landmarks") as task:
        for span in spans(len(sources), max(1_000_000 // len(order), 1)):
            paths[span] = dijkstra(graph, indices=places[sources[span]])[:, places]
            task.advance(span.stop - span.start)
    return paths


def _connected(graph: sparse.csr_array, points: np.ndarray) -> sparse.csr_array:
    """The undirected graph, with each separate piece bridged to its nearest until one piece is left."""
    count, pieces = connected_components(graph, directed=False)
    if count > 1:
        progress.notice(
            f"The neighbour graph fell into {count:,} pieces, which were joined where they come closest."
        )
    while count > 1:
        members = np.split(np.argsort(pieces, kind="stable"), np.bincount(pieces).cumsum()[:-1])
        centres = np.array([points[own].mean(axis=0, dtype=np.float64) for own in members])
        partners = neighbour_graph(centres, "euclidean", 1)[0][:, 0]
        bridges = {_bridge(points, own, members[other]) for own, other in zip(members, partners, strict=True)}
        starts, ends = np.array(sorted(bridges), np.int32).T
        graph = graph + sparse.csr_array(
            (lengths(points[starts] - points[ends]), (starts, ends)), graph.shape
        )
        count, pieces = connected_components(graph, directed=False)
    return graph.maximum(graph.T)


def _bridge(points: np.ndarray, first: np.ndarray, second: np.ndarray) -> tuple[int, int]:
    """A row from each of two sets, found by stepping to the nearest in the other set a few times."""
    start = first[0]
    for _ in range(3):
        end = second[lengths(points[second] - points[start]).argmin()]
        start = first[lengths(points[first] - points[end]).argmin()]
    return int(start), int(end)


def _residual_variance(paths: np.ndarray, coordinates: np.ndarray) -> float:
    """1 - r² between lengths of paths and straight distances: near 0 once `dim` is the surface's own."""
    pairs = np.triu_indices(len(paths), 1)
    along, straight = paths[pairs], np.sqrt(landmarks.squared_distances(coordinates, coordinates)[pairs])
    if np.ptp(along) == 0 or np.ptp(straight) == 0:
        return 0.0
    return round(float(1 - np.corrcoef(along, straight)[0, 1] ** 2), 6)
