import numpy as np
import pytest
from scipy import sparse

import x2vec
from x2vec.compute.linalg import multiply, truncated_svd
from x2vec.data.sequences import Sequences
from x2vec.embedding.counts import cooccurrence, svd
from x2vec.embedding.counts.settings import SvdSettings


def test_the_textbook_matrix():
    text = ["I like NLP. I enjoy flying. I like deep learning."]
    keys, matrix = x2vec.cooccurrence(text, window=1, keep_case=True, keep_punctuation=True, sentences=True)
    ones = [
        "I enjoy",
        "like deep",
        "like NLP",
        "enjoy flying",
        "deep learning",
        "NLP .",
        "flying .",
        "learning .",
    ]
    expected = np.zeros((8, 8))
    for pair, count in {"I like": 2, **dict.fromkeys(ones, 1)}.items():
        a, b = map(keys.index, pair.split())
        expected[a, b] = expected[b, a] = count
    np.testing.assert_array_equal(matrix.toarray(), expected)


def random_sequences(words, ordered=True):
    ids = np.random.default_rng(0).integers(words, size=200).astype(np.int32)
    offsets = np.array([0, 0, 1, 30, 30, 64, 199, 200, 200])
    return Sequences(ids, offsets, list(map(str, range(words))), np.bincount(ids, minlength=words), ordered)


def plain_counts(sequences, window):
    counts = np.zeros((len(sequences.keys),) * 2)
    for line in np.split(sequences.ids, sequences.offsets[1:-1]):
        for gap in range(1, window + 1):
            np.add.at(counts, (line[:-gap], line[gap:]), 1)
    return counts + counts.T


@pytest.mark.parametrize("shard", [1, 30, 1000])
@pytest.mark.parametrize(("words", "window"), [(3, 2), (40, 1), (300, 7), (10, 500)])
def test_counts_match_numpy(words, window, shard, monkeypatch):
    monkeypatch.setattr(cooccurrence, "_SHARD", shard)
    sequences = random_sequences(words)
    np.testing.assert_array_equal(
        cooccurrence.count_pairs(sequences, window).toarray(), plain_counts(sequences, window)
    )


def test_baskets_have_no_order():
    baskets = random_sequences(30, ordered=False)
    np.testing.assert_array_equal(
        cooccurrence.count_pairs(baskets, 200).toarray(), plain_counts(baskets, 200)
    )


@pytest.mark.parametrize("weighting", ["ppmi", "log", "raw"])
def test_vectors_match_a_dense_svd(weighting):
    sequences = random_sequences(25)
    counts = plain_counts(sequences, 3)
    context = counts.sum(axis=0) ** 0.75
    with np.errstate(divide="ignore"):
        ppmi = np.maximum(np.log(counts / counts.sum(axis=1, keepdims=True) / (context / context.sum())), 0)
    left, values, right = np.linalg.svd({"ppmi": ppmi, "log": np.log1p(counts), "raw": counts}[weighting])
    learnt = svd.fit(sequences, SvdSettings(dim=5, window=3, weighting=weighting))
    np.testing.assert_allclose(np.abs(learnt.vectors), np.abs(left[:, :5]) * values[:5] ** 0.5, atol=2e-3)
    np.testing.assert_allclose(
        learnt.vectors @ learnt.model["outputs"].T, left[:, :5] * values[:5] @ right[:5], atol=2e-3
    )


@pytest.mark.parametrize("dim", [1, 17, 48])
def test_sparse_product_matches_scipy(dim):
    matrix = sparse.random_array((70, 200), density=0.3, rng=0, format="csr")
    dense = np.random.default_rng(0).normal(size=(200, dim))
    np.testing.assert_allclose(multiply(matrix, dense), matrix @ dense, atol=1e-4)


@pytest.mark.parametrize("shape", [(900, 600), (600, 900), (500, 30)])
def test_truncated_svd_finds_the_rank(shape):
    random = np.random.default_rng(0)
    dense = random.normal(size=(shape[0], 6)) * [100, 30, 10, 3, 1, 0.5] @ random.normal(size=(6, shape[1]))
    left, values, right = truncated_svd(sparse.csr_array(dense), 20)
    np.testing.assert_allclose(values, np.linalg.svd(dense, compute_uv=False)[:6], rtol=1e-3)
    np.testing.assert_allclose(left * values @ right.T, dense, atol=0.05)
