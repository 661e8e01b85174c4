"""The one neighbour graph, for t-SNE, spectral clustering, Isomap, LLE and prediction.

Distances are Euclidean between vectors as the metric prepares them: of unit length for cosine.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from x2vec.compute.blas import blas_threads
from x2vec.compute.threads import in_threads, spans, thread_count
from x2vec.core import progress
from x2vec.core.metric import Metric
from x2vec.indexing.build import build_index
from x2vec.indexing.index import Index
from x2vec.indexing.points import Found, Points
from x2vec.indexing.settings import IndexSettings

if TYPE_CHECKING:
    from scipy import sparse

_EXACT_PAIRS = 20_000**2  # up to this many comparisons, the search is exact
_EXACT_QUERIES = 3000  # tuning an index itself costs about as much as so many exact queries
_FEW = 64  # queries take less time than starting threads
_CACHE_BYTES = 2**24
_TREE_DIM = 8  # a KD-tree is exact too, and in so few dimensions faster than any other index


def neighbour_graph(
    vectors: np.ndarray, metric: Metric | str, k: int, threads: int | None = None, recall: float = 0.99
) -> Found:
    """Each vector's nearest others, nearest first: int32 rows and float32 distances, (n, min(k, n - 1))."""
    points = Points(_prepared(vectors, metric), Metric.EUCLIDEAN)
    return _search(points, points.vectors, min(k, len(points) - 1), threads, recall, own=True)


def finder(
    vectors: np.ndarray, metric: Metric | str, k: int, threads: int | None = None
) -> Callable[[np.ndarray], Found]:
    """`nearest_rows` for queries that come a few at a time, so that the vectors are prepared once."""
    points = Points(_prepared(vectors, metric), Metric.EUCLIDEAN)
    return lambda queries: _search(points, _prepared(queries, metric), min(k, len(points)), threads, 0.99)


def nearest_rows(
    vectors: np.ndarray, metric: Metric | str, queries: np.ndarray, k: int, threads: int | None = None
) -> Found:
    """`neighbour_graph` for m new points: their nearest among `vectors`, (m, min(k, n))."""
    return finder(vectors, metric, k, threads)(queries)


def as_sparse(rows: np.ndarray, values: np.ndarray, columns: int | None = None) -> sparse.csr_array:
    """The matrix that holds `values[i, j]` at `(i, rows[i, j])`: square, unless `columns` is given."""
    from scipy import sparse

    count, k = rows.shape
    starts = np.arange(count + 1, dtype=np.int32 if rows.size < 2**31 else np.int64) * k
    return sparse.csr_array((values.ravel(), rows.ravel(), starts), (count, columns or count), copy=True)


def _prepared(vectors: np.ndarray, metric: Metric | str) -> np.ndarray:
    return Metric(metric).prepare(np.ascontiguousarray(vectors, np.float32))


def _index(points: Points, queries: np.ndarray, threads: int, recall: float) -> Index:
    pairs = len(points) * len(queries)
    if points.vectors.shape[1] <= _TREE_DIM and pairs > 2000**2 and len(queries) > 200:
        return build_index(points, IndexSettings.parse({"kind": "kdtree"}), threads, queries[:2])
    if pairs <= _EXACT_PAIRS or len(queries) <= _EXACT_QUERIES:
        return Index(points)
    examples = queries[:: max(len(queries) // 1000, 1)]
    return build_index(points, IndexSettings.parse({"recall": recall}), threads, examples)


def _by_region(queries: np.ndarray, threads: int) -> np.ndarray:
    """An order in which successive queries visit the same part of an index, which then stays in the cache."""
    centres = queries[:: len(queries) // 512 + 1]
    offsets = centres - centres.mean(axis=0)
    levels = np.vecdot(offsets, offsets) / 2 + offsets @ centres.mean(axis=0)

    def nearest(span: slice) -> np.ndarray:
        return (queries[span] @ offsets.T - levels).argmax(axis=1)

    with blas_threads(1), np.errstate(all="ignore"):
        return np.concatenate(list(in_threads(nearest, spans(len(queries), 1024), threads))).argsort(
            kind="stable"
        )


def _search(
    points: Points, queries: np.ndarray, k: int, threads: int | None, recall: float, own: bool = False
) -> Found:
    rows, distances = (np.empty((len(queries), max(k, 0)), kind) for kind in (np.int32, np.float32))
    if rows.size == 0:
        return rows, distances
    threads = thread_count(threads)
    index = _index(points, queries, threads, recall)

    order = np.arange(len(queries))
    if index.engine is not None and points.vectors.nbytes > _CACHE_BYTES:
        order = _by_region(queries, threads)

    def work(span: slice) -> int:
        asked = order[span]
        found, apart = index.search(queries[asked], k + own)
        if own:
            # Among more than k copies of a vector, its own row may not be found: then the last one goes.
            drop = found == asked[:, None]
            drop[:, -1] |= ~drop.any(axis=1)
            found, apart = found[~drop].reshape(-1, k), apart[~drop].reshape(-1, k)
        rows[asked], distances[asked] = found, apart
        return len(found)

    if len(queries) <= _FEW:
        work(slice(None))
        return rows, distances
    with progress.task("Finding neighbours", len(queries), "keys") as task, blas_threads(1):
        for done in in_threads(work, spans(len(queries), 1024), threads):
            task.advance(done)
    return rows, distances
