"""How well clusters agree with known groups. With scikit-learn, `--stored --compare` takes twice as long."""

from typing import NamedTuple

import numpy as np


class Agreement(NamedTuple):
    adjusted_rand: float
    normalized_mutual_information: float  # by the arithmetic mean of the two entropies
    purity: float
    commonest: dict[int, tuple[int, float]]  # for each cluster, its largest group and that group's share


def _pairs(counts: np.ndarray) -> int:
    return int((counts * (counts - 1) // 2).sum())


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def agreement(clusters: np.ndarray, groups: np.ndarray) -> Agreement:
    """Between two non-empty arrays of numbers from 0."""
    width = int(groups.max()) + 1
    cells, counts = np.unique(clusters.astype(np.int64) * width + groups, return_counts=True)
    sizes, group_sizes = np.bincount(clusters), np.bincount(groups)
    ours, theirs = _pairs(sizes), _pairs(group_sizes)
    expected = ours * theirs / max(_pairs(np.array([len(clusters)])), 1)
    room = (ours + theirs) / 2 - expected
    entropies = _entropy(sizes) + _entropy(group_sizes)
    order = counts.argsort(kind="stable")
    largest = {
        cell // width: (cell % width, count)
        for cell, count in zip(cells[order].tolist(), counts[order].tolist(), strict=True)
    }
    return Agreement(
        (_pairs(counts) - expected) / room if room else 1.0,
        max(2 - 2 * _entropy(counts) / entropies, 0.0) if entropies else 1.0,
        sum(count for _, count in largest.values()) / len(clusters),
        {cluster: (group, count / int(sizes[cluster])) for cluster, (group, count) in largest.items()},
    )
