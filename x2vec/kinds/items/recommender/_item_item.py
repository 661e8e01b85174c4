"""The kernels behind `item_weights`: counting each item's neighbours, and one ridge regression an item."""

import numpy as np

from x2vec.compute.jit import inline, kernel
from x2vec.compute.lanes import prefetch

_AHEAD = 8  # an item's events lie far apart, so each is asked for this many before its turn


@inline
def _cutoff(scores: np.ndarray, count: int, heap: np.ndarray, size: int) -> float:
    """The `size`-th highest of the first `count` positive scores, or 0 if there are no more than `size`."""
    if count <= size:
        return 0.0
    for node in range(size):
        heap[node] = 0
    for at in range(count):
        score, node = scores[at], 0
        if score <= heap[0]:
            continue
        while 2 * node + 1 < size:
            child = 2 * node + 1
            child += child + 1 < size and heap[child + 1] < heap[child]
            if heap[child] >= score:
                break
            heap[node], node = heap[child], child
        heap[node] = score
    return heap[0]


@kernel
def sort_by_item(
    first: int,
    last: int,
    ids: np.ndarray,
    offsets: np.ndarray,
    cursors: np.ndarray,
    places: np.ndarray,
    owners: np.ndarray,
) -> None:
    """A counting sort: list each event of the sequences `first` to `last` at its item's cursor."""
    for sequence in range(first, last):
        for place in range(offsets[sequence], offsets[sequence + 1]):
            entry = cursors[ids[place]]
            places[entry], owners[entry], cursors[ids[place]] = place, sequence, entry + 1


@kernel
def count_neighbours(
    first: int,
    last: int,
    starts: np.ndarray,
    places: np.ndarray,
    owners: np.ndarray,
    ids: np.ndarray,
    offsets: np.ndarray,
    ordered: bool,
    recent: np.ndarray,
    nearness: np.ndarray,
    rarity: np.ndarray,
    room: np.ndarray,
    sums: np.ndarray,
    seen: np.ndarray,
    scores: np.ndarray,
    heap: np.ndarray,
    neighbours: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Find the closest neighbours of the items `first` to `last`, with three weighted shares of each pair.

    Item i stands at `places[starts[i] : starts[i + 1]]` of `ids`, in the sequences `owners` beside them.
    Two places of a sequence pair up within the window of `nearness` (2 * window + 1, 3), and count
    `nearness[window + distance]` times the chance that one other item of a basket is the neighbour: softened,
    times `recent` (events,), and as it is. The neighbours with the highest first count times `rarity` go to
    the rows `room[i] : room[i + 1]` of `neighbours` and `shares`; spare rows are left as they are.
    `sums` (items, 3), which must be zeroed, `seen`, `scores` (items,) and `heap` are scratch.
    """
    window = len(nearness) // 2
    for item in range(first, last):
        count, masses = 0, (1.0, 1.0, 1.0)
        for entry in range(starts[item], starts[item + 1]):
            ahead = min(entry + _AHEAD, len(places) - 1)
            prefetch(offsets, np.int64(owners[ahead]), 0)
            prefetch(recent, np.int64(places[ahead]), 0)
            prefetch(ids, np.int64(places[ahead]), 0)
            place, low, high = places[entry], offsets[owners[entry]], offsets[owners[entry] + 1]
            others = 1 if ordered else high - low - 1
            c = np.float32(1 / max(others, 1))
            a, b = np.sqrt(c), c * recent[place]
            masses = masses[0] + a * others, masses[1] + b * others, masses[2] + np.float64(c) * others
            for other in range(max(low, place - window), min(high, place + window + 1)):
                neighbour, distance = np.uint32(ids[other]), np.uint32(window + other - place)
                if neighbour == item:
                    continue
                if sums[neighbour, 0] == 0:
                    seen[count] = neighbour
                    count += 1
                sums[neighbour, 0] += a * nearness[distance, 0]
                sums[neighbour, 1] += b * nearness[distance, 1]
                sums[neighbour, 2] += c * nearness[distance, 2]
        for at in range(count):
            scores[at] = sums[seen[at], 0] * rarity[seen[at]]
        row, ties = room[item], room[item + 1] - room[item]
        cutoff = _cutoff(scores, count, heap, ties)
        for at in range(count):
            ties -= scores[at] > cutoff
        for at in range(count):
            keep = scores[at] > cutoff or (scores[at] == cutoff and ties > 0)
            ties -= scores[at] == cutoff
            for kind in range(3):
                if keep:
                    neighbours[row], shares[row, kind] = seen[at], sums[seen[at], kind] / masses[kind]
                sums[seen[at], kind] = 0
            row += keep


@kernel
def solve_ridge(
    first: int,
    last: int,
    link_starts: np.ndarray,
    sources: np.ndarray,
    starts: np.ndarray,
    baskets: np.ndarray,
    weights: np.ndarray,
    scales: np.ndarray,
    penalty: float,
    passes: int,
    residuals: np.ndarray,
    result: np.ndarray,
) -> None:
    """For each target item from `first` to `last`, regress its presence in a basket on its sources'.

    Minimises sum_b weight[b] * (x[b, target] - sum_i x[b, i] * w[i])^2 + penalty * |w|^2 by coordinate
    descent. Target j's sources are `sources[link_starts[j] : link_starts[j + 1]]`, and their w go to the same
    places of the zeroed `result`. Item i is in `baskets[starts[i] : starts[i + 1]]`, with their `weights`
    beside them, and `scales[i]` is 1 / (the sum of those + penalty).
    `residuals` (baskets,) is zeroed scratch, and is left so.
    """
    for target in range(first, last):
        for entry in range(starts[target], starts[target + 1]):
            residuals[baskets[entry]] = weights[entry]  # residuals are kept times their weights
        touched = 0
        for _ in range(passes):
            for link in range(link_starts[target], link_starts[target + 1]):
                source = sources[link]
                slope = np.float32(0)
                for entry in range(starts[source], starts[source + 1]):
                    slope += residuals[baskets[entry]]
                step = np.float32((slope - penalty * result[link]) * scales[source])
                result[link] += step
                for entry in range(starts[source], starts[source + 1]):
                    residuals[baskets[entry]] -= step * weights[entry]
                touched += starts[source + 1] - starts[source]
        if touched > len(residuals) // 4:
            for basket in range(len(residuals)):
                residuals[basket] = 0
            continue
        for entry in range(starts[target], starts[target + 1]):
            residuals[baskets[entry]] = 0
        for link in range(link_starts[target], link_starts[target + 1]):
            for entry in range(starts[sources[link]], starts[sources[link] + 1]):
                residuals[baskets[entry]] = 0
