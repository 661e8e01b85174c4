"""How good a clustering is, by its own distances."""

from typing import Any

import numpy as np

from x2vec.analysis.clustering import _distances
from x2vec.analysis.clustering.distances import PackedPoints, fixed, means_and_costs
from x2vec.analysis.clustering.geometry import sample, to_distances
from x2vec.compute.threads import spans

# The silhouette and Dunn's index compare each point with all. Above this many, they compare a sample with
# about as many, drawn evenly from the clusters and at least so many from each.
_EXACT, _SAMPLE, _LEAST_OF_EACH = 10_000, 1024, 256


def separation(sampled: PackedPoints, labels: np.ndarray) -> tuple[float | None, float | None]:
    """The mean silhouette and Dunn's index, as seen from the packed's picks. None where undefined.

    `labels` covers all the packed's points, and leaves no number unused.
    """
    sizes = np.bincount(labels)
    if len(sizes) < 2:
        return None, None
    rows = fixed(sampled.points.take(labels.argsort(kind="stable"), axis=0))
    starts, own = np.concatenate([[0], sizes.cumsum()]), labels[sampled.picks]
    lanes = np.resize(own, (sampled.groups, _distances.GROUP)).astype(np.int32)
    out = np.full((sampled.groups, 4, _distances.GROUP), np.inf)
    form = sampled.manhattan, sampled.distance not in ("cosine", "manhattan")
    sampled.run(
        lambda *span: _distances.separations(sampled.packed, *span, rows, starts, lanes, *form, out),
        len(rows),
    )
    within, beside, farthest, nearest = out.transpose(1, 0, 2).reshape(4, -1)[:, : len(sampled)]
    within = within / np.maximum(sizes[own] - 1, 1)
    scores = (beside - within) / np.maximum(np.maximum(within, beside), np.finfo(float).tiny)
    dunn = float(nearest.min() / farthest.max()) if farthest.any() else None
    return float(np.where(sizes[own] > 1, scores, 0).mean()), dunn


def _davies_bouldin(means: np.ndarray, radii: np.ndarray, distance: str, threads: int | None) -> float:
    means = means - means.mean(axis=0)
    packed, worst = PackedPoints(means, distance, threads), []
    for span in spans(len(means), max(2**22 // len(means), 1)):
        apart = to_distances(packed.costs(means[span]), distance)
        worst.append(((radii[span, None] + radii) / np.where(apart > 0, apart, np.inf)).max(axis=1))
    return float(np.concatenate(worst).mean())


def _compared_rows(labels: np.ndarray, picks: np.ndarray, seed: int) -> np.ndarray:
    """Rising rows: the picks, and enough of each cluster to give the mean distance to it."""
    sizes = np.bincount(labels)
    chances = max(_EXACT / len(sizes), _LEAST_OF_EACH) / sizes
    drawn = np.random.default_rng([seed, 1]).random(len(labels)) < chances[labels]
    drawn[picks] = True
    return np.flatnonzero(drawn)


def measure(
    points: np.ndarray, labels: np.ndarray, distance: str, seed: int = 0, threads: int | None = None
) -> tuple[dict[str, Any], np.ndarray]:
    """The quality figures, and each point's float32 distance from the mean of its cluster.

    `sampled` counts the points behind the silhouette and Dunn's index, or is None if all were used.
    """
    labels = ((np.bincount(labels) > 0).cumsum() - 1)[labels]
    picks = sample(len(points), _EXACT if len(points) <= _EXACT else _SAMPLE, seed)
    seen = _compared_rows(labels, picks, seed)
    sampled = PackedPoints(points[seen], distance, threads, seen.searchsorted(picks))
    silhouette, dunn = separation(sampled, labels[seen])
    straight = "manhattan" if distance == "manhattan" else "euclidean"  # a mean is no unit vector
    means, costs = means_and_costs(points, labels, straight)
    remoteness = to_distances(costs, straight)
    radii = np.bincount(labels, remoteness) / np.bincount(labels)
    return {
        "silhouette": silhouette,
        "dunn": dunn,
        "davies_bouldin": _davies_bouldin(means, radii, straight, threads) if len(means) > 1 else None,
        "sampled": len(picks) if len(picks) < len(points) and len(means) > 1 else None,
    }, remoteness.astype(np.float32)
