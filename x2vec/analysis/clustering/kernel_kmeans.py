"""k-means in the feature space of a Gaussian kernel, reached through landmarks."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from x2vec.analysis.clustering import kmeans
from x2vec.analysis.clustering.fit import Fit
from x2vec.analysis.clustering.geometry import sample
from x2vec.analysis.clustering.settings import KernelKMeansSettings
from x2vec.embedding.features import landmarks

# k-means sees little beyond the first k components (Ding and He 2004), so a few times k are plenty.
_LEAST_FEATURES = 48


def _sigma(points: np.ndarray, seed: int) -> float:
    """The distance that a fifth of all pairs lie within: wider, and the kernel would be nearly linear."""
    some = points[sample(len(points), 1000, seed)]
    squares = landmarks.squared_distances(some, some)
    apart = squares[squares > 1e-12 * squares.max()]
    return float(np.sqrt(np.quantile(apart, 0.2))) if len(apart) else 1.0


def _straight(settings: KernelKMeansSettings) -> KernelKMeansSettings:
    return settings.model_copy(update={"distance": "euclidean"})


def fit(points: np.ndarray, settings: KernelKMeansSettings) -> Fit:
    if (points == points[0]).all():
        return Fit(np.zeros(len(points), np.int32))
    sigma = settings.sigma or _sigma(points, settings.seed)
    dim = max(_LEAST_FEATURES, settings.max_k or 0 if settings.k == "auto" else 2 * settings.k)
    model, vectors = landmarks.fit_kernel(
        points, dim, "rbf", 0.5 / sigma**2, landmarks=settings.landmarks, seed=settings.seed
    )
    found = kmeans.fit(vectors, _straight(settings))
    return replace(found, model=model, report={**found.report, "sigma": sigma})


def assign(model: Mapping[str, np.ndarray], points: np.ndarray, settings: KernelKMeansSettings) -> np.ndarray:
    if "centres" not in model:
        return np.zeros(len(points), np.int32)
    return kmeans.assign(model, landmarks.embed_kernel(model, points), _straight(settings))
