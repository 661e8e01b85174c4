"""Training on sequences, beside gensim and scikit-learn: whole processes, from a file to saved vectors.

python benchmarks/words.py CORPUS.txt --analogies questions-words.txt [--baskets BASKETS.csv] [--only cbow]

The corpus is plain text with a line for each paragraph, already split by spaces, as gensim needs. x2vec
reads it as raw text, and also indexes what it learns. Both sides are scored by the same code.
"""

import argparse
import csv
import random
import sys
import tempfile
from itertools import permutations
from pathlib import Path

import numpy as np
from harness import report, run_first_time, run_ours, run_peer

import x2vec
from x2vec.compute.threads import thread_count

SAME = ["--epochs", 5, "--subsample", 1e-3, "--learning-rate", 0.025]
JOBS = ["skipgram", "cbow", "svd", "baskets"]


class Bench:
    def __init__(self, folder: Path, arguments: argparse.Namespace) -> None:
        self.folder, self.arguments, self.store = folder, arguments, x2vec.open(folder / "store")

    def peer(self, method: str, corpus: Path) -> float:
        """Run the peer, leave its vectors in the space `peer`, and return its seconds."""
        script, out = Path(__file__).with_name("word_peers.py"), self.folder / "peer.npz"
        command = [sys.executable, script, method, corpus, out, thread_count()]
        seconds = run_peer(command, self.arguments.core_types.split(",")).seconds
        with np.load(out) as saved:
            self.store.import_vectors("peer", (saved["keys"].tolist(), saved["vectors"]))
        return seconds

    def ours(self, kind: str, *options: object) -> tuple[float, float]:
        """Train the space `ours` anew; return its seconds and peak megabytes."""
        if "ours" in self.store:
            self.store.drop("ours")
        run = run_ours(["train", kind, "ours", *options, "--store", self.store.path])
        return run.seconds, run.peak_mb

    def words(self, job: str, peer: float, *options: object) -> None:
        seconds, peak = self.ours("words", self.arguments.corpus, *options)
        ours, theirs = (
            self.store[name].evaluate(self.arguments.analogies)[-1]["score"] for name in ("ours", "peer")
        )
        report(job, seconds, peer, analogies=ours, peer_analogies=theirs, peak_mb=round(peak))

    def baskets(self) -> None:
        """Short sequences: the baskets, each in a random order, resampled up to five million items."""
        with self.arguments.baskets.open(encoding="utf-8", newline="") as file:
            baskets = [["_".join(item.split()) for item in row if item.strip()] for row in csv.reader(file)]
        draw, size = random.Random(0), 5_000_000 * len(baskets) // sum(map(len, baskets))
        drawn = [draw.sample(basket, len(basket)) for basket in draw.choices(baskets, k=size)]
        corpus = self.folder / "baskets.txt"
        corpus.write_text("".join(" ".join(basket) + "\n" for basket in drawn), encoding="utf-8")
        peer = self.peer("skipgram", corpus)
        self.ours("items", self.arguments.baskets, "--per-line", "--method", "skipgram", "--epochs", 1)
        seconds, _ = self.ours(
            "items", corpus, "--per-line", "--delimiter", "space", "--method", "skipgram", *SAME
        )
        with np.load(self.folder / "peer.npz") as saved:
            keys, scores = (
                saved["keys"],
                saved["vectors"] @ saved["outputs"].T + 0.75 * np.log(saved["counts"]),
            )
        np.fill_diagonal(scores, -np.inf)
        theirs = dict(zip(keys.tolist(), keys[np.argsort(-scores)[:, :10]].tolist(), strict=True))
        space = self.store["ours"]
        ours = {key: [hit.key for hit in space.recommend([key])] for key in space}
        rates = {"hit_rate": hit_rate(ours, baskets), "peer_hit_rate": hit_rate(theirs, baskets)}
        report("skip-gram on short baskets", seconds, peer, **rates)


def hit_rate(suggestions: dict[str, list[str]], baskets: list[list[str]]) -> float:
    """How often an item's ten suggestions (input times output vectors, and a prior) hold a basket mate."""
    pairs = (pair for basket in baskets for pair in permutations(basket, 2))
    return float(np.mean([wanted in suggestions.get(given, ()) for given, wanted in pairs]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--analogies", type=Path, required=True)
    parser.add_argument("--baskets", type=Path, help="a CSV file with one basket a line")
    parser.add_argument("--only", choices=JOBS, nargs="+", default=JOBS)
    parser.add_argument(
        "--core-types", default=",Haswell", help="OPENBLAS_CORETYPE values to try for the peer"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments)
        for method in (["--epochs", 1], ["--method", "svd"]):  # so that the compile cache is warm
            run_ours(["train", "words", "warm", arguments.corpus, "--min-count", 200, *method])
        if "skipgram" in arguments.only:
            peer = bench.peer("skipgram", arguments.corpus)
            bench.words("skip-gram, same settings", peer, *SAME)
            report(
                "  the first run, compiling",
                run_first_time(["train", "words", "w", arguments.corpus, *SAME]).seconds,
                peer,
            )
            bench.words("skip-gram, our defaults", peer)
        if "cbow" in arguments.only:
            peer = bench.peer("cbow", arguments.corpus)
            bench.words("CBOW, same settings", peer, "--method", "cbow", *SAME)
            bench.words("CBOW, at our default rate", peer, "--method", "cbow", *SAME[:4])
        if "svd" in arguments.only:
            bench.words("PPMI and SVD", bench.peer("svd", arguments.corpus), "--method", "svd")
        if "baskets" in arguments.only and arguments.baskets:
            bench.baskets()


if __name__ == "__main__":
    main()
