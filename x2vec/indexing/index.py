"""Searching through an index, so that every query gets its k rows and their true scores."""

from __future__ import annotations

import math
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from x2vec.indexing.parameters import SearchParameters
from x2vec.indexing.points import Found, Points
from x2vec.indexing.selecting import STEADY_BATCH, pick

if TYPE_CHECKING:
    from x2vec.indexing.engine import Engine

K = 10  # the k at which recall is stated
DEPTH = {False: K + 1, True: K + 3}  # rows that a near and a far query need for it, their own keys included

# Filters that pass this share or more are first tried by dropping rows from a deeper search.
_LOOSE_FILTER = 0.3
# A filter's rows are copied out and searched exactly while they hold no more floats than this.
_SMALL_SUBSET = 2**24


class Allowed:
    """The rows of one `Points` that a filter passes, with whatever makes searching them again cheap."""

    def __init__(self, points: Points, mask: np.ndarray) -> None:
        self._points, self.mask, self.count = points, mask, int(np.count_nonzero(mask))
        cells = self.count * points.vectors.shape[1]
        self.is_small = cells <= _SMALL_SUBSET
        self._is_copied = self.is_small and self.count <= 0.9 * len(mask)
        self.bytes = mask.nbytes + 4 * cells * self._is_copied  # the most that it comes to hold

    @cached_property
    def bitmap(self) -> np.ndarray:
        return np.packbits(self.mask, bitorder="little")

    @cached_property
    def _subset(self) -> tuple[np.ndarray, Points]:
        rows = np.flatnonzero(self.mask)
        return rows, Points(self._points.vectors[rows], self._points.metric)

    def nearest(self, queries: np.ndarray, k: int) -> Found:
        if not self._is_copied:
            return self._points.nearest(queries, k, self.mask)
        rows, subset = self._subset
        found, scores = subset.nearest(queries, k)
        return rows.take(found), scores


class Index:
    """`Points`, and an engine if they are not searched exactly. `info` is what the manifest records."""

    def __init__(
        self, points: Points, info: dict[str, Any] | None = None, engine: Engine | None = None
    ) -> None:
        self.points, self.info, self.engine = points, info or {"kind": "flat"}, engine
        self._tuned: dict[tuple[int, bool], SearchParameters] = {}

    @classmethod
    def load(cls, points: Points, info: dict[str, Any], path: Path | None) -> Self:
        """The index that `save` wrote. Without its file, the search is exact."""
        if path is None and info["kind"] != "kdtree":
            return cls(points, info)
        from x2vec.indexing.engines import ENGINES
        from x2vec.indexing.library import read_index

        kind = ENGINES[info["engine"]]
        return cls(points, info, kind(read_index(path)) if path else kind.build(points, 1))

    @property
    def has_file(self) -> bool:
        return self.engine is not None and self.info["kind"] != "kdtree"

    def save(self, path: Path) -> None:
        from x2vec.indexing.library import write_index

        assert self.engine is not None
        write_index(self.engine.index, path)

    def search(
        self,
        queries: np.ndarray,
        k: int,
        allowed: Allowed | None = None,
        far: bool = True,
        exact: bool = False,
    ) -> Found:
        """The min(k, allowed rows) nearest rows for each prepared query.

        `far` is false for queries that are stored vectors, which need a smaller nprobe for the same recall.
        """
        total = len(self.points.vectors)
        k = min(k, total if allowed is None else allowed.count)
        if k == 0 or len(queries) == 0:
            return np.empty((len(queries), k), np.int64), np.empty((len(queries), k), np.float32)
        if exact or self.engine is None or k > max(total // 50, 2 * K):
            return self._exact(queries, k, allowed)
        parameters = self._parameters(k, far)
        if len(queries) > STEADY_BATCH and self._exact_is_cheaper(len(queries), parameters, allowed):
            return self._exact(queries, k, allowed)
        if allowed is None:
            return self._mended(self._approximate(queries, k, parameters), queries, None)
        if allowed.count < _LOOSE_FILTER * total:
            return self._restricted(queries, k, allowed)
        # Rows that pass among the nearest `depth` are found as surely as those `depth` are.
        depth = min(math.ceil(k * (total / allowed.count) ** 1.7) + 1, total)
        rows, scores = self._approximate(queries, depth, self._parameters(depth, far))
        fails = ~allowed.mask[rows] | (rows < 0)
        order = fails.argsort(axis=1, kind="stable")[:, :k]
        rows, scores, short = pick(rows, order), pick(scores, order), pick(fails, order)[:, -1]
        if np.count_nonzero(short):
            rows[short], scores[short] = self._restricted(queries[short], k, allowed)
        return rows, scores

    def _exact_is_cheaper(self, count: int, parameters: SearchParameters, allowed: Allowed | None) -> bool:
        """Queries share a pass over the vectors, which can beat an index that must visit much of itself."""
        assert self.engine is not None
        share = 1.0 if allowed is None else allowed.count / len(self.points)
        cost = self.engine.cost(parameters) if share >= _LOOSE_FILTER else self.worst_cost(allowed)
        return self.points.cost(count) * share < cost

    def usual_cost(self) -> float:
        """Of one unfiltered query, in the units of `Engine.cost`."""
        return self.points.cost() if self.engine is None else self.engine.cost(self._parameters(K, far=True))

    def worst_cost(self, allowed: Allowed | None) -> float:
        """Of a filtered query that must look at every allowed row, in the units of `Engine.cost`."""
        if allowed is not None and allowed.is_small:
            return self.points.cost() * allowed.count / max(len(self.points), 1)
        if self.engine is None or not self.engine.can_filter:
            return self.points.cost()
        return self.engine.cost(SearchParameters(len(self.points), 0))

    def _exact(self, queries: np.ndarray, k: int, allowed: Allowed | None) -> Found:
        return self.points.nearest(queries, k) if allowed is None else allowed.nearest(queries, k)

    def _approximate(
        self, queries: np.ndarray, k: int, parameters: SearchParameters, bitmap: np.ndarray | None = None
    ) -> Found:
        assert self.engine is not None
        return self.points.rank(
            queries, self.engine.candidates(self.points.flattened_queries(queries), parameters, bitmap), k
        )

    def _restricted(self, queries: np.ndarray, k: int, allowed: Allowed) -> Found:
        """The allowed rows may all lie far from the query, so every one of them is looked at."""
        assert self.engine is not None
        if allowed.is_small or not self.engine.can_filter:
            return allowed.nearest(queries, k)
        parameters = self._parameters(3 * k, far=True)._replace(nprobe=len(self.points))
        return self._mended(self._approximate(queries, k, parameters, allowed.bitmap), queries, allowed)

    def _mended(self, found: Found, queries: np.ndarray, allowed: Allowed | None) -> Found:
        """A query for which the engine found too few rows is searched exactly."""
        rows, scores = found
        if min(rows[:, -1].tolist()) < 0:
            short = rows[:, -1] < 0
            rows[short], scores[short] = self._exact(queries[short], rows.shape[1], allowed)
        return found

    def _parameters(self, k: int, far: bool) -> SearchParameters:
        """The tuned parameters, raised for a k above the one it was tuned for."""
        if (parameters := self._tuned.get((k, far))) is None:
            # The store's name for nprobe is `reach`.
            tuned, growth = self.info["far" if far else "near"], max(k / DEPTH[far], 1)
            candidates = max(math.ceil(tuned["candidates"] * growth), k)
            nprobe = tuned["reach"] * growth ** (1 if self.info["kind"] == "hnsw" else 0.6)
            parameters = self._tuned[k, far] = SearchParameters(math.ceil(nprobe), candidates)
        return parameters
