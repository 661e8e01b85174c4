"""Skip-gram and CBOW with negative sampling (Mikolov et al. 2013). Imports with NumPy and numba alone."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from x2vec.compute import cluster
from x2vec.compute.lanes import padded_rows, padded_width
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
from x2vec.embedding.epochs import run_epochs
from x2vec.embedding.result import Embedding
from x2vec.embedding.rounds import Rounds
from x2vec.embedding.weights import MOST_COPIES, Weights

if TYPE_CHECKING:
    from x2vec.embedding.settings import Word2VecSettings

# A draw of negatives serves this many windows, so that its rows are fetched into the cache only once. The
# windows lie too far apart to overlap: setting one key against the same negatives again costs accuracy.
NOISE_USES = 4
# Multiply-adds in one span: at most some tens of milliseconds, so that progress and Ctrl-C are prompt. Long
# spans pay for copying many rows. CBOW, which learns slowly, loses accuracy by both, and so gets less.
_SPAN_WORK, _SHORT_SPAN_WORK = 5e8, 1.5e8
# Floats below which threads would keep taking the same rows from each other's caches, and so use copies.
_SMALL_MODEL = 2**21
# Copies overshoot while the rate is high, and only many spans at a low rate settle them again.
_MANY_TOKENS = 2_000_000
# In a larger model, threads copy the rows that get so many steps on each thread, up to so many floats.
_PLENTY, _HOT_FLOATS, _CBOW_HOT_FLOATS = 2000, 2**18, 2**14
_STEEPEST = 2  # the loss's curvature along its steepest axis, which is measured at 1 to 2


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
    is_small: bool  # whether threads would fight over all the rows, and so should copy them all
    shares: np.ndarray  # of the first keys: the larger of their shares of the tokens and of the noise
    steps: np.ndarray  # for each of them, the fewest steps that it or an earlier one gets

    def weights(self, dim: int, threads: int | None) -> Weights:
        """Zeros."""
        threads = min(thread_count(threads), MOST_COPIES) if self.is_small else thread_count(threads)
        plenty = int(np.count_nonzero(self.steps >= _PLENTY * threads))
        return Weights(len(self.keep), dim, threads, plenty if threads > 1 and not self.is_small else 0)

    def learn(
        self, weights: Weights, ids: np.ndarray, offsets: np.ndarray, span: slice, rate: float, seed: int
    ) -> tuple[float, int]:
        """Train on one span."""
        draw = draw_windows if self.ordered else draw_basket_windows
        windows = draw(ids, offsets, span, self.keep, self.window, seed)
        noise = np.empty((len(windows.starts), self.negative), np.int32)
        draw_noise(self.table, seed + span.start, 3 * self.window + 1, NOISE_USES, noise)
        stride, blocks = weights.padded.shape[2], math.ceil((1 + self.negative) / BLOCK)
        hidden = padded_rows(2, stride).ravel() if self.cbow else None
        shape = (0,) * math.ceil((1 + self.negative) / blocks)
        pairs = len(noise) if self.cbow else len(noise) * (self.window + 1)
        closing = -np.expm1(-_STEEPEST * rate * pairs * self.shares)  # as derived in `_merging`
        whole = self.is_small and weights.threads > 1
        with weights.copied() if whole else weights.with_own_hot_rows(closing, windows.tokens, noise) as own:
            return train_windows(*own.reshape(2, -1), stride, *windows, noise, rate, hidden, shape)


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
    sampling = keep, noise, noise_table(noise)
    learner = Learner(cbow, sequences.ordered, window, negative, *sampling, is_small, *hot)

    remote = cluster.current()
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
        report={"loss": [round(loss, 4) for loss in losses]},
        resolved={"epochs": epochs, "subsample": subsample},
    )
