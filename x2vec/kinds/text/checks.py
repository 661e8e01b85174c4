"""Refusing a training of words or documents that would succeed only in name."""

import numpy as np

from x2vec.compute.threads import spans
from x2vec.core import progress
from x2vec.core.errors import DataError, counted, listed, quoted
from x2vec.data.sequences import Sequences
from x2vec.embedding.result import Embedding

# Of the characters, so that a few short words cannot stand for long tokens that never repeat.
_LEAST_KEPT = 0.15
_LEAST_IN_CONTEXT = 0.1  # the share of tokens that have a neighbour
_LEAST_LOGIT = 0.01  # output vectors start at zero, where every prediction is an even guess
_TOY_TOKENS = 10_000


def check_kept(text: Sequences, min_count: int) -> None:
    """Refuse a text of which `min_count` leaves almost nothing, and say so if it leaves under half."""
    kept, dropped = len(text.ids), sum(text.rare.values())
    if kept >= 9 * dropped:
        return
    size = int(text.counts @ np.fromiter(map(len, text.keys), np.int64))
    share = size / (size + sum(len(word) * count for word, count in text.rare.items()))
    loss = (
        f"--min-count {min_count} drops {dropped:,} of {kept + dropped:,} tokens as too rare, "
        f"{1 - share:.0%} of the text by length, and keeps {counted(len(text.keys), 'word')}"
    )
    if share < _LEAST_KEPT:
        raise DataError(
            f"{loss}: {listed(text.keys, 5)}. Give more text or lower --min-count. If tokens such as "
            f"{quoted(max(text.rare, key=len), limit=30)} are not words, split them into parts that repeat."
        )
    if dropped > kept:
        progress.notice(f"{loss}. More text or a lower --min-count keeps more.")


def check_contexts(text: Sequences) -> None:
    """A word is learnt from the other words in its sequence."""
    if len(text.keys) < 2:
        raise DataError(
            f"The only word to learn is {quoted(text.keys[0])}, with {len(text.rare):,} too rare, "
            "so there is nothing to learn from. Give more text or lower --min-count."
        )
    starts, ends = text.offsets[:-1], text.offsets[1:]
    alone = sum(np.count_nonzero(ends[span] - starts[span] == 1) for span in spans(len(text), 2**20))
    if alone > (1 - _LEAST_IN_CONTEXT) * len(text.ids):
        raise DataError(
            f"{alone:,} of {len(text.ids):,} tokens are alone in their line, so there is nothing to learn "
            "from. Put a sentence or more on each line, or lower --min-count."
        )


def check_learnt(text: Sequences, embedding: Embedding) -> None:
    """Refuse a training by negative sampling that ends where it began. A toy corpus gets a notice."""
    if "loss" not in embedding.report or "outputs" not in embedding.model:
        return
    inputs, outputs = embedding.vectors, embedding.model["outputs"]
    squares = np.einsum("ij,ij->i", inputs, inputs).max() * np.einsum("ij,ij->i", outputs, outputs).max()
    if squares >= _LEAST_LOGIT**2:
        return
    message = (
        f"{counted(len(embedding.report['loss']), 'epoch')} on {len(text.ids):,} tokens learnt almost "
        "nothing. Give more text, more --epochs, a higher --learning-rate or --subsample 0."
    )
    if len(text.ids) >= _TOY_TOKENS:
        raise DataError(message)
    progress.notice(message)
