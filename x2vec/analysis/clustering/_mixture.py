"""Kernels of the Gaussian mixture."""

import numpy as np

from x2vec.analysis.clustering._distances import GROUP, QUARTERS
from x2vec.compute.jit import kernel
from x2vec.compute.lanes import add, fma, load, splat, store, zeros

# A component this far below the best in log-density has a share that float32 cannot add to 1.
_NEGLIGIBLE = -18.0


@kernel
def expect(
    packed: np.ndarray,
    first: int,
    last: int,
    means: np.ndarray,
    whitening: np.ndarray,
    offsets: np.ndarray,
    shares: np.ndarray,
    likelihoods: np.ndarray,
) -> None:
    """Fill each point's (k, groups, 64) shares of the components, and its (groups, 64) log-likelihood.

    A component's log-density is `offset - |W (x - mean)|^2 / 2`. `means` is (k, 2, dim): the float32 value
    and what it lacks. `whitening` holds each lower triangular W, its rows padded to a multiple of four; or
    each diagonal, as (k, 1, dim); or one W for all.
    """
    k, dim = len(means), packed.shape[1]
    steps, squares = np.empty((dim, GROUP), np.float32), np.empty((k, GROUP), np.float32)
    for group in range(first, last):
        points = packed[group]
        for j in range(k):
            w, total = whitening[min(j, len(whitening) - 1)], zeros(QUARTERS)
            for d in range(dim):
                step = add(
                    add(load(points, QUARTERS, d * GROUP), splat(means[j, 0, d])), splat(means[j, 1, d])
                )
                if len(w) == 1:
                    step = fma(step, splat(w[0, d]), zeros(QUARTERS))
                    total = fma(step, step, total)
                else:
                    store(steps, QUARTERS, d * GROUP, step)
            for row in range(0, len(w) - 1, 4):
                a = b = c = e = zeros(QUARTERS)
                for d in range(min(row + 4, dim)):
                    step = load(steps, QUARTERS, d * GROUP)
                    a, b = fma(step, splat(w[row, d]), a), fma(step, splat(w[row + 1, d]), b)
                    c, e = fma(step, splat(w[row + 2, d]), c), fma(step, splat(w[row + 3, d]), e)
                total = fma(a, a, fma(b, b, fma(c, c, fma(e, e, total))))
            store(squares, QUARTERS, j * GROUP, total)
        for lane in range(GROUP):
            best, mass = -np.inf, 0.0
            for j in range(k):
                if not squares[j, lane] < 1e38:  # so far away that it overflowed
                    squares[j, lane] = 1e38
                best = max(best, offsets[j] - 0.5 * squares[j, lane])
            for j in range(k):
                below = offsets[j] - 0.5 * squares[j, lane] - best
                squares[j, lane] = np.exp(min(below, 0.0)) if below > _NEGLIGIBLE else 0.0
                mass += squares[j, lane]
            likelihoods[group, lane], scale = best + np.log(mass), np.float32(1 / mass)
            for j in range(k):
                shares[j, group, lane] = squares[j, lane] * scale


@kernel
def gather(
    points: np.ndarray, shares: np.ndarray, start: int, origin: np.ndarray, out: np.ndarray
) -> tuple[int, int]:
    """Fill `out` with `sqrt(share) * (x - origin, 1)` for the points from `start` that have a share.

    The product of these float64 rows with themselves holds the weight, the sum and the scatter at once.
    Returns the rows filled and the point to go on from.
    """
    filled, dim = 0, len(origin)
    for row in range(start, len(points)):
        if shares[row] > 0:
            if filled == len(out):
                return filled, row
            weight = np.sqrt(np.float64(shares[row]))
            for d in range(dim):
                out[filled, d] = (points[row, d] - origin[d]) * weight
            out[filled, dim] = weight
            filled += 1
    return filled, len(points)
