"""Searching, beside gensim, hnswlib and usearch: single calls, bulk, one-shot commands and small adds.

python benchmarks/search.py CORPUS.txt [--passages 1000000] [--plot recall.png]

The vectors are the corpus's words or, with --passages, so many of its passages, each the frequency-weighted
mean of its words' vectors. Recall is against exact search, on 2,000 stored vectors, their own rows left out.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import X2VEC, report, run, timed
from scipy import sparse

import x2vec
from x2vec.compute.threads import thread_count
from x2vec.core.metric import unit
from x2vec.data.text.read import encode_text
from x2vec.data.text.settings import TextSettings

QUERIES, K, BULK_RECALL = 2000, 10, 0.97
Curve = list[tuple[float, float]]  # recall, and seconds a query


def make_vectors(store: x2vec.Store, corpus: Path, passages: int | None) -> np.ndarray:
    words = store.train_words("words", corpus, epochs=5, subsample=1e-3, learning_rate=0.025)
    if passages is None:
        return np.array(words.vectors)
    text = encode_text(corpus, TextSettings(), words.keys)
    length = len(text.ids) // passages
    ids = text.ids[: passages * length]
    weights = (1e-3 / (1e-3 + text.counts / text.counts.sum())).astype(np.float32)
    bags = sparse.csr_array((weights[ids], ids, np.arange(passages + 1) * length), (passages, len(words)))
    vectors = bags @ words.vectors
    return vectors - vectors.mean(axis=0)


class Bench:
    def __init__(self, store: x2vec.Store, vectors: np.ndarray) -> None:
        self.store, self.units = store, unit(vectors)
        seconds, self.space = timed(lambda: store.import_vectors("s", vectors))
        report(f"import and index {len(vectors):,} x {vectors.shape[1]}", seconds)
        self.rows = np.random.default_rng(7).choice(len(vectors), QUERIES, replace=False)
        self.keys = [str(row) for row in self.rows]
        self.bars = self.space.similar_many(self.keys, K, exact=True).scores[:, -1:]

    def recall(self, found: np.ndarray) -> float:
        """A neighbour counts if it is as near as the true tenth, so that ties do not matter."""
        scores = np.einsum("qd,qkd->qk", self.units[self.rows], self.units[found])
        good = (scores >= self.bars - 1e-6) & (found != self.rows[:, None])
        return float(np.minimum(good.sum(axis=1), K).mean() / K)

    def single_calls(self) -> None:
        space, peer = self.space, self.space.to_gensim()
        ours, hits = timed(lambda: [space.similar(key) for key in self.keys], 3)
        theirs, _ = timed(lambda: [peer.most_similar(key) for key in self.keys[:200]], 2)
        recall = self.recall(np.array([[int(hit.key) for hit in answer] for answer in hits]))
        report("one similar call, against gensim", ours / QUERIES, theirs / 200, recall=recall)

    def recall_elsewhere(self) -> None:
        """The default index's recall on other queries than those it was tuned for."""
        space, random = self.space, np.random.default_rng(1)
        triples, keys = np.array(self.keys[:900]).reshape(-1, 3).tolist(), self.keys[:300]
        columns = {"key": space.keys, "luck": random.random(len(space)), "side": self.units[:, 0]}
        space.set_attributes(columns)
        cases: dict[str, Callable[..., list[x2vec.Hits]]] = {
            "analogies": lambda **o: [space.analogy(*triple, **o) for triple in triples],
            "baskets of three": lambda **o: [space.similar(triple, **o) for triple in triples],
            "k = 100": lambda **o: [space.similar(key, 100, **o) for key in keys[:100]],
        }
        for where in ("luck < 0.5", "luck < 0.1", "luck < 0.01", "luck < 0.0001", "side > 0", "side > 0.15"):
            cases[where] = lambda where=where, **o: [
                space.similar(key, where=where, **o) for key in keys[:150]
            ]
        for name, ask in cases.items():
            truth, (seconds, found) = ask(exact=True), timed(ask, 2)
            good = [
                hit.score >= true[-1].score - 1e-6
                for hits, true in zip(found, truth, strict=True)
                for hit in hits
            ]
            report(f"  {name}", seconds / len(found), recall=sum(good) / sum(map(len, truth)))

    def one_shot(self) -> None:
        ours = min(run([*X2VEC, "similar", "s", self.keys[0], "--store", self.store.path]) for _ in range(7))
        floor = min(run([sys.executable, "-c", "import numpy, duckdb, faiss, click"]) for _ in range(7))
        report(
            "one-shot command, against bare imports", ours.seconds, floor.seconds, peak_mb=round(ours.peak_mb)
        )

    def small_add(self) -> None:
        seconds, _ = timed(lambda: self.space.add([f"new{n}" for n in range(10)], self.units[:10]), 3)
        report("add 10 vectors", seconds)
        self.space.remove([f"new{n}" for n in range(10)])

    def our_curve(self, targets: list[float]) -> tuple[float, Curve]:
        curve, built = [], {}
        for target in targets:
            built[target], _ = timed(lambda target=target: self.space.build_index(recall=target))
            seconds, found = timed(lambda: self.space.similar_many(self.keys, K, threads=1), 3)
            curve.append((self.recall(found.keys.astype(int)), seconds / QUERIES))
        return built[BULK_RECALL], curve

    def peer_curve(self, search: Callable[[int], np.ndarray]) -> Curve:
        curve: Curve = []
        for width in (12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512):
            seconds, found = timed(lambda width=width: search(width), 2)
            curve.append((self.recall(found.astype(int)), seconds / QUERIES))
            if curve[-1][0] > 0.995:
                break
        return curve

    def hnswlib(self) -> tuple[float, Curve]:
        import hnswlib

        index = hnswlib.Index("ip", self.units.shape[1])
        index.init_index(len(self.units), M=16, ef_construction=100)
        built, _ = timed(lambda: index.add_items(self.units, num_threads=thread_count()))

        def search(width: int) -> np.ndarray:
            index.set_ef(width)
            return index.knn_query(self.units[self.rows], K + 1, num_threads=1)[0]

        return built, self.peer_curve(search)

    def usearch(self) -> tuple[float, Curve]:
        from usearch.index import Index

        index = Index(ndim=self.units.shape[1], metric="ip", connectivity=16, expansion_add=100)
        built, _ = timed(lambda: index.add(np.arange(len(self.units)), self.units, threads=thread_count()))

        def search(width: int) -> np.ndarray:
            index.expansion_search = width
            return index.search(self.units[self.rows], K + 1, threads=1).keys

        return built, self.peer_curve(search)


def seconds_at(curve: Curve, recall: float) -> float:
    recalls, seconds = np.array(sorted(curve)).T
    return float(np.exp(np.interp(recall, recalls, np.log(seconds))))


def plot(curves: dict[str, Curve], title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    axes = (figure := Figure((6, 4), layout="constrained")).subplots()
    for name, curve in curves.items():
        recalls, seconds = np.array([point for point in curve if point[0] > 0.85]).T
        axes.plot(recalls, 1 / seconds, "o-", label=name)
    axes.set(xlabel="recall@10", ylabel="queries a second, one thread", title=title, ylim=(0, None))
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--passages", type=int)
    parser.add_argument("--peers", nargs="*", default=["hnswlib", "usearch"])
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store = x2vec.open(folder)
        bench = Bench(store, make_vectors(store, arguments.corpus, arguments.passages))
        bench.single_calls()
        bench.one_shot()
        bench.recall_elsewhere()
        built, ours = bench.our_curve([0.9, 0.95, BULK_RECALL, 0.99])
        curves, (recall, seconds) = {"x2vec": ours}, ours[2]
        report("bulk search, a query", seconds, recall=recall, built=built)
        for name in arguments.peers:
            peer_built, curves[name] = getattr(bench, name)()
            report(
                f"  against {name} at that recall", seconds, seconds_at(curves[name], recall), recall=recall
            )
            report(f"  building, against {name}", built, peer_built)
        bench.small_add()
        if arguments.plot:
            plot(curves, f"{len(bench.units):,} vectors of {bench.units.shape[1]} numbers", arguments.plot)


if __name__ == "__main__":
    main()
