"""The kinds of index by name, and those that are not inverted files."""

import math
from typing import Any, Self

import numpy as np

from x2vec.compute.threads import in_threads, spans
from x2vec.core import progress
from x2vec.indexing.engine import Engine, ladder, sample, scoring_cost
from x2vec.indexing.ivf import FastScan, Ivf
from x2vec.indexing.library import faiss, faiss_threads
from x2vec.indexing.parameters import SearchParameters
from x2vec.indexing.points import Points


def _filled(index: Any, points: Points, threads: int, step: int) -> Any:
    with progress.task("Indexing", len(points), "vectors") as task, faiss_threads(threads):
        for span in spans(len(points), step):
            index.add(points.flattened(span))
            task.advance(span.stop - span.start)
    return index


class Lsh(Engine):
    """A bit for each side of random hyperplanes; a query scans all the codes by Hamming distance."""

    most_candidates = 4000

    @classmethod
    def build(cls, points: Points, threads: int) -> Self:
        bits = 64 * min(max(math.ceil(points.flat_dim / 16), 4), 16)
        index = faiss.IndexLSH(points.flat_dim, bits, True, True)
        index.train(sample(points, 4096))
        return cls(_filled(index, points, threads, 65_536))

    def cost(self, parameters: SearchParameters) -> float:
        index = self.index
        return index.ntotal * index.nbits * 3e-6 + parameters.candidates * 4 * scoring_cost(index.d)


class Hnsw(Engine):
    """A layered graph of near neighbours, walked greedily."""

    @classmethod
    def build(cls, points: Points, threads: int) -> Self:
        index = faiss.IndexHNSWFlat(points.flat_dim, 24)
        index.hnsw.efConstruction = 100
        return cls(_filled(index, points, threads, 4096))

    def faiss_parameters(self, nprobe: int) -> Any:
        return faiss.SearchParametersHNSW(efSearch=nprobe)

    def nprobes(self, least: int) -> list[int]:
        return ladder(16, 2048, 1.3)

    def cost(self, parameters: SearchParameters) -> float:
        return parameters.nprobe * 15 * scoring_cost(self.index.d)


class KdTree(Engine):
    """scipy's exact tree, for few dimensions. It has no file, and is built whenever the space is loaded."""

    @classmethod
    def build(cls, points: Points, threads: int) -> Self:
        from scipy.spatial import KDTree

        blocks = in_threads(points.flattened, spans(len(points), 65_536), threads)
        return cls(KDTree(np.concatenate(list(blocks)), balanced_tree=False))

    def cost(self, parameters: SearchParameters) -> float:
        return 1.0

    def candidates(
        self, flat_queries: np.ndarray, parameters: SearchParameters, bitmap: np.ndarray | None = None
    ) -> np.ndarray:
        rows = self.index.query(flat_queries, parameters.candidates)[1].reshape(len(flat_queries), -1)
        return np.where(rows < self.index.n, rows, -1)


ENGINES: dict[str, type[Engine]] = {
    "ivf": Ivf,
    "ivf-fastscan": FastScan,
    "lsh": Lsh,
    "hnsw": Hnsw,
    "kdtree": KdTree,
}
