"""Principal components in a kernel's feature space (Schölkopf, Smola and Müller 1998)."""

from collections.abc import Sequence

import numpy as np

from x2vec.core.types import RowBlocks
from x2vec.embedding.features import landmarks
from x2vec.embedding.features.pca import DEFAULT_DIM
from x2vec.embedding.features.settings import KernelPcaSettings
from x2vec.embedding.result import Embedding

_LANDMARKS = 2000


def fit(features: RowBlocks, settings: KernelPcaSettings, names: Sequence[str] | None = None) -> Embedding:
    features = features[:]
    kernel = settings.kernel, settings.gamma, settings.degree
    dim, wanted = settings.dim or DEFAULT_DIM, settings.landmarks or _LANDMARKS
    model, vectors = landmarks.fit_kernel(features, dim, *kernel, wanted, settings.seed)
    resolved = {"dim": landmarks.found_dim(model, settings.dim), "landmarks": len(model["landmarks"])}
    gamma = {} if settings.kernel == "linear" else {"gamma": float(model["gamma"][0])}
    return Embedding(vectors, model, landmarks.report(model), resolved | gamma)


def embed(model: landmarks.Model, features: RowBlocks) -> np.ndarray:
    """(rows, dim) float32."""
    return landmarks.embed_kernel(model, features[:])
