"""The kernel of stress majorisation (SMACOF; de Leeuw 1977)."""

import numpy as np

from x2vec.compute.jit import kernel


@kernel
def majorise(
    own: np.ndarray, others: np.ndarray, targets: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> float:
    """out[i] = sum of w t (own[i] - other) / d over the others, d away. Returns the sum of w (t - d)².

    All are float32: `own` and `out` (n, dim), `others` (dim, m), `targets` (n, m), `weights` (n or 1, m).
    """
    dim, count = others.shape
    ratios, stress = np.empty(count, np.float32), 0.0
    for i in range(len(own)):
        target, weight = targets[i], weights[min(i, len(weights) - 1)]
        for j in range(count):
            ratios[j] = 0
        for axis in range(dim):
            here, there = own[i, axis], others[axis]
            for j in range(count):
                ratios[j] += (here - there[j]) * (here - there[j])
        error = np.float32(0)
        for j in range(count):
            distance = np.sqrt(ratios[j])
            error += weight[j] * (target[j] - distance) * (target[j] - distance)
            ratios[j] = weight[j] * target[j] / max(distance, np.float32(1e-12))
        stress += float(error)
        for axis in range(dim):
            here, there, total = own[i, axis], others[axis], np.float32(0)
            for j in range(count):
                total += ratios[j] * (here - there[j])
            out[i, axis] = total
    return stress
