"""What users of other libraries run, at its best: from arrays or files to results."""

import importlib
import os
from pathlib import Path
from typing import Any

import numpy as np

THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

# For each method for tables: the module, the class and the settings that match x2vec's.
REDUCERS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "pca": ("sklearn.decomposition", "PCA", {}),
    "kernel-pca": ("sklearn.decomposition", "KernelPCA", {"kernel": "rbf"}),
    "mds": ("sklearn.manifold", "MDS", {"n_init": 1, "init": "classical_mds"}),
    "isomap": ("sklearn.manifold", "Isomap", {"n_neighbors": 10, "n_jobs": THREADS}),
    "lle": ("sklearn.manifold", "LocallyLinearEmbedding", {"n_neighbors": 10, "method": "modified"}),
    "autoencoder": ("sklearn.neural_network", "MLPRegressor", {}),
}


def reduced(method: str, rows: np.ndarray, dim: int) -> np.ndarray:
    module, name, settings = REDUCERS[method]
    model = getattr(importlib.import_module(module), name)
    if method == "autoencoder":
        rows = (rows - rows.mean(axis=0)) / rows.std()
        network = model(hidden_layer_sizes=(64, 64, dim, 64, 64), activation="tanh", learning_rate_init=0.003)
        network.set_params(batch_size=128, max_iter=min(3000 * 128 // len(rows), 200), random_state=0)
        network.fit(rows, rows)
        for weights, bias in zip(network.coefs_[:3], network.intercepts_, strict=False):
            rows = np.tanh(rows @ weights + bias)
        return rows
    if method == "kernel-pca":
        settings = settings | {"gamma": 1 / (2 * float(rows.var(axis=0).sum()))}
    return model(n_components=dim, **settings).fit_transform(rows)


def tsne(points: np.ndarray) -> np.ndarray:
    from openTSNE import TSNE

    return np.asarray(TSNE(n_jobs=THREADS, random_state=0).fit(points))


def sklearn_kmeans(points: np.ndarray, k: int) -> np.ndarray:
    from sklearn.cluster import KMeans

    return KMeans(k, n_init=1, random_state=0).fit_predict(points)


def faiss_kmeans(points: np.ndarray, k: int) -> np.ndarray:
    import faiss

    model = faiss.Kmeans(points.shape[1], k, min_points_per_centroid=1)
    model.train(points)
    return model.assign(points)[1]


def mixture(points: np.ndarray, k: int) -> Any:
    from sklearn.mixture import GaussianMixture

    return GaussianMixture(k, random_state=0, reg_covar=1e-4).fit(points)


def linkage(points: np.ndarray, method: str) -> np.ndarray:
    import fastcluster

    in_linear_memory = method in ("ward", "single", "centroid")
    return (fastcluster.linkage_vector if in_linear_memory else fastcluster.linkage)(
        points.astype(float), method
    )


def forest(points: np.ndarray, seed: int = 0) -> np.ndarray:
    """How unusual each point is."""
    from sklearn.ensemble import IsolationForest

    return -IsolationForest(random_state=seed).fit(points).score_samples(points)


def word2vec(path: Path, subwords: bool = False, **settings: Any) -> Any:
    from gensim.models import FastText, Word2Vec

    if subwords:
        return FastText(corpus_file=str(path), workers=THREADS, bucket=200_000, **settings)
    return Word2Vec(corpus_file=str(path), workers=THREADS, **settings)


def doc2vec(path: Path, dim: int, epochs: int) -> Any:
    from gensim.models.doc2vec import Doc2Vec

    sizes = {"vector_size": dim, "min_count": 2, "alpha": 0.05, "epochs": epochs, "workers": THREADS}
    return Doc2Vec(corpus_file=str(path), dm=0, **sizes)


def walks(edges: np.ndarray, count: int, length: int, q: float) -> np.ndarray:
    """node2vec's walks with p = 1, all stepping at once, by rejection."""
    from scipy import sparse

    nodes, random = edges.max() + 1, np.random.default_rng(0)
    graph = sparse.csr_array((np.ones(edges.size, bool), (edges.ravel(), edges[:, ::-1].ravel())))
    degrees, steps = np.diff(graph.indptr), [random.permutation(np.tile(np.arange(nodes), count))]
    while len(steps) < length:
        waiting, ahead = np.arange(len(steps[0])), np.empty_like(steps[0])
        while len(waiting):
            here = steps[-1][waiting]
            ahead[waiting] = drawn = graph.indices[graph.indptr[here] + random.integers(degrees[here])]
            if q == 1 or len(steps) == 1:
                break
            near = graph[steps[-2][waiting], drawn] | (steps[-2][waiting] == drawn)
            waiting = waiting[random.random(len(waiting)) * max(1, 1 / q) > np.where(near, 1, 1 / q)]
        steps.append(ahead)
    return np.column_stack(steps)


def tuned_index(vectors: np.ndarray, kind: str = "auto", recall: float = 0.99) -> Any:
    """A FAISS index of the directions, widened until 500 of them find that share of their ten nearest."""
    import faiss

    vectors, (count, dim) = np.array(vectors, np.float32), vectors.shape
    faiss.normalize_L2(vectors)
    kind = kind if kind != "auto" else "ivf" if vectors.size > 1_000_000 else "flat"
    factory, knob = {
        "flat": ("Flat", None),
        "ivf": (f"IVF{round(count**0.5)},Flat", "nprobe"),
        "hnsw": ("HNSW16", "efSearch"),
        "lsh": ("LSHrt,RFlat", "k_factor_rf"),
    }[kind]
    index = faiss.index_factory(dim, factory)
    index.train(vectors)
    index.add(vectors)
    if knob:
        asked = vectors[:: count // 500]
        truth = faiss.knn(asked, vectors, 11)[1][:, 1:, None]
        for value in np.unique(np.geomspace(1, 4096, 25).astype(int)):
            faiss.ParameterSpace().set_index_parameter(index, knob, int(value))
            if (index.search(asked, 11)[1][:, None] == truth).any(axis=2).mean() >= recall:
                break
    return index
