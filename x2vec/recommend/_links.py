"""The kernels behind `links`: counting each item's partners, and one ridge regression an item."""

import numpy as np

from x2vec.compute.jit import inline, kernel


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
def count_partners(
    first: int,
    last: int,
    starts: np.ndarray,
    places: np.ndarray,
    owners: np.ndarray,
    ids: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    nearness: np.ndarray,
    rarity: np.ndarray,
    room: np.ndarray,
    sums: np.ndarray,
    seen: np.ndarray,
    scores: np.ndarray,
    heap: np.ndarray,
    partners: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Find the closest partners of the items `first` to `last`, with three weighted counts of each pair.

    Item i stands at `places[starts[i] : starts[i + 1]]` of `ids`, and place p is in sequence `owners[p]`.
    Two places of a sequence pair up within the reach of `nearness` (2 * reach + 1, 3), and count
    `weights[p] * nearness[reach + distance]`. The partners with the highest first count times `rarity` go to
    the rows `room[i] : room[i + 1]` of `partners` and `shares`; spare rows are left as they are.
    `sums` (items, 3), which must be zeroed, `seen`, `scores` (items,) and `heap` are scratch.
    """
    reach = len(nearness) // 2
    for item in range(first, last):
        count = 0
        for entry in range(starts[item], starts[item + 1]):
            place = places[entry]
            low = max(offsets[owners[place]], place - reach)
            high = min(offsets[owners[place] + 1], place + reach + 1)
            a, b, c = weights[place, 0], weights[place, 1], weights[place, 2]
            for other in range(low, high):
                partner, distance = np.uint32(ids[other]), np.uint32(reach + other - place)
                if partner == item:
                    continue
                if sums[partner, 0] == 0:
                    seen[count] = partner
                    count += 1
                sums[partner, 0] += a * nearness[distance, 0]
                sums[partner, 1] += b * nearness[distance, 1]
                sums[partner, 2] += c * nearness[distance, 2]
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
                    partners[row], shares[row, kind] = seen[at], sums[seen[at], kind]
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

    Minimises sum_b weights[b] * (x[b, target] - sum_i x[b, i] * w[i])^2 + penalty * |w|^2 by coordinate
    descent. Target j's sources are `sources[link_starts[j] : link_starts[j + 1]]`, and their w go to the same
    places of the zeroed `result`. Item i is in `baskets[starts[i] : starts[i + 1]]`, and `scales[i]` is
    1 / (the weight of those baskets + penalty). `residuals` (baskets,) is zeroed scratch.
    """
    for target in range(first, last):
        for entry in range(starts[target], starts[target + 1]):
            residuals[baskets[entry]] = weights[baskets[entry]]  # residuals are kept times their weights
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
                    residuals[baskets[entry]] -= step * weights[baskets[entry]]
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
