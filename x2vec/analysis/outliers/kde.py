"""Outliers by kernel density. The score is minus its log, and no key counts for itself."""

import math
from collections.abc import Mapping

import numpy as np

from x2vec.analysis.outliers.reference import Detected, Reference, draw, reduced
from x2vec.analysis.outliers.settings import DensitySettings
from x2vec.kinds.extents import Extents

_SAMPLE, _PROBES = 5000, 500
_TRIED = 2 ** np.arange(-7, 1.6, 0.25)  # multiples of Silverman's bandwidth, which mostly smooths too much
# Outliers would stretch the bandwidth until it covered them, so this share of the density is left broad.
_BACKGROUND = 0.02


def _gaussian(squares: np.ndarray, bandwidth: float, dim: int) -> np.ndarray:
    """The log of the sum of the kernels."""
    least = squares.min(axis=1)
    squares -= least[:, None]
    squares *= -0.5 / bandwidth**2
    sums = np.exp(squares.clip(-80, out=squares).astype(np.float32)).sum(axis=1, dtype=np.float64)
    return (
        np.log(sums) - least.clip(0) / (2 * bandwidth**2) - dim * math.log(bandwidth * math.sqrt(2 * math.pi))
    )


def _box(squares: np.ndarray, radius: float, dim: int) -> np.ndarray:
    """An empty ball counts as half a key, and less the farther the nearest lies, so that it ranks."""
    counts = np.count_nonzero(squares <= radius**2, axis=1)
    counts = np.maximum(counts, radius / np.sqrt(squares.min(axis=1).clip(radius**2)) / 2)
    return np.log(counts) - dim * math.log(radius * math.sqrt(math.pi)) + math.lgamma(dim / 2 + 1)


def _silverman(points: np.ndarray) -> float:
    count, dim = points.shape
    spread = math.sqrt(points.var(axis=0, ddof=1, dtype=np.float64).mean()) or 1
    return spread * (4 / ((dim + 2) * count)) ** (1 / (dim + 4))


def _cross_validated(reference: Reference, reach: int, settings: DensitySettings) -> float:
    """The Gaussian bandwidth under which held-out keys are likeliest."""
    tried, dim = _silverman(reference.points) * _TRIED, reference.points.shape[1]
    probes = slice(None, None, len(reference.points) // _PROBES + 1)

    def likelihoods(squares: np.ndarray) -> np.ndarray:
        squares[squares <= 0] = 1e200  # a copy of the key would shrink the bandwidth to nothing
        return np.column_stack([_gaussian(squares.copy(), bandwidth, dim) for bandwidth in tried])

    overlaps = Extents(reference.positions[probes], reach).among(reference.positions)
    found = reduced(likelihoods, reference.points, reference.points[probes], settings.threads, overlaps)
    mixed = np.logaddexp(found + math.log(1 - _BACKGROUND), found[:, -1:] + math.log(_BACKGROUND))
    return float(tried[(mixed - found[:, -1:]).mean(axis=0).argmax()])


def fit(points: np.ndarray, own: Extents, settings: DensitySettings) -> Detected:
    reference, bandwidth = draw(points, own, settings.sample or _SAMPLE, settings.seed), settings.bandwidth
    if isinstance(bandwidth, str):
        cv = bandwidth == "cv"
        bandwidth = _cross_validated(reference, own.length, settings) if cv else _silverman(reference.points)
        if settings.kernel == "box":  # the ball with the variance of that Gaussian
            bandwidth *= math.sqrt(points.shape[1] + 2)
    model = {"reference": reference.points, "bandwidth": np.array([bandwidth])}
    scores = score(model, points, settings, own.among(reference.positions))
    return Detected(scores, model, {"bandwidth": bandwidth, "sample": len(reference.points)})


def score(
    model: Mapping[str, np.ndarray],
    points: np.ndarray,
    settings: DensitySettings,
    overlaps: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    reference, bandwidth = model["reference"], float(model["bandwidth"][0])
    kernel = _box if settings.kernel == "box" else _gaussian
    sums = reduced(
        lambda squares: kernel(squares, bandwidth, points.shape[1]),
        reference,
        points,
        settings.threads,
        overlaps,
    )
    return np.log(len(reference) - (0 if overlaps is None else overlaps[1] - overlaps[0])) - sums
