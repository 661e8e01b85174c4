"""The one eigensolver of kernel PCA, classical MDS, Isomap and kernel k-means.

Each needs coordinates whose products match a centred kernel matrix; for distances D, the kernel is -D²/2.
The matrix is solved among m landmarks, and any point is then placed by its kernel values against them alone
(the Nyström method; de Silva and Tenenbaum 2004). With every point a landmark, the answer is exact.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from x2vec.compute.blas import blas_threads
from x2vec.compute.memory import require_memory
from x2vec.compute.threads import spans
from x2vec.core import progress
from x2vec.core.errors import DataError

Model = Mapping[str, np.ndarray]

KERNELS = ("rbf", "polynomial", "linear")
_BLOCK_CELLS = 1 << 20
# Eigenvalues below this share of the largest are the rounding of float32 input, not rank.
_RANK_TOLERANCE = 1e-7


def choose_landmarks(count: int, wanted: int, seed: int = 0) -> np.ndarray:
    """Ascending rows: all `count` of them, or `wanted` at random."""
    size = min(count, wanted)
    require_memory(40 * size**2, f"Solving for {size:,} landmarks", "Use fewer --landmarks.")
    return np.sort(np.random.default_rng(seed).choice(count, size, replace=False))


def solve(gram: np.ndarray, dim: int) -> dict[str, np.ndarray]:
    """From the landmarks' (m, m) float64 kernel matrix, centred here in place, a model for `project`.

    It has `means` (m,), `projection` (m, r <= dim), `eigenvalues` (r,) and `trace` (1,), their whole sum.
    """
    with np.errstate(all="ignore"):
        means, size = gram.mean(axis=0), len(gram)
    if not np.isfinite(means).all():
        raise DataError("The kernel's values are too large. Scale the input down.")
    centred = np.subtract(gram, means, out=gram)
    centred -= (means - means.mean())[:, None]
    if size > 300 and dim < size // 20 and centred.any():
        from scipy.linalg.blas import dsymv
        from scipy.sparse.linalg import LinearOperator, eigsh

        start, columns = (
            np.random.default_rng(0).random(size),
            centred if np.isfortran(centred) else centred.T,
        )
        half = LinearOperator(centred.shape, lambda vector: dsymv(1, columns, vector), dtype=float)
        with blas_threads(1):  # NumPy's and scipy's BLAS would fight over the cores
            values, vectors = eigsh(half, dim, which="LA", v0=start, tol=1e-9)
    else:
        values, vectors = np.linalg.eigh(centred)
    rounding = 1e-14 * size * np.abs(means).max()
    kept = np.flatnonzero(values > max(_RANK_TOLERANCE * values.max(), rounding))[::-1][:dim]
    if len(kept) == 0:
        raise DataError("All the points are alike, so there are no components to find.")
    values, vectors = values[kept], vectors[:, kept]
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(kept))])
    # Columns that sum to zero centre each new point's kernel values as they project them.
    projection = (vectors - vectors.mean(axis=0)) / np.sqrt(values)
    return {"means": means, "projection": projection, "eigenvalues": values, "trace": centred.trace()[None]}


def project(model: Model, cross: np.ndarray) -> np.ndarray:
    """(n, r) float32 coordinates, from the (n, m) kernel values of n points against the landmarks."""
    return (cross @ model["projection"] - model["means"] @ model["projection"]).astype(np.float32)


def found_dim(model: Model, asked: int | None) -> int:
    """The number of coordinates that `solve` found, with a notice if the user asked for more."""
    dim = len(model["eigenvalues"])
    if asked is not None and dim < asked:
        progress.notice(f"The data has rank {dim:,}, so dim is {dim:,} and not {asked:,}.")
    return dim


def report(model: Model) -> dict[str, Any]:
    """The share of the landmarks' variance in the kernel's space that the coordinates hold."""
    shares = model["eigenvalues"] / max(model["trace"][0], model["eigenvalues"].sum())
    return {
        "explained_variance": round(float(shares.sum()), 6),
        "explained_variance_ratio": shares.round(6).tolist(),
    }


def blocks(count: int, width: int) -> list[slice]:
    """Runs of rows whose `width` values each are few enough to stay in the cache."""
    return spans(count, max(_BLOCK_CELLS // width, 64))


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(n, m) float64."""
    origin = second.mean(axis=0, dtype=np.float64)
    first, second = first - origin, second - origin
    left = np.column_stack([-2 * first, np.vecdot(first, first), np.ones(len(first))])
    squares = left @ np.column_stack([second, np.ones(len(second)), np.vecdot(second, second)]).T
    return np.maximum(squares, 0, out=squares)


def fit_kernel(
    points: np.ndarray,
    dim: int,
    kernel: str = "rbf",
    gamma: float | None = None,
    degree: int = 3,
    landmarks: int = 1000,
    seed: int = 0,
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """A model for `embed_kernel`, and the points' vectors, whose distances are those of the kernel's space.

    "rbf" is exp(-gamma |x - y|²), "polynomial" (gamma x·y + 1)^degree, and "linear" gives classical MDS.
    The model's `gamma` is by default one over the mean squared distance, or for "polynomial" squared length.
    """
    rows = choose_landmarks(len(points), landmarks, seed)
    chosen = points[rows]
    if gamma is None:
        squares = np.square(chosen, dtype=np.float64).mean(axis=0)
        scale = (squares if kernel == "polynomial" else 2 * chosen.var(axis=0, dtype=np.float64)).sum()
        gamma = 1 / scale if scale > 0 else 1.0
    model = {
        "landmarks": chosen,
        "kernel": np.array([KERNELS.index(kernel), degree]),
        "gamma": np.array([gamma]),
    }
    model |= solve(gram := _kernel_values(model, chosen), dim)
    if 2 * len(rows) < len(points):
        return model, embed_kernel(model, points)
    vectors = np.empty((len(points), len(model["eigenvalues"])), np.float32)
    rest = np.delete(np.arange(len(points)), rows)
    vectors[rows], vectors[rest] = gram @ model["projection"], embed_kernel(model, points[rest])
    return model, vectors


def embed_kernel(model: Model, points: np.ndarray) -> np.ndarray:
    """(n, r) float32."""
    vectors = np.empty((len(points), model["projection"].shape[1]), np.float32)
    with progress.task("Projecting", len(points), "rows") as task:
        for span in blocks(len(points), len(model["landmarks"])):
            vectors[span] = project(model, _kernel_values(model, points[span]))
            task.advance(span.stop - span.start)
    return vectors


def _kernel_values(model: Model, points: np.ndarray) -> np.ndarray:
    (number, degree), gamma = model["kernel"].tolist(), float(model["gamma"][0])
    if KERNELS[number] == "polynomial":
        with np.errstate(over="ignore"):
            return (points @ (gamma * model["landmarks"].astype(np.float64)).T + 1) ** degree
    values = squared_distances(points, model["landmarks"])
    if KERNELS[number] == "linear":
        return np.multiply(values, -0.5, out=values)
    return np.exp(np.multiply(values, -gamma, out=values), out=values)
