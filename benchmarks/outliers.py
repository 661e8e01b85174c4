"""Outliers at the default settings, against scikit-learn's IsolationForest.

python benchmarks/outliers.py TABLE... [--series FILE] [--methods]

Each TABLE has features and a column `label` that is 1 for outliers, as ODDS' cardio and shuttle do. The
series has `timestamp`, `value`, and `incident`, which is not 0 within known incidents, as NAB's nyc_taxi.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import report, run_ours, run_peer, timed
from sklearn.metrics import roc_auc_score
from suite.peers import forest

import x2vec

SEEDS = 5
PEER = """
import sys, pandas
from sklearn.ensemble import IsolationForest
rows = pandas.read_csv(sys.argv[1]).drop(columns="label")
print(IsolationForest(n_jobs=-1).fit(rows).score_samples(rows).argsort()[:10])
"""


def compare(job: str, space: x2vec.Space, rows: np.ndarray, truth: np.ndarray) -> None:
    """The call on a loaded space, which also stores the scores. Both sides sample, so seeds are averaged."""
    ours = [timed(lambda s=seed: space.outliers(seed=s).scores) for seed in range(SEEDS)]
    peer = [timed(lambda s=seed: forest(rows, s)) for seed in range(SEEDS)]
    own, other = ([roc_auc_score(truth, scores) for _, scores in runs] for runs in (ours, peer))
    seconds = (min(seconds for seconds, _ in runs) for runs in (ours, peer))
    report(job, *seconds, auc=own[0], worst_seed=min(own), peer_auc=float(np.mean(other)))


def labelled(store: x2vec.Store, path: Path, methods: bool) -> None:
    rows = pd.read_csv(path)
    truth, name = rows.pop("label").to_numpy(), path.name.partition(".")[0]
    space = store.train_table(name, path, ignore="label")
    compare(name, space, rows.to_numpy(), truth)
    commands = ["train", "table", name, path, "--ignore", "label"], ["outliers", name]
    ours = sum(run_ours([*command, "--store", store.path], 2).seconds for command in commands)
    report(f"{name}, from the file", ours, run_peer([sys.executable, "-c", PEER, path]).seconds)
    space.refresh()
    for method, options in [("kde", {}), ("kde", {"kernel": "box"}), ("gmm", {})] * methods:
        seconds, found = timed(lambda m=method, o=options: space.outliers(m, **o))
        report(
            f"{name}, {method} {' '.join(options.values())}", seconds, auc=roc_auc_score(truth, found.scores)
        )


def planted(store: x2vec.Store, count: int, clusters: int, dim: int) -> None:
    """Twenty points halfway between the centres of two clusters."""
    random = np.random.default_rng(1)
    centres = random.normal(0, 10, (clusters, dim))
    between = (centres[:20] + centres[-20:]) / 2
    rows = np.r_[between, centres[random.integers(clusters, size=count)] + random.normal(size=(count, dim))]
    space = store.import_vectors("planted", rows, "euclidean")
    compare(f"between {clusters} clusters, {count:,} x {dim}", space, rows, np.arange(len(rows)) < 20)


def series(store: x2vec.Store, path: Path) -> None:
    """How many incidents hold the middle of one of the ten most unusual separate windows."""
    marks = pd.read_csv(path)["incident"].to_numpy() != 0
    incidents = np.cumsum(np.diff(marks, prepend=False) & marks) * marks
    space = store.train_series("series", path, columns="value")
    window = space.info()["settings"]["window"]

    def found(scores: np.ndarray) -> int:
        middles = []
        for _ in range(10):
            start = int(scores.argmax())
            middles.append(start + window // 2)
            scores = np.where(np.abs(np.arange(len(scores)) - start) < window, -np.inf, scores)
        return len(set(incidents[middles]) - {0})

    ours = [timed(lambda s=seed: space.outliers(seed=s).scores) for seed in range(SEEDS)]
    windows = np.lib.stride_tricks.sliding_window_view(pd.read_csv(path)["value"].to_numpy(), window)
    peer = [timed(lambda s=seed: forest(windows, s)) for seed in range(SEEDS)]
    own, other = ([found(scores) for _, scores in runs] for runs in (ours, peer))
    seconds = (min(seconds for seconds, _ in runs) for runs in (ours, peer))
    report(path.stem, *seconds, incidents=int(incidents.max()), found_by_seed=own, peer_found=other)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", type=Path)
    parser.add_argument("--series", type=Path)
    parser.add_argument("--methods", action="store_true", help="Score the other methods too.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store = x2vec.open(folder)
        for path in arguments.tables:
            labelled(store, path, arguments.methods)
        planted(store, 20_000, 50, 12)
        if arguments.series:
            series(store, arguments.series)


if __name__ == "__main__":
    main()
