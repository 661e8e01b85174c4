"""One search for the keys of several clients, in which each gets just the answer that it would alone."""

from x2vec.api.queries import similar_to_rows
from x2vec.api.served import loaded_of
from x2vec.api.snapshot import Snapshot
from x2vec.compute.threads import spans
from x2vec.core.results import Hits
from x2vec.indexing.points import STEADY_BATCH


def similar_together(space: Snapshot, keys: list[str], k: int, where: str | None = None) -> list[Hits]:
    """`space.similar(key, k, where=where)` for each key, at less cost."""
    loaded, answers = loaded_of(space), []
    for span in spans(len(keys), STEADY_BATCH):
        answers += similar_to_rows(
            loaded, list(map(loaded.row, keys[span])), k, loaded.selection(where), False
        )
    return answers
