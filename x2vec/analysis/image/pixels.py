"""One (height, width, channels) image: its best approximation of low rank, and its regions."""

import math
from itertools import product
from typing import Any

import numpy as np

from x2vec.analysis.image.settings import SegmentSettings
from x2vec.core import progress
from x2vec.core.errors import DataError
from x2vec.data.images.pixels import resized

_SPARE, _POWER_STEPS = 12, 6
_RADIUS = 3
_LEAST_WEIGHT = 1e-4  # without it, cutting off one odd pixel would cost nothing


def low_rank(pixels: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Each channel cut to its `rank` largest singular values: the image, and those (channels, rank)."""
    if pixels.shape[0] < pixels.shape[1]:
        rebuilt, values = low_rank(pixels.transpose(1, 0, 2), rank)
        return rebuilt.transpose(1, 0, 2), values
    channels = pixels.shape[2]
    rebuilt, values = np.empty(pixels.shape, np.float32), np.empty((channels, rank))
    with progress.task("Factorising", channels, "channels") as task:
        for channel in range(channels):
            plane = np.ascontiguousarray(pixels[..., channel], np.float32)
            basis = _leading_directions(plane, rank + _SPARE)
            seen = (plane if basis is None else plane @ basis).astype(np.float64)
            squares, turn = np.linalg.eigh(seen.T @ seen)
            turn, values[channel] = turn[:, ::-1][:, :rank], np.sqrt(squares[::-1][:rank].clip(0))
            left, right = seen @ turn, turn if basis is None else basis @ turn
            rebuilt[..., channel] = left.astype(np.float32) @ right.T.astype(np.float32)
            task.advance()
    return rebuilt, values


def _leading_directions(plane: np.ndarray, count: int) -> np.ndarray | None:
    """(width, count) orthonormal columns by subspace iteration; None where using them all is as quick."""
    if plane.shape[1] < 16 * count:
        return None
    plane = plane / (np.abs(plane).max() or 1)
    basis = np.random.default_rng(0).standard_normal((plane.shape[1], count), np.float32)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(plane.T @ np.linalg.qr(plane @ basis).Q).Q
    return basis


def segments(pixels: np.ndarray, settings: SegmentSettings) -> np.ndarray:
    """(height, width) int32 regions, numbered by falling size: a normalised cut (Shi and Malik 2000)."""
    from x2vec.analysis.clustering.distances import PackedPoints
    from x2vec.analysis.clustering.fit import Fit
    from x2vec.analysis.clustering.laplacian import lowest
    from x2vec.analysis.clustering.lloyd import partition

    height, width, _ = pixels.shape
    shrink = min(math.sqrt(settings.pixels / (height * width)), 1)
    shape = max(round(height * shrink), 1), max(round(width * shrink), 1)
    if settings.k > (count := math.prod(shape)):
        raise DataError(f"-k cannot be {settings.k:,}, as the pixels to group number only {count:,}.")
    small = resized(pixels, shape).astype(np.float32)
    axes = (1, 0) if shape[0] < shape[1] else (0, 1)  # short rows keep the graph's matrix in a narrow band
    upright = small.transpose(*axes, 2)
    graph = _pixel_graph(upright, settings.sigma)
    vectors = lowest(graph, np.zeros(count, np.int32), settings.k, normalized=True, flat=True)[1]
    panel = PackedPoints(vectors / np.abs(vectors).max(), threads=settings.threads)
    labels = partition(panel, settings.k, settings.seed).nearest.labels
    labels = np.ascontiguousarray(labels.reshape(upright.shape[:2]).transpose(axes))
    if shape != (height, width):
        labels = _enlarged(labels, small, pixels)
    return Fit(labels.ravel()).by_size().labels.reshape(height, width)


def _pixel_graph(pixels: np.ndarray, sigma: float) -> Any:
    """Each pixel is joined to those around it, the more strongly the nearer their colours are.

    A graph of nearest neighbours adapts to smooth areas, and would cut a sky sooner than an edge.
    """
    from scipy import sparse

    places = np.indices(pixels.shape[:2]).reshape(2, -1).T
    steps = [step for step in product(range(-_RADIUS, _RADIUS + 1), repeat=2) if step > (0, 0)]
    reached = places[:, None] + np.array([step for step in steps if math.hypot(*step) <= _RADIUS])
    inside = ((reached >= 0) & (reached < pixels.shape[:2])).all(axis=2)
    rows, columns = np.nonzero(inside)[0], reached[inside] @ (pixels.shape[1], 1)
    colours = pixels.reshape(len(places), -1).astype(np.float64)
    squares = np.square(colours[rows] - colours[columns]).sum(axis=1)
    # In a noisy image, the usual difference between neighbours is no edge.
    width = max(sigma**2 * colours.var(axis=0).sum(), float(np.median(squares)) / 2) or 1
    graph = sparse.csr_array((np.exp(-squares / width) + _LEAST_WEIGHT, (rows, columns)), (len(places),) * 2)
    return graph + graph.T


def _enlarged(labels: np.ndarray, small: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Each pixel takes the region of the most alike small pixel around it, so that edges stay sharp."""
    rows, columns = (
        np.arange(pixels.shape[axis]) * small.shape[axis] // pixels.shape[axis] for axis in (0, 1)
    )
    around = np.lib.stride_tricks.sliding_window_view(np.pad(labels, 1, "edge"), (3, 3))
    best = labels.take(rows, axis=0).take(columns, axis=1)
    border = np.nonzero((np.ptp(around, axis=(2, 3)) > 0).take(rows, axis=0).take(columns, axis=1))
    rows, columns, colours = rows[border[0]], columns[border[1]], pixels[border]
    chosen, least = best[border], np.full(len(rows), np.inf, np.float32)
    for down, right in product((0, -1, 1), repeat=2):
        near = np.ravel_multi_index((rows + down, columns + right), labels.shape, "clip")
        misses = small.reshape(labels.size, -1).take(near, axis=0) - colours
        costs = np.einsum("ij,ij->i", misses, misses)
        np.copyto(chosen, labels.take(near), where=costs < least)
        np.minimum(least, costs, out=least)
    best[border] = chosen
    return best
