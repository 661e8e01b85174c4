"""Word vectors that follow spelling: skip-gram, then a regression of its vectors on character n-grams.

With A the words' n-gram counts, each row divided by the root of its sum, a trained vector is taken as
y = centre + A g + its own meaning + noise, where the noise shrinks as the word is seen more often. The ridge
estimate of the n-gram vectors is g = A'c with (AA' + diag(own + noise)) c = y - centre. Only c is stored:
there are far fewer words than n-grams, and no n-grams need share a hash bucket.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from x2vec.compute.linalg import conjugate_gradients, multiply
from x2vec.core import progress
from x2vec.core.metric import lengths, unit
from x2vec.data.sequences import Sequences
from x2vec.embedding.predictive.subword_model import ngrams
from x2vec.embedding.predictive.word2vec import skipgram
from x2vec.embedding.result import Embedding

if TYPE_CHECKING:
    from x2vec.embedding.predictive.settings import SubwordSettings

# Variances, as multiples of the part of a vector that its spelling explains.
_OWN = 0.03
_NOISE, _NOISE_SEEN_ONCE = 0.27, 10.0
# The solver stops at this relative residual, which takes some 40 steps.
_TOLERANCE, _MOST_STEPS = 0.03, 150


def fit(sequences: Sequences, settings: SubwordSettings) -> Embedding:
    trained, words, threads = skipgram(sequences, settings), len(sequences.keys), settings.threads
    hashes, owners = ngrams(sequences.keys, settings.min_ngram, settings.max_ngram)
    order = hashes.argsort()
    hashes, owners = hashes[order], owners[order]
    starts = np.append(np.flatnonzero(np.append(True, hashes[1:] != hashes[:-1])), len(hashes))
    scale = (np.maximum(np.bincount(owners, minlength=words), 1) ** -0.5).astype(np.float32)
    by_ngram = sparse.csr_array((scale[owners], owners, starts), (len(starts) - 1, words))
    # Most n-grams are in one word only, and add to the diagonal alone.
    is_shared = np.diff(starts) > 1
    shared = by_ngram[is_shared]
    by_word = sparse.csr_array(shared.T)
    noise = (_NOISE + _NOISE_SEEN_ONCE / sequences.counts).astype(np.float32)[:, None]
    diagonal = (_OWN + by_ngram[~is_shared].sum(axis=0) * scale)[:, None] + noise

    def system(x: np.ndarray) -> np.ndarray:
        return multiply(by_word, multiply(shared, x, threads), threads) + diagonal * x

    directions, length = unit(trained.vectors), lengths(trained.vectors)[:, None].astype(np.float32)
    centre = directions.mean(axis=0)
    with progress.task("Fitting n-grams", unit="steps") as task:
        coefficients = conjugate_gradients(system, directions - centre, _TOLERANCE, _MOST_STEPS, task=task)
    model = {
        "outputs": np.vstack([coefficients * scale[:, None], centre]) * np.median(length),
        "ngrams": hashes[starts[:-1]],
        "ngram_starts": starts,
        "ngram_words": owners,
        "ngram_sizes": np.array([settings.min_ngram, settings.max_ngram]),
    }
    vectors = (directions - noise * coefficients) * length
    return replace(  # `outputs` is still among those that rotate
        trained, vectors=vectors, model=model, report={"ngrams": len(starts) - 1, **trained.report}
    )
