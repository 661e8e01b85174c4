"""Principal components, from the eigenvectors of the smaller of X'X and XX'."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from x2vec.compute.blas import blas_threads
from x2vec.compute.spill import budget, spilled_zeros
from x2vec.compute.threads import default_threads, in_threads, spans, thread_count
from x2vec.compute.workers import distribute
from x2vec.core.errors import DataError
from x2vec.core.limits import MAX_DIM
from x2vec.core.metric import lengths
from x2vec.core.progress import notice, task
from x2vec.core.types import RowBlocks
from x2vec.embedding.features._scatter import block_rows, own_threads, scatter_of
from x2vec.embedding.features.settings import PcaSettings
from x2vec.embedding.result import Embedding

DEFAULT_DIM = 50
_DESCRIBED = 10  # components whose largest loadings are reported
_BLOCK_CELLS = 1 << 22
_SMALL_WORK = 1e9  # below this many multiplications, float64 costs nothing that anyone would notice
_SMALL_SIDE = 1024  # up to it, the solver's threads gain less than they then waste in waiting
_LARGE_SIDE = 2048  # above it, finding a few eigenvectors beats finding them all
_EPSILON = float(np.finfo(np.float32).eps)


def fit(features: RowBlocks, settings: PcaSettings, names: Sequence[str] | None = None) -> Embedding:
    """Embed (rows, features) numbers. `names` label the features in the report's loadings.

    The model has `mean` (features,), `components` (dim, features) and `explained_variance` (dim,).
    """
    rows, width = features.shape
    dtype = np.float64 if rows * width * min(rows, width) < _SMALL_WORK else np.float32
    threads = min(thread_count(), thread_count(settings.threads))
    with np.errstate(over="ignore", invalid="ignore"), default_threads(threads):
        if rows >= width:
            mean, scatter = scatter_of(features, dtype)
        else:
            features = whole = _whole(features)
            mean, scatter = _by_columns(whole, dtype)
        if not np.isfinite(scatter).all():
            raise DataError("The features hold values that are too large, or are not numbers.")
        wanted = MAX_DIM if settings.variance else settings.dim or DEFAULT_DIM
        values, vectors = _eigen(scatter, wanted, mean, rows, dtype)
        shares = values / np.trace(scatter)
        dim = _choose_dim(shares, settings)
        vectors = vectors[:, :dim]
        components = vectors.T if rows >= width else _from_left_vectors(whole, mean, vectors, dtype)
        # The sign is arbitrary: make each component's largest weight positive, as scikit-learn does.
        components = (
            components * np.sign(components[np.arange(dim), np.abs(components).argmax(axis=1)])[:, None]
        )
        variances = values[:dim] / (rows - 1)
        model = {
            "mean": mean,
            "components": components.astype(np.float32, order="C"),
            "explained_variance": variances,
        }
        report = _report(components, shares[:dim], names)
        return Embedding(embed(model, features), model, report, {"dim": dim})


def embed(model: Mapping[str, np.ndarray], features: RowBlocks) -> np.ndarray:
    """(rows, dim) float32, on disk if that is a large part of the memory budget."""
    mean, components = model["mean"], model["components"]
    # Centring afterwards saves a pass over the rows, and is as exact while the mean is small.
    near = np.square(mean).sum() <= 1e3 * model["explained_variance"].min()
    origin = np.zeros(len(mean)) if near else mean.astype(np.result_type(features.dtype, np.float32))
    offset = ((mean - origin) @ components.T).astype(np.float32)
    rows, dim = features.shape[0], len(components)
    vectors = spilled_zeros(rows * dim, np.float32, budget() / 5).reshape(rows, dim)

    def work(span: slice) -> None:
        block = features[span] if near else features[span] - origin
        np.matmul(block.astype(np.float32, copy=False), components.T, out=vectors[span])
        vectors[span] -= offset

    _each_block(work, spans(rows, block_rows(len(mean))))
    return vectors


def residuals(model: Mapping[str, np.ndarray], features: RowBlocks, vectors: np.ndarray | None) -> np.ndarray:
    """Each row's distance from its reconstruction. `vectors`, if given, are what `embed` makes of them."""
    components, found = model["components"], np.empty(features.shape[0])
    mean = model["mean"].astype(np.result_type(features.dtype, np.float32))

    def work(span: slice) -> None:
        block = (features[span] - mean).astype(np.float32, copy=False)
        kept = block @ components.T if vectors is None else vectors[span]
        block -= np.matmul(kept, components, out=np.empty_like(block))
        found[span] = lengths(block)

    _each_block(work, spans(len(found), max(block_rows(len(mean)) // 4, 512)))
    return found


def _each_block(work: Callable[[slice], None], blocks: list[slice]) -> None:
    with own_threads(len(blocks) > 3) as threads:
        list(in_threads(work, blocks, threads) if threads > 1 else map(work, blocks))


def reconstruct(model: Mapping[str, np.ndarray], vectors: np.ndarray) -> np.ndarray:
    """The features that `vectors` stand for, as (rows, features) float64."""
    return vectors @ model["components"] + model["mean"]


def _whole(features: RowBlocks) -> np.ndarray:
    rows, width = features.shape
    if isinstance(features, np.ndarray) or rows * width * features.dtype.itemsize <= budget() / 5:
        return features[:]
    whole = spilled_zeros(rows * width, features.dtype, 0).reshape(rows, width)
    for span in spans(rows, block_rows(width)):
        whole[span] = features[span]
    return whole


def _centred_columns(features: np.ndarray, mean: np.ndarray, dtype: type) -> Iterator[np.ndarray]:
    for span in spans(len(mean), max(_BLOCK_CELLS // len(features), 2048)):
        block = features[:, span]
        yield np.subtract(block, mean[span], out=np.empty_like(block, dtype))


def _gram(block: np.ndarray) -> tuple[int, np.ndarray]:
    with np.errstate(over="ignore", invalid="ignore"):
        return block.shape[1], block @ block.T


def _by_columns(features: np.ndarray, dtype: type) -> tuple[np.ndarray, np.ndarray]:
    mean = features.mean(axis=0, dtype=np.float64)
    gram = np.zeros((len(features), len(features)))
    with task("Finding components", len(mean), "features") as progress:
        for count, products in distribute(_gram, _centred_columns(features, mean, dtype), 1):
            gram += products
            progress.advance(count)
    return mean, gram


def _from_left_vectors(features: np.ndarray, mean: np.ndarray, left: np.ndarray, dtype: type) -> np.ndarray:
    left = np.ascontiguousarray(left.T, dtype)
    components = np.hstack([left @ block for block in _centred_columns(features, mean, dtype)])
    return components / np.linalg.norm(components, axis=1, keepdims=True)


def _eigen(
    scatter: np.ndarray, wanted: int, mean: np.ndarray, rows: int, dtype: type
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `wanted` leading eigenvalues that are more than rounding error, and their vectors as columns."""
    side = len(scatter)
    if side > _LARGE_SIDE and wanted < side // 10 and scatter.any():
        from scipy.sparse.linalg import eigsh

        values, vectors = eigsh(
            scatter, wanted, which="LA", v0=np.random.default_rng(0).random(side), tol=1e-8
        )
    else:
        with blas_threads(1 if side <= _SMALL_SIDE else None):
            values, vectors = np.linalg.eigh(scatter)
    values, vectors = values[::-1][:wanted], vectors[:, ::-1][:, :wanted]
    # Rounding follows the size of the features that a component is made of, so a small feature beside
    # a huge one still counts. It comes from the products, from storing the features, and from the solver.
    weights = np.square(vectors).T
    size = weights @ np.abs(np.diag(scatter))
    offset = weights @ np.square(mean) * rows if side == len(mean) else np.square(mean).sum()
    noise = 8 * np.finfo(dtype).eps * np.sqrt(side) * size + _EPSILON**2 * size + 1e-26 * offset
    real = values > noise + 4e-16 * np.sqrt(side) * values[0]
    return values[real][: rows - 1], vectors[:, real][:, : rows - 1]


def _choose_dim(shares: np.ndarray, settings: PcaSettings) -> int:
    rank = len(shares)
    if not rank:
        raise DataError("All rows have the same features, so there are no components to find.")
    if settings.variance:
        return min(int(np.searchsorted(np.cumsum(shares), settings.variance)) + 1, rank)
    if settings.dim and settings.dim > rank:
        notice(f"The data has rank {rank:,}, so dim is {rank:,} and not {settings.dim:,}.")
    return rank


def _report(components: np.ndarray, shares: np.ndarray, names: Sequence[str] | None) -> dict[str, Any]:
    described = []
    for number, (weights, share) in enumerate(zip(components[:_DESCRIBED], shares, strict=False), 1):
        largest = np.argsort(-np.abs(weights), kind="stable")[:5].tolist()
        loadings = {names[at] if names else str(at): round(float(weights[at]), 3) for at in largest}
        described.append({"component": number, "variance": round(float(share), 4), "loadings": loadings})
    return {
        "explained_variance": round(min(float(shares.sum()), 1.0), 6),
        "explained_variance_ratio": shares.round(6).tolist(),
        "components": described,
    }
