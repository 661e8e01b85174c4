"""How good a clustering is, by its own distances."""

from typing import Any

import numpy as np

from x2vec.analysis.clustering import _distances
from x2vec.analysis.clustering.distances import Panel, fixed, spread
from x2vec.analysis.clustering.geometry import sample, to_distances
from x2vec.compute.threads import spans

# The silhouette and Dunn's index compare each point with all, or above this many only a sample with all.
_EXACT, _SAMPLE = 10_000, 1024


def separation(judges: Panel, labels: np.ndarray) -> tuple[float | None, float | None]:
    """The mean silhouette and Dunn's index, as seen from the panel's picks. None where undefined.

    `labels` covers all the panel's points, and leaves no number unused.
    """
    sizes = np.bincount(labels)
    if len(sizes) < 2:
        return None, None
    rows = fixed(judges.points.take(labels.argsort(kind="stable"), axis=0))
    starts, own = np.concatenate([[0], sizes.cumsum()]), labels[judges.picks]
    lanes = np.resize(own, (judges.groups, _distances.GROUP)).astype(np.int32)
    out = np.full((judges.groups, 4, _distances.GROUP), np.inf)
    form = judges.manhattan, judges.distance not in ("cosine", "manhattan")
    judges.run(
        lambda *span: _distances.separations(judges.packed, *span, rows, starts, lanes, *form, out), len(rows)
    )
    within, beside, farthest, nearest = out.transpose(1, 0, 2).reshape(4, -1)[:, : len(judges)]
    within = within / np.maximum(sizes[own] - 1, 1)
    scores = (beside - within) / np.maximum(np.maximum(within, beside), np.finfo(float).tiny)
    dunn = float(nearest.min() / farthest.max()) if farthest.any() else None
    return float(np.where(sizes[own] > 1, scores, 0).mean()), dunn


def _davies_bouldin(means: np.ndarray, radii: np.ndarray, distance: str, threads: int | None) -> float:
    means = means - means.mean(axis=0)
    panel, worst = Panel(means, distance, threads), []
    for span in spans(len(means), max(2**22 // len(means), 1)):
        apart = to_distances(panel.costs(means[span]), distance)
        worst.append(((radii[span, None] + radii) / np.where(apart > 0, apart, np.inf)).max(axis=1))
    return float(np.concatenate(worst).mean())


def measure(
    points: np.ndarray, labels: np.ndarray, distance: str, seed: int = 0, threads: int | None = None
) -> tuple[dict[str, Any], np.ndarray]:
    """The quality figures, and each point's float32 distance from the mean of its cluster.

    `sampled` counts the points behind the silhouette and Dunn's index, or is None if all were used.
    """
    labels = np.unique(labels, return_inverse=True)[1]
    picks = sample(len(points), _EXACT if len(points) <= _EXACT else _SAMPLE, seed)
    silhouette, dunn = separation(Panel(points, distance, threads, picks), labels)
    straight = "manhattan" if distance == "manhattan" else "euclidean"  # a mean is no unit vector
    means, costs = spread(points, labels, straight)
    remoteness = to_distances(costs, straight)
    radii = np.bincount(labels, remoteness) / np.bincount(labels)
    return {
        "silhouette": silhouette,
        "dunn": dunn,
        "davies_bouldin": _davies_bouldin(means, radii, straight, threads) if len(means) > 1 else None,
        "sampled": len(picks) if len(picks) < len(points) and len(means) > 1 else None,
    }, remoteness.astype(np.float32)
