"""k-means, Gaussian mixtures and Ward linkage against scikit-learn, FAISS and fastcluster; and their growth.

python benchmarks/clustering.py WORDS.npy IMAGES.npy [--only kmeans gmm ward growth]

WORDS holds word vectors, and IMAGES Fashion-MNIST's first 50 principal components (`x2vec export`).
Our time is `space.cluster` on a loaded space, which also measures the clusters and stores them.
Each side runs in a process of its own, so that its peak memory is its own.
"""

import argparse
import json
import resource
import sys
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import numpy as np
from harness import native_core_type, report, run, run_peer, timed
from suite import peers
from suite.scores import inertia, unit

WARD_ROWS = 20_000
GROWTH = {
    "k-means": {"k": 256},
    "GMM": {"method": "gmm", "k": 20},
    "Ward": {"method": "agglomerative", "k": 20},
    "single linkage": {"method": "agglomerative", "linkage": "single", "k": 20},
    "spectral": {"method": "spectral", "k": 20},
}


def ours(vectors: np.ndarray, job: dict) -> dict:
    import x2vec

    with tempfile.TemporaryDirectory() as folder:
        store, keys = x2vec.open(folder), [str(row) for row in range(len(vectors))]
        store.import_vectors("warm", (keys[:2000], vectors[:2000]), metric=job["metric"]).cluster(
            **job["options"]
        )
        space = store.import_vectors("space", (keys, vectors), metric=job["metric"])
        seconds, found = timed(lambda: space.cluster(**job["options"]), job["repeats"])
        facts = {"seconds": seconds, "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024}
        if job["metric"] == "cosine" and found.method == "kmeans":
            facts["inertia"] = inertia(unit(vectors), found.assignments)
        if "tree" in job:
            np.save(job["tree"], found.tree)
        return found.report | facts


def _kmeans(module: str, peer: Callable[..., np.ndarray], vectors: np.ndarray) -> dict:
    points = unit(vectors)
    import_module(module)
    seconds, labels = timed(lambda: peer(points, 256))
    return {"seconds": seconds, "inertia": inertia(points, labels)}


def sklearn_kmeans(vectors: np.ndarray, job: dict) -> dict:
    return _kmeans("sklearn.cluster", peers.sklearn_kmeans, vectors)


def faiss_kmeans(vectors: np.ndarray, job: dict) -> dict:
    return _kmeans("faiss", peers.faiss_kmeans, vectors)


def sklearn_gmm(vectors: np.ndarray, job: dict) -> dict:
    import_module("sklearn.mixture")
    seconds, model = timed(lambda: peers.mixture(vectors, 20))
    return {"seconds": seconds, "log_likelihood": float(model.score(vectors))}


def fastcluster_ward(vectors: np.ndarray, job: dict) -> dict:
    import_module("fastcluster")
    seconds, tree = timed(lambda: peers.linkage(vectors, "ward"))
    np.save(job["tree"], tree)
    return {"seconds": seconds}


def measured(side, path: Path, core_types: tuple[str, ...] = ("",), **job) -> dict:
    """One side's figures: its fastest, over some OpenBLAS core types."""
    command = [sys.executable, __file__, "--side", side.__name__, path, json.dumps(job)]
    runs = [run(command)] if side is ours else [run_peer(command, [core]) for core in core_types]
    return min((json.loads(each.output) for each in runs), key=lambda facts: facts["seconds"])


def compare_kmeans(words: Path, images: Path) -> None:
    mine = measured(ours, words, metric="cosine", options={"k": 256}, repeats=3)
    for name, side, cores in (
        ("scikit-learn", sklearn_kmeans, ("", "Haswell")),
        ("FAISS", faiss_kmeans, ("", native_core_type())),
    ):
        peer = measured(side, words, cores)
        excess = f"{mine['inertia'] / peer['inertia'] - 1:+.2%}"
        report(f"k-means, k 256, against {name}", mine["seconds"], peer["seconds"], inertia=excess)


def compare_gmm(words: Path, images: Path) -> None:
    mine = measured(ours, images, metric="euclidean", options=GROWTH["GMM"], repeats=2)
    peer = measured(sklearn_gmm, images)
    scores = {"log_likelihood": f"{mine['log_likelihood']:.2f}", "peer": f"{peer['log_likelihood']:.2f}"}
    report(
        "GMM, full, k 20",
        mine["seconds"],
        peer["seconds"],
        **{f"{name}:": score for name, score in scores.items()},
    )


def compare_ward(words: Path, images: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = [str(Path(folder, name)) for name in ("ours.npy", "peer.npy")]
        job = {"rows": WARD_ROWS, "metric": "euclidean", "options": GROWTH["Ward"], "repeats": 3}
        mine = measured(ours, images, tree=paths[0], **job)
        peer = measured(fastcluster_ward, images, tree=paths[1], **job)
        first, second = map(np.load, paths)
    same = np.array_equal(first[:, :2], np.sort(second[:, :2], axis=1)) and np.allclose(
        first[:, 2], second[:, 2], 1e-9
    )
    report(
        f"Ward, {WARD_ROWS:,} rows", mine["seconds"], peer["seconds"], same_tree=same, peak_mb=mine["peak_mb"]
    )


def compare_growth(words: Path, images: Path) -> None:
    for name, options in GROWTH.items():
        path, metric = (images, "euclidean") if name == "GMM" else (words, "cosine")
        rows = len(np.load(path, mmap_mode="r"))
        small, large = (
            measured(ours, path, rows=count, metric=metric, options=options, repeats=1)
            for count in (rows // 10, rows)
        )
        growth = {
            "a_tenth_s": small["seconds"],
            "peak_mb": large["peak_mb"],
            "a_tenth_peak_mb": small["peak_mb"],
        }
        report(f"{name}, {rows:,} rows", large["seconds"], **growth)


def main() -> None:
    if sys.argv[1:2] == ["--side"]:
        job = json.loads(sys.argv[4])
        vectors = np.load(sys.argv[3], mmap_mode="r")[: job.get("rows")]
        print(json.dumps(globals()[sys.argv[2]](np.array(vectors, np.float32), job)))
        return
    jobs = {"kmeans": compare_kmeans, "gmm": compare_gmm, "ward": compare_ward, "growth": compare_growth}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", type=Path)
    parser.add_argument("images", type=Path)
    parser.add_argument("--only", nargs="+", choices=jobs, default=list(jobs))
    arguments = parser.parse_args()
    for name in arguments.only:
        jobs[name](arguments.words, arguments.images)


if __name__ == "__main__":
    main()
