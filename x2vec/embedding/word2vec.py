"""Skip-gram and CBOW with negative sampling (Mikolov et al. 2013). Imports with NumPy and numba alone."""

from __future__ import annotations

import math
from contextlib import nullcontext
from typing import TYPE_CHECKING

import numpy as np

from x2vec.compute.lanes import padded_rows
from x2vec.compute.threads import row_spans, spans, thread_count
from x2vec.core.errors import DataError
from x2vec.data.sequences import Sequences
from x2vec.embedding._sampling import (
    draw_basket_windows,
    draw_noise,
    draw_windows,
    keep_thresholds,
    noise_table,
)
from x2vec.embedding._word2vec import BLOCK, train_windows
from x2vec.embedding.epochs import MOST_COPIES, private_copy, run_epochs
from x2vec.embedding.result import Embedding

if TYPE_CHECKING:
    from x2vec.embedding.settings import Word2VecSettings

# A draw of negatives serves this many windows, so that its rows are fetched into the cache only once. The
# windows lie too far apart to overlap: setting one key against the same negatives again costs accuracy.
NOISE_USES = 4
# Multiply-adds in one span: some tens of milliseconds, so that progress and Ctrl-C are prompt.
_SPAN_WORK = 2e8
# Floats below which threads would keep taking the same rows from each other's caches, and so use copies.
_SMALL_MODEL = 2**21
# Copies overshoot while the rate is high, and only many spans at a low rate settle them again.
_MANY_TOKENS = 2_000_000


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
    if np.diff(offsets).max(initial=0) < 2:
        raise DataError("No two keys occur together, so there is nothing to learn from.")
    dim, window, negative = settings.dim, settings.window, settings.negative
    epochs = settings.epochs or default_epochs(len(ids))
    subsample = default_subsample(int(counts.sum())) if settings.subsample is None else settings.subsample

    weights = padded_rows(2 * len(counts), dim)
    inputs, outputs = np.split(weights, 2)
    inputs[:, :dim] = np.random.default_rng(settings.seed).random((len(counts), dim), np.float32) - 0.5
    inputs *= 0.8 / math.sqrt(dim)  # a length of about 0.23, whatever the dim
    if start is not None:
        known = start.vectors.any(axis=1)
        inputs[known, :dim], outputs[:, :dim] = start.vectors[known], start.model["outputs"]
    keep = keep_thresholds(counts, subsample)
    noise_weights = np.maximum(counts, 1) ** float(settings.noise_exponent)
    table = noise_table(noise_weights)
    blocks = math.ceil((1 + negative) / BLOCK)
    shape = (0,) * math.ceil((1 + negative) / blocks)
    threads = thread_count(settings.threads)
    private = threads > 1 and weights.size <= _SMALL_MODEL and len(ids) >= _MANY_TOKENS

    draw = draw_windows if sequences.ordered else draw_basket_windows

    def step(span: slice, rate: float, seed: int) -> tuple[float, int]:
        windows = draw(ids, offsets, span, keep, window, seed)
        noise = np.empty((len(windows.starts), negative), np.int32)
        draw_noise(table, seed + span.start, 3 * window + 1, NOISE_USES, noise)
        hidden = padded_rows(2, dim).ravel() if cbow else None
        with private_copy(weights) if private else nullcontext(weights) as own:
            return train_windows(*own.reshape(2, -1), weights.shape[1], *windows, noise, rate, hidden, shape)

    # At least 8 spans an epoch, so that a small corpus uses several threads and a smoothly falling rate.
    span_size = min(_SPAN_WORK / (inputs.shape[1] * window * (1 + negative)), max(len(ids) / 8, 4096))
    losses = run_epochs(
        step,
        _spans(sequences, math.ceil(span_size)),
        epochs=epochs,
        learning_rate=settings.learning_rate,
        seed=settings.seed,
        threads=min(threads, MOST_COPIES) if private else threads,
        weights=(weights,),
        untrained_loss=(1 + negative) * math.log(2),
    )
    return Embedding(
        inputs[:, :dim].copy(),
        model={"outputs": outputs[:, :dim].copy()},
        report={"loss": [round(loss, 4) for loss in losses]},
        resolved={"epochs": epochs, "subsample": subsample},
    )
