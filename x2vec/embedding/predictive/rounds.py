"""Data-parallel word2vec: in each round every worker trains a copy on its own spans, and they are merged."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from x2vec.compute.spill import budget
from x2vec.compute.threads import in_threads, spans
from x2vec.data.sequences import Sequences
from x2vec.embedding.predictive._merging import merge_changes
from x2vec.embedding.predictive.epochs import Chunk

if TYPE_CHECKING:
    from x2vec.compute._dask import DaskCluster
    from x2vec.embedding.predictive.learner import Learner

# Rounds in a whole training, at least. Fewer cost accuracy, and each sends the model to every worker.
_ROUNDS = 30
# A round's tokens are held in memory as they are sent: four bytes each, in a few copies.
_BYTES_A_TOKEN = 16

Piece = tuple[np.ndarray, np.ndarray, float, int]  # ids, offsets, rate, seed


class Rounds:
    """Learns the jobs of an epoch, for `run_epochs`. `model` stays here, so no worker's loss loses it."""

    def __init__(
        self,
        cluster: DaskCluster,
        learner: Learner,
        sequences: Sequences,
        model: np.ndarray,
        epochs: int,
    ) -> None:
        self._cluster, self._learner, self._sequences, self._epochs = cluster, learner, sequences, epochs
        self._model = model
        kept = sequences.counts * (learner.keep / 2**32)
        self._shares = kept / kept.sum()
        # A window reaches (window + 1) / 2 to each side, if its sequence is that long.
        surviving = kept.sum() / sequences.counts.sum()
        length = surviving * len(sequences.ids) / len(sequences)
        self._pairs_a_token = surviving * (1 if learner.cbow else np.clip(length - 1, 1, learner.window + 1))

    def __call__(self, jobs: Sequence[Chunk]) -> Iterator[tuple[float, int]]:
        workers = len(self._cluster.workers())
        rounds = max(_ROUNDS / self._epochs, len(self._sequences.ids) * _BYTES_A_TOKEN / budget())
        for part in spans(len(jobs), max(math.ceil(len(jobs) / math.ceil(rounds)), workers)):
            yield from self._round(jobs[part])

    def _round(self, jobs: Sequence[Chunk]) -> list[tuple[float, int]]:
        workers = min(len(self._cluster.workers()), len(jobs))
        dealt = (
            [(*self._sequences.piece(span), rate, seed + span.start) for span, rate, seed in jobs[n::workers]]
            for n in range(workers)
        )
        change, losses = np.zeros(self._model.shape, np.float32), [(0.0, 0)] * len(jobs)
        shared = self._learner, np.ascontiguousarray(self._model)
        with np.errstate(all="ignore"):  # divergence is reported by its loss
            for n, (moved, own) in enumerate(self._cluster.map(_learn_pieces, dealt, shared, depth=1)):
                change += moved
                losses[n::workers] = own
            exposure = sum(rate * (span.stop - span.start) for span, rate, _ in jobs) * self._pairs_a_token
            merge_changes(self._model, change, workers, self._shares, self._learner.noise, exposure / workers)
        return losses


def _learn_pieces(
    learner: Learner, model: np.ndarray, pieces: list[Piece]
) -> tuple[np.ndarray, list[tuple[float, int]]]:
    """On a worker: the change that `pieces` make to `model`, and the loss of each."""
    weights = learner.weights(model.shape[2], None)
    weights.model[:] = model

    def step(piece: Piece) -> tuple[float, int]:
        ids, offsets, rate, seed = piece
        return learner.learn(weights, ids, offsets, slice(0, len(ids)), rate, seed)

    losses = list(in_threads(step, pieces, weights.threads))
    with np.errstate(all="ignore"):
        return weights.model - model, losses
