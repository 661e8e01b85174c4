"""A matrix of features that is computed from a table's columns, a slice of rows at a time."""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from x2vec.compute.threads import spans

_CACHED_CELLS = 1 << 17


class Scaled(NamedTuple):
    """One feature: (value - mean) / scale, and 0 for NaN."""

    values: np.ndarray
    mean: float
    scale: float


class OneHot(NamedTuple):
    places: np.ndarray  # int16; one that is `width` or more sets no feature
    width: int

    def write(self, rows: slice, out: np.ndarray) -> None:
        out[:] = self.places[rows] == np.arange(self.width, dtype=np.int16)[:, None]


class _Run:
    """Neighbouring `Scaled` features, worked on together: a wide table has too many for a call each."""

    def __init__(self, sources: list[Scaled], dtype: type) -> None:
        self.width, self._values = len(sources), [source.values for source in sources]
        self._means: np.ndarray = np.array([[source.mean] for source in sources], dtype)
        self._scales: np.ndarray = np.array([[source.scale] for source in sources], dtype)

    def write(self, rows: slice, out: np.ndarray) -> None:
        for span in spans(self.width, max(_CACHED_CELLS // max(out.shape[1], 1), 1)):
            pieces, own = [values[rows] for values in self._values[span]], out[span]
            if self._means.dtype == np.float32:
                own[:] = np.concatenate(pieces).reshape(own.shape)
                own -= self._means[span]
                if (self._scales[span] != 1).any():
                    own /= self._scales[span]
            else:
                block = np.concatenate(pieces, dtype=np.float64).reshape(own.shape)
                block -= self._means[span]
                np.divide(block, self._scales[span], out=own)
                own[np.isnan(own)] = 0


def _precision(source: Scaled | OneHot) -> type | None:
    if isinstance(source, OneHot):
        return None
    is_narrow = source.values.dtype.itemsize <= 2 and abs(source.mean) < 1000 * source.scale
    return np.float32 if is_narrow else np.float64


class FeatureMatrix:
    """(rows, features) float32. `np.asarray` gives the whole, often several times its table's size."""

    dtype = np.dtype(np.float32)

    def __init__(self, sources: list[Scaled | OneHot]) -> None:
        self._runs: list[Any] = []
        for dtype, group in groupby(sources, _precision):
            alike: list[Any] = list(group)
            self._runs += [_Run(alike, dtype)] if dtype else alike
        self.shape = (len(sources[0][0]), sum(run.width for run in self._runs))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> np.ndarray:
        out, start = np.empty((self.shape[1], len(range(len(self))[rows])), self.dtype), 0
        for run in self._runs:
            run.write(rows, out[start : start + run.width])
            start += run.width
        return out.T

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)
