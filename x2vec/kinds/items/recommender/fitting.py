"""Fitting a recommender: first on the past, to fit the re-ranker on what followed, and then on everything."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from x2vec.compute.blas import blas_threads
from x2vec.core.progress import task
from x2vec.data.events.log import Events
from x2vec.embedding.result import Embedding
from x2vec.kinds.items.recommender import holdout, reranker, scoring
from x2vec.kinds.items.recommender.assembly import assemble
from x2vec.kinds.items.recommender.background import beside
from x2vec.kinds.items.recommender.holdout import HeldOutQuery
from x2vec.kinds.items.recommender.model import Recommender
from x2vec.kinds.items.recommender.tail import with_index

_QUERIES = 5000  # of each kind; the re-ranker has about 500 weights
_SMALL_SHOP = 200_000  # events; this many, at most, are trained on in all rounds of holding out together


@dataclass(frozen=True)
class Recipe:
    embed: Callable[[Events], Embedding]
    min_count: int
    seed: int
    threads: int | None = None
    # For all the events, if it differs. A trial must not start from vectors that have seen what it holds out.
    final_embed: Callable[[Events], Embedding] | None = None
    reranks: bool = True  # if not, there are no item-item weights, and the vectors alone rank


@dataclass(frozen=True)
class Rerankers:
    reranker: np.ndarray
    customer_reranker: np.ndarray
    report: dict[str, Any]  # "score" is the held-out NDCG@10, or None where nothing could be held out


def fit_rerankers(events: Events, recipe: Recipe) -> Rerankers:
    """Train on all but the latest events, and fit the re-rankers on those.

    A small shop holds out too few baskets to fit on, so that is repeated on further tenths.
    """
    rng, size, threads = np.random.default_rng(recipe.seed), len(events.ids), recipe.threads
    rounds = int(np.clip(_SMALL_SHOP // size, 1, 4))
    one, cart, customer = [], [], []
    for _ in range(rounds):
        held = holdout.split(events, recipe.min_count, rng)
        asked = holdout.queries(held, _QUERIES // min(rounds, 2), rng) if held else {"one": []}
        if held is None or not asked["one"] or held.past.lengths.max() < 2:
            break
        model = with_index(assemble(held.past, recipe.embed(held.past), recipe.reranks, threads), threads)
        if not events.ordered:  # every other item of the basket is a right answer, which lowers the noise
            asked["one"] = [
                single._replace(answers=np.where(whole.seen == single.seen, whole.answers, whole.seen))
                for single, whole in zip(asked["one"], asked["cart"], strict=True)
            ]
        customers = holdout.customer_queries(held, _QUERIES // 2, rng)
        with task("Answering held-out queries", 2 * len(asked["one"]) + len(customers), "queries") as stage:
            one += _described(model, asked["one"], False, stage.advance)
            cart += _described(model, asked["cart"], False, stage.advance)
            customer += _described(model, customers, True, stage.advance)
        events = events if events.times is None else held.past
    if not one:
        return Rerankers(reranker.unfitted(), reranker.unfitted(), {"score": None})
    # The products are small, and on a busy machine BLAS threads would mostly wait for each other.
    with blas_threads(1), task("Fitting the re-ranker", unit="steps") as stage:
        fitted, customer_reranker = (
            reranker.fit(each, rng, stage.advance) if recipe.reranks else reranker.vectors_alone()
            for each in (one + cart, customer)
        )
        top = np.zeros((len(one + cart), 10))
        for row, (features, answers) in zip(top, one + cart, strict=True):
            row[: len(answers)] = scoring.ranked(answers, reranker.apply(fitted, features), len(row))[0]
    rates = top.sum(axis=1).reshape(2, -1).mean(axis=1).round(4).tolist()
    score = float((top / np.log2(2 + np.arange(top.shape[1]))).sum(axis=1).mean())
    held_out = {"of_events": size, "questions": len(one), "hit_rate_one": rates[0], "hit_rate_cart": rates[1]}
    return Rerankers(fitted, customer_reranker, {"score": round(score, 5), "held_out": held_out})


def fit(
    events: Events, frequent: Events, recipe: Recipe, rerankers: Rerankers | None = None
) -> tuple[Recommender, Embedding, dict[str, Any]]:
    """A recommender for the `frequent` part of `events`, the vectors that it is built on, and a report.

    `rerankers` are used in place of fitting new ones.
    """
    if not recipe.reranks:
        rerankers = Rerankers(reranker.vectors_alone(), reranker.vectors_alone(), {"score": None})
    trial = beside(
        "Fitting the re-ranker on held-out sales", partial(fit_rerankers, events, recipe), recipe.threads
    )
    with trial if rerankers is None else nullcontext(lambda: rerankers) as result:
        embedding = (recipe.final_embed or recipe.embed)(frequent)
        model, fitted = assemble(frequent, embedding, recipe.reranks, recipe.threads), result()
    return (
        replace(model, reranker=fitted.reranker, customer_reranker=fitted.customer_reranker),
        embedding,
        fitted.report,
    )


def _described(
    model: Recommender, asked: Sequence[HeldOutQuery], repeats: bool, advance: Callable[[], None]
) -> list[reranker.Described]:
    """For each query, its candidates' features and their shares of the right answer."""
    allowed, shares = np.ones(len(model), bool), np.zeros(len(model), np.float32)
    described, known = [], {}
    for query, seen, answers, _ in asked:
        # Best sellers and short carts are asked about again and again.
        key = query.items.tobytes(), query.weights.tobytes(), np.sort(seen).tobytes()
        if key not in known:
            allowed[seen] = False
            known[key] = scoring.describe(model, query, allowed, repeats=repeats)
            allowed[seen] = True
        (items, features), shares[answers] = known[key], 1 / len(answers)
        described.append((features, shares[items]))
        shares[answers] = 0
        advance()
    return described
