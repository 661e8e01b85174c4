"""One search for the keys of several clients, in which each gets just the answer that it would alone."""

from typing import Any

import numpy as np

from x2vec.api.served import loaded_of
from x2vec.api.snapshot import Snapshot
from x2vec.core.results import Hits
from x2vec.indexing.index import Index
from x2vec.indexing.points import Found, Points
from x2vec.query.search import Searcher
from x2vec.query.similar import nearest


class _Steady(Points):
    """For many queries, `Points` leaves equal scores in any order. Queries with ties are ranked alone."""

    def rank(self, queries: np.ndarray, candidates: np.ndarray, k: int) -> Found:
        rows, scores = super().rank(queries, candidates, k + 1)  # one more shows a tie for the last place
        for at in np.flatnonzero((scores[:, 1:] == scores[:, :-1]).any(axis=1)):
            rows[[at]], scores[[at]] = super().rank(queries[[at]], candidates[[at]], k + 1)
        return rows[:, :k], scores[:, :k]


class _OneByOne:
    """An engine's coarse distances often tie, and which candidates it then keeps may depend on the batch."""

    def __init__(self, engine: Any) -> None:
        self._engine, self.can_filter = engine, engine.can_filter

    def candidates(self, queries: np.ndarray, *how: Any) -> np.ndarray:
        return np.concatenate([self._engine.candidates(query, *how) for query in queries[:, None]])


def _steady(index: Index) -> Index:
    points = index.points
    engine: Any = None if index.engine is None else _OneByOne(index.engine)
    return Index(_Steady(points.vectors, points.metric, points.summary), index.info, engine)


def similar_together(space: Snapshot, keys: list[str], k: int) -> list[Hits]:
    """`space.similar(key, k)` for each key, at less cost."""
    if len(keys) == 1:
        return [space.similar(keys[0], k)]
    loaded = loaded_of(space)
    if (searcher := loaded.cache.get("steady searcher")) is None:
        indexes = [_steady(index) for index in loaded.searcher.indexes]
        searcher = loaded.cache["steady searcher"] = Searcher(indexes, loaded.version.alive)
    own = np.array([[loaded.row(key)] for key in keys])
    queries = loaded.metric.prepare(searcher.vectors(own[:, 0]))
    rows, scores = nearest(searcher, queries, own, k, None, searcher.everything, False, False)
    return [loaded.hits(*found) for found in zip(rows.tolist(), scores.tolist(), strict=True)]
