"""What the kinds of index share. Each only proposes candidates, to which `Points.rank` gives true scores."""

import math
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np

from x2vec.indexing.library import address, faiss, faiss_threads
from x2vec.indexing.parameters import SearchParameters
from x2vec.indexing.points import Points


def ladder(low: int, high: int, ratio: float) -> list[int]:
    """Whole numbers from `low` to `high`, each about `ratio` times the last."""
    steps = math.ceil(math.log(max(high / low, 1), ratio))
    return sorted({min(round(low * ratio**step), high) for step in range(steps + 1)})


def scoring_cost(dim: int) -> float:
    """Costs are rough microseconds for one query on one core. Being counted, not timed, they repeat."""
    return 0.03 + 0.0005 * dim


def sample(points: Points, size: int) -> np.ndarray:
    """`size` flattened vectors; those of a smaller space repeat, as FAISS refuses to train on too few."""
    rows = np.random.default_rng(0).choice(len(points), min(size, len(points)), replace=False)
    return points.flattened(np.resize(rows, size))


class Engine:
    """A FAISS index over `Points.flattened` vectors."""

    most_candidates: ClassVar[int] = 0  # 0: its own order is exact, so k candidates are enough

    def __init__(self, index: Any) -> None:
        self.index = index
        self._faiss_parameters = lru_cache(64)(self.faiss_parameters)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.index,)

    @classmethod
    def build(cls, points: Points, threads: int) -> Self:
        raise NotImplementedError

    @property
    def can_filter(self) -> bool:
        return False

    def faiss_parameters(self, nprobe: int) -> Any:
        return None

    def needed_nprobe(self, flat_queries: np.ndarray, rows: np.ndarray) -> np.ndarray | None:
        """The nprobe at which each query finds each of its (m, c) rows, if that is known unsearched."""
        return None

    def nprobes(self, least: int) -> list[int]:
        """The values of nprobe worth trying, rising."""
        return [1]

    def cost(self, parameters: SearchParameters) -> float:
        raise NotImplementedError

    def candidates(
        self, flat_queries: np.ndarray, parameters: SearchParameters, bitmap: np.ndarray | None = None
    ) -> np.ndarray:
        """(m, parameters.candidates) rows, the likeliest first, and -1 where it finds too few."""
        chosen = self._faiss_parameters(parameters.nprobe)
        if bitmap is not None:
            selector = faiss.IDSelectorBitmap(len(bitmap), address(bitmap))
            chosen = self.faiss_parameters(parameters.nprobe)
            chosen.sel = selector
        shape = len(flat_queries), parameters.candidates
        distances, rows = np.empty(shape, np.float32), np.empty(shape, np.int64)
        # Callers bring their own threads. OpenMP's would slow a single query, and hang a forked child.
        with faiss_threads(1):
            self._search(flat_queries, distances, rows, chosen)
        return rows

    def _search(self, queries: np.ndarray, distances: np.ndarray, rows: np.ndarray, parameters: Any) -> None:
        found = address(distances), address(rows)
        self.index.search_c(len(queries), address(queries), rows.shape[1], *found, parameters)
