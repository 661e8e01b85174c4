"""Inverted files: vectors lie in lists around k-means centroids, and a query visits the nearest lists."""

import math
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from x2vec.compute.threads import in_threads, spans
from x2vec.core import progress
from x2vec.core.metric import Metric, lengths
from x2vec.indexing.codes import Coder
from x2vec.indexing.engine import Engine, ladder, sample, scoring_cost
from x2vec.indexing.library import BATCH_CELLS, address, as_batch, faiss, faiss_threads
from x2vec.indexing.parameters import SearchParameters
from x2vec.indexing.points import Points
from x2vec.indexing.selecting import STEADY_BATCH, largest, pick

# Vectors for each list, in each step of k-means. A growing sample does better than eight steps on the last.
_SAMPLES = (8, 8, 16, 16, 40)
_BLOCK_CELLS = 2**17
_CODER_SAMPLE = 4096


class Lists(NamedTuple):
    centroids: np.ndarray  # (lists, flat_dim) float32
    assignments: np.ndarray  # (n,) int64: the list of each row


def _distinct(vectors: np.ndarray) -> np.ndarray:
    """Copies of a vector would draw many centroids to one place, where rounding alone tells them apart."""
    marks = np.vecdot(vectors, np.random.default_rng(0).random(vectors.shape[1], np.float32))
    return vectors[np.sort(np.unique(marks, return_index=True)[1])]


def make_lists(points: Points, threads: int) -> Lists:
    count, dim = max(1, min(round(2 * math.sqrt(len(points))), len(points) // _SAMPLES[-1])), points.flat_dim
    drawn = _distinct(sample(points, min(len(points), _SAMPLES[-1] * count)))
    count = min(count, len(drawn))
    limits = {"min_points_per_centroid": 1, "max_points_per_centroid": BATCH_CELLS}
    kmeans = faiss.Kmeans(dim, count, niter=1, spherical=points.metric is not Metric.EUCLIDEAN, **limits)

    def nearest(span: slice) -> np.ndarray:
        with faiss_threads(1):
            found = kmeans.index.assign(as_batch(points.flattened(span), count), 1)
        return found[: span.stop - span.start, 0]

    centroids, assignments = drawn[-count:], []
    with progress.task("Indexing", len(points), "vectors") as task:
        with faiss_threads(threads):
            for size in _SAMPLES:
                kmeans.train(as_batch(drawn[: size * count], count), init_centroids=centroids)
                centroids = np.asarray(kmeans.centroids)
        for found in in_threads(nearest, spans(len(points), max(BATCH_CELLS // dim + 1, 4096)), threads):
            assignments.append(found)
            task.advance(len(found))
    return Lists(centroids, np.concatenate(assignments))


class Ivf(Engine):
    """The lists hold whole vectors."""

    _assignments: np.ndarray  # known only to the engine that was built, and not to one that is loaded

    @classmethod
    def build(cls, points: Points, threads: int, lists: Lists | None = None) -> Self:
        lists = lists or make_lists(points, threads)
        quantizer = faiss.IndexFlatL2(points.flat_dim)
        quantizer.add(lists.centroids)
        with faiss_threads(1):
            engine = cls(cls._filled(quantizer, points, lists.assignments, threads))
        engine._assignments = lists.assignments
        return engine

    @staticmethod
    def _filled(quantizer: Any, points: Points, assignments: np.ndarray, threads: int) -> Any:
        index = faiss.IndexIVFFlat(quantizer, quantizer.d, quantizer.ntotal)
        for span in spans(len(points), _BLOCK_CELLS // quantizer.d + 1):
            block = points.flattened(span)
            index.add_core(len(block), address(block), None, address(assignments[span]))
        return index

    @property
    def can_filter(self) -> bool:
        """Codes for products suit long vectors, of which a filter may pass none."""
        return self.index.metric_type == faiss.METRIC_L2

    def faiss_parameters(self, nprobe: int) -> Any:
        return faiss.SearchParametersIVF(nprobe=min(nprobe, self.index.nlist))

    @cached_property
    def _centroids(self) -> np.ndarray:
        return self.index.quantizer.reconstruct_n(0, self.index.nlist)

    def _nearest_lists(self, queries: np.ndarray, count: int) -> np.ndarray:
        """(m, count) lists, nearest first."""
        (lists, dim), centroids = self._centroids.shape, address(self._centroids)
        distances = np.empty((len(queries), lists), np.float32)
        if len(queries) <= STEADY_BATCH:  # a matrix product would round differently
            for at in range(len(queries)):
                faiss.fvec_L2sqr_ny(address(distances[at]), address(queries[at]), centroids, dim, lists)
        else:
            faiss.pairwise_L2sqr(dim, len(queries), address(queries), lists, centroids, address(distances))
        nearest = largest(-distances, count)
        return pick(nearest, pick(distances, nearest).argsort(axis=1))

    def _step(self, count: int) -> int:
        """How many of `count` queries to give FAISS at once."""
        return count

    def _search(self, queries: np.ndarray, distances: np.ndarray, rows: np.ndarray, parameters: Any) -> None:
        if len(queries) > 1 and (step := self._step(len(queries))) < len(queries):
            for span in spans(len(queries), step):
                self._search(queries[span], distances[span], rows[span], parameters)
            return
        lists = self._nearest_lists(queries, parameters.nprobe)
        unused = np.zeros(lists.shape, np.float32)  # distances to the centroids matter only to residual codes
        asked = len(queries), address(queries), rows.shape[1], address(lists), address(unused)
        self.index.search_preassigned_c(*asked, address(distances), address(rows), False, parameters)

    def needed_nprobe(self, flat_queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        with faiss_threads(1):
            order = self._nearest_lists(flat_queries, self.index.nlist)
        places = np.empty(order.shape, np.int32)
        np.put_along_axis(places, order, np.arange(1, self.index.nlist + 1), axis=1)
        return pick(places, self._assignments[rows])

    def nprobes(self, least: int) -> list[int]:
        return ladder(least, self.index.nlist, 1.2)

    def cost(self, parameters: SearchParameters) -> float:
        index = self.index
        nprobe = min(parameters.nprobe, index.nlist)
        visited = nprobe / index.nlist * index.ntotal
        choosing = index.nlist * (0.002 + 0.00003 * index.d) + 0.05 * nprobe
        return choosing + visited * self._code_cost() + parameters.candidates * scoring_cost(index.d)

    def _code_cost(self) -> float:
        return 0.002 + 0.00007 * self.index.d


class FastScan(Ivf):
    """The lists hold a 4-bit code for each dimension, and are scanned in SIMD registers."""

    most_candidates = 150

    @staticmethod
    def _filled(quantizer: Any, points: Points, assignments: np.ndarray, threads: int) -> Any:
        dim, drawn, measure = quantizer.d, sample(points, _CODER_SAMPLE), faiss.METRIC_L2
        if points.metric is Metric.DOT:
            # The answers are long vectors, so the codes are fitted to those. Products leave out the lifted
            # coordinate, whose error would swamp those of the others.
            longest = largest(lengths(points.vectors)[None], min(len(points) // 20 + 1, _CODER_SAMPLE))[0]
            drawn, measure = points.flattened(longest), faiss.METRIC_INNER_PRODUCT
        coder = Coder(drawn)
        plain = faiss.IndexIVFPQ(quantizer, dim, quantizer.ntotal, dim, 4, measure)
        plain.by_residual, plain.is_trained = False, True
        faiss.copy_array_to_vector(coder.levels.ravel(), plain.pq.centroids)
        # FAISS takes each code behind the number of its list, in as few bytes as hold the largest.
        numbers = assignments.astype("<u4").view(np.uint8).reshape(-1, 4)[:, : plain.coarse_code_size()]

        def coded(span: slice) -> np.ndarray:
            return np.hstack([numbers[span], coder.packed(points.flattened(span))])

        for codes in in_threads(coded, spans(len(points), _BLOCK_CELLS // dim + 1), threads):
            plain.add_sa_codes(codes)
        index = faiss.IndexIVFPQFastScan(plain)
        index.orig_invlists, index.referenced_objects = None, [quantizer]  # so that `plain` may be freed
        # Both keep a reservoir of candidates. 13 scans a list once for all of a batch's queries, which pays
        # when the codes outgrow the cache; 11 takes a query at a time.
        index.implem = 13 if len(points) * dim > 2**24 else 11
        return index

    def _step(self, count: int) -> int:
        if self.index.implem == 11:  # more would share nothing, and their tables would outgrow the cache
            return max(_BLOCK_CELLS // self.index.d, STEADY_BATCH)
        # Which of its tied candidates a query keeps depends on those scanned along with it.
        return 1 if count <= STEADY_BATCH else count

    def _code_cost(self) -> float:
        return 0.0003 + 0.000018 * self.index.d
