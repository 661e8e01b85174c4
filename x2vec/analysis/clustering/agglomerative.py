"""Agglomerative clustering. Under cosine, Ward and centroid linkage are Euclidean on unit vectors."""

import numpy as np

from x2vec.analysis.clustering import linkage
from x2vec.analysis.clustering.distances import PackedPoints, means_and_costs
from x2vec.analysis.clustering.fit import Fit
from x2vec.analysis.clustering.geometry import distinct
from x2vec.analysis.clustering.lloyd import partition
from x2vec.analysis.clustering.settings import AgglomerativeSettings
from x2vec.analysis.clustering.tree import cut
from x2vec.compute import memory
from x2vec.core import progress

_FIRST_STAGE = 4096
_FIRST_STAGE_PASSES = 3
_MEMORY_SHARE = 0.5
_LINEAR = ("ward", "single", "centroid")


def _first_stage(count: int, settings: AgglomerativeSettings) -> int | None:
    """How many small clusters to link in place of the points, if any."""
    if settings.first_stage:
        return settings.first_stage if settings.first_stage < count else None
    needed = linkage.matrix_bytes(count)
    if settings.linkage in _LINEAR or needed <= _MEMORY_SHARE * memory.available_memory():
        return None
    progress.notice(
        f"Exact {settings.linkage} linkage would take {needed / 1e9:.3g} GB, over half of the free memory. "
        "Ward, single and centroid linkage stay exact at any size."
    )
    return max(_FIRST_STAGE, 0 if settings.k == "auto" else 2 * settings.k)


def build_tree(points: np.ndarray, settings: AgglomerativeSettings) -> tuple[np.ndarray, int | None]:
    """scipy's linkage matrix, and the clusters in its first stage. Their members merge at height 0."""
    distance, threads, units = settings.distance, settings.threads, distinct(points)[1]
    if stage := _first_stage(int(units.max()) + 1, settings):
        with progress.task("First stage", None, "passes") as task:
            packed = PackedPoints(points, distance, threads)
            units = partition(packed, stage, settings.seed, 1, _FIRST_STAGE_PASSES, task).nearest.labels
        stage = int(units.max()) + 1
    _, leaders, sizes = np.unique(units, return_index=True, return_counts=True)
    centres, costs = (
        means_and_costs(points, units, distance) if stage else (points[leaders], np.zeros(len(points)))
    )
    if len(centres) == 1:
        pairs, heights = np.empty((0, 2), np.int64), np.empty(0)
    elif settings.linkage == "ward":
        pairs, heights = linkage.ward(centres, sizes, threads)
    elif settings.linkage == "centroid":
        pairs, heights = linkage.centroid(centres, sizes, threads)
    elif settings.linkage == "single":
        pairs, heights = linkage.single(centres, distance, threads)
    else:
        what, alternative = f"Linking {len(centres):,} points", "Use a smaller --first-stage."
        memory.require_memory(linkage.matrix_bytes(len(centres)), what, alternative)
        variances = np.bincount(units, costs) / sizes
        pairs, heights = linkage.by_matrix(centres, sizes, variances, settings.linkage, distance, threads)
    pairs = np.concatenate([np.column_stack([np.arange(len(points)), leaders[units]]), leaders[pairs]])
    return linkage.joined(len(points), pairs, np.concatenate([np.zeros(len(points)), heights]))[0], stage


def fit(points: np.ndarray, settings: AgglomerativeSettings) -> Fit:
    tree, stage = build_tree(points, settings)
    return cut(tree, settings, stage)
