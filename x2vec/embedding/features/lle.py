"""Locally linear embedding (Roweis and Saul 2000), and its modified form (Zhang and Wang 2006).

It finds coordinates in which each row is still the same weighted mean of its neighbours.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh, splu

from x2vec.compute.memory import require_memory
from x2vec.core import progress
from x2vec.core.errors import DataError
from x2vec.core.types import RowBlocks
from x2vec.embedding.features import _local, landmarks
from x2vec.embedding.features._linear import leading_components
from x2vec.embedding.features.settings import LleSettings
from x2vec.embedding.result import Embedding
from x2vec.indexing.graph import as_sparse, neighbour_graph

_LANDMARKS = 5000
_DENSE_BELOW = 300


def fit(features: RowBlocks, settings: LleSettings, names: Sequence[str] | None = None) -> Embedding:
    """Coordinates have unit variance: LLE keeps the layout of a surface, but not its proportions."""
    distinct, places = _local.distinct_rows(features[:])
    points = distinct[
        landmarks.choose_landmarks(len(distinct), settings.landmarks or _LANDMARKS, settings.seed)
    ]
    dim = min(settings.dim, points.shape[1], len(points) - 2)
    if dim < settings.dim:
        progress.notice(f"The data has room for {dim:,} coordinates, so dim is not {settings.dim:,}.")
    k = (
        settings.neighbours
        if "neighbours" in settings.model_fields_set
        else max(settings.neighbours, 2 * dim)
    )
    if k <= dim:
        raise DataError(f"LLE needs more neighbours than dim. Raise --neighbours above {dim:,}.")
    require_memory(48 * len(points) * k**2, f"LLE with {k:,} neighbours", "Use fewer --neighbours.")
    rows = neighbour_graph(points, "euclidean", k, settings.threads)[0]
    with progress.task("Solving for coordinates"):
        cost = _cost_matrix(rows, _local.local_grams(points, points, rows), dim, settings.modified)
        coordinates = _by_piece(cost, as_sparse(rows, np.ones(rows.shape)), points, dim)
    model = _local.local_model(points, coordinates, rows.shape[1])
    whole = len(points) == len(distinct)
    vectors = model["coordinates"] if whole else _local.interpolate(model, distinct, settings.threads)
    return Embedding(
        vectors[places], model, {}, {"dim": dim, "neighbours": rows.shape[1], "landmarks": len(points)}
    )


def embed(model: landmarks.Model, features: RowBlocks) -> np.ndarray:
    """(rows, dim) float32."""
    return _local.interpolate(model, features[:])


def _cost_matrix(rows: np.ndarray, grams: np.ndarray, dim: int, modified: bool) -> sparse.csr_array:
    """M, where y'My is the squared error of rebuilding each coordinate in y from its neighbours'."""
    count = len(rows)
    weights = _local.mean_weights(grams)
    weights = _several_weights(grams, weights, dim) if modified else weights[:, :, None]  # (n, k, sets)
    errors = np.concatenate([-weights.sum(axis=1, keepdims=True), weights], axis=1)
    members = np.column_stack([np.arange(count), rows])
    products = errors @ errors.mT
    where = (
        np.broadcast_to(side, products.shape).ravel() for side in (members[:, :, None], members[:, None])
    )
    return sparse.csr_array((products.ravel(), tuple(where)), (count, count))


def _several_weights(grams: np.ndarray, best: np.ndarray, dim: int) -> np.ndarray:
    """(n, k, k - dim): nearly optimal sets of weights that each sum to 1, padded with zeros.

    They differ along the directions in which a neighbourhood is thinnest. One set leaves the layout loose.
    """
    values, vectors = np.linalg.eigh(grams)
    spare = grams.shape[1] - dim
    small = np.maximum(values, 0).cumsum(axis=1)
    thinness = small[:, :spare] / np.maximum(small[:, -1:] - small[:, :spare], 1e-300)
    used = thinness <= max(np.median(thinness[:, -1]), 1e-10)
    used[:, 0] = True
    basis = vectors[:, :, :spare] * used[:, None]
    sums = basis.sum(axis=1)
    level = np.linalg.norm(sums, axis=1, keepdims=True) / np.sqrt(used.sum(axis=1, keepdims=True))
    # A Householder reflection gives every column of the basis the same sum.
    mirror = level * used - sums
    size = np.linalg.norm(mirror, axis=1, keepdims=True)
    mirror *= (size > 1e-12) / np.maximum(size, 1e-12)
    basis -= 2 * (basis @ mirror[:, :, None]) * mirror[:, None]
    return basis + ((1 - level) * best)[:, :, None] * used[:, None]


def _by_piece(cost: sparse.csr_array, graph: sparse.csr_array, points: np.ndarray, dim: int) -> np.ndarray:
    """Solved together, separate pieces of the graph would each shrink to a point."""
    count, pieces = connected_components(graph, directed=False)
    if count == 1:
        return _cheapest(cost, dim)
    progress.notice(
        f"The neighbour graph fell into {count:,} pieces. Each was laid out on its own, where PCA puts it."
    )
    flat = leading_components(points, dim).vectors.astype(np.float64)
    flat = np.pad(flat, ((0, 0), (0, dim - flat.shape[1])))
    for piece in range(count):
        own = np.flatnonzero(pieces == piece)
        centre, shape = flat[own].mean(axis=0), _cheapest(cost[own][:, own], dim)
        left, _, right = np.linalg.svd(shape.T @ (flat[own] - centre) / len(own))
        flat[own] = centre + shape @ left @ right * np.sqrt(flat[own].var(axis=0).mean())
    return flat / np.sqrt(flat.var(axis=0).mean())


def _cheapest(cost: sparse.csr_array, dim: int) -> np.ndarray:
    """The `dim` eigenvectors of least cost, leaving out the constant one, at unit variance."""
    count, scale = cost.shape[0], cost.diagonal().mean()
    if count < max(_DENSE_BELOW, 4 * dim):
        vectors = np.linalg.eigh(cost.toarray() + scale)[1][
            :, :dim
        ]  # adding a constant makes that one costly
    else:
        shifted = sparse.csc_array(cost + 1e-12 * scale * sparse.eye_array(count))
        factors = splu(shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})

        def inverse(vector: np.ndarray) -> np.ndarray:
            solved = factors.solve(vector - vector.mean())
            return solved - solved.mean()

        start = np.random.default_rng(0).standard_normal(count)
        vectors = eigsh(LinearOperator(cost.shape, inverse, dtype=float), dim, v0=start, tol=1e-8)[1][:, ::-1]
    return vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(dim)]) * np.sqrt(count)
