"""Recommendations against the baselines and gensim: quality, training time and the time of one call.

    python benchmarks/recommend.py --retail online_retail.csv.gz --groceries groceries.csv \
        --movielens ml-latest-small --synthetic chain.parquet [--gensim] [--no-quality]
"""

import argparse
import csv
import sys
import tempfile
import time
from pathlib import Path

import harness
import numpy as np

import x2vec
from x2vec.cli.items import print_evaluation
from x2vec.core.metric import unit
from x2vec.kinds.items.history import stored_events
from x2vec.kinds.items.recommender import evaluation, scoring

OPTIONS = {
    "retail": [
        *["--item", "StockCode", "--basket", "InvoiceNo", "--time", "InvoiceDate", "--label", "Description"],
        *["--rows", "Quantity > 0"],
    ],
    "groceries": ["--per-line"],
    "movielens": ["--item", "movieId", "--session", "userId", "--time", "timestamp"],
    "synthetic": ["--item", "product", "--basket", "basket", "--time", "time"],
}
GENSIM = """
import sys
from gensim.models import Word2Vec
source, target, epochs, window, negative, workers = sys.argv[1:3] + list(map(int, sys.argv[3:]))
model = Word2Vec(corpus_file=source, sg=1, epochs=epochs, window=window, negative=negative, workers=workers)
model.wv.save_word2vec_format(target, binary=True)
"""


def gensim_vectors(events, folder, *settings):
    """The seconds that gensim takes on baskets that are ready for it, and its unit vectors by item."""
    from gensim.models import KeyedVectors

    from x2vec.compute.threads import thread_count

    source, target = Path(folder, "baskets.txt"), Path(folder, "vectors.bin")
    source.write_text("".join(" ".join(map(str, events.group(g))) + "\n" for g in range(len(events))))
    command = [sys.executable, "-c", GENSIM, source, target, *settings, thread_count()]
    seconds = harness.run_peer(command, core_types=["Haswell"]).seconds
    found = KeyedVectors.load_word2vec_format(target, binary=True)
    return seconds, unit(found[[str(item) for item in range(len(events.keys))]])


def against_gensim(space, ours, folder):
    """gensim trains on the first nine tenths alone, so that the run that is timed can be scored too."""
    held, asked = evaluation.prepare(stored_events(space._loaded.version), min_count=5, seed=0)
    seconds, vectors = gensim_vectors(held.past, folder, 20, 10, 10)

    def most_similar(query, allowed):
        scores = np.where(allowed, vectors @ vectors[query.items].mean(axis=0), -np.inf)
        return scoring.best(scores, 10)

    lists = evaluation.ranker_lists(most_similar, asked, len(vectors), 10)
    rates = {
        f"peer_{kind}": float(
            np.mean([q.answers[0] in row for q, row in zip(asked[kind], lists[kind], strict=True)])
        )
        for kind in asked
    }
    harness.report("train items, against gensim's 20 epochs", ours, seconds, **rates)


def genres_shared(space, movies, folder):
    """How often one of a film's ten nearest films has a genre of its own."""
    with movies.open(encoding="utf-8") as file:
        genres = {row["movieId"]: set(row["genres"].split("|")) for row in csv.DictReader(file)}

    def share(vectors):
        scores = vectors @ vectors.T - 2 * np.eye(len(vectors))
        pairs = [(row, other) for row, line in enumerate(scores) for other in scoring.best(line, 10)]
        return np.mean([bool(genres[space.keys[a]] & genres[space.keys[b]]) for a, b in pairs])

    events = stored_events(space._loaded.version).over(space.keys)
    peer = max(share(gensim_vectors(events, folder, 30, window, window)[1]) for window in (5, 10))
    print(
        f"Neighbours that share a genre: ours {share(unit(space.vectors)):.3f}, gensim's 30 epochs {peer:.3f}"
    )


def time_calls(space):
    """Carts are drawn as items sell, and no cart is asked twice."""
    rng, counts = np.random.default_rng(0), np.array(space.attributes()["count"].to_pylist())
    space.recommend(space.keys[0])
    for size, where in (1, None), (5, None), (30, None), (5, f"count <= {np.median(counts):.0f}"):
        times = []
        for rows in rng.choice(len(counts), (300, size), p=counts / counts.sum()):
            cart, started = [space.keys[row] for row in rows], time.perf_counter()
            space.recommend(cart, where=where)
            times.append(time.perf_counter() - started)
        title = f"recommend, {size} in the cart" + (", the rarer half" if where else "")
        harness.report(title, float(np.median(times)), p99_ms=1000 * float(np.quantile(times, 0.99)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in OPTIONS:
        parser.add_argument(f"--{name}", type=Path)
    parser.add_argument("--gensim", action="store_true", help="run gensim too, which takes minutes")
    parser.add_argument("--quality", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    for name, options in OPTIONS.items():
        if (path := getattr(arguments, name)) is None:
            continue
        with tempfile.TemporaryDirectory() as folder:
            source = path / "ratings.csv" if name == "movielens" else path
            run = harness.run_ours(["train", "items", name, source, *options, "--store", folder])
            space = x2vec.open(folder)[name]
            harness.report(
                f"train items on {source.name}", run.seconds, items=len(space), peak_mb=run.peak_mb
            )
            time_calls(space)
            if arguments.quality:
                print_evaluation(space.evaluate())
            if arguments.gensim and name == "retail":
                against_gensim(space, run.seconds, folder)
            if arguments.gensim and name == "movielens":
                genres_shared(space, path / "movies.csv", folder)


if __name__ == "__main__":
    main()
