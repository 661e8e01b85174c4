"""What users of gensim and scikit-learn run today, from a file of tokens to saved vectors.

python benchmarks/word_peers.py skipgram|cbow|svd CORPUS OUT.npz THREADS
"""

import sys
from collections import Counter, defaultdict
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

DIM, WINDOW, MIN_COUNT = 100, 5, 5


def word2vec(corpus: str, skipgram: bool, threads: int) -> dict[str, Any]:
    from gensim.models import Word2Vec

    sizes = {"vector_size": DIM, "window": WINDOW, "min_count": MIN_COUNT, "negative": 5, "epochs": 5}
    model = Word2Vec(corpus_file=corpus, sg=skipgram, sample=1e-3, alpha=0.025, workers=threads, **sizes)
    counts = model.wv.expandos["count"]
    return {
        "keys": model.wv.index_to_key,
        "vectors": model.wv.vectors,
        "outputs": model.syn1neg,
        "counts": counts,
    }


def ppmi_svd(corpus: str, dim: int = DIM) -> dict[str, Any]:
    from scipy import sparse
    from sklearn.utils.extmath import randomized_svd

    numbers: dict[str, int] = defaultdict(count().__next__)
    with Path(corpus).open(encoding="utf-8") as file:
        lines = [np.fromiter(map(numbers.__getitem__, line.split()), np.int32) for line in file]
    ids, line_of = np.concatenate(lines), np.repeat(np.arange(len(lines)), list(map(len, lines)))
    counts = Counter(dict(zip(numbers, np.bincount(ids).tolist(), strict=True)))
    keys = [word for word, seen in counts.most_common() if seen >= MIN_COUNT]
    ranks = np.full(len(numbers), -1, np.int32)
    ranks[[numbers[key] for key in keys]] = np.arange(len(keys))
    ids = ranks[ids]
    ids, line_of = ids[ids >= 0], line_of[ids >= 0]

    pairs = sparse.csr_array((len(keys), len(keys)), dtype=np.float32)
    for gap in range(1, WINDOW + 1):
        same = line_of[:-gap] == line_of[gap:]
        ones = np.ones(same.sum(), np.float32)
        pairs += sparse.csr_array((ones, (ids[:-gap][same], ids[gap:][same])), pairs.shape)
    pairs = (pairs + pairs.T).tocsr()
    totals = pairs.sum(axis=1)
    context = totals**0.75 / (totals**0.75).sum()
    pairs.data = np.maximum(
        np.log(pairs.data / np.repeat(totals, np.diff(pairs.indptr)) / context[pairs.indices]), 0
    )
    pairs.eliminate_zeros()
    left, values, _ = randomized_svd(pairs, dim, random_state=0)
    return {"keys": keys, "vectors": left * np.sqrt(values)}


if __name__ == "__main__":
    method, corpus, out, threads = sys.argv[1:]
    learnt = ppmi_svd(corpus) if method == "svd" else word2vec(corpus, method == "skipgram", int(threads))
    np.savez(out, **learnt)
