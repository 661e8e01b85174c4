"""Documents as the truncated SVD of their TF-IDF rows: latent semantic analysis (Deerwester et al. 1990)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from x2vec.compute.linalg import multiply, truncated_svd
from x2vec.core import progress
from x2vec.core.metric import unit
from x2vec.data.sequences import Sequences
from x2vec.embedding.result import Embedding
from x2vec.embedding.texts.average import term_matrix

if TYPE_CHECKING:
    from x2vec.embedding.texts.settings import TfidfSettings

_LEAST_SHARE = 0.1  # documents that share no word have nothing but components at the level of the noise


def fit(documents: Sequences, settings: TfidfSettings) -> Embedding:
    matrix, idf = term_matrix(documents)
    rows = matrix.copy()
    rows.data *= idf[rows.indices]
    rows.data /= np.repeat(np.sqrt(rows.power(2).sum(axis=1)), np.diff(rows.indptr))
    _, values, right = truncated_svd(rows, settings.dim, settings.seed, settings.threads)
    if len(values) < settings.dim:
        progress.notice(
            f"The data has rank {len(values)}, so dim is {len(values)} instead of {settings.dim}."
        )
    words = right * _reliability(rows, values) * idf[:, None]
    return Embedding(
        unit(np.ascontiguousarray(multiply(matrix, words, settings.threads))),
        model={"outputs": words},
        rotating=("outputs",),
        report={"singular_values": [float(f"{value:.5g}") for value in values]},
        resolved={"dim": len(values)},
    )


def _reliability(rows: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """The share of each component's variance that is not noise, as in probabilistic PCA.

    The noise is the mean of the variances that were left out. It counts where dim nears the number of rows.
    """
    squares, count = np.square(values), np.count_nonzero(np.diff(rows.indptr))  # each of unit length
    left_out = min(count, rows.shape[1]) - len(values)
    noise = max(count - float(squares.sum()), 0) / left_out if left_out > 0 else 0
    return np.maximum(1 - noise / squares, _LEAST_SHARE)
