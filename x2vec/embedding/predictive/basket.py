"""Vectors that predict an item from the rest of its basket, or from what came before it in its session."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from x2vec.compute.lanes import padded_rows
from x2vec.compute.threads import spans, thread_count
from x2vec.core.errors import DataError
from x2vec.data.events.log import Events
from x2vec.data.events.pieces import joined
from x2vec.data.sequences import Sequences
from x2vec.embedding.predictive._basket import BATCH, BLOCK, draw_examples, learn, scratch_for
from x2vec.embedding.predictive._sampling import alias_table
from x2vec.embedding.predictive.basket_context import CONTEXT
from x2vec.embedding.predictive.epochs import run_epochs
from x2vec.embedding.result import Embedding

if TYPE_CHECKING:
    from x2vec.embedding.predictive.settings import BasketSettings

_HALVINGS = 3  # the oldest basket is drawn an eighth as often as the newest
# Threads that write to few rows take cache lines from each other: on 3,500 items, two are slower than one.
_ITEMS_A_THREAD = 15_000
_SPAN_WORK = 5e7  # multiply-adds of one product in a span: some milliseconds, so Ctrl-C is prompt


def default_epochs(events: int, items: int) -> int:
    """About 1,500 examples an item, within 5 million: a small catalogue overfits, a large one takes long."""
    return int(np.clip(min(1500 * items, 5e6) / events, 5, 60))


def sequence_tables(weigh: Callable[[slice], np.ndarray], count: int) -> tuple[np.ndarray, np.ndarray]:
    """Alias tables that draw a block of sequences and then one of it. The second may be on disk."""
    blocks = spans(count, BLOCK)
    masses = np.array([weigh(block).sum() for block in blocks])
    within = (alias_table(weigh(block) + (mass == 0)) for block, mass in zip(blocks, masses, strict=True))
    return alias_table(masses), joined(within, np.uint32).reshape(-1, 2)


def fit(
    sequences: Sequences,
    settings: BasketSettings,
    start: Embedding | None = None,
    ages: np.ndarray | None = None,
) -> Embedding:
    """An epoch draws as many examples as there are events.

    `start` holds vectors to continue from; its zero rows are new. `ages` (sequences,) runs from 0 for the
    newest basket to 1 for the oldest.
    """
    items, dim = len(sequences.keys), settings.dim
    events = Events(sequences.ids, sequences.offsets, sequences.keys)
    if (lengths := events.lengths).max(initial=0) < 2:
        raise DataError("No two items occur together, so there is nothing to learn from.")

    def weigh(span: slice) -> np.ndarray:
        # A wholesale order holds more than a small basket does, but not in proportion to its lines.
        weights = np.where(
            lengths[span] > 1, lengths[span] if sequences.ordered else np.sqrt(lengths[span]), 0.0
        )
        return weights if ages is None or sequences.ordered else weights * 0.5 ** (_HALVINGS * ages[span])

    hidden = events.totals(lambda span, _: weigh(span) / np.maximum(lengths[span], 1), of_groups=True)
    hidden += 0.1 * hidden.sum() / len(sequences.ids)  # for items that were only ever bought alone
    hidden = hidden / hidden.sum()
    noise = hidden**settings.noise_exponent
    correction = np.log((BATCH - 1) * hidden + settings.negative * noise / noise.sum()).astype(np.float32)
    decay = (settings.regularization / np.sqrt(sequences.counts + 1)).astype(np.float32)
    tables = *sequence_tables(weigh, len(events)), alias_table(noise)

    inputs, outputs = padded_rows(items, dim), padded_rows(items, dim)
    random = np.random.default_rng(settings.seed)
    inputs[:, :dim] = random.standard_normal((items, dim), np.float32) * (0.5 / math.sqrt(dim))
    bias = np.log(hidden).astype(np.float32)
    if start is not None:
        known = start.vectors.any(axis=1)
        inputs[known, :dim], outputs[:, :dim] = start.vectors[known], start.model["outputs"]
        bias[known] = start.model["bias"][known]

    def step(span: slice, rate: float, seed: int) -> tuple[float, int]:
        batches = -(-(span.stop - span.start) // BATCH)
        columns = np.empty((batches, BATCH + settings.negative), np.int32)
        contexts = np.zeros((batches * BATCH, CONTEXT), np.int32)
        examples = columns, contexts, np.zeros(contexts.shape, np.float32)
        draw_examples(
            sequences.ids, sequences.offsets, *tables, sequences.ordered, seed + span.start, *examples
        )
        scratch = scratch_for(items, dim, columns.shape[1])
        model = inputs.ravel(), outputs.ravel(), bias
        return learn(*model, correction, *examples, np.float32(rate), decay, *scratch), len(contexts)

    epochs = settings.epochs or default_epochs(len(sequences.ids), items)
    span_size = min(_SPAN_WORK / (inputs.shape[1] * (BATCH + settings.negative)), len(sequences.ids) / 8)
    losses = run_epochs(
        step,
        spans(max(len(sequences.ids), 1024), max(math.ceil(span_size), 128)),
        epochs=epochs,
        learning_rate=settings.learning_rate,
        seed=settings.seed,
        threads=min(thread_count(settings.threads), 1 + items // _ITEMS_A_THREAD),
        weights=(inputs, outputs, bias),
        untrained_loss=math.log(BATCH + settings.negative),
        unit="examples",
    )
    return Embedding(
        inputs[:, :dim].copy(),
        model={"outputs": outputs[:, :dim].copy(), "bias": bias},
        rotating=("outputs",),
        report={"loss": [round(loss, 4) for loss in losses]},
        resolved={"epochs": epochs},
    )
