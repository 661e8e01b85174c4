"""The sample of keys that every point is compared with."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from x2vec.compute.blas import blas_threads
from x2vec.compute.threads import in_threads, spans
from x2vec.core import progress
from x2vec.core.errors import DataError
from x2vec.kinds.extents import Extents

_BLOCK_CELLS = 1 << 18  # distances that stay in a core's cache


class Detected(NamedTuple):
    scores: np.ndarray  # (n,) float64 of the points that were fitted, each as if it were new
    model: dict[str, np.ndarray]
    resolved: dict[str, Any]  # the settings that were chosen from the data


class Reference(NamedTuple):
    points: np.ndarray
    positions: np.ndarray  # sorted
    usable: int  # how many of them every key has that it does not overlap


def draw(points: np.ndarray, own: Extents, size: int, seed: int) -> Reference:
    rows = np.random.default_rng(seed).permutation(len(points))[:size]
    rows = rows[own.positions[rows].argsort()]
    usable = len(rows) - own.most_overlaps(own.positions[rows])
    if usable < 1:
        raise DataError(
            "Some windows overlap all the others. Train on more readings, or with a shorter --window."
        )
    return Reference(points[rows], own.positions[rows], usable)


def reduced(
    reduce: Callable[[np.ndarray], np.ndarray],
    reference: np.ndarray,
    points: np.ndarray,
    threads: int | None,
    overlaps: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    """`reduce` of the squared distances from each block of points to `reference`, which it may overwrite.

    They are float64, may lie just below 0, and are infinite in each point's range of `overlaps`.
    """
    some = np.sort(reference[:: len(reference) // 32 + 1], axis=0)
    centre, right = (
        some[len(some) // 2].astype(np.float64),
        np.empty((len(reference), reference.shape[1] + 2)),
    )
    steps = np.subtract(reference, centre, out=right[:, :-2])
    right[:, -2], right[:, -1] = 1, np.vecdot(steps, steps)

    def work(span: slice) -> np.ndarray:
        left = points[span] - centre
        # Lowered by its rounding error, so that copies of a point are at no distance from it.
        squares = np.einsum("ij,ij->i", left, left) * (1 - 1e-13)
        distances = np.column_stack([-2 * left, squares, np.ones(len(left))]) @ right.T
        if overlaps is not None:
            first, counts = overlaps[0][span], overlaps[1][span] - overlaps[0][span]
            starts = np.arange(len(left)) * len(reference) + first - (counts.cumsum() - counts)
            distances.ravel()[starts.repeat(counts) + np.arange(counts.sum())] = np.inf
        return reduce(distances)

    blocks = spans(len(points), max(_BLOCK_CELLS // len(reference), 32))
    if len(blocks) == 1:
        return work(blocks[0])
    found = []
    watched = (
        progress.task("Scoring", len(points), "keys") if len(blocks) > 50 else nullcontext(progress.Task())
    )
    with watched as task, blas_threads(1):
        for part in in_threads(work, blocks, threads):
            found.append(part)
            task.advance(len(part))
    return np.concatenate(found)
