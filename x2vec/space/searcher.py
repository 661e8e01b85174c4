"""Searching a version whose rows lie in several indexes: the large base, and the small delta."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from x2vec.indexing.index import Allowed, Index
from x2vec.indexing.points import Found
from x2vec.indexing.selecting import pick

# For each index, the rows that may be returned; None for all of them.
Selection = Sequence[Allowed | None]


class Searcher:
    """Rows are numbered on from one index to the next."""

    def __init__(self, indexes: Sequence[Index], alive: np.ndarray | None) -> None:
        self.indexes = indexes
        self.metric = indexes[0].points.metric
        self.starts = [0, *accumulate(len(index.points) for index in indexes)]
        self.everything = self.select(alive)

    def select(self, mask: np.ndarray | None) -> Selection:
        """The selection of the rows that `mask` passes."""
        if mask is None:
            return [None] * len(self.indexes)
        parts = np.split(mask, self.starts[1:-1])
        return [
            None if part.all() else Allowed(i.points, part)
            for i, part in zip(self.indexes, parts, strict=True)
        ]

    def vectors(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """The stored vectors of `rows`."""
        if len(self.indexes) == 1:
            return self.indexes[0].points.vectors.take(rows, axis=0)
        rows = np.asarray(rows, np.int64)
        out = np.empty((len(rows), self.indexes[0].points.vectors.shape[1]), np.float32)
        for index, start in zip(self.indexes, self.starts, strict=False):
            own = (rows >= start) & (rows < start + len(index.points))
            out[own] = index.points.vectors[rows[own] - start]
        return out

    def vector(self, row: int) -> np.ndarray:
        return self.indexes[0].points.vectors[row].copy() if row < self.starts[1] else self.vectors([row])[0]

    def prepared(self, rows: Sequence[int]) -> np.ndarray:
        """The vectors of `rows` as queries."""
        if max(rows) < self.starts[1]:
            return self.indexes[0].points.prepared(rows)
        return self.metric.prepare(self.vectors(rows))

    def score(self, row: int, other: int) -> float:
        """The metric's value for two rows."""
        if max(row, other) < self.starts[1]:
            return self.indexes[0].points.score(row, other)
        return self.metric.scores(self.prepared([row]), self.vectors([other])[None]).item()

    def search(self, queries: np.ndarray, k: int, selection: Selection, far: bool, exact: bool) -> Found:
        """The min(k, selected rows) nearest rows to each prepared query."""
        rows, scores = self.indexes[0].search(queries, k, selection[0], far, exact)
        if len(self.indexes) == 1:
            return rows, scores
        for index, allowed, start in zip(self.indexes[1:], selection[1:], self.starts[1:], strict=False):
            more_rows, more_scores = index.search(queries, k, allowed, far, exact)
            rows, scores = (
                np.concatenate([rows, more_rows + start], 1),
                np.concatenate([scores, more_scores], 1),
            )
            order = (scores * -self.metric.sign).argsort(axis=1, kind="stable")[:, :k]
            rows, scores = pick(rows, order), pick(scores, order)
        return rows, scores
