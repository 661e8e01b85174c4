"""The largest few values of each query among many, at a fraction of the cost of sorting them."""

import numpy as np

# Up to this many queries at once get just the answers that each would alone, ties included.
STEADY_BATCH = 64

_GROUP = 8
_NARROW = 4096  # for a few queries, NumPy selects among so many faster than through groups


def pick(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`take_along_axis` on axis 1, at a fraction of its overhead."""
    if len(values) == 1:
        return values.take(columns)
    return values.take(columns + np.arange(0, values.size, values.shape[1])[:, None])


def largest(values: np.ndarray, k: int) -> np.ndarray:
    """The columns of the k largest values in each row, in no order."""
    count, width = values.shape
    if width <= k:
        return np.arange(width)[None].repeat(count, axis=0)
    groups = width // _GROUP
    if groups < 4 * k or (width <= _NARROW and count <= STEADY_BATCH):
        return values.argpartition(width - k, axis=1)[:, width - k :]
    # The k largest lie in the k groups with the largest maxima, and maxima are far cheaper than selection.
    whole = groups * _GROUP
    maxima = values[:, :whole].reshape(count, _GROUP, groups).max(axis=1)
    columns = np.empty((count, k * _GROUP + width - whole), np.int64)
    members = largest(maxima, k)[:, :, None] + np.arange(0, whole, groups)
    columns[:, : k * _GROUP], columns[:, k * _GROUP :] = members.reshape(count, -1), np.arange(whole, width)
    return pick(columns, largest(pick(values, columns), k))


class Leaders:
    """The k rows with the largest values so far, for each of m queries, as blocks of rows go by.

    Few values of a later block beat a query's k-th best, and one comparison finds them.
    """

    def __init__(self, queries: int, k: int) -> None:
        self._k = k
        self._rows = np.full((queries, k), -1)
        self._values = np.full((queries, k), -np.inf, np.float32)
        self._bars: np.ndarray | None = None
        self._waiting: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def offer(self, rows: np.ndarray, values: np.ndarray) -> None:
        """`values` is (rows, m): BLAS multiplies fastest that way round."""
        crowd, groups = 3 * self._rows.size, len(values) // (2 * _GROUP)
        passing = None if self._bars is None else values > self._bars
        if (passing is None or np.count_nonzero(passing) > crowd) and groups > 2 * self._k:
            # The k-th best is no worse than the k-th of the groups' maxima, and seldom much better.
            maxima = values[: groups * 2 * _GROUP].reshape(-1, groups, values.shape[1]).max(axis=0)
            passing = values >= np.partition(maxima.T.copy(), -self._k)[:, -self._k].copy()
        if passing is None or np.count_nonzero(passing) > crowd:
            values = np.ascontiguousarray(values.T)
            columns = largest(values, self._k)
            return self._merge(rows[columns], pick(values, columns))
        places = np.flatnonzero(passing)
        at, queries = np.divmod(places, values.shape[1])
        self._waiting.append((queries.astype(np.int16), rows[at], values.take(places)))
        if sum(len(waiting[0]) for waiting in self._waiting) >= self._rows.size:
            self.rows()

    def rows(self) -> np.ndarray:
        """(m, k), in no order; -1 where fewer were offered."""
        if self._waiting:
            queries, rows, values = map(np.concatenate, zip(*self._waiting, strict=True))
            order, counts = queries.argsort(kind="stable"), np.bincount(queries, minlength=len(self._rows))
            filled = np.arange(counts.max()) < counts[:, None]
            more_rows, more_values = np.full(filled.shape, -1), np.full(filled.shape, -np.inf, np.float32)
            more_rows[filled], more_values[filled], self._waiting = rows[order], values[order], []
            self._merge(more_rows, more_values)
        return self._rows

    def _merge(self, rows: np.ndarray, values: np.ndarray) -> None:
        rows, values = np.hstack([self._rows, rows]), np.hstack([self._values, values])
        columns = largest(values, self._k)
        self._rows, self._values = pick(rows, columns), pick(values, columns)
        self._bars = self._values.min(axis=1)
