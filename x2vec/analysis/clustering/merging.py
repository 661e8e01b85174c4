"""A start for a mixture of long or flat Gaussians, which k-means would cut across.

Many small pieces are merged, each time the two that lose the least likelihood as one Gaussian (after Fraley
1998). Like the mixture itself, this does not depend on the scale or the rotation of the coordinates.
"""

import numpy as np

from x2vec.analysis.clustering.distances import PackedPoints
from x2vec.analysis.clustering.lloyd import partition
from x2vec.analysis.clustering.mixture import moments

_PIECES_FOR_EACH, _MOST_PIECES = 12, 96
_MOST_WORK = 3e8  # a determinant for each pair of pieces


def merged_labels(packed: PackedPoints, k: int, seed: int) -> np.ndarray | None:
    """Each point's group among `k`. None if there are too few points, or too many coordinates."""
    count, dim = packed.points.shape
    pieces = min(
        _PIECES_FOR_EACH * k, _MOST_PIECES, count // (2 * dim + 2), int((_MOST_WORK / dim**3) ** 0.5)
    )
    if k < 2 or pieces < 3 * k:
        return None
    centred = packed.points - packed.points.mean(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh(centred.T @ centred / count)
    scales = np.maximum(variances, 1e-10 * variances.max() or 1) ** -0.5
    whitened = PackedPoints((centred @ axes * scales).astype(np.float32), threads=packed.threads)
    centres, nearest, _ = partition(whitened, pieces, seed, 1, iterations=10)
    if len(centres) <= k:
        return None
    shares = (nearest.labels == np.arange(len(centres))[:, None]).astype(np.float32)
    return _merge(*moments(whitened, shares, centres.astype(np.float64), True), k)[nearest.labels]


def _merge(counts: np.ndarray, means: np.ndarray, scatters: np.ndarray, k: int) -> np.ndarray:
    """The group of each piece."""
    # The mean scatter of one point, added to every group, keeps a thin piece from looking certain.
    prior = scatters.sum(axis=0) / counts.sum() + 1e-9 * np.eye(means.shape[1])

    def cost(count: np.ndarray, scatter: np.ndarray) -> np.ndarray:
        return count * np.linalg.slogdet((scatter + prior) / (count[:, None, None] + 1))[1]

    def joined_with(one: int) -> tuple[np.ndarray, np.ndarray]:
        totals, apart = counts + counts[one], means - means[one]
        between = (counts * counts[one] / totals)[:, None, None] * apart[:, :, None] * apart[:, None]
        return totals, scatters + scatters[one] + between

    groups, own = np.arange(len(counts)), cost(counts, scatters)
    losses = np.array([cost(*joined_with(one)) for one in range(len(counts))]) - own - own[:, None]
    np.fill_diagonal(losses, np.inf)
    for _ in range(len(counts) - k):
        a, b = divmod(int(losses.argmin()), len(counts))
        totals, joined = joined_with(a)
        means[a] += (means[b] - means[a]) * counts[b] / totals[b]
        counts[a], scatters[a], own[a] = totals[b], joined[b], own[a] + own[b] + losses[a, b]
        groups[groups == b] = a
        losses[b], losses[:, b] = np.inf, np.inf
        losses[a] = losses[:, a] = np.where(np.isinf(losses[a]), np.inf, cost(*joined_with(a)) - own - own[a])
    return np.unique(groups, return_inverse=True)[1]
