"""Four bits for each dimension. FAISS's product quantiser finds the same codes several times slower."""

import numpy as np

_BINS, _LEVELS = 256, 16


class Coder:
    """Lloyd's algorithm on a histogram of each dimension. `levels` is (dim, 16) float32."""

    def __init__(self, sample: np.ndarray) -> None:
        dim, self._low = sample.shape[1], sample.min(axis=0)
        step = np.maximum((sample.max(axis=0) - self._low) / _BINS, 1e-30)
        self._per_step, self._firsts = 1 / step, np.arange(dim, dtype=np.int32) * _BINS
        counts = np.bincount(self._bins(sample).ravel(), minlength=dim * _BINS).reshape(dim, _BINS)
        # The best levels lie about as densely as the cube root of the values do (Panter and Dite 1951).
        running, middles = np.cbrt(counts).cumsum(axis=1), np.arange(_BINS) + 0.5
        shares = running[:, -1:] * (np.arange(_LEVELS) + 0.5) / _LEVELS
        levels = np.array(list(map(np.searchsorted, running, shares))) + 0.5
        for _ in range(4):
            cells = (_nearest(levels) + np.arange(dim)[:, None] * _LEVELS).ravel()
            sizes, sums = (np.bincount(cells, w.ravel(), levels.size) for w in (counts, counts * middles))
            np.divide(sums, sizes, out=levels.reshape(-1), where=sizes > 0)
        self._table = _nearest(levels).astype(np.uint8).ravel()
        self.levels = (self._low[:, None] + levels * step[:, None]).astype(np.float32)

    def _bins(self, vectors: np.ndarray) -> np.ndarray:
        places = vectors - self._low
        places *= self._per_step
        bins = places.clip(0, _BINS - 1, out=places).astype(np.int32)
        bins += self._firsts
        return bins

    def packed(self, vectors: np.ndarray) -> np.ndarray:
        """(m, dim / 2) uint8, with the even dimensions in the low halves."""
        pairs = self._table.take(self._bins(vectors), mode="wrap").view("<u2")
        return (pairs | pairs >> 4).astype(np.uint8)


def _nearest(levels: np.ndarray) -> np.ndarray:
    """(dim, bins): the level nearest to the middle of each bin, given rising levels in units of bins."""
    starts = ((levels[:, 1:] + levels[:, :-1]) / 2).round().astype(np.int64)
    starts += np.arange(len(levels))[:, None] * (_BINS + 1)
    marks = np.bincount(starts.ravel(), minlength=len(levels) * (_BINS + 1))
    return marks.reshape(len(levels), -1)[:, :_BINS].cumsum(axis=1)
