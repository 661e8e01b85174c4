"""Sparse products and the truncated SVD."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from x2vec.compute.blas import blas_threads
from x2vec.compute.jit import kernel
from x2vec.compute.lanes import LANES, accumulate, fma, load, padded_rows, padded_width, splat, zeros
from x2vec.compute.sparse import transposed
from x2vec.compute.threads import in_threads, row_spans
from x2vec.core import progress

# Singular values below this share of the largest are float32 rounding, not rank.
_RANK_TOLERANCE = 2e-6
_DENSE_BELOW = 400
_POWER_STEPS = 7
_OVERSAMPLE = 10


@kernel
def _multiply_rows(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, dense: np.ndarray, stride: int, out: np.ndarray
) -> None:
    for row in range(len(indptr) - 1):
        # A short run of entries at a time, so that the dense rows stay cached from one slice to the next.
        for start in range(indptr[row], indptr[row + 1], 32):
            for d in range(0, stride, LANES):
                total = zeros(0)
                for at in range(start, min(start + 32, indptr[row + 1])):
                    entry = np.uint64(at)
                    total = fma(splat(data[entry]), load(dense, np.int64(indices[entry]) * stride, d), total)
                accumulate(out, row * stride, d, total)


def multiply(matrix: sparse.csr_array, dense: np.ndarray, threads: int | None = None) -> np.ndarray:
    """`matrix @ dense` in float32, on all threads."""
    right, out = padded_rows(*dense.shape), padded_rows(matrix.shape[0], dense.shape[1])
    right[:, : dense.shape[1]] = dense
    data = matrix.data.astype(np.float32, copy=False)

    def work(rows: slice) -> None:
        indptr = matrix.indptr[rows.start : rows.stop + 1]
        _multiply_rows(indptr, matrix.indices, data, right.ravel(), right.shape[1], out[rows].ravel())

    list(in_threads(work, row_spans(matrix.indptr, 500_000), threads))
    return out[:, : dense.shape[1]]


def conjugate_gradients(
    system: Callable[[np.ndarray], np.ndarray],
    targets: np.ndarray,
    tolerance: float,
    steps: int,
    diagonal: np.ndarray | None = None,
    task: progress.Task | None = None,
) -> np.ndarray:
    """Solve `system(x) = targets` for all columns as one unknown. The system's `diagonal` preconditions."""
    from scipy.sparse.linalg import LinearOperator, cg

    def operator(apply: Callable[[np.ndarray], np.ndarray]) -> LinearOperator:
        return LinearOperator(
            (targets.size,) * 2, lambda x: apply(x.reshape(targets.shape)), dtype=targets.dtype
        )

    jacobi = None if diagonal is None else operator(lambda x: x / diagonal[:, None])
    advance = None if task is None else lambda _: task.advance()
    with blas_threads(1):  # BLAS's threads would spin against those of `multiply`
        solution, _ = cg(
            operator(system), targets.ravel(), rtol=tolerance, maxiter=steps, M=jacobi, callback=advance
        )
    return solution.reshape(targets.shape)


def _tall_svd(tall: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """U, s and V of a tall matrix through its float64 Gram matrix, cut to its rank."""
    precise = tall.astype(np.float64)
    squares, right = np.linalg.eigh(precise.T @ precise)
    kept = np.flatnonzero(squares > squares.max(initial=0) * _RANK_TOLERANCE**2)[::-1]
    values, right = np.sqrt(squares[kept]), right[:, kept]
    return tall @ (right / values).astype(np.float32), values, right


def truncated_svd(
    matrix: sparse.csr_array, dim: int, seed: int = 0, threads: int | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """U (rows, r), s (r,) and V (columns, r) in float32, where r is `dim` or the rank if that is lower.

    Randomised subspace iteration (Halko, Martinsson and Tropp 2011); exact for a matrix with a short side.
    """
    turned = transposed(matrix, threads)
    if matrix.shape[0] < matrix.shape[1]:
        return _tall_truncated_svd(turned, matrix, dim, seed, threads)[::-1]
    return _tall_truncated_svd(matrix, turned, dim, seed, threads)


def _tall_truncated_svd(
    matrix: sparse.csr_array, turned: sparse.csr_array, dim: int, seed: int, threads: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    columns = matrix.shape[1]
    if columns <= max(_DENSE_BELOW, dim + _OVERSAMPLE):
        basis, steps = np.eye(columns, dtype=np.float32), 0
    else:
        width = padded_width(dim + _OVERSAMPLE)
        basis, steps = np.random.default_rng(seed).standard_normal((columns, width), np.float32), _POWER_STEPS
    with progress.task("Factorising", steps + 1, "steps") as task:
        left, values, turn = _tall_svd(multiply(matrix, basis, threads))
        for _ in range(steps if len(values) else 0):
            task.advance()
            basis = _tall_svd(multiply(turned, left, threads))[0]
            left, values, turn = _tall_svd(multiply(matrix, basis, threads))
        task.advance()
    left, right = left[:, :dim], basis @ turn[:, :dim].astype(np.float32)
    signs = np.sign(right[np.abs(right).argmax(axis=0), np.arange(right.shape[1])])
    return left * signs, values[:dim].astype(np.float32), right * signs
