"""The probabilities with which each point picks its neighbours, which t-SNE tries to keep."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from x2vec.compute.threads import in_threads, spans
from x2vec.indexing.graph import as_sparse


def conditional(distances: np.ndarray, perplexity: float, threads: int | None = None) -> np.ndarray:
    """(n, k) float32 Gaussian weights of ascending distances. Each row sums to 1 and has that perplexity."""
    target, out = np.float32(np.log(perplexity)), np.empty(distances.shape, np.float32)

    def work(span: slice) -> None:
        block = distances[span] / np.maximum(distances[span, -1:], 1e-37)
        gaps = block**2 - block[:, :1] ** 2
        gaps /= np.maximum(gaps[:, -1:], 1e-37)
        log_precision = np.full((len(gaps), 1), 6, np.float32)
        for step in 6 * 0.5 ** np.arange(16, dtype=np.float32):  # bisection between -6 and 18
            exponents = np.minimum(gaps * np.exp(log_precision), 40)
            weights = np.exp(-exponents)
            total = weights.sum(axis=1)
            entropy = np.log(total) + np.vecdot(weights, exponents) / total
            log_precision += np.where(entropy > target, step, -step)[:, None]
        out[span] = weights / total[:, None]

    list(in_threads(work, spans(len(distances), 2048), threads))
    return out


def halved(rows: np.ndarray, weights: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """Half the `conditional` weights as a matrix, to add to its transpose; and the order of its points.

    Neighbours are numbered close together, so that the optimiser finds them in the cache.
    """
    nearest = as_sparse(rows[:, :4], weights[:, :4] + 1)
    order = reverse_cuthill_mckee(nearest + nearest.T, symmetric_mode=True)
    half, places = as_sparse(rows, weights), np.argsort(order).astype(np.int32)
    for span in spans(len(rows), 2**14):  # in place, since these are the largest arrays of a map
        half.indices.reshape(rows.shape)[span] = places[rows[order[span]]]
        half.data.reshape(rows.shape)[span] = weights[order[span]] / 2
    return half, order
