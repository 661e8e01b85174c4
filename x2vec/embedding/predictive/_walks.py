"""Random walks on a CSR graph whose rows are sorted.

node2vec's bias depends on the last two nodes, and tables for it would take the sum of the squared degrees.
Instead a step is proposed by weight alone, and accepted in proportion to its bias.
"""

import numpy as np

from x2vec.compute.jit import inline, kernel
from x2vec.compute.random import advance, below, seeded


@inline
def _uniform(state: np.uint64) -> float:
    return np.int64(state >> np.uint64(11)) / 2.0**53


@inline
def _first_above(values: np.ndarray, low: int, high: int, value: float) -> int:
    """The first place in the rising `values[low : high + 1]` that exceeds `value`, or else `high`."""
    while low < high:
        middle = (low + high) >> 1
        above = values[np.uint64(middle)] > value
        low, high = (low if above else middle + 1), (middle if above else high)
    return low


@inline
def _bias(indptr: np.ndarray, indices: np.ndarray, last: int, node: int, back: float, away: float) -> float:
    if node == last:
        return back
    if away == 1:
        return 1.0
    place = _first_above(indices, indptr[last], indptr[last + 1] - 1, node - 1)
    return 1.0 if indices[place] == node else away


@kernel
def accumulate_rows(indptr: np.ndarray, weights: np.ndarray) -> None:
    """Replace each weight by the sum of its row up to it."""
    for row in range(len(indptr) - 1):
        for at in range(indptr[row] + 1, indptr[row + 1]):
            weights[at] += weights[at - 1]


@kernel
def walk(
    indptr: np.ndarray,
    indices: np.ndarray,
    sums: np.ndarray,
    back: float,
    away: float,
    seed: int,
    out: np.ndarray,
) -> None:
    """Continue each row of `out` from its first node, stopping at a dead end.

    `sums` are from `accumulate_rows`, or empty for equal weights. `back` is 1/p and `away` 1/q.
    """
    state, weighted = seeded(seed), len(sums) > 0
    least, most = min(back, away, 1.0), max(back, away, 1.0)
    for row in range(len(out)):
        last = node = np.int64(out[row, 0])
        for step in range(1, out.shape[1]):
            start, stop = indptr[node], indptr[node + 1]
            if start == stop:
                break
            for _ in range(8 + stop - start):
                state = advance(state)
                if weighted:
                    edge = _first_above(sums, start, stop - 1, _uniform(state) * sums[stop - 1])
                else:
                    edge = start + below(state, stop - start)
                if step == 1 or least == most:
                    break
                state = advance(state)
                bar = _uniform(state) * most
                if bar < least or bar < _bias(indptr, indices, last, indices[edge], back, away):
                    break
            else:  # so many refusals that it is cheaper to weigh every edge (a reservoir of one)
                total = 0.0
                for at in range(start, stop):
                    weight = sums[at] if weighted else 1.0
                    if weighted and at > start:
                        weight -= sums[at - 1]
                    weight *= _bias(indptr, indices, last, indices[at], back, away)
                    state, total = advance(state), total + weight
                    if _uniform(state) * total < weight:
                        edge = at
            last, node = node, np.int64(indices[edge])
            out[row, step] = node
