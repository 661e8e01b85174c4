"""A score for word vectors that needs only held-out text, and is comparable across all settings."""

from dataclasses import replace

import numpy as np

from x2vec.compute.spill import spilled_join
from x2vec.compute.threads import spans
from x2vec.core.errors import DataError
from x2vec.core.metric import unit
from x2vec.data.sequences import Sequences

_PASSAGE = 50  # tokens
_MOST_PASSAGES = 2000
_WINDOW = 5
_RIVALS = 50


def hold_out(sequences: Sequences, seed: int) -> tuple[Sequences, np.ndarray]:
    """Take up to a twentieth of the text away, in passages; return the rest and (n, 11) queries.

    A query is a word and its neighbours, with -1 for those beyond its sequence or passage.
    """
    ids, offsets, random = sequences.ids, sequences.offsets, np.random.default_rng(seed)
    available = len(ids) // _PASSAGE
    if available < 40:
        raise DataError(f"Tuning needs {40 * _PASSAGE:,} tokens or more, to have some to hold out.")
    starts = np.sort(random.choice(available, min(available // 20, _MOST_PASSAGES), replace=False)) * _PASSAGE
    held = (starts[:, None] + np.arange(_PASSAGE)).ravel()
    around = held[:, None] + np.array([0, *range(-_WINDOW, 0), *range(1, _WINDOW + 1)])
    sequence = offsets.searchsorted(around, "right")
    inside = (sequence == sequence[:, :1]) & (around // _PASSAGE == held[:, None] // _PASSAGE)
    queries = np.where(inside, ids[around.clip(0, len(ids) - 1)], -1)
    queries[:, 1:][queries[:, 1:] == queries[:, :1]] = -1  # a repeated word would give itself away
    between = zip([0, *(starts + _PASSAGE)], [*starts, len(ids)], strict=True)
    rest = spilled_join((ids[start:stop] for start, stop in between), ids.dtype)
    cuts = np.union1d(offsets, starts)
    kept = replace(sequences, ids=rest, offsets=cuts - held.searchsorted(cuts))
    return kept, queries[::5]


def cloze_score(vectors: np.ndarray, queries: np.ndarray) -> float:
    """The mean reciprocal rank of each word, by cosine to its neighbours, among words about as frequent."""
    size, vectors = len(vectors), np.vstack([unit(vectors - vectors.mean(axis=0)), 0 * vectors[:1]])
    width, ranks = min(_RIVALS, size), []
    for span in spans(len(queries), 512):
        words, context = queries[span, 0], vectors[queries[span, 1:]].sum(axis=1)
        first = np.clip(words - width // 2, 0, size - width)  # keys are in order of frequency
        scores = (vectors[first[:, None] + np.arange(width)] @ context[:, :, None])[:, :, 0]
        ranks.append((scores >= scores[np.arange(len(words)), words - first, None]).sum(axis=1))
    return float((1 / np.concatenate(ranks)).mean())
