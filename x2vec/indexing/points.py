"""Vectors under a metric, and exact search among them."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from x2vec.compute.threads import spans
from x2vec.core.metric import Metric, lengths, unit
from x2vec.indexing.selecting import STEADY_BATCH, Leaders, largest, pick

# Rows and scores, each (queries, k), best first.
Found = tuple[np.ndarray, np.ndarray]

_QUERY_BLOCK = 512
_ROW_BLOCK = 2048  # rows that meet a block of many queries at once
_SCORE_BLOCK = 2**21  # scores held at once, to stay in the cache
_UNDERFLOW = 1e-36  # float32 products below this lose their digits
# Where copies fill the candidates, a row whose squared distance is within this share of theirs is their tie.
_TIE = 1e-4
_LAST = np.array(np.inf, np.float32)
_SPARE = 6  # candidates beyond k, for those that rounding has put in the wrong order


class Points:
    """(n, dim) float32 vectors as stored. Queries are (m, dim) float32, prepared by the metric."""

    def __init__(
        self, vectors: np.ndarray, metric: Metric, summary: Mapping[str, np.ndarray] | None = None
    ) -> None:
        self.vectors, self.metric = vectors, metric
        self.summary = metric.summarise(vectors) if summary is None else summary
        self._scale, self._by_distance = self.summary.get("scale"), metric is Metric.EUCLIDEAN

    def __len__(self) -> int:
        return len(self.vectors)

    def cost(self, queries: int = 1) -> float:
        """Of searching exactly for one of so many queries, in the units of `Engine.cost`."""
        dim = self.vectors.shape[1]
        return len(self) * ((0.001 + 0.00004 * dim) / min(queries, _QUERY_BLOCK) + 0.0004 + 0.000007 * dim)

    def prepared(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """Stored vectors as queries."""
        vectors = self.vectors.take(rows, axis=0)
        if self._scale is not None:
            vectors *= self._scale.take(rows)[:, None]
        return vectors

    def scores(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The true score of each query against its own (m, c) rows."""
        if (cells := rows.size * self.vectors.shape[1]) > _SCORE_BLOCK and len(rows) > 1:
            parts = spans(len(rows), max(len(rows) * _SCORE_BLOCK // cells, 1))
            return np.concatenate([self.scores(queries[span], rows[span]) for span in parts])
        scale = None if self._scale is None else self._scale.take(rows)
        return self.metric.scores(queries, self.vectors.take(rows, axis=0), scale)

    def score(self, row: int, other: int) -> float:
        """`scores` for two stored vectors, at a fraction of the overhead."""
        first, second = self.vectors[row], self.vectors[other]
        if self._scale is not None:
            return max(-1.0, min(float(second.dot(first * self._scale[row]) * self._scale[other]), 1.0))
        return self.metric.scores(first[None], second[None, None]).item()

    def rank(self, queries: np.ndarray, candidates: np.ndarray, k: int, whole: bool = False) -> Found:
        """The best k of each query's candidates by true score. Unless they are `whole`, some may be -1."""
        scores = self.scores(queries, candidates)
        costs = scores if self._by_distance else -scores
        if not whole:
            costs = np.where(candidates < 0, _LAST, costs)
        order = costs.argsort(axis=1, kind="stable" if len(queries) <= STEADY_BATCH else None)[:, :k]
        return pick(candidates, order), pick(scores, order)

    def nearest(self, queries: np.ndarray, k: int, allowed: np.ndarray | None = None) -> Found:
        """The true k nearest rows, among those that the mask `allowed` passes. There must be k."""
        if len(queries) > _QUERY_BLOCK:
            parts = [self.nearest(queries[span], k, allowed) for span in spans(len(queries), _QUERY_BLOCK)]
            rows, scores = map(np.concatenate, zip(*parts, strict=True))
            return rows, scores
        count = k + _SPARE
        if len(queries) > STEADY_BATCH and len(self) > 64 * k:
            candidates = self._shortlist_of_many(queries, count, allowed)
        else:
            candidates = self._shortlist(queries, count, allowed)
        if not self._by_distance or len(self) <= count:
            return self.rank(queries, candidates, k, allowed is None)
        rows, scores = self.rank(queries, candidates, count, allowed is None)
        if unsure := self._unsure(queries, scores[:, k - 1], scores[:, -1]):
            candidates = self._shortlist(queries[unsure].astype(np.float64), count, allowed)
            rows[unsure], scores[unsure] = self.rank(queries[unsure], candidates, count)
        return rows[:, :k], scores[:, :k]

    def _unsure(self, queries: np.ndarray, last: np.ndarray, spare: np.ndarray) -> list[int]:
        """The queries whose k-th and last candidates are so close, beside the spread of the whole, that
        float32 products may have missed a nearer row."""
        aways = lengths(queries - self.summary["centre"]).tolist()
        return [
            at
            for at, (near, far, away) in enumerate(zip(last.tolist(), spare.tolist(), aways, strict=True))
            if near > 0
            and not max(far * far - near * near, _TIE * near * near * (far <= near * (1 + 1e-6)))
            > 1e-6 * (away + far) * (away + far + self._offset) + _UNDERFLOW
        ]

    @cached_property
    def _offset(self) -> float:
        return float(lengths(self.summary["centre"]))

    @cached_property
    def _half_squares(self) -> np.ndarray:
        return (self.summary["squares"] / 2).astype(np.float32)

    def _shortlist(self, queries: np.ndarray, count: int, allowed: np.ndarray | None) -> np.ndarray:
        """The rows with the largest products, in ascending order; -1 where too few are allowed."""
        if self._by_distance:
            queries = queries - self.summary["centre"]
        step = max(_SCORE_BLOCK // max(len(queries), 16), 8 * count)
        if len(self.vectors) <= step:
            rows = largest(self._affinities(queries, slice(None), allowed), count)
        else:
            best_rows, best_values = [], []
            for span in spans(len(self), step):
                values = self._affinities(queries, span, allowed)
                columns = largest(values, count)
                best_rows.append(columns + span.start)
                best_values.append(pick(values, columns))
            rows = pick(np.hstack(best_rows), largest(np.hstack(best_values), count))
        rows.sort()
        return rows if allowed is None else np.where(allowed[rows], rows, -1)

    def _shortlist_of_many(self, queries: np.ndarray, count: int, allowed: np.ndarray | None) -> np.ndarray:
        """`_shortlist` for so many queries that it pays to fold the metric into a copy of each block."""
        rows = np.arange(len(self)) if allowed is None else np.flatnonzero(allowed)
        if self._by_distance:
            queries = np.column_stack([queries - self.summary["centre"], np.full(len(queries), -1, "f4")])
        leaders = Leaders(len(queries), count)
        for span in spans(len(rows), max(_ROW_BLOCK, 64 * count)):
            block = self.prepared(rows[span])
            if self._by_distance:
                block = np.column_stack([block, self._half_squares[rows[span]]])
            leaders.offer(rows[span], block @ queries.T)
        return np.sort(leaders.rows())

    def _affinities(self, queries: np.ndarray, span: slice, allowed: np.ndarray | None) -> np.ndarray:
        """Values that order a block of rows as the metric does, largest first."""
        values = queries.dot(self.vectors[span].T)
        if self._scale is not None:
            values *= self._scale[span]
        elif self._by_distance:
            values -= (
                self._half_squares[span] if values.dtype == np.float32 else self.summary["squares"][span] / 2
            )
        if allowed is not None:
            np.copyto(values, -np.inf, where=~allowed[span])
        return values

    @cached_property
    def flat_dim(self) -> int:
        """The length of `flattened` vectors: even, since fast-scan packs two codes into a byte."""
        dim = self.vectors.shape[1] + self._lifted
        return dim + dim % 2

    @cached_property
    def _lifted(self) -> bool:
        return self.metric is Metric.DOT or (self._scale is not None and not self._scale.all())

    def flattened(self, rows: slice | np.ndarray) -> np.ndarray:
        """Rows placed so that Euclidean distance from `flattened_queries` orders them as the metric does.

        Every index works there. For products, one more coordinate lifts each vector onto the unit sphere
        (Bachrach et al. 2014); cosine needs that for zero vectors alone.
        """
        vectors = self.vectors[rows]
        vectors = (
            self._within_unit_ball(vectors) if self._scale is None else vectors * self._scale[rows, None]
        )
        flat = self._padded(vectors)
        if self._lifted:
            flat[:, vectors.shape[1]] = np.sqrt(np.maximum(1 - lengths(vectors) ** 2, 0))
        return flat

    def flattened_queries(self, queries: np.ndarray) -> np.ndarray:
        if self._scale is not None:
            return self._padded(queries)
        return self._padded(unit(queries) if self.metric is Metric.DOT else self._within_unit_ball(queries))

    def _within_unit_ball(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.summary.get("centre", 0)) / np.float32(self.summary["radius"][0] or 1)

    def _padded(self, vectors: np.ndarray) -> np.ndarray:
        if vectors.shape[1] == self.flat_dim:
            return np.ascontiguousarray(vectors)
        padded = np.zeros((len(vectors), self.flat_dim), np.float32)
        padded[:, : vectors.shape[1]] = vectors
        return padded
