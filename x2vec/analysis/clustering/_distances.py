"""Kernels that compare a packed of points with rows.

A packed holds groups of 64 points, negated and transposed, so that a register holds one coordinate of 16.
Costs come from differences, never from `x.x - 2 x.y + y.y`, and so keep their digits wherever points lie.
"""

import numpy as np

from x2vec.compute.jit import kernel
from x2vec.compute.lanes import add, fma, load, splat, store, zeros

GROUP = 64
ROWS = 32  # in a tile, whose costs stay in the first cache
QUARTERS = (0, 16, 32, 48)


@kernel
def pack(points: np.ndarray, picks: np.ndarray, first: int, last: int, packed: np.ndarray) -> None:
    """Fill groups of the (groups, dim, 64) packed. The last pick stands in for the missing ones."""
    for group in range(first, last):
        for lane in range(GROUP):
            row = points[picks[min(group * GROUP + lane, len(picks) - 1)]]
            for d in range(len(row)):
                packed[group, d, lane] = -row[d]


@kernel
def tile(group: np.ndarray, rows: np.ndarray, manhattan: bool, out: np.ndarray) -> None:
    """The costs from at most 32 rows to a (dim, 64) group, into the (32, 64) `out`."""
    count, dim = rows.shape
    if manhattan:
        for row in range(count):
            for lane in range(GROUP):
                out[row, lane] = 0
            for d in range(dim):
                value = rows[row, d]
                for lane in range(GROUP):
                    out[row, lane] += abs(group[d, lane] + value)
        return
    for row in range(0, count, 4):
        second, third, fourth = min(row + 1, count - 1), min(row + 2, count - 1), min(row + 3, count - 1)
        a = b = c = e = zeros(QUARTERS)
        for d in range(dim):
            points = load(group, QUARTERS, d * GROUP)
            step = add(points, splat(rows[row, d]))
            a = fma(step, step, a)
            step = add(points, splat(rows[second, d]))
            b = fma(step, step, b)
            step = add(points, splat(rows[third, d]))
            c = fma(step, step, c)
            step = add(points, splat(rows[fourth, d]))
            e = fma(step, step, e)
        store(out, QUARTERS, row * GROUP, a)
        store(out, QUARTERS, (row + 1) * GROUP, b)
        store(out, QUARTERS, (row + 2) * GROUP, c)
        store(out, QUARTERS, (row + 3) * GROUP, e)


@kernel
def all_costs(
    packed: np.ndarray, first: int, last: int, rows: np.ndarray, manhattan: bool, out: np.ndarray
) -> None:
    costs = np.empty((ROWS, GROUP), np.float32)
    for group in range(first, last):
        for start in range(0, len(rows), ROWS):
            block = rows[start : start + ROWS]
            tile(packed[group], block, manhattan, costs)
            for row in range(len(block)):
                store(out[start + row], QUARTERS, group * GROUP, load(costs, QUARTERS, row * GROUP))


@kernel
def best_two(
    packed: np.ndarray,
    first: int,
    last: int,
    rows: np.ndarray,
    manhattan: bool,
    labels: np.ndarray,
    bests: np.ndarray,
    seconds: np.ndarray,
) -> None:
    """Each point's nearest row and two lowest costs, into (groups, 64) arrays that start at infinity."""
    costs = np.empty((ROWS, GROUP), np.float32)
    for group in range(first, last):
        label, best, second = labels[group], bests[group], seconds[group]
        for start in range(0, len(rows), ROWS):
            block = rows[start : start + ROWS]
            tile(packed[group], block, manhattan, costs)
            for row in range(len(block)):
                number = np.int32(start + row)
                for lane in range(len(best)):
                    cost, low, next_low, old = costs[row, lane], best[lane], second[lane], label[lane]
                    high = low if cost < low else cost
                    second[lane] = high if high < next_low else next_low
                    label[lane] = number if cost < low else old
                    best[lane] = cost if cost < low else low


@kernel
def transfer(
    points: np.ndarray,
    picks: np.ndarray,
    new: np.ndarray,
    labels: np.ndarray,
    sums: np.ndarray,
    sizes: np.ndarray,
) -> int:
    """Give the picked points `new` labels, keeping each cluster's sum and size. Returns how many moved."""
    moved = 0
    for at in range(len(picks)):
        source, target = labels[picks[at]], new[at]
        if source != target:
            row = points[picks[at]]
            if source >= 0:
                sizes[source] -= 1
                for d in range(len(row)):
                    sums[source, d] -= row[d]
            sizes[target] += 1
            for d in range(len(row)):
                sums[target, d] += row[d]
            labels[picks[at]] = target
            moved += 1
    return moved


@kernel
def own_costs(
    points: np.ndarray, labels: np.ndarray, centres: np.ndarray, manhattan: bool, out: np.ndarray
) -> None:
    for row in range(len(points)):
        total, centre = 0.0, centres[labels[row]]
        for d in range(points.shape[1]):
            step = points[row, d] - centre[d]
            total += abs(step) if manhattan else step * step
        out[row] = total


@kernel
def separations(
    packed: np.ndarray,
    first: int,
    last: int,
    rows: np.ndarray,
    starts: np.ndarray,
    own: np.ndarray,
    manhattan: bool,
    root: bool,
    out: np.ndarray,
) -> None:
    """For rows sorted by cluster, and packed points of the clusters `own`, fill the (groups, 4, 64) `out`.

    It gets the sum of distances within the own cluster, the lowest mean distance to another one, and the
    farthest distance within and the nearest outside. Distances are costs, or their roots.
    """
    costs, sums = np.empty((ROWS, GROUP), np.float32), np.empty(GROUP, np.float64)
    farthest, nearest = np.empty(GROUP, np.float32), np.empty(GROUP, np.float32)
    partial, width = np.zeros(GROUP, np.float32), own.shape[1]
    for cluster in range(len(starts) - 1):
        members = rows[starts[cluster] : starts[cluster + 1]]
        for group in range(first, last):
            for lane in range(GROUP):
                sums[lane], farthest[lane], nearest[lane] = 0, 0, np.inf
            for start in range(0, len(members), ROWS):
                block = members[start : start + ROWS]
                tile(packed[group], block, manhattan, costs)
                for row in range(len(block)):
                    for lane in range(width if root else 0):
                        costs[row, lane] = np.sqrt(costs[row, lane])
                    for lane in range(width):
                        length, far, near = costs[row, lane], farthest[lane], nearest[lane]
                        partial[lane] += length
                        farthest[lane] = length if length > far else far
                        nearest[lane] = length if length < near else near
                for lane in range(width):
                    sums[lane] += partial[lane]
                    partial[lane] = 0
            for lane in range(GROUP):
                if own[group, lane] == cluster:
                    out[group, 0, lane], out[group, 2, lane] = sums[lane], farthest[lane]
                else:
                    out[group, 1, lane] = min(out[group, 1, lane], sums[lane] / len(members))
                    out[group, 3, lane] = min(out[group, 3, lane], nearest[lane])
