"""What a clustering method returns."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Fit:
    labels: np.ndarray  # (n,) int32
    by_cluster: dict[str, np.ndarray] = field(default_factory=dict)  # model arrays with a row per cluster
    model: dict[str, np.ndarray] = field(default_factory=dict)  # its other arrays
    report: dict[str, Any] = field(default_factory=dict)  # plain JSON values
    curve: list[dict[str, Any]] = field(default_factory=list)  # the scores of each k that was considered
    confidence: np.ndarray | None = None  # (n,) probability of each point's own cluster

    def by_size(self) -> Self:
        """Numbered from 0 by falling size, ties by first member, and without empty clusters."""
        sizes, runs = np.bincount(self.labels), np.flatnonzero(np.diff(self.labels, prepend=-1))
        first, numbers = np.full(len(sizes), len(self.labels)), np.zeros(len(sizes), np.int32)
        np.minimum.at(first, self.labels[runs], runs)
        order = np.lexsort((first, -sizes))[: np.count_nonzero(sizes)]
        numbers[order] = np.arange(len(order))
        by_cluster = {name: rows[order] for name, rows in self.by_cluster.items()}
        return replace(self, labels=numbers[self.labels], by_cluster=by_cluster)
