"""The lowest eigenvectors of a graph's Laplacian."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh, splu

from x2vec.compute.blas import blas_threads
from x2vec.core import progress

_DENSE = 600
_SHIFT = 1e-9
_MOST_BAND_CELLS = 10**7


def _solver(matrix: Any) -> Callable[[np.ndarray], np.ndarray]:
    """For a sparse positive definite matrix. A narrow band, as of an image, factorises fastest whole."""
    lower = sparse.tril(matrix, format="coo")
    depths = lower.row - lower.col
    if (int(depths.max()) + 1) * matrix.shape[0] > _MOST_BAND_CELLS or int(
        depths.max()
    ) ** 2 > 16 * matrix.shape[0]:
        return splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve
    band = np.zeros((depths.max() + 1, matrix.shape[0]), order="F")
    band[depths, lower.col] = lower.data
    factor = linalg.cholesky_banded(band, overwrite_ab=True, lower=True, check_finite=False)
    return lambda vector: linalg.cho_solve_banded((factor, True), vector, check_finite=False)


def lowest(
    graph: Any, pieces: np.ndarray, count: int, normalized: bool, flat: bool
) -> tuple[np.ndarray, np.ndarray]:
    """`count` rising eigenvalues and (n, count) eigenvectors of D - W, or if `normalized` of I - W / D.

    `pieces` numbers the connected parts. Each has an eigenvalue 0, and Lanczos would miss the repeats, so
    those are written down and projected out. A `flat` graph, from few dimensions, has gaps too small for
    plain Lanczos, but factorises with little fill, so it is inverted.
    """
    size, known = len(pieces), int(pieces.max()) + 1
    degrees = np.asarray(graph.sum(axis=1)).ravel()
    roots = np.sqrt(np.where(degrees > 0, degrees, 1)) if normalized else np.ones(size)
    null = (pieces == np.arange(known)[:, None]) * roots
    null /= np.linalg.norm(null, axis=1, keepdims=True)
    diagonal, wanted = degrees / roots**2, count - known
    top = 2 * diagonal.max() + 1e-300  # no eigenvalue is higher
    if wanted == 0:
        return np.zeros(known), null.T / roots[:, None]
    if size <= max(_DENSE, 3 * count):
        weights = graph.toarray() if sparse.issparse(graph) else graph
        matrix = np.diag(diagonal) - weights / roots / roots[:, None] + 2 * top * null.T @ null
        values, vectors = linalg.eigh(matrix, subset_by_index=(0, wanted - 1))
    else:
        with progress.task("Finding eigenvectors", None, "steps") as task, blas_threads(1):
            solve = None
            if flat and sparse.issparse(graph):  # (I - W / D) is D - W, scaled by the roots on both sides
                solve = _solver(sparse.diags_array(degrees + _SHIFT * top * roots**2) - graph)

            def apply(vector: np.ndarray) -> np.ndarray:
                task.advance()
                vector = vector - null @ vector @ null
                if solve is None:
                    return (top - diagonal) * vector + graph @ (vector / roots) / roots
                vector = solve(vector * roots) * roots
                return vector - null @ vector @ null

            start = np.random.default_rng(0).standard_normal(size)
            operator = LinearOperator((size, size), apply, dtype=float)
            basis = max(2 * wanted + 1, 40) if solve is None else 2 * wanted + 8
            values, vectors = eigsh(operator, wanted, which="LA", v0=start, ncv=basis, tol=1e-6)
        values = top - values if solve is None else 1 / values - _SHIFT * top
        values, vectors = values[::-1], vectors[:, ::-1]
    vectors = np.column_stack([null.T, vectors]) / roots[:, None]
    return np.concatenate([np.zeros(known), values.clip(0)]), vectors
