"""The mean and the centred X'X of a matrix, summed over shards of its rows on threads or on a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from x2vec.compute.blas import blas_threads
from x2vec.compute.threads import spans, thread_count
from x2vec.compute.workers import distribute
from x2vec.core.progress import task
from x2vec.core.types import RowBlocks

_BLOCK_CELLS = 1 << 22
_SHARD_CELLS = 1 << 22
_WIDE = 2048  # above it, a square of products for each thread would take much memory and gain nothing


def block_rows(width: int) -> int:
    """Rows to take at a time: few enough for float32 to sum, and enough to be worth a matrix product."""
    return min(max(_BLOCK_CELLS // width, 512), 8192)


@contextmanager
def own_threads(wanted: bool) -> Iterator[int]:
    """How many threads to work on. If `wanted`, ours replace BLAS's, and share the making of rows too."""
    with blas_threads(1 if wanted else None):
        yield thread_count() if wanted else 1


@dataclass(frozen=True)
class _Shard:
    """Rows that are computed by the thread that uses them, or as they are sent to another machine."""

    features: RowBlocks
    span: slice

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.features[self.span]

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self.features[self.span],)


def _sums(origin: np.ndarray, shard: _Shard | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The column sums and X'X of rows taken relative to `origin`. Within a block they have its dtype."""
    rows = np.asarray(shard)
    sums, products = [], []
    with np.errstate(over="ignore", invalid="ignore"):
        for span in spans(len(rows), block_rows(len(origin))):
            block = np.subtract(rows[span], origin, dtype=origin.dtype) if origin.any() else rows[span]
            block = block.astype(origin.dtype, copy=False)
            sums.append(np.ones(len(block), block.dtype) @ block)
            products.append(block.T @ block)
        if len(sums) == 1:
            return sums[0], products[0]
        return np.add.reduce(np.array(sums, np.float64)), np.add.reduce(np.array(products, np.float64))


def _origin(features: RowBlocks, dtype: type) -> np.ndarray:
    """A point near the mean, so that a large offset cancels before anything is squared."""
    sample = features[:: max(features.shape[0] // 256, 1)].astype(np.float64)
    origin = sample.mean(axis=0)
    if (np.abs(origin) <= 4 * sample.std(axis=0)).all():  # squaring then costs at most four bits
        origin[:] = 0
    elif features.dtype.itemsize > 4 and (np.abs(origin) > 100 * sample.std(axis=0)).any():
        dtype = np.float64  # rounding such values to float32 would lose what sets them apart
    return origin.astype(dtype)


def scatter_of(features: RowBlocks, dtype: type) -> tuple[np.ndarray, np.ndarray]:
    """(features,) and (features, features) float64. The shape alone decides the shards and their order."""
    rows, width = features.shape
    origin, block = _origin(features, dtype), block_rows(width)
    shards = [_Shard(features, span) for span in spans(rows, block * max(_SHARD_CELLS // (block * width), 1))]
    sums, products = np.zeros(width), np.zeros((width, width))
    with (
        task("Finding components", rows, "rows") as progress,
        own_threads(len(shards) > 3 and width <= _WIDE) as threads,
    ):
        for shard, found in zip(shards, distribute(_sums, shards, threads, (origin,)), strict=True):
            sums += found[0]
            products += found[1]
            progress.advance(shard.span.stop - shard.span.start)
    products -= np.outer(sums, sums / rows)
    return origin + sums / rows, products
