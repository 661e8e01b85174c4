"""Costs between many points and some rows, on all threads. See `geometry` for what a cost is."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from x2vec.analysis.clustering import _distances
from x2vec.analysis.clustering._distances import GROUP
from x2vec.compute.lanes import padded_rows
from x2vec.compute.threads import in_threads, spans, thread_count
from x2vec.core.progress import Task

# In products of two coordinates: the least that repays a thread, and the most between looks for Ctrl-C.
_LEAST_WORK, _MOST_WORK = 4e7, 1e10


def fixed(rows: np.ndarray) -> np.ndarray:
    """A read-only float32 view. Stored vectors are read-only, and a kernel would compile twice for both."""
    view = np.ascontiguousarray(rows, np.float32).view()
    view.flags.writeable = False
    return view


def share(
    work: Callable[[int, int], object], count: int, each: float, threads: int | None, task: Task | None = None
) -> None:
    """Call `work(first, last)` over `count` items that cost `each`: on threads if it is worth it."""
    total = count * each
    pieces = 1 if total < 2 * _LEAST_WORK else int(min(total / _LEAST_WORK, 2 * thread_count(threads)))
    parts = spans(count, max(-(-count // max(pieces, int(total / _MOST_WORK))), 1))

    def run(part: slice) -> None:
        work(part.start, part.stop)
        if task is not None:
            task.advance(part.stop - part.start)

    list(map(run, parts) if len(parts) < 2 else in_threads(run, parts, threads))


class Nearest(NamedTuple):
    labels: np.ndarray  # (n,) int32
    best: np.ndarray  # (n,) float32 cost of the nearest row
    second: np.ndarray  # and of the next, or infinity


class PackedPoints:
    """(n, dim) points, or the `picks` among them, laid out for comparing with rows again and again."""

    def __init__(
        self,
        points: np.ndarray,
        distance: str | None = None,
        threads: int | None = None,
        picks: np.ndarray | None = None,
    ) -> None:
        self.points, self.distance, self.threads = fixed(points), distance, threads
        self.picks = np.arange(len(points)) if picks is None else picks
        self.manhattan = distance == "manhattan"
        self.groups, dim = -(-len(self.picks) // GROUP), points.shape[1]
        self.packed = padded_rows(self.groups * dim, GROUP).reshape(self.groups, dim, GROUP)
        self.run(lambda *span: _distances.pack(self.points, self.picks, *span, self.packed), 50)

    def __len__(self) -> int:
        return len(self.picks)

    def subset(self, places: np.ndarray) -> "PackedPoints":
        return PackedPoints(self.points, self.distance, self.threads, self.picks[places])

    def run(self, work: Callable[[int, int], object], rows: float, task: Task | None = None) -> None:
        """Call `work(first, last)` over the groups, each of which is compared with about `rows` rows."""
        share(work, self.groups, rows * GROUP * (self.points.shape[1] + 8), self.threads, task)

    def costs(self, rows: np.ndarray) -> np.ndarray:
        """(len(rows), n) float32."""
        out, rows = np.empty((len(rows), self.groups * GROUP), np.float32), fixed(rows)
        self.run(lambda *span: _distances.all_costs(self.packed, *span, rows, self.manhattan, out), len(rows))
        return out[:, : len(self)]

    def nearest(self, rows: np.ndarray, task: Task | None = None) -> Nearest:
        """Each point's nearest row; the first, among equals."""
        shape, rows = (self.groups, GROUP), fixed(rows)
        found = np.zeros(shape, np.int32), *np.full((2, *shape), np.inf, np.float32)
        self.run(
            lambda *span: _distances.best_two(self.packed, *span, rows, self.manhattan, *found),
            len(rows) + 8,
            task,
        )
        return Nearest(*(values.ravel()[: len(self)] for values in found))


class Totals:
    """The label of each point (-1 for none yet), with the float64 sum and the size of each cluster."""

    def __init__(self, points: np.ndarray, k: int) -> None:
        self.points, self.labels = fixed(points), np.full(len(points), -1, np.int32)
        self.sums, self.sizes = np.zeros((k, points.shape[1])), np.zeros(k, np.int64)

    def move(self, picks: np.ndarray, labels: np.ndarray) -> int:
        """Relabel some points, and count those that changed."""
        return _distances.transfer(self.points, picks, labels, self.labels, self.sums, self.sizes)

    def means(self) -> np.ndarray:
        return self.sums / np.maximum(self.sizes, 1)[:, None]


def means_and_costs(
    points: np.ndarray, labels: np.ndarray, distance: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """The (k, dim) float64 mean of each cluster, and each point's cost from its own."""
    totals, costs = Totals(points, int(labels.max()) + 1), np.empty(len(points))
    totals.move(np.arange(len(points)), labels.astype(np.int32))
    means = totals.means()
    _distances.own_costs(totals.points, totals.labels, means, distance == "manhattan", costs)
    return means, costs
