"""What lets a server answer at once: knowing that a filter is quick, and one search for several clients."""

from x2vec.api.served import loaded_of
from x2vec.api.snapshot import Snapshot
from x2vec.compute.threads import spans
from x2vec.core.results import Hits
from x2vec.indexing.selecting import STEADY_BATCH
from x2vec.space.queries import similar_to_rows

_QUICK_COST = 1000  # rough microseconds


def is_quick_filter(space: Snapshot, where: str | None) -> bool:
    """Whether a filter's rows are at hand, and a search among them is sure to be brief."""
    if where is None:
        return True
    loaded = loaded_of(space)
    passing = loaded.filters.known.get(where)
    return passing is not None and all(
        allowed is None or index.worst_cost(allowed) < _QUICK_COST
        for index, allowed in zip(loaded.searcher.indexes, passing.selection, strict=True)
    )


def similar_together(space: Snapshot, keys: list[str], k: int, where: str | None = None) -> list[Hits]:
    """`space.similar(key, k, where=where)` for each key, at less cost."""
    loaded, answers = loaded_of(space), []
    for span in spans(len(keys), STEADY_BATCH):
        answers += similar_to_rows(
            loaded, list(map(loaded.row, keys[span])), k, loaded.selection(where), False
        )
    return answers
