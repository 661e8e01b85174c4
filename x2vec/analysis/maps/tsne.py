"""t-SNE (van der Maaten and Hinton 2008) on the neighbour graph, and new points placed into its map."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from x2vec.analysis.maps._tsne import attract, descend
from x2vec.analysis.maps.affinities import conditional, halved
from x2vec.analysis.maps.repulsion import Repulsion
from x2vec.analysis.maps.settings import TsneSettings
from x2vec.compute import digests
from x2vec.compute.memory import require_memory
from x2vec.compute.threads import Pool, row_spans, thread_count
from x2vec.core import progress
from x2vec.embedding.features._linear import leading_components
from x2vec.embedding.result import Embedding
from x2vec.indexing.graph import as_sparse, nearest_rows, neighbour_graph

_EARLY_EXAGGERATION = 12  # for the first third of the steps, while clusters form
_START_SPREAD = 1e-4
_HUGE = 300_000  # keys; in a map of more, the exact order of a key's neighbours cannot be seen
_ENTRIES = 400_000  # of the affinities, in one thread's piece of work
_PLACING_PERPLEXITY, _PLACING_NEIGHBOURS, _PLACING_STEPS = 5, 15, 100


def fit(features: np.ndarray, settings: TsneSettings) -> Embedding:
    """Two coordinates for each of the (n, dim) features, which must not all be alike.

    Copies share one point. Each on its own, they would be all of one another's neighbours, and push apart.
    """
    _, firsts, places = np.unique(digests.of_matrix(features), return_index=True, return_inverse=True)
    if len(firsts) == len(features):
        return _fit_distinct(features, settings)
    kept = np.sort(firsts)
    found = _fit_distinct(features[kept], settings)
    return replace(found, vectors=found.vectors[kept.searchsorted(firsts[places])])


def _fit_distinct(features: np.ndarray, settings: TsneSettings) -> Embedding:
    count, threads = len(features), thread_count(settings.threads)
    perplexity = min(settings.perplexity, max((count - 1) / 3, min(0.6 * (count - 1), 4), 1))
    if perplexity < settings.perplexity and "perplexity" in settings.model_fields_set:
        progress.notice(
            f"With {count:,} keys, the perplexity is {perplexity:.3g}, not {settings.perplexity:g}."
        )
    k = min(round(3 * perplexity), count - 1)
    require_memory(36 * count * k, f"t-SNE of {count:,} keys", "Lower --perplexity, or use --method pca.")
    # The neighbours that an index misses are mostly the furthest, which weigh least.
    rows, distances = neighbour_graph(features, "euclidean", k, threads, 0.9 if count < _HUGE else 0.8)
    with progress.task("Weighing neighbours"):
        weights = conditional(distances, perplexity, threads)
        del distances
        affinities, order = halved(rows, weights)
        del rows, weights
        affinities = affinities + affinities.T
    points = _start(features, settings.seed)[order]
    _optimise(points, affinities, settings, threads)
    points -= points.mean(axis=0, dtype=np.float64)
    return Embedding(points[np.argsort(order)], resolved={"perplexity": perplexity})


def _start(features: np.ndarray, seed: int) -> np.ndarray:
    """Principal components keep the large-scale order (Kobak and Berens 2019); noise breaks ties."""
    components = leading_components(features, 2).vectors.astype(np.float64)
    points = np.random.default_rng(seed).standard_normal((len(features), 2)) * 0.01
    points[:, : components.shape[1]] += components / components[:, 0].std()
    return (points * _START_SPREAD).astype(np.float32)


def _attraction(
    affinities: sparse.csr_array, own: np.ndarray, others: np.ndarray, out: np.ndarray
) -> Callable[[slice], None]:
    starts, rows = (
        affinities.indptr.astype(np.int64),
        affinities.indices.astype(np.int32, copy=False).view(np.uint32),
    )

    def work(span: slice) -> None:
        attract(
            starts[span.start : span.stop + 1], rows, affinities.data, own[span], others.ravel(), out[span]
        )

    return work


def _optimise(points: np.ndarray, affinities: sparse.csr_array, settings: TsneSettings, threads: int) -> None:
    """Move `points` down the gradient of the Kullback-Leibler divergence, alike on any threads."""
    count, early = len(points), settings.iterations // 3
    gradient, pieces = np.empty_like(points), row_spans(affinities.indptr, _ENTRIES)
    pull = _attraction(affinities, points, points, gradient)

    def push() -> np.ndarray:
        field = Repulsion(points, max(threads // 2, 1)).at()
        pairs = max(field[:, 2].sum(dtype=np.float64), 1e-6)
        return field.T[:2] * np.float32(count / pairs)

    stages = (early, _EARLY_EXAGGERATION), (settings.iterations - early, settings.exaggeration)
    with progress.task("t-SNE", settings.iterations, "steps") as task, Pool(threads) as pool:
        for steps, exaggeration in stages:
            motion, gains = np.zeros(points.size, np.float32), np.ones(points.size, np.float32)
            for step in range(steps):
                if step % 10 == 0:
                    _keep_open(points)
                pushing = pool.submit(push)
                list(pool.map(pull, pieces))
                # The affinities sum to n, which makes this a learning rate of n / exaggeration.
                for axis, force in enumerate(pushing.result()):
                    gradient[:, axis] -= force / np.float32(exaggeration)
                descend(points.ravel(), motion, gains, gradient.ravel(), np.float32(5))
                task.advance()


def _keep_open(points: np.ndarray) -> None:
    """Where exaggeration finds no clusters, it shrinks the map to a line or a dot that never opens again."""
    sample = points[:: max(len(points) // 5000, 1)].astype(np.float64)
    variances, axes = np.linalg.eigh(np.cov(sample.T))
    if 0 < variances[0] < _START_SPREAD**2 / 4:
        stretch = np.maximum(_START_SPREAD / np.sqrt(variances), 1)
        points[:] = (points - sample.mean(axis=0)) @ (axes * stretch) @ axes.T


def place(
    features: np.ndarray, points: np.ndarray, new: np.ndarray, threads: int | None = None
) -> np.ndarray:
    """Where `new` features belong in the map that has `features` at `points`. No new point moves another."""
    points = np.array(points, np.float32, order="C")
    rows, distances = nearest_rows(features, "euclidean", new, _PLACING_NEIGHBOURS, threads)
    weights = conditional(distances, min(_PLACING_PERPLEXITY, max(rows.shape[1] / 3, 1)), threads)
    placed, gradient = points[rows[:, 0]], np.empty((len(new), 2), np.float32)
    pull, field = (
        _attraction(as_sparse(rows, weights, len(points)), placed, points, gradient),
        Repulsion(points),
    )
    motion, gains = np.zeros(placed.size, np.float32), np.ones(placed.size, np.float32)
    with progress.task("Placing", _PLACING_STEPS, "steps") as task:
        for _ in range(_PLACING_STEPS):
            pull(slice(0, len(new)))
            pushed = field.at(placed)
            # A stronger pull keeps a point among its neighbours, not in the empty land beside their cluster.
            step = np.float32(0.1) * (2 * gradient - pushed[:, :2] / pushed[:, 2:])
            descend(placed.ravel(), motion, gains, step.ravel(), np.float32(0.5))
            task.advance()
    return np.where(distances[:, :1] <= 1e-6 * distances[:, -1:], points[rows[:, 0]], placed)
