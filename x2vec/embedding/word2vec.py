"""Skip-gram and CBOW with negative sampling (Mikolov et al. 2013). Imports with NumPy and numba alone."""

from __future__ import annotations

import math
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from x2vec.compute import cluster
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
from x2vec.embedding.rounds import Rounds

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


class Learner(NamedTuple):
    """All that a step needs besides the weights and the tokens, so that it can be sent to a worker."""

    cbow: bool
    ordered: bool
    window: int
    negative: int
    keep: np.ndarray  # `keep_thresholds`
    noise: np.ndarray  # (keys,) each key's chance of being drawn
    table: np.ndarray  # its `noise_table`
    contested: bool  # whether threads should use private copies

    def threads(self, threads: int | None) -> int:
        return min(thread_count(threads), MOST_COPIES) if self.contested else thread_count(threads)

    def learn(
        self, weights: np.ndarray, ids: np.ndarray, offsets: np.ndarray, span: slice, rate: float, seed: int
    ) -> tuple[float, int]:
        """Train `weights`, the padded inputs and then outputs, on one span."""
        draw = draw_windows if self.ordered else draw_basket_windows
        windows = draw(ids, offsets, span, self.keep, self.window, seed)
        noise = np.empty((len(windows.starts), self.negative), np.int32)
        draw_noise(self.table, seed + span.start, 3 * self.window + 1, NOISE_USES, noise)
        stride, blocks = weights.shape[1], math.ceil((1 + self.negative) / BLOCK)
        hidden = padded_rows(2, stride).ravel() if self.cbow else None
        shape = (0,) * math.ceil((1 + self.negative) / blocks)
        with private_copy(weights) if self.contested else nullcontext(weights) as own:
            return train_windows(*own.reshape(2, -1), stride, *windows, noise, rate, hidden, shape)


def _fit(sequences: Sequences, settings: Word2VecSettings, start: Embedding | None, cbow: bool) -> Embedding:
    ids, offsets, counts = sequences.ids, sequences.offsets, sequences.counts
    if not any((offsets[1:][run] - offsets[run] > 1).any() for run in spans(len(sequences), 2**16)):
        raise DataError("No two keys occur together, so there is nothing to learn from.")
    dim, window, negative = settings.dim, settings.window, settings.negative
    epochs = settings.epochs or default_epochs(len(ids))
    subsample = default_subsample(int(counts.sum())) if settings.subsample is None else settings.subsample

    weights = padded_rows(2 * len(counts), dim)
    inputs, outputs = np.split(weights, 2)
    inputs[:, :dim] = np.random.default_rng(settings.seed).random((len(counts), dim), np.float32) - 0.5
    # Lengths of 0.23 and 0.1, whatever the dim. Little data never washes a long start out, but CBOW's
    # mean of several starts is shorter than each, and too short a one is slow to grow.
    inputs *= (0.8 if cbow else 0.35) / math.sqrt(dim)
    if start is not None:
        known = start.vectors.any(axis=1)
        inputs[known, :dim], outputs[:, :dim] = start.vectors[known], start.model["outputs"]
    noise = np.maximum(counts, 1) ** float(settings.noise_exponent)
    remote = cluster.current()
    contested = (
        weights.size <= _SMALL_MODEL and len(ids) >= _MANY_TOKENS and thread_count(settings.threads) > 1
    )
    sampling = keep_thresholds(counts, subsample), noise / noise.sum(), noise_table(noise)
    learner = Learner(cbow, sequences.ordered, window, negative, *sampling, contested)

    # At least 32 spans an epoch, so that a small corpus uses several threads and a smoothly falling rate.
    fewest = max(32, 8 * len(remote.workers()) if remote else 0)
    span_size = min(_SPAN_WORK / (inputs.shape[1] * window * (1 + negative)), max(len(ids) / fewest, 4096))
    losses = run_epochs(
        partial(learner.learn, weights, ids, offsets),
        _spans(sequences, math.ceil(span_size)),
        epochs=epochs,
        learning_rate=settings.learning_rate,
        seed=settings.seed,
        threads=learner.threads(settings.threads),
        weights=(weights,),
        untrained_loss=(1 + negative) * math.log(2),
        elsewhere=Rounds(remote, learner, sequences, weights, dim, epochs) if remote else None,
    )
    return Embedding(
        inputs[:, :dim].copy(),
        model={"outputs": outputs[:, :dim].copy()},
        report={"loss": [round(loss, 4) for loss in losses]},
        resolved={"epochs": epochs, "subsample": subsample},
    )
