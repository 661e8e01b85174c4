"""One (height, width, channels) image: its best approximation of low rank, and its regions."""

import math
from itertools import product

import numpy as np

from x2vec.analysis.image_settings import SegmentSettings
from x2vec.core import progress
from x2vec.core.errors import DataError
from x2vec.data.images.pixels import resized

_NEIGHBOURS = 24


def low_rank(pixels: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Each channel cut to its `rank` largest singular values: the float32 image, and those (channels, rank)."""
    from scipy.linalg import eigh

    if pixels.shape[0] < pixels.shape[1]:
        rebuilt, values = low_rank(pixels.transpose(1, 0, 2), rank)
        return rebuilt.transpose(1, 0, 2), values
    _, width, channels = pixels.shape
    rebuilt, values = np.empty(pixels.shape, np.float32), np.empty((channels, rank))
    with progress.task("Factorising", channels, "channels") as task:
        for channel in range(channels):
            plane = pixels[..., channel].astype(np.float64)
            squares, right = eigh(plane.T @ plane, subset_by_index=(width - rank, width - 1))
            rebuilt[..., channel], values[channel] = plane @ right @ right.T, np.sqrt(squares[::-1].clip(0))
            task.advance()
    return rebuilt, values


def segments(pixels: np.ndarray, settings: SegmentSettings) -> np.ndarray:
    """(height, width) int32 regions, numbered by falling size.

    Spectral clustering joins each pixel of a smaller copy to those nearest in colour and place together.
    """
    from x2vec.analysis.clustering import spectral
    from x2vec.analysis.clustering.fit import Fit
    from x2vec.analysis.clustering.settings import SpectralSettings

    height, width, channels = pixels.shape
    shrink = min(math.sqrt(settings.pixels / (height * width)), 1)
    shape = max(round(height * shrink), 1), max(round(width * shrink), 1)
    if settings.k != "auto" and settings.k > math.prod(shape):
        raise DataError(
            f"-k cannot be {settings.k:,}, as there are only {math.prod(shape):,} pixels to group."
        )
    small = resized(pixels, shape).astype(np.float32)
    colours = small.reshape(-1, channels) / (math.sqrt(small.var(axis=(0, 1)).sum()) or 1)
    places = np.indices(shape).reshape(2, -1).T * (settings.compactness / math.sqrt(math.prod(shape)))
    options = settings.model_dump(include={"k", "seed", "threads"}) | {"neighbours": _NEIGHBOURS}
    options |= {"max_k": 12} if settings.k == "auto" else {}
    points = np.column_stack([colours, places]).astype(np.float32)
    labels = spectral.fit(points, SpectralSettings.parse(options)).labels.reshape(shape)
    if shape != (height, width):
        labels = _enlarged(labels, small, pixels)
    return Fit(labels.ravel()).by_size().labels.reshape(height, width)


def _enlarged(labels: np.ndarray, small: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Each pixel takes the region of the most alike small pixel around it, so that edges stay sharp."""
    rows, columns = (
        np.arange(pixels.shape[axis]) * small.shape[axis] // pixels.shape[axis] for axis in (0, 1)
    )
    best, least = np.empty(pixels.shape[:2], np.int32), np.full(pixels.shape[:2], np.inf, np.float32)
    for down, right in product((0, -1, 1), repeat=2):
        near = (rows + down).clip(0, len(small) - 1), (columns + right).clip(0, small.shape[1] - 1)
        misses = small[:, near[1]][near[0]] - pixels
        costs = np.einsum("ijk,ijk->ij", misses, misses)
        np.copyto(best, labels[:, near[1]][near[0]], where=costs < least)
        np.minimum(least, costs, out=least)
    return best
