"""The order in which weighted points merge, under each linkage.

Each function returns (m, 2) pairs of points, one from each side of a merge, and the (m,) heights.
"""

from collections.abc import Callable
from heapq import heappop, heappush

import numpy as np

from x2vec.analysis.clustering import _linkage
from x2vec.analysis.clustering._distances import GROUP
from x2vec.analysis.clustering.distances import PackedPoints, fixed, share
from x2vec.analysis.clustering.geometry import to_distances
from x2vec.compute.threads import in_threads, spans
from x2vec.core import progress

Merges = tuple[np.ndarray, np.ndarray]

_AT_ONCE = 4  # queries cost little more than one
_QUERY_BLOCK = 512  # stays in the second cache while the packed streams past


def joined(count: int, pairs: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """scipy's (count - 1, 4) tree for these merges, and the top node above each point."""
    parents, tree = np.arange(2 * count - 1), np.zeros((count - 1, 4))
    _linkage.join(np.ascontiguousarray(pairs, np.int64), np.ascontiguousarray(heights), parents, tree)
    return tree, parents[:count]


class _Search:
    """Exact nearest neighbours among points that may move, in linear memory."""

    def __init__(self, points: np.ndarray, distance: str | None, threads: int | None) -> None:
        self.exact = points - points.mean(axis=0, dtype=np.float64).astype(np.float32).astype(np.float64)
        self.rounded, self.distance, self.threads = self.exact.astype(np.float32), distance, threads
        self.partners, self.costs = np.zeros(len(points), np.int64), np.zeros(len(points))

    def packed(self, targets: np.ndarray) -> PackedPoints:
        return PackedPoints(self.rounded, self.distance, self.threads, targets)

    def among(
        self, packed: PackedPoints, weights: np.ndarray, owners: np.ndarray
    ) -> Callable[[np.ndarray], None]:
        """A function that sets some queries' `partners` and `costs`, as `nearest_outside` defines them."""
        targets = packed.picks.take(np.arange(packed.groups * GROUP), mode="clip").reshape(-1, GROUP)
        among = packed.packed, weights[targets], owners[targets], targets, self.exact

        def search(some: np.ndarray) -> None:
            asked = some, fixed(self.rounded[some]), weights[some], owners[some]
            _linkage.nearest_outside(*among, *asked, packed.manhattan, self.partners, self.costs)

        return search

    def refresh(
        self,
        queries: np.ndarray,
        packed: PackedPoints,
        weights: np.ndarray,
        owners: np.ndarray,
        task: progress.Task | None = None,
    ) -> None:
        """Search for many queries, on all threads."""
        search = self.among(packed, weights, owners)

        def work(first: int, last: int) -> None:
            for start in range(first, last, _QUERY_BLOCK):
                search(queries[start : min(start + _QUERY_BLOCK, last)])

        share(work, len(queries), len(packed) * (self.exact.shape[1] + 8), self.threads, task)

    def first(self, weights: np.ndarray) -> PackedPoints:
        everything = np.arange(len(weights))
        packed = self.packed(everything)
        with progress.task("Finding neighbours", len(weights), "keys") as task:
            self.refresh(everything, packed, weights, everything, task)
        return packed


def _by_height(pairs: list[np.ndarray], heights: list[np.ndarray]) -> Merges:
    order = np.concatenate(heights).argsort(kind="stable")
    return np.concatenate(pairs)[order], np.concatenate(heights)[order]


def ward(points: np.ndarray, sizes: np.ndarray, threads: int | None) -> Merges:
    """Merges all mutually nearest clusters at once, round by round.

    That is exact because a merge never brings a cluster nearer to a third (Murtagh 1983). For the same
    reason, only new clusters and those that lost their partner need to search again.
    """
    search, sizes = _Search(points, None, threads), sizes.astype(np.float64)
    partners, costs, centres = search.partners, search.costs, search.exact
    live = owners = np.arange(len(points))
    levels, pairs, heights = np.zeros(len(points)), [], []
    search.first(1 / sizes)
    with progress.task("Merging", len(points) - 1, "merges") as task:
        while len(live) > 1:
            a = live[(partners[partners[live]] == live) & (partners[live] > live)]
            if not len(a):  # ties can leave a cycle, and the closest pair may always merge
                a = live[[costs[live].argmin()]]
            b = partners[a]
            # Rounding must not sort a merge before those that it builds on.
            levels[a] = np.maximum(np.sqrt(2 * costs[a]), np.maximum(levels[a], levels[b]))
            pairs.append(np.column_stack([a, b]))
            heights.append(levels[a])
            sizes[a] += sizes[b]
            centres[a] += (centres[b] - centres[a]) * (sizes[b] / sizes[a])[:, None]
            search.rounded[a] = centres[a]
            state = np.zeros(len(points), np.int8)
            state[a], state[b] = 1, 2
            live = live[state[live] < 2]
            search.refresh(live[state[partners[live]] > 0], search.packed(live), 1 / sizes, owners)
            task.advance(len(a))
    return _by_height(pairs, heights)


def single(points: np.ndarray, distance: str | None, threads: int | None) -> Merges:
    """The minimum spanning tree, by Boruvka's rounds. Some pairs are redundant, and `joined` skips those."""
    count, search = len(points), _Search(points, distance, threads)
    partners, costs = search.partners, search.costs
    halves, owners, pairs, heights = np.full(count, 0.5), np.arange(count), [], []
    packed, pieces = search.first(halves), count
    with progress.task("Merging", count - 1, "merges") as task:
        while pieces > 1:
            # A point whose partner has joined its cluster keeps the old cost as a bound. It searches again
            # only if that could beat the cluster's best. The largest cluster waits for others to reach it.
            waiting = owners == np.bincount(owners).argmax()
            stale, shortest = owners[partners] == owners, np.full(2 * count, np.inf)
            np.minimum.at(shortest, owners[~stale], costs[~stale])
            search.refresh(
                np.flatnonzero(stale & ~waiting & (costs < shortest[owners])), packed, halves, owners
            )
            ready = np.flatnonzero((owners[partners] != owners) & ~waiting)
            ready = ready[costs[ready].argsort(kind="stable")]
            best = ready[np.unique(owners[ready], return_index=True)[1]]
            pairs.append(np.column_stack([best, partners[best]]))
            heights.append(to_distances(costs[best], distance))
            owners = joined(count, np.concatenate(pairs), np.concatenate(heights))[1]
            before, pieces = pieces, len(np.unique(owners))
            task.advance(before - pieces)
    return _by_height(pairs, heights)


def centroid(points: np.ndarray, sizes: np.ndarray, threads: int | None) -> Merges:
    """Merges one pair at a time, since a merge may bring a cluster nearer to a third.

    Of any two clusters, the one that searched later has a cost that is at most theirs. So the least cost
    belongs to the closest pair, unless its partner has changed since: then that cluster searches again.
    """
    count, search, weights = len(points), _Search(points, None, threads), sizes.tolist()
    halves, owners, centres = np.full(count, 0.5), np.arange(count), search.exact
    search.first(halves)
    # A cluster's cost, itself, its partner, and how many merges had been made when it searched.
    queue = sorted((search.costs.item(a), a, search.partners.item(a), 0) for a in range(count))
    changed, pairs, costs = [0] * count, np.empty((count - 1, 2), np.int64), np.empty(count - 1)
    stale: list[int] = []
    with progress.task("Merging", count - 1, "merges") as task:
        for span in spans(count - 1, count // 32 + 64):
            packed = search.packed(np.flatnonzero(weights))
            again, merges = search.among(packed, halves, owners), span.start
            places = np.divmod(packed.picks.searchsorted(owners), GROUP)
            while merges < span.stop:
                cost, a, b, searched = queue[0] if queue else (0, -1, -1, 0)
                if queue and (not weights[a] or changed[b] > searched) and len(stale) < _AT_ONCE:
                    heappop(queue)
                    stale += [a] * bool(weights[a])
                elif stale:
                    again(np.array(stale))
                    for a in stale:
                        heappush(queue, (search.costs.item(a), a, search.partners.item(a), merges))
                    stale = []
                else:
                    heappop(queue)
                    pairs[merges], costs[merges], stale = (a, b), cost, [a]
                    weights[a], weights[b], share_of_b = weights[a] + weights[b], 0, weights[b]
                    centres[a] += (centres[b] - centres[a]) * (share_of_b / weights[a])
                    search.rounded[a], centres[b] = centres[a], np.inf  # where no search will find it
                    for moved in a, b:
                        packed.packed[places[0][moved], :, places[1][moved]] = -centres[moved]
                    changed[a] = changed[b] = merges = merges + 1
            task.advance(span.stop - span.start)
    return pairs, np.sqrt(costs)


def matrix_bytes(count: int) -> int:
    return 4 * count * (count - 1)


def by_matrix(
    points: np.ndarray,
    sizes: np.ndarray,
    variances: np.ndarray,
    linkage: str,
    distance: str | None,
    threads: int | None,
) -> Merges:
    """Complete or average linkage, on all distances. Unlike scipy's, it takes sizes and no copy.

    A point that stands for a small cluster has the mean cost of its members from it as its variance, which
    makes a squared distance the mean over all pairs of members.
    """
    from scipy.spatial.distance import cdist

    count, rows, points = len(points), np.arange(len(points)), points.astype(np.float64)
    offsets = rows * count - rows * (rows + 1) // 2 - rows - 1
    matrix = np.empty(count * (count - 1) // 2)

    def fill(span: slice) -> int:
        metric = "cityblock" if distance == "manhattan" else "sqeuclidean"
        block = cdist(points[span], points[span.start :], metric)
        if distance != "manhattan" and variances.any():
            block += variances[span, None] + variances[span.start :]
        block = to_distances(block, distance)
        for at, row in enumerate(range(span.start, span.stop)):
            matrix[offsets[row] + row + 1 : offsets[row] + count] = block[at, at + 1 :]
        return block.size - len(block) * (len(block) + 1) // 2

    with progress.task("Measuring distances", len(matrix), "pairs") as task:
        for done in in_threads(fill, spans(count, 32), threads):
            task.advance(done)
    pairs, heights = np.empty((count - 1, 2), np.int64), np.empty(count - 1)
    state = sizes.astype(np.float64), np.zeros(count, np.int64), np.full(count, -np.inf)
    live = np.arange(count)
    with progress.task("Merging", count - 1, "merges") as task:
        for span in spans(count - 1, 256):
            _linkage.merge_closest(
                matrix,
                offsets,
                live[: count - span.start],
                *state,
                linkage == "complete",
                pairs[span],
                heights[span],
            )
            task.advance(span.stop - span.start)
    return pairs, heights
