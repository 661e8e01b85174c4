"""Multidimensional scaling: coordinates whose distances match given dissimilarities, or their order.

The landmarks are solved together, and every other row is then fitted to them alone.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import isotonic_regression
from scipy.sparse.csgraph import connected_components, dijkstra

from x2vec.compute.blas import blas_threads
from x2vec.compute.memory import require_memory
from x2vec.compute.threads import in_threads, spans
from x2vec.core import progress
from x2vec.core.errors import DataError
from x2vec.core.types import RowBlocks
from x2vec.embedding.features import landmarks
from x2vec.embedding.features._mds import majorise
from x2vec.embedding.features.settings import MdsSettings
from x2vec.embedding.result import Embedding

Model = dict[str, np.ndarray]

_LANDMARKS = 1000
_TOLERANCE = 1e-5  # a step that lowers the stress by less than this share is the last
_HUBS = 100  # a missing pair is bridged through one of so many rows; any row would take cubic time
_PLACING_STEPS = 30


def fit(
    features: RowBlocks,
    settings: MdsSettings,
    names: Sequence[str] | None = None,
    weights: np.ndarray | None = None,
) -> Embedding:
    """Embed rows by their Euclidean distances.

    With `settings.dissimilarities`, `features` is instead a symmetric (n, n) matrix with NaN if unknown.
    `weights` is a symmetric (n, n) matrix too.
    """
    features = features[:]
    count, given = len(features), settings.dissimilarities
    uneven = weights is not None or (given and bool(np.isnan(features).any()))
    if uneven and settings.scaling == "classical":
        raise DataError(
            "Classical MDS needs every dissimilarity, and some are missing. Use --scaling metric."
        )
    if uneven and settings.landmarks is not None:
        raise DataError("With missing values or weights every row is a landmark. Leave out --landmarks.")
    if uneven:  # a sample of the rows might share no known dissimilarity
        require_memory(80 * count**2, f"MDS of {count:,} weighted or incomplete rows", "Use fewer --rows.")
    wanted = count if uneven else settings.landmarks or max(_LANDMARKS, 4 * settings.dim)
    chosen = landmarks.choose_landmarks(count, wanted, settings.seed)
    model = {"columns": chosen} if given else {"landmarks": features[chosen]}
    dissimilarities = _against_landmarks(model, features[chosen])
    np.fill_diagonal(dissimilarities, 0)
    weights = np.where(np.isnan(dissimilarities), 0, 1 if weights is None else weights / weights.max())
    np.fill_diagonal(weights, 0)

    kernel = -0.5 * _completed(dissimilarities, weights) ** 2
    classical = landmarks.solve(kernel.copy(), settings.dim)
    points = landmarks.project(classical, kernel)
    resolved = {"dim": landmarks.found_dim(classical, settings.dim), "landmarks": len(chosen)}
    if settings.scaling == "classical":
        model |= classical
        return Embedding(embed(model, features), model, landmarks.report(classical), resolved)
    solved, stress = _minimise_stress(points, np.nan_to_num(dissimilarities), weights, settings)
    model |= solved
    whole = len(chosen) == count
    vectors = (
        np.empty((count, points.shape[1]), np.float32) if whole else embed(model, features, settings.threads)
    )
    vectors[chosen] = model["points"] * model["unit"]
    return Embedding(vectors, model, {"stress": round(stress, 6)}, resolved)


def embed(model: landmarks.Model, features: RowBlocks, threads: int | None = None) -> np.ndarray:
    """(rows, dim) float32. For a model of dissimilarities, `features` holds those to each training row."""
    whole = features[:]

    def work(span: slice) -> np.ndarray:
        dissimilarities = _against_landmarks(model, whole[span])
        if "projection" not in model:
            return _place(model, dissimilarities)
        if np.isnan(dissimilarities).any():
            raise DataError("Classical MDS needs every dissimilarity of a new row, and some are missing.")
        return landmarks.project(model, -0.5 * dissimilarities**2)

    blocks = []
    with progress.task("Placing", features.shape[0], "rows") as task, blas_threads(1):
        for block in in_threads(work, spans(features.shape[0], 200), threads):
            blocks.append(block)
            task.advance(len(block))
    return np.concatenate(blocks)


def _against_landmarks(model: landmarks.Model, features: np.ndarray) -> np.ndarray:
    if "columns" in model:
        return features[:, model["columns"]].astype(np.float64, order="C")
    return np.sqrt(landmarks.squared_distances(features, model["landmarks"]))


def _completed(dissimilarities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For the start only: a pair that counts for nothing gets a short path through those that do."""
    if np.count_nonzero(weights) == weights.size - len(weights):
        return dissimilarities
    graph = sparse.csr_array((dissimilarities[weights > 0], np.nonzero(weights)), weights.shape)
    if (pieces := connected_components(graph, directed=False)[0]) > 1:
        raise DataError(
            f"The rows fall into {pieces:,} groups with no known dissimilarity between them, so they cannot "
            "share a space. Fill in some of the missing values."
        )
    paths = np.full(weights.shape, np.inf)
    with progress.task("Bridging missing values"):
        for from_hub in dijkstra(graph, indices=landmarks.choose_landmarks(len(weights), _HUBS)):
            np.minimum(paths, from_hub[:, None] + from_hub, out=paths)
    np.fill_diagonal(paths, 0)
    return np.where(weights > 0, dissimilarities, paths)


def _minimise_stress(
    start: np.ndarray, dissimilarities: np.ndarray, weights: np.ndarray, settings: MdsSettings
) -> tuple[Model, float]:
    """The landmarks' `points`, in multiples of `unit`, and the stress: their error beside the targets."""
    unit = np.sqrt(np.average(dissimilarities**2, weights=weights))
    points, targets = (start / unit).astype(np.float32), (dissimilarities / unit).astype(np.float32)
    points += np.random.default_rng(settings.seed).normal(0, 1e-4, points.shape)  # parts points that coincide
    solve, total, weights = _laplacian_solver(weights), weights.sum(), weights.astype(np.float32, order="C")
    order = _Order(dissimilarities, weights) if settings.scaling == "non-metric" else None
    pulls, stress = np.empty_like(points), np.inf
    with progress.task("Lowering the stress", settings.iterations, "steps") as task:
        for _ in range(settings.iterations):
            if order is not None:
                order.refit(points, targets)
            before, stress = stress, majorise(points, points.T.copy(), targets, weights, pulls) / total
            points = solve(pulls).astype(np.float32, order="C")
            task.advance()
            if before - stress <= _TOLERANCE * stress:
                break
    points -= points.mean(axis=0)
    turn = np.linalg.svd(points, full_matrices=False)[2]  # so that the first coordinate varies most
    points = points @ (turn.T * np.sign(turn[np.arange(len(turn)), np.abs(turn).argmax(axis=1)]))
    model = {"points": points, "unit": np.array([unit])}
    return model | ({} if order is None else {"curve": order.curve()}), float(np.sqrt(stress))


def _laplacian_solver(weights: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    count = len(weights)
    if np.count_nonzero(weights == 1) == count * (count - 1):
        return lambda pulls: pulls / count
    # Adding a constant to every entry fixes the centre, which the stress leaves free.
    inverse = np.linalg.inv(np.diag(weights.sum(axis=1)) - weights + weights.mean())
    return lambda pulls: inverse @ pulls


class _Order:
    """Non-metric targets: the rising function of the dissimilarities that lies closest to the distances."""

    def __init__(self, dissimilarities: np.ndarray, weights: np.ndarray) -> None:
        self._pairs = np.flatnonzero(np.triu(weights, 1))
        self._weights = weights.ravel()[self._pairs].astype(np.float64)
        # Equal dissimilarities get one target.
        self._levels, self._ranks = np.unique(dissimilarities.ravel()[self._pairs], return_inverse=True)
        self._totals = np.bincount(self._ranks, self._weights)
        lookup = np.zeros(weights.shape, np.int32)
        lookup.ravel()[self._pairs] = self._ranks
        self._lookup, self._fitted = lookup + lookup.T, self._levels

    def refit(self, points: np.ndarray, targets: np.ndarray) -> None:
        distances = np.sqrt(landmarks.squared_distances(points, points).ravel()[self._pairs])
        means = np.bincount(self._ranks, distances * self._weights) / self._totals
        fitted = isotonic_regression(means, weights=self._totals).x
        self._fitted = fitted / np.sqrt(np.average(fitted**2, weights=self._totals))  # or all would shrink
        self._fitted.astype(np.float32).take(self._lookup, out=targets, mode="clip")

    def curve(self) -> np.ndarray:
        """(2, some): dissimilarities and their targets."""
        picks = np.unique(np.linspace(0, len(self._levels) - 1, 1000).round().astype(int))
        return np.array([self._levels[picks], self._fitted[picks]])


def _place(model: landmarks.Model, dissimilarities: np.ndarray) -> np.ndarray:
    """The least stress for each row against the fixed landmarks."""
    points, unit = model["points"], model["unit"][0]
    known = ~np.isnan(dissimilarities)
    if (known.sum(axis=1) < min(points.shape[1] + 1, len(points))).any():
        raise DataError(
            f"A new row needs its dissimilarities to at least {points.shape[1] + 1} of the landmarks."
        )
    weights = (known[:1] if known.all() else known).astype(np.float32)
    targets = np.where(known, dissimilarities, 0)
    if "curve" in model:
        levels, fitted = model["curve"]
        targets = np.interp(targets, levels, fitted) + np.maximum(targets - levels[-1], 0) / unit
    else:
        targets /= unit
    # The start: t² - |y|² = |x|² - 2 x·y is linear in x and |x|², if they are taken as unrelated.
    design = np.column_stack([-2 * points, np.ones(len(points))])
    normal = (weights[:, None] * design.T) @ design
    sides = ((targets**2 - np.square(points).sum(axis=1)) * weights) @ design
    placed = (np.linalg.pinv(normal, 1e-9) @ sides[:, :, None])[:, :-1, 0].astype(np.float32, order="C")
    targets, others, pulls = targets.astype(np.float32), points.T.copy(), np.empty_like(placed)
    centres, totals = weights @ points, weights.sum(axis=1, keepdims=True)
    for step in range(_PLACING_STEPS):
        majorise(placed, others, targets, weights, pulls)
        # A step of up to twice the length still lowers the stress, and gets there sooner.
        placed += (1.8 if step % 5 < 4 else 1) * ((centres + pulls) / totals - placed)
    landmark = dissimilarities <= 1e-6 * unit  # a landmark keeps the place that it was given
    placed[landmark.any(axis=1)] = points[landmark.argmax(axis=1)[landmark.any(axis=1)]]
    return (placed * unit).astype(np.float32)
