"""Kernels of agglomerative clustering."""

import numpy as np

from x2vec.analysis.clustering._distances import GROUP, ROWS, tile
from x2vec.compute.jit import inline, kernel
from x2vec.compute.lanes import prefetch

# A float32 cost passes the screen if it is within these of the best: a share for the rounding of the sum,
# and a multiple of the query's squared length for the rounding of the coordinates.
_SHARE, _LENGTHS = 1.002, 2e-11
_AHEAD = 32


@kernel
def nearest_outside(
    packed: np.ndarray,
    weights: np.ndarray,
    owners: np.ndarray,
    targets: np.ndarray,
    exact: np.ndarray,
    queries: np.ndarray,
    rounded: np.ndarray,
    query_weights: np.ndarray,
    query_owners: np.ndarray,
    manhattan: bool,
    partners: np.ndarray,
    costs: np.ndarray,
) -> None:
    """For each query, the target of another owner with the least `cost / (its weight + the query's)`.

    `targets` (groups, 64) names the packed's points, and `queries` the `rounded` ones, as rows of `exact`.
    Float32 only screens: the choice is made in float64. Ties go to the least XOR of the two row numbers,
    which both sides see alike, so that equidistant points pair off instead of all choosing one.
    """
    screened = np.empty((ROWS, GROUP), np.float32)
    slack, rough = np.empty(len(queries), np.float32), np.empty(weights.shape[1], np.float32)
    for at in range(len(queries)):
        size = 0.0
        for value in exact[queries[at]]:
            size += abs(value) * 2e-7 if manhattan else value * value * _LENGTHS
        slack[at], costs[queries[at]] = size + 1e-37, np.inf
    for group in range(len(packed)):
        for lane in range(len(rough)):
            rough[lane] = weights[group, lane]
        for start in range(0, len(queries), ROWS):
            block = rounded[start : start + ROWS]
            tile(packed[group], block, manhattan, screened)
            for row in range(len(block)):
                query, owner, spare = queries[start + row], query_owners[start + row], slack[start + row]
                bound, weight = np.float32(costs[query] * _SHARE), np.float32(query_weights[start + row])
                passed = False
                for lane in range(len(rough)):
                    near = screened[row, lane] <= bound * (weight + rough[lane]) + spare
                    passed |= near & (owners[group, lane] != owner)
                if not passed:
                    continue
                for lane in range(GROUP):
                    divisor = query_weights[start + row] + weights[group, lane]
                    if screened[row, lane] > costs[query] * _SHARE * divisor + spare:
                        continue
                    if owners[group, lane] == owner:
                        continue
                    target, cost = targets[group, lane], 0.0
                    for d in range(exact.shape[1]):
                        step = exact[query, d] - exact[target, d]
                        cost += abs(step) if manhattan else step * step
                    cost /= divisor
                    if cost < costs[query] or (
                        cost == costs[query] and query ^ target < query ^ partners[query]
                    ):
                        partners[query], costs[query] = target, cost


@kernel
def merge_closest(
    matrix: np.ndarray,
    offsets: np.ndarray,
    live: np.ndarray,
    sizes: np.ndarray,
    partners: np.ndarray,
    bounds: np.ndarray,
    complete: bool,
    pairs: np.ndarray,
    heights: np.ndarray,
) -> None:
    """Make the next `len(pairs)` merges (Muellner 2011's generic algorithm, with Lance-Williams updates).

    The distance of i < j is `matrix[offsets[i] + j]`. `bounds[i]` is at most the least in row i, and is it if
    `partners[i]` still lies that far. `live` lists the clusters in order, and loses one with each merge.
    """
    for merge in range(len(pairs)):
        left = len(live) - merge
        while True:
            at, height = 0, np.inf
            for place in range(left):
                if bounds[live[place]] < height:
                    at, height = place, bounds[live[place]]
            a = live[at]
            b = partners[a]
            if b > a and sizes[b] > 0 and matrix[offsets[a] + b] == height:
                break
            _search_row(matrix, offsets[a], live[at + 1 : left], a, partners, bounds)
        part = sizes[a] / (sizes[a] + sizes[b])
        pairs[merge, 0], pairs[merge, 1], heights[merge] = a, b, height
        sizes[a], sizes[b] = 0, sizes[a] + sizes[b]
        after = at
        for place in range(at, left - 1):
            live[place] = live[place + 1]
        for place in range(left - 1):
            i, ahead = live[place], live[min(place + _AHEAD, left - 2)]
            if ahead < b:  # every step down a column would wait for memory
                prefetch(matrix, offsets[ahead], b)
                prefetch(matrix, offsets[ahead], max(a, ahead + 1))
            if i == b:
                at = place
                continue
            cell = offsets[min(i, b)] + max(i, b)
            from_a, from_b = matrix[offsets[min(i, a)] + max(i, a)], matrix[cell]
            matrix[cell] = max(from_a, from_b) if complete else from_b + part * (from_a - from_b)
        # A new distance lies between the two that it replaces, of which a row after a held only one.
        for i in live[after:at]:
            if matrix[offsets[i] + b] < bounds[i]:
                partners[i], bounds[i] = b, matrix[offsets[i] + b]
        _search_row(matrix, offsets[b], live[at + 1 : left - 1], b, partners, bounds)


@inline
def _search_row(
    matrix: np.ndarray, offset: int, later: np.ndarray, row: int, partners: np.ndarray, bounds: np.ndarray
) -> None:
    partner, bound = 0, np.inf
    for other in later:
        if matrix[offset + other] < bound:
            partner, bound = other, matrix[offset + other]
    partners[row], bounds[row] = partner, bound


@inline
def _root(parents: np.ndarray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def join(pairs: np.ndarray, heights: np.ndarray, parents: np.ndarray, tree: np.ndarray) -> None:
    """Join the clusters of each pair of points in turn, unless they are one already, as rows of scipy's tree.

    `parents` starts as the numbers of all 2n - 1 nodes, and ends with the root of each of the n points.
    """
    count, made = len(tree) + 1, 0
    for at in range(len(pairs)):
        a, b = _root(parents, pairs[at, 0]), _root(parents, pairs[at, 1])
        if a != b:
            size = (1 if a < count else tree[a - count, 3]) + (1 if b < count else tree[b - count, 3])
            tree[made, 0], tree[made, 1], tree[made, 2], tree[made, 3] = (
                min(a, b),
                max(a, b),
                heights[at],
                size,
            )
            parents[a] = parents[b] = count + made
            made += 1
    for point in range(count):
        parents[point] = _root(parents, point)
