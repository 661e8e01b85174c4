"""A version as the server holds it: with what lets it answer on the event loop."""

from contextlib import suppress

from x2vec.api.snapshot import Snapshot
from x2vec.compute.threads import spans
from x2vec.core.errors import X2VecError
from x2vec.core.results import Hits
from x2vec.indexing.selecting import STEADY_BATCH
from x2vec.kinds.base import kind_of
from x2vec.space.loaded import Loaded
from x2vec.space.queries import similar_to_rows

# In the counted microseconds of `Engine.cost`: the most that a search may hold up the event loop.
_QUICK_SEARCH, _QUICK_FILTERED_SEARCH = 2000, 1000
_QUICK_CATALOGUE = 1_000_000  # a recommendation is bounded, apart from a few passes over a mask of the items


class Served(Snapshot):
    def __init__(self, loaded: Loaded) -> None:
        """Pays the costs of the first queries, so that no request does."""
        super().__init__(loaded)
        self.loaded = loaded
        self.searches_quickly = sum(index.usual_cost() for index in loaded.searcher.indexes) < _QUICK_SEARCH
        self.recommends_quickly = kind_of(loaded).keeps_events and len(self) <= _QUICK_CATALOGUE
        first = [loaded.key(row) for row in loaded.live_rows[:1].tolist()]
        _ = "?" in self  # a miss loads what normalises keys
        with suppress(X2VecError):
            self.similar(first)
            if self.recommends_quickly:
                self.recommend(first)

    def is_quick_filter(self, where: str | None) -> bool:
        """Whether a filter's rows are at hand, and a search among them is sure to be brief."""
        if where is None:
            return True
        passing = self.loaded.filters.known.get(where)
        return passing is not None and all(
            allowed is None or index.worst_cost(allowed) < _QUICK_FILTERED_SEARCH
            for index, allowed in zip(self.loaded.searcher.indexes, passing.selection, strict=True)
        )

    def similar_together(self, keys: list[str], k: int, where: str | None = None) -> list[Hits]:
        """`similar(key, k, where=where)` for each key, at less cost."""
        loaded, answers = self.loaded, []
        for span in spans(len(keys), STEADY_BATCH):
            answers += similar_to_rows(
                loaded, list(map(loaded.row, keys[span])), k, loaded.selection(where), False
            )
        return answers
