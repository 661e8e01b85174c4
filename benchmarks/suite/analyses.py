"""Cases that analyse a loaded space. x2vec also measures and stores each result."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from suite import peers, scores
from suite.case import Case, Job, Peer, Score, flags
from suite.inputs import SPACE, Data, keep, numbered, prepare
from suite.planted import GROUPS
from suite.queries import kept

_KNOWN = 0.8  # of the keys have a value to predict from


def _known(data: Data) -> np.ndarray:
    groups = data.planted("points")[1]
    return groups[: int(_KNOWN * len(groups))]


def _imported(name: str, data: Data, store: Any) -> Any:
    points = data.planted(name)[0]
    space = store.import_vectors(SPACE, (numbered(len(points)), points), "euclidean")
    if name == "points":
        space.set_attributes({"key": numbered(len(_known(data))), "kind": [f"g{n}" for n in _known(data)]})
    return space


def _classifier(data: Data) -> Any:
    from sklearn.neighbors import KNeighborsClassifier

    return KNeighborsClassifier(15).fit(data.planted("points")[0][: len(_known(data))], _known(data))


def _forest(data: Data) -> Any:
    from sklearn.ensemble import IsolationForest

    return IsolationForest(random_state=0).fit(data.planted("points")[0])


for _name in "points", "some", "roll":
    prepare(_name, partial(_imported, _name))
prepare("scored", lambda data, store: _imported("points", data, store).outliers())
keep("points.knn", _classifier)
keep("points.forest", _forest)
keep("known.pickle", _known)


def on(name: str, modules: str, call: Callable[..., Any], *settings: Any) -> Peer:
    """`call(points, *settings)`."""
    return Peer(modules, lambda job: job.data.load(f"{name}.npy"), lambda points: call(points, *settings))


def analyse(
    verb: str, method: str, name: str, peer: Peer | None, *judged: Any, title: str = "", **options: Any
) -> Case:
    return Case(
        f"{verb} {title or method}",
        name,
        f"{verb} {SPACE} --method {method} {flags(options)}",
        lambda job: getattr(job.space, verb)(method, **options),
        peer,
        *judged,
        space=name,
    )


def cluster(method: str, name: str, peer: Peer, score: Score | None = None, **options: Any) -> Case:
    score = score or scores.rand_index(lambda data: data.planted(name)[1])
    return analyse(
        "cluster", method, name, peer, score, lambda found: found.assignments, **{"k": GROUPS} | options
    )


def _silhouette_search(points: np.ndarray) -> np.ndarray:
    """Every third k up to 50 on a sample, as x2vec's search is, and then the best on all."""
    from sklearn.metrics import silhouette_score

    some = points[:10_000]
    k = max(
        range(2, 51, 3), key=lambda k: silhouette_score(some, peers.sklearn_kmeans(some, k), sample_size=1000)
    )
    return peers.sklearn_kmeans(points, k)


def _spectral(points: np.ndarray) -> np.ndarray:
    from sklearn.cluster import SpectralClustering

    settings = {"affinity": "nearest_neighbors", "eigen_solver": "lobpcg", "assign_labels": "cluster_qr"}
    return SpectralClustering(GROUPS, n_jobs=peers.THREADS, random_state=0, **settings).fit_predict(points)


def _kernel_kmeans(points: np.ndarray) -> np.ndarray:
    from sklearn.kernel_approximation import Nystroem

    gamma = 1 / (2 * float(points.var(axis=0).sum()))
    return peers.sklearn_kmeans(Nystroem(gamma=gamma, n_components=1000).fit_transform(points), GROUPS)


def _density(points: np.ndarray) -> np.ndarray:
    from sklearn.neighbors import KernelDensity

    (count, dim), reference = points.shape, points[:5000]
    bandwidth = float(points.std()) * (4 / ((dim + 2) * min(count, 5000))) ** (1 / (dim + 4))
    return -KernelDensity(bandwidth=bandwidth, leaf_size=500).fit(reference).score_samples(points)


def _rebuilding(call: Callable[[np.ndarray, np.ndarray], Any]) -> Peer:
    """`call(rows, rebuilt)`."""

    def load(job: Job) -> tuple[Any, ...]:
        model, rows = job.data.load("table.sklearn"), job.data.load("table.npy")
        return model, rows, model.transform(rows)

    return Peer("sklearn.pipeline", load, lambda given: call(given[1], given[0].inverse_transform(given[2])))


def _validated(method: str, points: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Settings are chosen on as many held-out keys as x2vec's."""
    from sklearn import linear_model, model_selection, neighbors
    from threadpoolctl import threadpool_limits

    folds = model_selection.KFold(5)
    if len(known) > 25_000:
        folds = model_selection.ShuffleSplit(1, test_size=0.2)
    model = {
        "neighbours": model_selection.GridSearchCV(
            neighbors.KNeighborsClassifier(), {"n_neighbors": [1, 3, 5, 7, 10, 15, 20, 30, 50]}, cv=folds
        ),
        "ridge": linear_model.RidgeClassifierCV(np.logspace(-3, 5, 9)),
        "logistic": linear_model.LogisticRegressionCV(Cs=np.logspace(-3, 2, 6), cv=folds, max_iter=300),
    }[method]
    # Its solver is faster when NumPy's and scipy's BLAS do not fight over the cores.
    with threadpool_limits(1 if method == "logistic" else None):
        return model.fit(points[: len(known)], known).predict(points[len(known) :])


def predict(method: str) -> Case:
    return Case(
        f"predict {method}",
        "points",
        f"predict {SPACE} kind --method {method} -o {{out}}/o.csv",
        lambda job: job.space.predict("kind", method=method),
        Peer(
            "sklearn.linear_model sklearn.model_selection sklearn.neighbors",
            lambda job: (job.data.load("points.npy"), job.data.load("known.pickle")),
            lambda given: _validated(method, *given),
        ),
        Score("accuracy", lambda data, found: np.mean(data.planted("points")[1][-len(found) :] == found)),
        lambda found: np.array([int(value[1:]) for value in found.values]),
        "points",
    )


def arriving(route: str, python: Callable[..., Any], peer: Peer, **body: Any) -> Case:
    """One new vector at a time."""

    def asks(data: Data) -> list[dict[str, Any]]:
        return [{"vectors": [row]} for row in data.planted("points")[0][-100:].tolist()]

    return Case(
        f"{route} of a new vector",
        "points",
        None,
        python,
        peer,
        space="scored",
        http=route,
        body=body,
        asks=asks,
    )


_INERTIA = Score("inertia (lower)", lambda data, labels: scores.inertia(data.planted("points")[0], labels))
_HEIGHTS = Score("mean height of merges", lambda _, tree: tree[:, 2].mean())

CASES = [
    cluster(
        "kmeans", "points", on("points", "sklearn.cluster", peers.sklearn_kmeans, GROUPS), _INERTIA
    )._replace(http="cluster", body={"method": "kmeans", "k": GROUPS}),
    *(
        cluster(
            "kmeans",
            "points",
            on("points", "faiss", peers.faiss_kmeans, k),
            _INERTIA,
            k=k,
            title=f"kmeans, k {k}",
        )
        for k in (GROUPS, 200)
    ),
    cluster(
        "kmeans",
        "points",
        on("points", "sklearn.cluster", _silhouette_search),
        k="auto",
        title="kmeans, k auto",
    ),
    cluster(
        "gmm",
        "points",
        on("points", "sklearn.mixture", lambda points: peers.mixture(points, GROUPS).predict(points)),
    ),
    *(
        cluster(
            "agglomerative",
            "some",
            on("some", "fastcluster", peers.linkage, name),
            _HEIGHTS,
            title=name,
            linkage=name,
        )._replace(read=lambda found: np.array(found.tree))
        for name in ("ward", "single", "complete", "average", "centroid")
    ),
    cluster("spectral", "some", on("some", "sklearn.cluster", _spectral)),
    cluster(
        "kernel-kmeans",
        "points",
        on("points", "sklearn.cluster sklearn.kernel_approximation", _kernel_kmeans),
    ),
    *(
        analyse("map", method, name, peer, scores.neighbours_kept(name), lambda found: found.points)._replace(
            http="map" if method == "pca" else None,
            body={"method": method},
            only="small" if name == "roll" else None,  # the large roll is timed in training
        )
        for method, name, peer in [
            ("tsne", "some", on("some", "openTSNE", peers.tsne)),
            *(
                (method, name, on(name, module, partial(peers.reduced, method), 2))
                for method, (module, _, _) in peers.REDUCERS.items()
                for name in ["points" if method == "pca" else "roll"]
            ),
        ]
    ),
    *(
        analyse(
            "outliers", method, name, peer, scores.outliers_found(name), lambda found: found.scores, **options
        )._replace(http="analyses/outliers" if method == "neighbours" else None, body={"method": method})
        for method, name, peer, options in [
            ("neighbours", "points", on("points", "sklearn.ensemble", peers.forest), {}),
            ("kde", "some", on("some", "sklearn.neighbors", _density), {}),
            (
                "gmm",
                "points",
                on(
                    "points",
                    "sklearn.mixture",
                    lambda rows: -peers.mixture(rows[:20_000], 5).score_samples(rows),
                ),
                {"components": 5},
            ),
            (
                "reconstruction",
                "table",
                _rebuilding(lambda rows, rebuilt: np.square(rows - rebuilt).sum(axis=1)),
                {},
            ),
        ]
    ),
    arriving(
        "outliers",
        lambda job, vectors: job.space.score_outliers(vectors=np.array(vectors)),
        kept("sklearn.ensemble", "points.forest", lambda model, vectors: model.score_samples(vectors)),
    ),
    *map(predict, ("neighbours", "logistic")),
    predict("ridge")._replace(http="analyses/predict", body={"method": "ridge", "column": "kind"}),
    arriving(
        "predict",
        lambda job, vectors: job.space.predict("kind", vectors=np.array(vectors)),
        kept("sklearn.neighbors", "points.knn", lambda model, vectors: model.predict(np.float32(vectors))),
        column="kind",
    ),
    Case(
        "reconstruct",
        "table",
        f"reconstruct {SPACE} -o {{out}}/o.parquet",
        lambda job: job.space.reconstruct().values,
        _rebuilding(lambda rows, rebuilt: (rebuilt, np.square(rows - rebuilt).mean(axis=1))),
        space="table",
    ),
]
