"""Keys that share their input, as overlapping windows of a series do, say nothing about each other."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from x2vec.compute.threads import spans

_BLOCK_WINDOWS = 4  # the length of the stretches of a series that go to one fold together
_FOUND_CELLS = 1 << 24


class Extents(NamedTuple):
    """Two keys overlap if their int64 `positions` differ by less than `length`, which is mostly 1."""

    positions: np.ndarray
    length: int

    @classmethod
    def apart(cls, count: int) -> "Extents":
        return cls(np.arange(count), 1)

    def take(self, rows: np.ndarray | slice) -> "Extents":
        return Extents(self.positions[rows], self.length)

    def among(self, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each key, the range of the sorted positions `others` that it overlaps."""
        first = others.searchsorted(self.positions - self.length, "right")
        return first, others.searchsorted(self.positions + self.length)

    def most_overlaps(self, others: np.ndarray) -> int:
        first, last = self.among(np.sort(others))
        return int((last - first).max(initial=0))

    def groups(self, count: int, seed: int) -> np.ndarray:
        """A random one of `count` even groups for each key. A series is dealt out in stretches."""
        stretch = min(_BLOCK_WINDOWS * self.length, np.ptp(self.positions) // count) if self.length > 1 else 1
        blocks, members = np.unique(self.positions // max(stretch, 1), return_inverse=True)
        return (np.random.default_rng(seed).permutation(len(blocks)) % count)[members]

    def folds(self, count: int, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The rows to learn from and the rows to test on, of which none overlap. Neither is empty."""
        groups = self.groups(count, seed)
        for group in range(count):
            tested = np.flatnonzero(groups == group)
            first, last = self.among(np.sort(self.positions[tested]))
            if len(tested) and (first == last).any():
                yield np.flatnonzero(first == last), tested

    def separate(self, order: np.ndarray, count: int) -> np.ndarray:
        """The first `count` rows of `order` that overlap no earlier one that was taken."""
        if self.length == 1:
            return order[:count]
        rows: list[int] = []
        taken: list[int] = []
        for row in order:
            position = int(self.positions[row])
            at = bisect_left(taken, position)
            if all(abs(position - other) >= self.length for other in taken[max(at - 1, 0) : at + 1]):
                taken.insert(at, position)
                rows.append(row)
                if len(rows) == count:
                    break
        return np.array(rows, np.int64)


def nearest_apart(
    reference: np.ndarray, known: np.ndarray, points: np.ndarray, own: Extents, k: int, threads: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's k nearest rows of `reference`, at the positions `known`, that it does not overlap.

    Returns rows and distances, (points, k). There must be k beyond `own.most_overlaps(known)`.
    """
    from x2vec.indexing.graph import nearest_rows

    depth, kept = k + own.most_overlaps(known), []
    for span in spans(len(points), max(_FOUND_CELLS // depth, 100_000)):
        rows, distances = nearest_rows(reference, "euclidean", points[span], depth, threads)
        overlaps = np.abs(known[rows] - own.positions[span, None]) < own.length
        order = overlaps.argsort(axis=1, kind="stable")[:, :k]
        kept.append((np.take_along_axis(rows, order, 1), np.take_along_axis(distances, order, 1)))
    return np.concatenate([rows for rows, _ in kept]), np.concatenate([apart for _, apart in kept])
