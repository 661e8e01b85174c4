"""Skip-gram and CBOW with negative sampling (Mikolov et al. 2013). Imports with NumPy and numba alone."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from x2vec.compute import workers
from x2vec.compute.lanes import padded_width
from x2vec.compute.threads import row_spans, spans
from x2vec.core.errors import DataError
from x2vec.data.sequences import Sequences
from x2vec.embedding.predictive._sampling import (
    alias_table,
    keep_thresholds,
)
from x2vec.embedding.predictive.epochs import run_epochs
from x2vec.embedding.predictive.learner import Learner
from x2vec.embedding.predictive.rounds import Rounds
from x2vec.embedding.result import Embedding

if TYPE_CHECKING:
    from x2vec.embedding.predictive.settings import Word2VecSettings

# Multiply-adds in one span: at most some tens of milliseconds, so that progress and Ctrl-C are prompt. Long
# spans pay for copying many rows. CBOW, which learns slowly, loses accuracy by both, and so gets less.
_SPAN_WORK, _SHORT_SPAN_WORK = 5e8, 1.5e8
# Floats below which threads would keep taking the same rows from each other's caches, and so use copies.
_SMALL_MODEL = 2**21
# Copies overshoot while the rate is high, and only many spans at a low rate settle them again.
_MANY_TOKENS = 2_000_000
# In a larger model, threads copy the most frequent rows, up to so many floats.
_HOT_FLOATS, _CBOW_HOT_FLOATS = 2**18, 2**14


def skipgram(sequences: Sequences, settings: Word2VecSettings, start: Embedding | None = None) -> Embedding:
    """Each key predicts its neighbours. `start` holds vectors to continue from; its zero rows are new."""
    return _fit(sequences, settings, start, cbow=False)


def cbow(sequences: Sequences, settings: Word2VecSettings, start: Embedding | None = None) -> Embedding:
    """The mean of its neighbours predicts each key."""
    return _fit(sequences, settings, start, cbow=True)


def default_epochs(tokens: int) -> int:
    """More passes for less data: vectors that have taken too few steps all point the same way."""
    return int(np.clip(round(15 * math.sqrt(1e7 / tokens)), 5, 100))


def default_subsample(tokens: int) -> float:
    """Thin out the keys seen more than a few thousand times, within word2vec's customary range."""
    return float(f"{np.clip(1500 / tokens, 1e-5, 1e-3):.1g}")


def _spans(sequences: Sequences, size: int) -> list[slice]:
    """Runs of tokens, which may cut a sequence anywhere but never a basket."""
    if sequences.ordered:
        return spans(len(sequences.ids), size)
    runs = (
        slice(*sequences.offsets[[run.start, run.stop]].tolist())
        for run in row_spans(sequences.offsets, size)
    )
    return [span for span in runs if span.stop > span.start]


def _fit(sequences: Sequences, settings: Word2VecSettings, start: Embedding | None, cbow: bool) -> Embedding:
    ids, offsets, counts = sequences.ids, sequences.offsets, sequences.counts
    if not any((offsets[1:][run] - offsets[run] > 1).any() for run in spans(len(sequences), 2**16)):
        raise DataError("No two keys occur together, so there is nothing to learn from.")
    dim, window, negative = settings.dim, settings.window, settings.negative
    epochs = settings.epochs or default_epochs(len(ids))
    subsample = default_subsample(int(counts.sum())) if settings.subsample is None else settings.subsample

    stride, noise = padded_width(dim), np.maximum(counts, 1) ** float(settings.noise_exponent)
    keep, is_long = keep_thresholds(counts, subsample), len(ids) >= _MANY_TOKENS
    kept, noise = counts * (keep / 2**32), noise / noise.sum()
    first = slice(is_long * (_CBOW_HOT_FLOATS if cbow else _HOT_FLOATS) // stride)
    hot = np.maximum(kept / kept.sum(), noise)[first], np.minimum.accumulate(kept[first] * epochs)
    is_small = is_long and 2 * len(counts) * stride <= _SMALL_MODEL
    sampling = keep, noise, alias_table(noise)
    learner = Learner(cbow, sequences.ordered, window, negative, *sampling, is_small, *hot)

    remote = workers.current()
    weights = learner.weights(dim, 1 if remote else settings.threads)
    inputs, outputs = weights.model
    inputs[:] = np.random.default_rng(settings.seed).random((len(counts), dim), np.float32) - 0.5
    # Lengths of 0.23 and 0.1, whatever the dim. Little data never washes a long start out, but CBOW's
    # mean of several starts is shorter than each, and too short a one is slow to grow.
    inputs *= (0.8 if cbow else 0.35) / math.sqrt(dim)
    if start is not None:
        known = start.vectors.any(axis=1)
        inputs[known], outputs[:] = start.vectors[known], start.model["outputs"]

    # At least 32 spans an epoch, so that a small corpus uses several threads and a smoothly falling rate.
    work = _SHORT_SPAN_WORK if cbow or is_small else _SPAN_WORK  # whole copies go stale sooner
    fewest = max(32, 8 * len(remote.workers()) if remote else 0)
    span_size = min(work / (stride * window * (1 + negative)), max(len(ids) / fewest, 4096))
    losses = run_epochs(
        partial(learner.learn, weights, ids, offsets),
        _spans(sequences, math.ceil(span_size)),
        epochs=epochs,
        learning_rate=settings.learning_rate,
        seed=settings.seed,
        threads=weights.threads,
        weights=(weights.padded,),
        untrained_loss=(1 + negative) * math.log(2),
        elsewhere=Rounds(remote, learner, sequences, weights.model, epochs) if remote else None,
    )
    return Embedding(
        inputs.copy(),
        model={"outputs": outputs.copy()},
        rotating=("outputs",),
        report={"loss": [round(loss, 4) for loss in losses]},
        resolved={"epochs": epochs, "subsample": subsample},
    )
