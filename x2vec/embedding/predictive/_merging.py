"""Combining the changes that several workers made to their own copies of a word2vec model.

Averaging them throws most of the learning away, and adding them diverges. Which is right differs by row and
by direction. Near its optimum a row's loss is a quadratic, so along an axis of curvature c, steps at a summed
rate r close the share 1 - exp(-h) of the gap, with h = r c. One machine that took all n workers' steps would
close 1 - exp(-n h). So the sum of their changes is scaled by

    (1 - exp(-n h)) / (n (1 - exp(-h)))

which is 1 for a rare key along a flat axis, and 1 / n for a frequent key along a steep one. The curvature of
an input row is about the second moment of the outputs that it meets, and the other way round: the sigmoid's
slopes over one positive and its negatives add up to about 1.
"""

import numpy as np

from x2vec.compute.threads import spans

_BLOCK_CELLS = 1 << 19
# Of the summed slopes, the part that the positive example has.
_POSITIVE_SHARE = 1 / 3


def merge_changes(
    weights: np.ndarray,
    change: np.ndarray,
    workers: int,
    tokens: np.ndarray,
    noise: np.ndarray,
    exposure: float,
) -> None:
    """Add the summed `change` of `workers` to `weights`, both (2, keys, dim): inputs, then outputs.

    `tokens` and `noise` are each key's share of the tokens after subsampling, and of the negatives.
    `exposure` is the rate summed over all the pairs that one worker learnt from.
    """
    shares = np.stack([tokens, _POSITIVE_SHARE * tokens + (1 - _POSITIVE_SHARE) * noise]).astype(np.float32)
    blocks = spans(weights.shape[1], _BLOCK_CELLS // weights.shape[2] + 1)

    def moment(side: int) -> np.ndarray:
        total = np.zeros((weights.shape[2],) * 2)
        for rows in blocks:
            scaled = (weights[side, rows] + change[side, rows] / workers) * np.sqrt(shares[side, rows, None])
            total += scaled.T @ scaled
        return total

    moments = np.stack([moment(1), moment(0)])
    if not np.isfinite(moments).all():  # divergence, which the caller reports
        weights += change
        return
    curvatures, axes = (part.astype(np.float32) for part in np.linalg.eigh(moments))
    for side in range(2):
        for rows in blocks:
            h = np.maximum(np.outer(shares[side, rows] * np.float32(exposure), curvatures[side]), 1e-6)
            along = change[side, rows] @ axes[side] * (np.expm1(-workers * h) / (workers * np.expm1(-h)))
            weights[side, rows] += along @ axes[side].T
