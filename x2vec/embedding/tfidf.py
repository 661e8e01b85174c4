"""Documents as the truncated SVD of their TF-IDF rows: latent semantic analysis (Deerwester et al. 1990)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from x2vec.compute.linalg import multiply, truncated_svd
from x2vec.core import progress
from x2vec.core.metric import unit
from x2vec.data.sequences import Sequences
from x2vec.embedding.documents import term_matrix
from x2vec.embedding.result import Embedding

if TYPE_CHECKING:
    from x2vec.embedding.documents_settings import TfidfSettings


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
    words = right * idf[:, None]
    return Embedding(
        unit(np.ascontiguousarray(multiply(matrix, words, settings.threads))),
        model={"outputs": words},
        report={"singular_values": [float(f"{value:.5g}") for value in values]},
        resolved={"dim": len(values)},
    )
