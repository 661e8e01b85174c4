"""`train graph` beside PecanPy: whole processes, from edges to saved vectors, then node classification.

python benchmarks/graphs.py EDGES.txt LABELS.txt --pecanpy PATH [-p 0.25 -q 0.25] [--walks 10]

EDGES has two nodes a line, and LABELS a node and its labels, between spaces. PecanPy needs NumPy 1, so
install it in an environment of its own. Both use its defaults: dim 128, walks of 80, window 10, one pass.
The score is micro-F1 of logistic regression trained on half the nodes, which is told how many labels to give.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from harness import report, run_first_time, run_ours, run_peer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

import x2vec
from x2vec.compute.threads import thread_count


def micro_f1(keys: list[str], vectors: np.ndarray, labels_path: Path, splits: int = 3) -> float:
    labels = {node: own for node, *own in map(str.split, labels_path.read_text().splitlines())}
    rows = {key: row for row, key in enumerate(keys)}
    features = vectors[[rows[node] for node in labels]]
    truth, scores = MultiLabelBinarizer().fit_transform(labels.values()), []
    for seed in range(splits):
        train, test = np.array_split(np.random.default_rng(seed).permutation(len(truth)), 2)
        model = OneVsRestClassifier(LogisticRegression(max_iter=300)).fit(features[train], truth[train])
        ranks = (-model.decision_function(features[test])).argsort(axis=1).argsort(axis=1)
        scores.append(truth[test][ranks < truth[test].sum(axis=1, keepdims=True)].mean())
    return float(np.mean(scores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("edges", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--pecanpy", default="pecanpy", help="the peer's program")
    parser.add_argument("-p", type=float, default=1)
    parser.add_argument("-q", type=float, default=1)
    parser.add_argument("--walks", type=int, default=10)
    parser.add_argument(
        "--mode", help="PecanPy's mode. Default: FirstOrderUnweighted, or SparseOTF with -p, -q"
    )
    parser.add_argument(
        "--core-types", default=",Haswell", help="OPENBLAS_CORETYPE values to try for the peer"
    )
    parser.add_argument("--first-run", action="store_true", help="also time a run that compiles")
    given = parser.parse_args()
    mode = given.mode or ("FirstOrderUnweighted" if given.p == given.q == 1 else "SparseOTF")
    with tempfile.TemporaryDirectory() as folder:
        out, store = Path(folder, "peer.npz"), x2vec.open(Path(folder, "store"))
        files = ["--input", given.edges, "--output", out, "--delimiter", " ", "--workers", thread_count()]
        walks = ["--mode", mode, "--p", given.p, "--q", given.q, "--num-walks", given.walks]
        peer = run_peer([given.pecanpy, *files, *walks], given.core_types.split(",")).seconds
        with np.load(out) as saved:
            theirs = micro_f1(saved["IDs"].tolist(), saved["data"], given.labels)
        train = ["train", "graph", "ours", given.edges, "-p", given.p, "-q", given.q, "--epochs", 1]
        run_ours([*train, "--walks", 1])
        run = run_ours([*train, "--walks", given.walks, "--store", store.path])
        ours = micro_f1(store["ours"].keys, store["ours"].vectors, given.labels)
        job = f"{given.edges.name}, p {given.p:g}, q {given.q:g}"
        report(job, run.seconds, peer, f1=ours, peer_f1=theirs, peak_mb=round(run.peak_mb))
        if given.first_run:
            report(
                "  the first run, compiling", run_first_time([*train, "--walks", given.walks]).seconds, peer
            )


if __name__ == "__main__":
    main()
