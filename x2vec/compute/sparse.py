"""Building CSR matrices a run of rows at a time, so that those larger than the budget lie on disk."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse

from x2vec.compute.jit import kernel
from x2vec.compute.spill import Spool, budget
from x2vec.compute.threads import in_threads, row_spans, thread_count

# A run of CSR rows: the entries in each row, their int32 columns, and their values.
CsrParts = tuple[np.ndarray, np.ndarray, np.ndarray]

_ARRAYS = 10  # of entries, that may be in use at once


def run_entries(threads: int | None) -> int:
    """Entries for one call. Each thread has three runs in hand, at some 32 bytes an entry."""
    return int(np.clip(budget() / (400 * thread_count(threads)), 2**12, 2**21))


def rows_of(matrix: sparse.csr_array, span: slice = slice(None)) -> CsrParts:
    start, stop, _ = span.indices(matrix.shape[0])
    entries = slice(matrix.indptr[start], matrix.indptr[stop])
    return np.diff(matrix.indptr[start : stop + 1]), matrix.indices[entries], matrix.data[entries]


def _joined(runs: Iterable[CsrParts], dtype: type, index: type) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """int64 `indptr`, `indices` and `data`."""
    indptr, indices, data = (Spool(budget() / _ARRAYS) for _ in range(3))
    indptr.write(np.zeros(1, np.int64))
    used = 0
    for lengths, columns, values in runs:
        indptr.write(used + lengths.cumsum(dtype=np.int64))
        indices.write(columns.astype(index, copy=False))
        data.write(values.astype(dtype, copy=False))
        used += len(values)
    return indptr.array(np.int64), indices.array(index), data.array(dtype)


def stack(runs: Iterable[CsrParts], shape: tuple[int, int], most: int) -> sparse.csr_array:
    """The float32 matrix of consecutive `runs`, which hold at `most` so many entries."""
    index = np.int32 if most < 2**31 else np.int64  # SciPy would copy any other type into memory
    indptr, indices, data = _joined(runs, np.float32, index)
    return sparse.csr_array((data, indices, indptr.astype(index)), shape)


@kernel
def _sum_margins(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> None:
    for row in range(len(rows)):
        total = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            total += data[np.uint64(entry)]
            columns[np.uint32(indices[np.uint64(entry)])] += data[np.uint64(entry)]
        rows[row] = total


def margins(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The sums of the rows and of the columns, in float64: SciPy would round them, or copy the matrix."""
    rows, columns = np.empty(matrix.shape[0]), np.zeros(matrix.shape[1])
    for span in row_spans(matrix.indptr, 2**24):
        _sum_margins(
            matrix.indptr[span.start : span.stop + 1], matrix.indices, matrix.data, rows[span], columns
        )
    return rows, columns


@kernel
def _add_rows(
    bounds: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    places: np.ndarray,
    lengths: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
) -> int:
    """Row r of term t has the entries from `bounds[t, r]` to `bounds[t, r + 1]`. `places` is all -1."""
    used = 0
    for row in range(len(lengths)):
        start = used
        for term in range(len(bounds)):
            for entry in range(bounds[term, row], bounds[term, row + 1]):
                column = np.uint32(indices[entry])
                if places[column] < start:
                    places[column], columns[used], sums[used] = used, column, 0
                    used += 1
                sums[np.uint32(places[column])] += data[entry]
        lengths[row] = used - start
    return used


def add_up(
    terms: Iterable[CsrParts], shape: tuple[int, int], dtype: type, threads: int | None = None
) -> sparse.csr_array:
    """The float32 sum of matrices whose runs of rows come one after another, with values of `dtype`.

    A row's columns are in order of first appearance, and sums are exact for counts, so counting in more
    terms changes nothing.
    """
    indptr, indices, data = _joined(terms, dtype, np.int32)
    bounds = np.lib.stride_tricks.sliding_window_view(indptr, shape[0] + 1)[:: shape[0]]
    totals = bounds.sum(axis=0)
    totals -= totals[0]

    def work(rows: slice) -> CsrParts:
        most = min(totals[rows.stop] - totals[rows.start], (rows.stop - rows.start) * shape[1])
        out = np.empty(rows.stop - rows.start, np.int64), np.empty(most, np.int32), np.empty(most)
        own = bounds[:, rows.start : rows.stop + 1].copy()
        used = _add_rows(own, indices, data, np.full(shape[1], -1, np.int32), *out)
        return out[0], out[1][:used], out[2][:used].astype(np.float32)

    runs = in_threads(work, row_spans(totals, run_entries(threads)), threads)
    return stack(runs, shape, min(len(data), shape[0] * shape[1]))


def transposed(matrix: sparse.csr_array, threads: int | None = None) -> sparse.csr_array:
    """A large matrix is turned in bands of rows, which fit in memory and are kinder to the caches."""
    band = max(4 * run_entries(threads), 2 * matrix.shape[1])
    if matrix.nnz <= band:
        return sparse.csr_array(matrix.T)

    def turned(rows: slice) -> CsrParts:
        lengths, columns, values = rows_of(sparse.csr_array(matrix[rows].T))
        return lengths, columns + rows.start, values

    bands: Iterator[CsrParts] = in_threads(turned, row_spans(matrix.indptr, band), threads)
    return add_up(bands, matrix.shape[::-1], np.float32, threads)
