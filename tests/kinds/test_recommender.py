import threading
from dataclasses import replace

import numpy as np
import pytest

from x2vec.core import progress
from x2vec.data.events.log import Events
from x2vec.embedding.result import Embedding
from x2vec.kinds.items.recommender import evaluation, holdout, item_item, reranker, scoring
from x2vec.kinds.items.recommender.assembly import assemble
from x2vec.kinds.items.recommender.background import beside
from x2vec.kinds.items.recommender.baselines import baselines
from x2vec.kinds.items.recommender.model import HEAD
from x2vec.kinds.items.recommender.queries import cart_query
from x2vec.kinds.items.recommender.tail import with_index


def events_of(baskets, items, ordered=False, timed=False):
    offsets = np.cumsum([0, *map(len, baskets)])
    times = np.repeat(np.arange(len(baskets), dtype=float), np.diff(offsets)) if timed else None
    ids = np.concatenate(baskets).astype(np.int32)
    return Events(ids, offsets, [str(item) for item in range(items)], ordered, times)


def random_events(items, baskets, **options):
    rng = np.random.default_rng(0)
    return events_of([rng.permutation(items)[: rng.integers(1, 8)] for _ in range(baskets)], items, **options)


def incidence(events):
    matrix = np.zeros((len(events), len(events.keys)))
    matrix[events.owners, events.ids] = 1
    return matrix


def dense(found, kind):
    items = len(found.starts) - 1
    matrix = np.zeros((items, items))
    matrix[np.repeat(np.arange(items), np.diff(found.starts)), found.targets] = found.values[:, kind]
    return matrix


def test_links_equal_ease_and_weighted_counts(monkeypatch):
    monkeypatch.setattr(item_item, "PASSES", 60)
    events = random_events(15, 200)
    found, matrix, sizes = item_item.fit_item_weights(events), incidence(events), events.lengths

    inverse = np.linalg.inv(
        matrix.T * ((sizes > 1) / np.sqrt(sizes)) @ matrix + item_item.PENALTY * np.eye(15)
    )
    np.testing.assert_allclose(dense(found, 0), np.eye(15) - inverse / np.diag(inverse), atol=1e-5)
    pairs = matrix.T / np.maximum(sizes - 1, 1) @ matrix * (1 - np.eye(15))
    np.testing.assert_allclose(dense(found, 3), pairs / (pairs.sum(axis=1, keepdims=True) + 1), atol=1e-6)


def test_an_item_keeps_its_closest_partners_and_a_huge_basket_is_bounded():
    events = events_of([np.arange(3000), *[[0, 2999]] * 3], 3000)
    found = item_item.fit_item_weights(events)
    assert np.diff(found.starts).tolist() == (16 + 2 * events.counts).tolist()
    assert 2999 in found.targets[: found.starts[1]]


def test_a_session_links_forwards():
    found = item_item.fit_item_weights(events_of([[0, 1, 2]] * 5, 3, ordered=True))
    assert np.argwhere(dense(found, 3)).tolist() == [[0, 1], [1, 2]]


def examples(rng, queries):
    """The right answer has the most of one kind of features in long carts, and of another in short ones."""
    features = rng.normal(size=(queries, 20, len(reranker.Features._fields))).astype(np.float32)
    features[:, :, 10] = rng.choice([-1, 1], (queries, 1))
    best = np.where(features[:, :, 10] > 0, features[:, :, 1], features[:, :, 3]).argmax(axis=1)
    return features, np.eye(20, dtype=np.float32)[best]


def test_the_mix_learns_what_to_trust_for_each_length_of_cart():
    rng = np.random.default_rng(0)
    fitted = reranker.fit(list(zip(*examples(rng, 1500), strict=True)), rng, lambda: None)
    features, answers = examples(rng, 500)
    before, after = (
        np.mean(reranker.apply(m, features).argmax(axis=1) == answers.argmax(axis=1))
        for m in (reranker.unfitted(), fitted)
    )
    assert before < 0.3 < 0.75 < after


def test_the_mix_gradient_is_the_slope_of_its_loss():
    rng = np.random.default_rng(0)
    (features, answers), weights = examples(rng, 5), rng.normal(0, 0.3, reranker.unfitted().shape)
    direction = rng.normal(size=weights.shape) * 1e-6

    def loss(at):
        scores = reranker.apply(at, features)
        return -(answers * (scores - np.log(np.exp(scores).sum(axis=1, keepdims=True)))).sum()

    slope = (loss(weights + direction) - loss(weights - direction)) / 2
    given = reranker.Examples(np.concatenate(features), answers.ravel(), np.full(5, 20))
    assert (reranker.gradient(weights, given) * direction).sum() == pytest.approx(slope, rel=1e-3)


@pytest.fixture(scope="module")
def large():
    items, rng = 5 * HEAD, np.random.default_rng(0)
    vectors = rng.normal(size=(200, 80))[rng.integers(200, size=items)] + rng.normal(0, 0.3, (items, 80))
    embedding = Embedding(vectors / 4, {"outputs": vectors / 4, "bias": np.zeros(items)})
    return with_index(assemble(events_of(np.arange(items).reshape(-1, 2), items), embedding, True, 1), 1)


def test_a_large_catalogue_is_searched_through_an_index(large):
    assert large.tail.engine is not None
    allowed, found = np.ones(len(large), bool), 0
    for item in range(0, len(large), 500):
        query = cart_query(np.array([item]), False)
        exact = np.argsort(-large.outputs @ large.inputs[item])[:10]
        found += len(np.intersect1d(scoring.by_vectors_alone(large, query, allowed, 10), exact))
    assert found > 0.95 * 410


@pytest.mark.parametrize("step", [1, 3, 50, 3000])
@pytest.mark.parametrize("k", [10, 500])
def test_any_filter_still_gives_k_and_changes_no_score(large, step, k):
    allowed, query = np.arange(len(large)) % step == 0, cart_query(np.array([7, 9001]), False)
    items, scores = scoring.recommend(large, query, allowed, k)
    assert len(set(items)) == min(k, allowed.sum())
    assert allowed[items].all()
    again, same = scoring.recommend(
        replace(large, tail=None), query, np.isin(range(len(large)), items[:5]), 5
    )
    assert again.tolist() == items[:5].tolist()
    np.testing.assert_allclose(same, scores[:5], atol=1e-4)


def test_a_cart_without_links_is_ranked_by_its_vectors_whatever_the_mix():
    vectors = np.eye(3)[[0, 1, 2, 0]] * 3
    embedding = Embedding(vectors, {"bias": np.zeros(4)})
    model = assemble(events_of([[0, 1, 2], [3]], 4), embedding, True, 1)
    model, query = replace(model, reranker=-reranker.vectors_alone()), cart_query(np.array([3]), False)
    assert scoring.recommend(model, query, np.arange(4) < 3, 1)[0].tolist() == [0]


def test_nothing_leaks_from_the_held_out_tenth():
    events = events_of([[0, 1]] * 90 + [[0, 1, 2]] * 10, 3, timed=True)
    held = holdout.split(events, 5, np.random.default_rng(0))
    assert held.past.keys == ["0", "1"]
    assert held.past.times.max() == 89
    asked = holdout.queries(held, 1000, np.random.default_rng(0))
    assert {test.group for test in asked["one"]} == set(range(90, 100))
    assert all(test.answers[0] not in test.seen for test in asked["one"] + asked["cart"])


def test_a_random_split_can_be_split_again_with_the_same_seed():
    outer = holdout.split(random_events(10, 300), 1, np.random.default_rng(0))
    inner = holdout.split(outer.past, 1, np.random.default_rng(0))
    assert len(np.unique(inner.whole.owners[inner.late])) == 27


def test_baselines_equal_their_formulas():
    from scipy import sparse

    events = random_events(12, 100)
    matrix, carts = incidence(events), sparse.csr_array(np.eye(12, dtype=np.float32))
    gram = matrix.T @ matrix
    inverse = np.linalg.inv(gram + 500 * np.eye(12))
    expected = {
        "popularity": np.tile(np.diag(gram), (12, 1)),
        "co-occurrence": matrix.T / events.lengths @ matrix,
        "item-kNN": gram / np.sqrt(np.outer(np.diag(gram), np.diag(gram))),
        "EASE": -inverse / np.diag(inverse),
    }
    found = {name: baseline(carts) for name, baseline in baselines(events)}
    assert found.keys() == expected.keys()
    for name, scores in found.items():
        np.testing.assert_allclose(scores, expected[name], atol=1e-4)


def test_repeated_questions_about_a_basket_do_not_narrow_the_interval():
    values = np.random.default_rng(0).random(100)
    once = evaluation.interval(values, np.arange(100))
    assert once == pytest.approx(1.96 * values.std(ddof=1) / 10)
    assert evaluation.interval(values.repeat(5), np.arange(100).repeat(5)) == pytest.approx(once)


def test_a_trial_stops_when_the_training_is_interrupted():
    ended = threading.Event()

    def endless():
        try:
            with progress.task("") as stage:
                while True:
                    stage.advance()
        finally:
            ended.set()

    with pytest.raises(KeyboardInterrupt), beside("", endless, threads=2):
        raise KeyboardInterrupt
    assert ended.wait(10)
