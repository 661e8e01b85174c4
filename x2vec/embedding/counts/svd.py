"""Vectors from the truncated SVD of weighted co-occurrence counts (Levy, Goldberg and Dagan 2015)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from x2vec.compute.linalg import truncated_svd
from x2vec.compute.sparse import CsrParts, margins, rows_of, run_entries, stack
from x2vec.compute.threads import in_threads, row_spans
from x2vec.core import progress
from x2vec.core.errors import DataError
from x2vec.data.sequences import Sequences
from x2vec.embedding.counts._cooccurrence import keep_positive
from x2vec.embedding.counts.cooccurrence import count_pairs
from x2vec.embedding.result import Embedding

if TYPE_CHECKING:
    from x2vec.embedding.counts.settings import SvdSettings


def fit(sequences: Sequences, settings: SvdSettings) -> Embedding:
    matrix = count_pairs(sequences, settings.window, settings.seed, settings.threads)
    matrix = weigh(matrix, settings.weighting, settings.smoothing, threads=settings.threads)
    return factorise(matrix, settings)


def weigh(
    counts: sparse.csr_array,
    weighting: str,
    smoothing: float,
    background: np.ndarray | None = None,
    threads: int | None = None,
) -> sparse.csr_array:
    """Counts as they are, as log(1 + count), or as positive mutual information. This consumes `counts`.

    `background` is how common each column is, when `counts` holds only some of the rows.
    """
    if weighting == "log":
        np.log1p(counts.data, out=counts.data)
    if weighting != "ppmi" or not counts.nnz:
        return counts
    # PMI = log(count) - log(row total) - log(smoothed probability of the column)
    totals = margins(counts)
    columns = np.maximum(totals[1] if background is None else background, 1e-30) ** smoothing
    rows, columns = np.log(np.maximum(totals[0], 1e-30)), np.log(columns / columns.sum())

    def positive(span: slice) -> CsrParts:
        lengths, indices, data = rows_of(counts, span)
        indices, data = indices.copy(), np.log(data)
        used = keep_positive(lengths, indices, data, rows[span], columns)
        return lengths, indices[:used], data[:used]

    runs = in_threads(positive, row_spans(counts.indptr, run_entries(threads)), threads)
    return stack(runs, counts.shape, counts.nnz)


def factorise(matrix: sparse.csr_array, settings: SvdSettings) -> Embedding:
    """Vectors for the rows and outputs for the columns, whose products approximate `matrix`."""
    if matrix.nnz == 0:
        raise DataError("No two keys occur together more than by chance, so there is nothing to learn from.")
    left, values, right = truncated_svd(matrix, settings.dim, settings.seed, settings.threads)
    if len(values) < settings.dim:
        progress.notice(
            f"The data has rank {len(values)}, so dim is {len(values)} instead of {settings.dim}."
        )
    return Embedding(
        left * values**settings.power,
        model={"outputs": right * values ** (1 - settings.power)},
        rotating=("outputs",),
        report={"singular_values": [float(f"{value:.5g}") for value in values]},
        resolved={"dim": len(values)},
    )


def fold_in(sequences: Sequences, settings: SvdSettings, start: Embedding, counts: np.ndarray) -> Embedding:
    """Project the new keys (the zero rows of `start`) onto its axes. `counts` covers old and new data."""
    outputs, new = start.model["outputs"], np.flatnonzero(~start.vectors.any(axis=1))
    pairs = count_pairs(sequences, settings.window, settings.seed, settings.threads)[new]
    rows = weigh(pairs, settings.weighting, settings.smoothing, counts)
    # Each row of the matrix is its vector times the outputs, which a retraining may have rotated.
    vectors, precise = start.vectors.copy(), outputs.astype(np.float64)
    vectors[new] = rows @ outputs @ np.linalg.pinv(precise.T @ precise, hermitian=True)
    return Embedding(vectors, start.model)
