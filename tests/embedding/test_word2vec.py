import subprocess
import sys
from collections import deque

import numpy as np
import pytest

from x2vec import DataError
from x2vec.compute.lanes import padded_rows
from x2vec.core.metric import unit
from x2vec.data.sequences import Sequences
from x2vec.embedding.predictive import word2vec
from x2vec.embedding.predictive._sampling import (
    alias_table,
    draw_basket_windows,
    draw_negatives,
    draw_windows,
    keep_thresholds,
    shuffle_within,
)
from x2vec.embedding.predictive._word2vec import BATCH, train_windows
from x2vec.embedding.predictive.settings import Word2VecSettings
from x2vec.embedding.predictive.weights import Weights


def plain_step(inputs, rows, outputs, targets, labels, rate):
    before = outputs[targets].copy()
    gradients = rate * (labels - 1 / (1 + np.exp(-inputs[rows] @ before.T)))
    for row, gradient in zip(rows, gradients, strict=True):
        np.add.at(outputs, targets, np.outer(gradient, inputs[row]))
        inputs[row] += gradient @ before


def plain_training(inputs, outputs, windows, noise, rate, cbow, width):
    for w, (start, stop) in enumerate(zip(windows.starts, windows.stops, strict=True)):
        centre = windows.tokens[windows.first + w]
        # The window's first token takes the centre's place.
        context = [windows.tokens[start if p == windows.first + w else p] for p in range(start + 1, stop)]
        if not context:
            continue
        hidden = inputs[context].mean(axis=0, keepdims=True)
        mean, targets = hidden[0].copy(), np.array([centre, *noise[w]])
        for at in range(0, len(targets), width):
            places = np.array(
                [p for p in range(at, min(at + width, len(targets))) if p == 0 or targets[p] != centre], int
            )
            block = outputs, targets[places], places == 0, rate
            for done in () if cbow else range(0, len(context), BATCH):
                plain_step(inputs, context[done : done + BATCH], *block)
            if cbow:
                plain_step(hidden, [0], *block)
        np.add.at(inputs, context, hidden[0] - mean)


@pytest.mark.parametrize("cbow", [False, True])
@pytest.mark.parametrize(
    ("words", "dim", "window", "negative"),
    [(3, 7, 2, 5), (50, 1, 1, 5), (50, 33, 5, 5), (50, 100, 20, 10), (20, 16, 3, 16)],
)
def test_kernel_matches_numpy(words, dim, window, negative, cbow):
    random = np.random.default_rng(0)
    ids, offsets = random.integers(words, size=120).astype(np.int32), np.array([0, 1, 1, 9, 120])
    windows = draw_windows(ids, offsets, slice(0, 120), keep_thresholds(np.ones(words), 0), window, 1)
    noise = random.integers(words, size=(120, negative)).astype(np.int32)
    noise[::3, 0] = ids[::3]  # a negative that equals the target
    noise[::4, 1] = noise[::4, 2]  # and one drawn twice
    inputs, outputs = padded_rows(words, dim), padded_rows(words, dim)
    inputs[:, :dim], outputs[:, :dim] = random.normal(size=(2, words, dim)) / dim**0.25
    first, expected = inputs.copy(), (inputs.astype(float), outputs.astype(float))

    hidden = padded_rows(2, dim).ravel() if cbow else None

    plain_training(*expected, windows, noise, 0.02, cbow, 6)
    train_windows(inputs.ravel(), outputs.ravel(), inputs.shape[1], *windows, noise, 0.02, hidden, (0,) * 6)

    assert np.abs(inputs - first).max() > 0.03
    np.testing.assert_allclose(inputs, expected[0], atol=1e-3)
    np.testing.assert_allclose(outputs, expected[1], atol=1e-3)
    assert not inputs[:, dim:].any()


def test_untrained_loss_is_log_two_for_each_output():
    ids = np.array([0, 1], np.int32)
    windows = draw_windows(ids, np.array([0, 2]), slice(0, 2), keep_thresholds(np.ones(9), 0), 1, 0)
    weights, noise = padded_rows(9, 4).ravel(), np.full((2, 5), 5, np.int32)
    loss, examples = train_windows(weights, weights.copy(), 16, *windows, noise, 0.1, None, (0,) * 6)
    assert loss / examples == pytest.approx(6 * np.log(2))


@pytest.mark.parametrize("cut", [1, 7, 1000])
def test_windows_cross_spans_but_not_sequences(cut):
    ids, offsets = np.arange(300, dtype=np.int32), np.array([0, 0, 120, 121, 121, 300])
    keep = np.full(300, 2**31)

    def pairs(size):
        found = []
        for start in range(0, 300, size):
            tokens, first, starts, stops = draw_windows(
                ids, offsets, slice(start, min(start + size, 300)), keep, 1, 5
            )
            found += [(tokens[first + w], tuple(tokens[starts[w] : stops[w]])) for w in range(len(starts))]
        return found

    assert pairs(cut) == pairs(300)
    assert 110 < len(pairs(300)) < 190
    assert all(len(set(offsets.searchsorted(around, "right"))) == 1 for _, around in pairs(cut))


def test_noise_follows_its_weights():
    weights = np.array([50, 1, 0, 20, 0.5, 9, 9, 3.0])
    drawn = np.empty((100_000, 4), np.int32)
    draw_negatives(alias_table(weights), 0, 16, 4, drawn)
    np.testing.assert_allclose(np.bincount(drawn.ravel()) / drawn.size, weights / weights.sum(), atol=0.005)
    assert 2 not in drawn


def test_shuffling_keeps_baskets_apart():
    ids = np.arange(60, dtype=np.int32)
    shuffle_within(ids, np.array([0, 20, 20, 60]), 0)
    assert sorted(ids[:20]) == list(range(20)) != ids[:20].tolist()


def test_basket_windows_reach_any_item_of_their_own_basket():
    ids, offsets, pairs = np.arange(12, dtype=np.int32), np.array([0, 3, 3, 7, 10, 12]), set()
    for seed in range(30):
        tokens, first, starts, stops = draw_basket_windows(
            ids, offsets, slice(3, 10), np.full(12, 2**32), 1, seed
        )
        pairs |= {(tokens[first + w], other) for w in range(7) for other in tokens[starts[w] : stops[w]]}
    assert pairs == {(a, b) for basket in (range(3, 7), range(7, 10)) for a in basket for b in basket}


def topics(shuffled=False, one_line=False):
    random = np.random.default_rng(0)
    ids = (np.arange(4000)[:, None] % 5 * 10 + random.integers(10, size=(4000, 8))).ravel().astype(np.int32)
    ids = (
        random.permutation(ids)
        if shuffled
        else np.sort(ids.reshape(-1, 8), axis=0, kind="stable").ravel()
        if one_line
        else ids
    )
    offsets = np.array([0, len(ids)]) if one_line else np.arange(0, len(ids) + 1, 8)
    return Sequences(ids, offsets, [str(i) for i in range(50)], np.bincount(ids))


def purity(vectors):
    scores = unit(vectors) @ unit(vectors).T - 9 * np.eye(50)
    return (scores.argmax(axis=1) // 10 == np.arange(50) // 10).mean()


@pytest.mark.parametrize("fit", [word2vec.skipgram, word2vec.cbow])
def test_finds_planted_topics_and_not_absent_ones(fit):
    settings = Word2VecSettings(dim=13, epochs=4, subsample=0)
    learnt = fit(topics(), settings)
    assert purity(learnt.vectors) == 1
    assert learnt.report["loss"][-1] < 0.6 * 6 * np.log(2)
    assert purity(fit(topics(shuffled=True), settings).vectors) < 0.5


@pytest.mark.parametrize("negative", [1, 20])
def test_any_number_of_negatives(negative):
    assert (
        purity(
            word2vec.skipgram(
                topics(), Word2VecSettings(dim=8, epochs=2, negative=negative, window=40)
            ).vectors
        )
        == 1
    )


def test_a_long_sequence_is_learnt_to_its_end():
    learnt = word2vec.skipgram(topics(one_line=True), Word2VecSettings(dim=16, epochs=2, subsample=0))
    assert np.linalg.norm(learnt.vectors, axis=1).min() > 0.5  # untrained vectors have a length of 0.1


def test_one_thread_and_a_seed_repeat_exactly():
    runs = [
        word2vec.skipgram(topics(), Word2VecSettings(epochs=1, threads=1, seed=seed)).vectors
        for seed in (3, 3, 4)
    ]
    assert np.array_equal(runs[0], runs[1])
    assert not np.array_equal(runs[0], runs[2])


@pytest.mark.parametrize("rate", [3, 1e6])
@pytest.mark.parametrize("fit", [word2vec.skipgram, word2vec.cbow])
def test_divergence_names_the_learning_rate(fit, rate):
    with pytest.raises(DataError, match="`learning_rate`"):
        fit(topics(), Word2VecSettings(epochs=2, learning_rate=rate, subsample=0))


def test_less_data_gets_more_epochs():
    assert (
        word2vec.default_epochs(10**5) >= 30 > word2vec.default_epochs(10**7) > word2vec.default_epochs(10**9)
    )


def test_kernels_import_without_the_rest_of_the_stack():
    code = "import sys; from x2vec.embedding.predictive import basket, word2vec; "
    code += "print({'duckdb', 'faiss', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("words", [3, 36])
def test_wide_windows_on_few_words_stay_stable(words):
    random = np.random.default_rng(0)
    ids = random.integers(min(words, 12), size=(100, 160)) + 12 * random.integers(
        words // 12 or 1, size=(100, 1)
    )
    ids = ids.ravel().astype(np.int32)
    text = Sequences(ids, np.arange(0, len(ids) + 1, 160), list(map(str, range(words))), np.bincount(ids))
    settings = Word2VecSettings(window=20, learning_rate=0.1, subsample=0, epochs=5)
    assert word2vec.skipgram(text, settings).report["loss"][-1] < 0.85 * 6 * np.log(2)


def test_threads_with_private_copies_learn_as_one_does(monkeypatch):
    monkeypatch.setattr(word2vec, "_MANY_TOKENS", 0)
    learnt = [word2vec.skipgram(topics(), Word2VecSettings(dim=16, epochs=20, threads=n)) for n in (1, 2)]
    assert purity(learnt[1].vectors) == 1
    assert learnt[1].report["loss"][-1] < 1.25 * learnt[0].report["loss"][-1]


@pytest.mark.parametrize("threads", [2, 16])
def test_threads_with_their_own_hot_rows_learn_as_one_does(threads, monkeypatch):
    for name in ("word2vec._MANY_TOKENS", "word2vec._SMALL_MODEL", "learner._PLENTY"):
        monkeypatch.setattr(f"x2vec.embedding.predictive.{name}", 0)
    monkeypatch.setattr(word2vec, "_HOT_FLOATS", 16 * 25)
    settings = {"dim": 16, "epochs": 20, "subsample": 0}
    alone, learnt = (
        word2vec.skipgram(topics(), Word2VecSettings(threads=n, **settings)) for n in (1, threads)
    )
    assert purity(learnt.vectors) == 1
    assert learnt.report["loss"][-1] < 1.25 * alone.report["loss"][-1]


def test_stale_copies_of_hot_rows_settle_however_many_there_are():
    weights, ids = Weights(keys=3, dim=1, threads=16, hot=2), np.arange(3, dtype=np.int32)
    running = deque()
    for _ in range(1000):
        copy = weights.with_own_hot_rows(np.ones(2), redirected := ids.copy())
        rows = copy.__enter__()
        assert (redirected >= 3).tolist() == [True, True, False]
        rows[:, redirected[:2], 0] += 0.9 * (5 - rows[:, redirected[:2], 0])  # most of the way to 5
        running.append(copy)
        if len(running) == 16:
            running.popleft().__exit__(None, None, None)
    np.testing.assert_allclose(weights.model[:, :, 0], [[5, 5, 0]] * 2, atol=0.01)
