"""Documents beside gensim's Doc2Vec, and subwords beside its FastText: whole processes, to saved vectors.

python benchmarks/documents.py paragraphs ARTICLES.txt
python benchmarks/documents.py subwords CORPUS.txt --pairs RARE_WORDS.txt --analogies questions-words.txt

ARTICLES has a paragraph a line, and a line that begins with `<doc` before each article. The score is the
share of a paragraph's ten nearest that come from its own article. CORPUS is already split by spaces.
"""

import argparse
import csv
import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import report, run_ours, run_peer
from suite.scores import nearest, unit

import x2vec
from x2vec.compute.threads import thread_count

DOC2VEC = """
import sys, numpy
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from gensim.utils import simple_preprocess
source, out, threads, epochs = sys.argv[1:]
with open(source, encoding="utf-8") as lines:
    documents = [TaggedDocument(simple_preprocess(line), [number]) for number, line in enumerate(lines)]
sizes = dict(vector_size=100, min_count=2, sample=1e-4, alpha=0.05, epochs=int(epochs), workers=int(threads))
numpy.save(out, Doc2Vec(documents, dm=0, **sizes).dv.vectors)
"""
FASTTEXT = """
import sys
from gensim.models import FastText
source, out, threads = sys.argv[1:]
sizes = dict(vector_size=100, sample=1e-4, alpha=0.05, epochs=5, bucket=500_000, workers=int(threads))
FastText(corpus_file=source, sg=1, **sizes).wv.save(out)
"""


def same_article(vectors: np.ndarray, articles: np.ndarray) -> float:
    asked = np.random.default_rng(1).permutation(len(vectors))[:2000]
    return float((articles[nearest(unit(vectors), asked)] == articles[asked, None]).mean())


def paragraphs(given: argparse.Namespace, folder: Path, store) -> None:
    rows, article = [], 0
    for line in given.text.read_text(encoding="utf-8").splitlines():
        article += line.startswith("<doc")
        if len(line.split()) >= 20 and not line.startswith("<doc"):
            rows.append((article, line))
    articles, source, out = (
        np.array([article for article, _ in rows]),
        folder / "lines.txt",
        folder / "peer.npy",
    )
    source.write_text("".join(text + "\n" for _, text in rows), encoding="utf-8")
    command = [sys.executable, "-c", DOC2VEC, source, out, thread_count(), given.peer_epochs]
    peer = run_peer(command, given.core_types.split(",")).seconds
    theirs = same_article(np.load(out), articles)
    for method in "average", "tfidf":
        run_ours(["train", "documents", "warm", source, "--method", method, "--dim", 2])
        run = run_ours(["train", "documents", method, source, "--method", method, "--store", store.path])
        ours = same_article(store[method].vectors, articles)
        report(
            f"{len(rows):,} paragraphs, {method}",
            run.seconds,
            peer,
            same_article=ours,
            peer_same_article=theirs,
        )

    with (folder / "tagged.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("article", "text"), *(row for n, row in enumerate(rows) if n % 10)])
    space = store.train_documents("tags", folder / "tagged.csv", text_column="text", tags="article")
    right = [space.recommend(text=text, k=1)[0].key == str(article) for article, text in rows[::10]]
    print(f"The first tag suggested for a held-out paragraph is its article: {np.mean(right):.3f}")


def misspelt(keys: list[str], count: int = 1000) -> dict[str, str]:
    """Frequent words with one letter dropped, added, changed or swapped, and what was meant."""
    draw, typos = random.Random(1), {}
    for word in draw.sample([key for key in keys[:10_000] if len(key) >= 6 and key.isalpha()], count):
        at, letter = draw.randrange(1, len(word) - 1), draw.choice("abcdefghijklmnopqrstuvwxyz")
        ends = (
            word[at + 1 :],
            letter + word[at:],
            letter + word[at + 1 :],
            word[at + 1] + word[at] + word[at + 2 :],
        )
        typos[word[:at] + draw.choice(ends)] = word
    known = set(keys)
    return {typo: word for typo, word in typos.items() if typo not in known}


def subwords(given: argparse.Namespace, folder: Path, store) -> None:
    from gensim.models import KeyedVectors
    from scipy.stats import spearmanr

    def scores(space, embed: Callable[[list[str]], np.ndarray]) -> dict[str, float]:
        first, second, human = zip(*map(str.split, given.pairs.read_text().lower().splitlines()), strict=True)
        cosines = list(map(space.similarity, embed(list(first)), embed(list(second))))
        found = space.similar_many(embed(list(typos)), exact=True).keys
        return {
            "rare_words": float(spearmanr(cosines, list(map(float, human)))[0]),
            "typos_in_ten": float((found == np.array(list(typos.values()))[:, None]).any(axis=1).mean()),
            "analogies": space.evaluate(given.analogies)[-1]["score"],
        }

    out = folder / "peer.kv"
    command = [sys.executable, "-c", FASTTEXT, given.text, out, thread_count()]
    peer = run_peer(command, given.core_types.split(",")).seconds
    keyed = KeyedVectors.load(str(out))
    typos = misspelt(keyed.index_to_key)
    theirs = scores(store.import_vectors("peer", (keyed.index_to_key, keyed.vectors)), keyed.__getitem__)
    print("FastText:", ", ".join(f"{name} {value:.4g}" for name, value in theirs.items()))
    train = ["train", "words", "ours", given.text, "--method", "subword", "--pretokenized"]
    run_ours([*train, "--epochs", 1, "--dim", 2])
    for title, options in ("same settings", ["--epochs", 5, "--subsample", 1e-4]), ("our defaults", []):
        seconds = run_ours([*train, *options, "--store", store.path]).seconds
        ours = scores(store["ours"], lambda words: store["ours"].embed_texts(words).vectors)
        report(f"subwords, {title}", seconds, peer, **ours)
        store.drop("ours")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=["paragraphs", "subwords"])
    parser.add_argument("text", type=Path)
    parser.add_argument("--pairs", type=Path, help="two words and their similarity on each line")
    parser.add_argument("--analogies", type=Path)
    parser.add_argument("--peer-epochs", type=int, default=20, help="for Doc2Vec")
    parser.add_argument(
        "--core-types", default=",Haswell", help="OPENBLAS_CORETYPE values to try for the peer"
    )
    given = parser.parse_args()
    if given.job == "subwords" and not (given.pairs and given.analogies):
        parser.error("subwords needs --pairs and --analogies")
    with tempfile.TemporaryDirectory() as folder:
        job = paragraphs if given.job == "paragraphs" else subwords
        job(given, Path(folder), x2vec.open(Path(folder, "store")))


if __name__ == "__main__":
    main()
