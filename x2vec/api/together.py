"""One search for the keys of several clients, in which each gets just the answer that it would alone."""

import numpy as np

from x2vec.api.served import loaded_of
from x2vec.api.snapshot import Snapshot
from x2vec.compute.threads import spans
from x2vec.core.results import Hits
from x2vec.indexing.points import STEADY_BATCH
from x2vec.query.similar import nearest


def similar_together(space: Snapshot, keys: list[str], k: int) -> list[Hits]:
    """`space.similar(key, k)` for each key, at less cost."""
    if len(keys) == 1:
        return [space.similar(keys[0], k)]
    loaded, answers = loaded_of(space), []
    searcher = loaded.searcher
    for span in spans(len(keys), STEADY_BATCH):
        own = np.array([[loaded.row(key)] for key in keys[span]])
        queries = loaded.metric.prepare(searcher.vectors(own[:, 0]))
        rows, scores = nearest(searcher, queries, own, k, None, searcher.everything, False, False)
        answers += [loaded.hits(*found) for found in zip(rows.tolist(), scores.tolist(), strict=True)]
    return answers
