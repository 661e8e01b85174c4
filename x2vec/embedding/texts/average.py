"""Documents as frequency-weighted means of word vectors (after Arora, Liang and Ma 2017).

Every step after the weighting is linear, so all of them are folded into the stored word vectors, `outputs`.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from x2vec.compute.linalg import multiply
from x2vec.core.metric import unit
from x2vec.data.sequences import Sequences
from x2vec.embedding.predictive.settings import Word2VecSettings
from x2vec.embedding.predictive.word2vec import skipgram
from x2vec.embedding.result import Embedding
from x2vec.embedding.texts.terms import terms

if TYPE_CHECKING:
    from x2vec.embedding.texts.settings import AverageSettings

# Among fewer documents, their leading direction is a topic and not what all texts have in common.
_FEWEST_FOR_COMMON = 20
# Prose ends 15% or more below the loss of guessing. Vectors that gain less than this are mostly noise.
_LEAST_GAIN = 0.05


def term_matrix(documents: Sequences) -> tuple[sparse.csr_array, np.ndarray]:
    """The documents x words matrix of `terms`, and each word's inverse document frequency (float32)."""
    found, words = terms(documents), len(documents.keys)
    idf = np.log((len(documents) + 1) / (np.bincount(found.indices, minlength=words) + 0.5))
    return sparse.csr_array(tuple(found), (len(documents), words)), idf.astype(np.float32)


def fit(documents: Sequences, settings: AverageSettings, words: np.ndarray | None = None) -> Embedding:
    """`words` has a row for each of `documents.keys`; without it they are trained."""
    trained = _train_words(documents, settings) if words is None else Embedding(words)
    matrix, idf = term_matrix(documents)
    weighted = trained.vectors * idf[:, None]
    sums = unit(np.ascontiguousarray(multiply(matrix, weighted, settings.threads)))
    # Directions that most documents share say little about any: the first goes, and the next are damped.
    spreads, axes = np.linalg.eigh((sums.T @ sums).astype(np.float64))
    scales = (1 + np.maximum(spreads, 0) / max(spreads[:-1].sum() / len(spreads), 1e-6)) ** -0.25
    if np.count_nonzero(spreads > 1e-6 * spreads[-1]) >= _FEWEST_FOR_COMMON:
        scales[-1] = 0
    flatten = ((axes * scales) @ axes.T).astype(np.float32)
    resolved = {**trained.resolved, "dim": len(flatten)}
    return Embedding(
        unit(sums @ flatten), {"outputs": weighted @ flatten}, trained.report, resolved, rotating=("outputs",)
    )


def _train_words(documents: Sequences, settings: AverageSettings) -> Embedding:
    """Word order is shuffled, so that a word is learnt from its topic more than from its grammar."""
    tokens = len(documents.ids)
    chosen = {
        "epochs": int(np.clip(round(1100 * tokens**-0.4), 3, 100)),
        "subsample": float(f"{np.clip(150 / tokens, 1e-4, 1e-3):.1g}") if tokens > 5000 else 0.0,
    }
    given = settings.model_dump(include=set(Word2VecSettings.model_fields), exclude_none=True)
    bags, training = replace(documents, ordered=False), Word2VecSettings.parse(chosen | given)
    trained, slower = skipgram(bags, training), {}
    guessing = math.log1p(training.negative) + training.negative * math.log1p(1 / training.negative)
    if trained.report["loss"][-1] > (1 - _LEAST_GAIN) * guessing and not (
        settings.model_fields_set & {"learning_rate", "epochs"}
    ):
        # Faint topics drown in the noise of long steps, which grows with the rate.
        slower = {"learning_rate": training.learning_rate / 4, "epochs": chosen["epochs"] * 3 // 4 + 1}
        trained = skipgram(bags, training.model_copy(update=slower))
    # Output vectors tell topics better: they start at zero, and move only towards the words met beside them.
    # A little of the input keeps apart the words that met none.
    vectors = trained.model["outputs"] + trained.vectors / 16
    return Embedding(vectors, report=trained.report, resolved=trained.resolved | slower)
