"""Cutting a tree, which is scipy's (n - 1, 4) linkage matrix: two nodes, the height and the size."""

from typing import Any

import numpy as np

from x2vec.analysis.clustering.fit import Fit
from x2vec.analysis.clustering.selection import largest_k
from x2vec.analysis.clustering.settings import CutSettings
from x2vec.core import progress


def tops(tree: np.ndarray, k: int) -> np.ndarray:
    """The highest node above each of the 2n - 1 nodes, once the last k - 1 merges are undone."""
    count = len(tree) + 1
    above = np.arange(2 * count - 1)
    above[tree[: count - k, :2].astype(np.int64)] = np.arange(count, 2 * count - k)[:, None]
    while not np.array_equal(above, higher := above[above]):
        above = higher
    return above


def cut(tree: np.ndarray, settings: CutSettings, first_stage: int | None = None) -> Fit:
    """By k, by height, or where the next merge rises by the largest factor. Copies stay together."""
    if first_stage:
        progress.notice(
            f"The tree is approximate: it links {first_stage:,} small k-means clusters, not keys."
        )
    heights = np.maximum.accumulate(tree[:, 2])  # a centroid merge can be lower than the one before it
    # Merging k clusters into k - 1 takes place at falling[k - 2].
    falling, distinct = np.append(heights[::-1], 0), int(np.count_nonzero(heights)) + 1
    most = min(largest_k(settings, first_stage or len(tree) + 1), distinct)
    curve: list[dict[str, Any]] = [
        {"k": k, "height": float(falling[k - 2]), "jump": float(falling[k - 2] / falling[k - 1])}
        for k in range(2, min(most, distinct - 1) + 1)
    ]
    if settings.threshold is not None:
        k = int(np.count_nonzero(heights > settings.threshold)) + 1
    elif settings.k != "auto":
        k = min(settings.k, distinct)
    elif most == distinct:  # a few points, each repeated: the jump from 0 is the largest
        k = distinct
    else:
        k = max(curve, key=lambda row: row["jump"])["k"] if curve else 1
    between = float(falling[max(k - 2, 0)] + falling[k - 1]) / 2
    report = {
        "cut": between if settings.threshold is None else settings.threshold,
        "first_stage": first_stage,
    }
    model = {"tree": tree, "leaves": np.arange(len(tree) + 1)}  # each leaf's place among the keys
    return Fit(tops(tree, k)[: len(tree) + 1], model=model, report=report, curve=curve)
