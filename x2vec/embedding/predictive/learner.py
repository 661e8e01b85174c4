"""One step of word2vec: the windows of a span of tokens, their negative samples, and the update."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from x2vec.compute.lanes import padded_rows
from x2vec.compute.threads import thread_count
from x2vec.embedding.predictive._sampling import (
    draw_basket_windows,
    draw_negatives,
    draw_windows,
)
from x2vec.embedding.predictive._word2vec import BLOCK, train_windows
from x2vec.embedding.predictive.weights import MOST_COPIES, Weights

# A draw of negatives serves this many windows, so that its rows are fetched into the cache only once. The
# windows lie too far apart to overlap: setting one key against the same negatives again costs accuracy.
NEGATIVE_USES = 4
_PLENTY = 2000  # steps on each thread, from which a row is worth copying
_STEEPEST = 2  # the loss's curvature along its steepest axis, which is measured at 1 to 2


class Learner(NamedTuple):
    """All that a step needs besides the weights and the tokens, so that it can be sent to a worker."""

    cbow: bool
    ordered: bool
    window: int
    negative: int
    keep: np.ndarray  # `keep_thresholds`
    noise: np.ndarray  # (keys,) each key's chance of being drawn
    table: np.ndarray  # its `alias_table`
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
        negatives = np.empty((len(windows.starts), self.negative), np.int32)
        draw_negatives(self.table, seed + span.start, 3 * self.window + 1, NEGATIVE_USES, negatives)
        stride, blocks = weights.padded.shape[2], math.ceil((1 + self.negative) / BLOCK)
        hidden = padded_rows(2, stride).ravel() if self.cbow else None
        shape = (0,) * math.ceil((1 + self.negative) / blocks)
        pairs = len(negatives) if self.cbow else len(negatives) * (self.window + 1)
        closing = -np.expm1(-_STEEPEST * rate * pairs * self.shares)  # as derived in `_merging`
        whole = self.is_small and weights.threads > 1
        with (
            weights.copied()
            if whole
            else weights.with_own_hot_rows(closing, windows.tokens, negatives) as own
        ):
            return train_windows(*own.reshape(2, -1), stride, *windows, negatives, rate, hidden, shape)
