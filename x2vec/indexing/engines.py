"""The kinds of index. Each only proposes candidates; `Points.rank` gives them their true scores."""

import math
from functools import cached_property, lru_cache
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from x2vec.compute.threads import in_threads, spans
from x2vec.core import progress
from x2vec.core.metric import Metric
from x2vec.indexing.library import faiss, faiss_threads
from x2vec.indexing.points import STEADY_BATCH, Points

_at = faiss.swig_ptr


class Effort(NamedTuple):
    reach: int  # how much of the index is visited: IVF's lists, or HNSW's beam
    candidates: int  # how many rows are scored exactly


def ladder(low: int, high: int, ratio: float) -> list[int]:
    """Whole numbers from `low` to `high`, each about `ratio` times the last."""
    steps = math.ceil(math.log(max(high / low, 1), ratio))
    return sorted({min(round(low * ratio**step), high) for step in range(steps + 1)})


def scoring_cost(dim: int) -> float:
    """Costs are rough microseconds for one query on one core. Being counted, not timed, they repeat."""
    return 0.03 + 0.0005 * dim


class Engine:
    """A FAISS index over `Points.flattened` vectors."""

    most_candidates: ClassVar[int] = 0  # 0: its own order is exact, so k candidates are enough
    can_filter: ClassVar[bool] = False

    def __init__(self, index: Any) -> None:
        self.index = index
        self._parameters = lru_cache(64)(self.parameters)

    @classmethod
    def build(cls, points: Points, threads: int) -> Self:
        raise NotImplementedError

    def parameters(self, reach: int) -> Any:
        return None

    def reaches(self, flat_queries: np.ndarray, flat_answers: np.ndarray, misses: float) -> list[int]:
        """The reaches worth trying, rising, given each query's (m, k, dim) answers and the misses allowed."""
        return [1]

    def cost(self, effort: Effort) -> float:
        raise NotImplementedError

    def candidates(
        self, flat_queries: np.ndarray, effort: Effort, bitmap: np.ndarray | None = None
    ) -> np.ndarray:
        """(m, effort.candidates) rows, the likeliest first, and -1 where it finds too few."""
        parameters = self._parameters(effort.reach)
        if bitmap is not None:
            selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
            parameters = self.parameters(effort.reach)
            parameters.sel = selector
        shape = len(flat_queries), effort.candidates
        distances, rows = np.empty(shape, np.float32), np.empty(shape, np.int64)
        # Callers bring their own threads. OpenMP's would slow a single query, and hang a forked child.
        with faiss_threads(1):
            self._search(flat_queries, distances, rows, parameters)
        return rows

    def _search(self, queries: np.ndarray, distances: np.ndarray, rows: np.ndarray, parameters: Any) -> None:
        self.index.search_c(len(queries), _at(queries), rows.shape[1], _at(distances), _at(rows), parameters)

    @classmethod
    def _filled(cls, index: Any, points: Points, threads: int, step: int) -> Self:
        with progress.task("Indexing", len(points), "vectors") as task, faiss_threads(threads):
            for span in spans(len(points), step):
                index.add(points.flattened(span))
                task.advance(span.stop - span.start)
        return cls(index)


def _sample(points: Points, size: int) -> np.ndarray:
    """`size` flattened vectors; those of a smaller space repeat, as FAISS refuses to train on too few."""
    rows = np.random.default_rng(0).choice(len(points), min(size, len(points)), replace=False)
    return points.flattened(np.resize(rows, size))


class Ivf(Engine):
    """Vectors in lists around k-means centroids; a query visits the nearest lists."""

    can_filter = True

    @classmethod
    def build(cls, points: Points, threads: int, centroids: np.ndarray | None = None) -> Self:
        centroids = cls.centroids(points, threads) if centroids is None else centroids
        quantizer = faiss.IndexFlatL2(points.flat_dim)
        quantizer.add(centroids)
        with faiss_threads(threads):
            index = cls._empty(quantizer, points)
        return cls._filled(index, points, threads, max(2**33 // centroids.size, 1024))

    @staticmethod
    def centroids(points: Points, threads: int) -> np.ndarray:
        lists = max(1, min(round(2 * math.sqrt(len(points))), len(points) // 40))
        sample = _sample(points, min(len(points), 40 * lists))
        on_sphere = points.metric is not Metric.EUCLIDEAN
        kmeans = faiss.Kmeans(points.flat_dim, lists, niter=1, spherical=on_sphere, min_points_per_centroid=1)
        with faiss_threads(threads):
            for _ in range(8):  # a call for each step, so that Ctrl-C is heard
                kmeans.train(sample, init_centroids=kmeans.centroids)
        return np.asarray(kmeans.centroids)

    @classmethod
    def _empty(cls, quantizer: Any, points: Points) -> Any:
        return faiss.IndexIVFFlat(quantizer, quantizer.d, quantizer.ntotal)

    def parameters(self, reach: int) -> Any:
        return faiss.SearchParametersIVF(nprobe=min(reach, self.index.nlist))

    @cached_property
    def _centroids(self) -> np.ndarray:
        return self.index.quantizer.reconstruct_n(0, self.index.nlist)

    @cached_property
    def _numbers(self) -> np.ndarray:
        return np.arange(self.index.nlist, dtype=np.int32)

    def _nearest_lists(self, queries: np.ndarray, count: int) -> np.ndarray:
        """(m, count) lists, nearest first. FAISS would keep a heap, which takes a third of a whole search."""
        (lists, dim), centroids = self._centroids.shape, _at(self._centroids)
        distances = np.empty((len(queries), lists), np.float32)
        if len(queries) <= STEADY_BATCH:  # a matrix product would round differently
            for at in range(len(queries)):
                faiss.fvec_L2sqr_ny(_at(distances[at]), _at(queries[at]), centroids, dim, lists)
        else:
            faiss.pairwise_L2sqr(dim, len(queries), _at(queries), lists, centroids, _at(distances))
        # Positive floats sort as their bits do. With the list's number in the lowest, a SIMD sort is enough.
        keys, low = distances.view(np.int32), (1 << lists.bit_length()) - 1
        keys &= ~low
        keys |= self._numbers
        keys.sort(axis=1)
        return np.bitwise_and(keys[:, :count], low, dtype=np.int64)

    def _search(self, queries: np.ndarray, distances: np.ndarray, rows: np.ndarray, parameters: Any) -> None:
        lists = self._nearest_lists(queries, parameters.nprobe)
        unused = np.zeros(lists.shape, np.float32)  # distances to the centroids matter only to residual codes
        # Which of its tied candidates a query keeps may depend on those scanned along with it.
        for span in spans(len(queries), 1 if len(queries) <= STEADY_BATCH else len(queries)):
            inputs = (
                span.stop - span.start,
                _at(queries[span]),
                rows.shape[1],
                _at(lists[span]),
                _at(unused[span]),
            )
            self.index.search_preassigned_c(*inputs, _at(distances[span]), _at(rows[span]), False, parameters)

    def reaches(self, flat_queries: np.ndarray, flat_answers: np.ndarray, misses: float) -> list[int]:
        # An answer is found just when its list is among those visited, so the least reach needs no search.
        lists, quantizer = self.index.nlist, self.index.quantizer
        with faiss_threads(1):
            homes = quantizer.assign(flat_answers.reshape(-1, quantizer.d), 1).reshape(len(flat_queries), -1)
        distances = faiss.pairwise_distances(flat_queries, self._centroids)
        nearer = distances[:, None, :] < np.take_along_axis(distances, homes, axis=1)[:, :, None]
        needed = np.sort(nearer.sum(axis=2), axis=None) + 1
        return ladder(int(needed[max(len(needed) - 1 - int(misses), 0)]), lists, 1.2)

    def cost(self, effort: Effort) -> float:
        index = self.index
        visited = min(effort.reach / index.nlist, 1) * index.ntotal
        choosing = index.nlist * (0.002 + 0.00003 * index.d) + 0.05 * effort.reach
        return choosing + visited * self._code_cost() + effort.candidates * scoring_cost(index.d)

    def _code_cost(self) -> float:
        return 0.002 + 0.00007 * self.index.d


class FastScan(Ivf):
    """IVF over a 4-bit code for each dimension, scanned in SIMD registers."""

    most_candidates = 150

    @classmethod
    def _empty(cls, quantizer: Any, points: Points) -> Any:
        index = faiss.IndexIVFPQFastScan(quantizer, quantizer.d, quantizer.ntotal, quantizer.d, 4)
        index.by_residual = False
        # Both keep a reservoir of candidates. 13 scans a list once for all of a batch's queries, which pays
        # when the codes outgrow the cache; 11 takes a query at a time.
        index.implem = 13 if len(points) * quantizer.d > 2**24 else 11
        index.pq.cp.niter, index.pq.cp.min_points_per_centroid = 10, 1
        index.train(_sample(points, 2048))
        return index

    def _code_cost(self) -> float:
        return 0.0003 + 0.000018 * self.index.d


class Lsh(Engine):
    """A bit for each side of random hyperplanes; a query scans all the codes by Hamming distance."""

    most_candidates = 4000

    @classmethod
    def build(cls, points: Points, threads: int) -> Self:
        bits = 64 * min(max(math.ceil(points.flat_dim / 16), 4), 16)
        index = faiss.IndexLSH(points.flat_dim, bits, True, True)
        index.train(_sample(points, 4096))
        return cls._filled(index, points, threads, 65_536)

    def cost(self, effort: Effort) -> float:
        return self.index.ntotal * self.index.nbits * 3e-6 + effort.candidates * 4 * scoring_cost(
            self.index.d
        )


class Hnsw(Engine):
    """A layered graph of near neighbours, walked greedily."""

    @classmethod
    def build(cls, points: Points, threads: int) -> Self:
        index = faiss.IndexHNSWFlat(points.flat_dim, 24)
        index.hnsw.efConstruction = 100
        return cls._filled(index, points, threads, 4096)

    def parameters(self, reach: int) -> Any:
        return faiss.SearchParametersHNSW(efSearch=reach)

    def reaches(self, flat_queries: np.ndarray, flat_answers: np.ndarray, misses: float) -> list[int]:
        return ladder(16, 2048, 1.3)

    def cost(self, effort: Effort) -> float:
        return effort.reach * 15 * scoring_cost(self.index.d)


class KdTree(Engine):
    """scipy's exact tree, for few dimensions. It has no file, and is built whenever the space is loaded."""

    @classmethod
    def build(cls, points: Points, threads: int) -> Self:
        from scipy.spatial import KDTree

        blocks = in_threads(points.flattened, spans(len(points), 65_536), threads)
        return cls(KDTree(np.concatenate(list(blocks)), balanced_tree=False))

    def cost(self, effort: Effort) -> float:
        return 1.0

    def candidates(
        self, flat_queries: np.ndarray, effort: Effort, bitmap: np.ndarray | None = None
    ) -> np.ndarray:
        rows = self.index.query(flat_queries, effort.candidates)[1].reshape(len(flat_queries), -1)
        return np.where(rows < self.index.n, rows, -1)


ENGINES: dict[str, type[Engine]] = {
    "ivf": Ivf,
    "ivf-fastscan": FastScan,
    "lsh": Lsh,
    "hnsw": Hnsw,
    "kdtree": KdTree,
}
