"""Fitting a recommender: first on the past, to fit the mix on what followed, and then on everything."""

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
from x2vec.recommend import holdout, mix, scoring
from x2vec.recommend.assembly import assemble
from x2vec.recommend.background import beside
from x2vec.recommend.holdout import Question
from x2vec.recommend.model import Recommender
from x2vec.recommend.tail import with_index

_QUESTIONS = 5000  # of each kind; the mix has about 500 weights
_SMALL_SHOP = 200_000  # events; this many, at most, are trained on in all rounds of holding out together


@dataclass(frozen=True)
class Recipe:
    embed: Callable[[Events], Embedding]
    min_count: int
    seed: int
    threads: int | None = None
    # For all the events, if it differs. A trial must not start from vectors that have seen what it holds out.
    final_embed: Callable[[Events], Embedding] | None = None
    mixed: bool = True  # if not, there are no links and the vectors alone rank


@dataclass(frozen=True)
class Mixes:
    mix: np.ndarray
    customer_mix: np.ndarray
    report: dict[str, Any]  # "score" is the held-out NDCG@10, or None where nothing could be held out


def fit_mixes(events: Events, recipe: Recipe) -> Mixes:
    """Train on all but the latest events, and fit the mixes on those.

    A small shop holds out too few baskets to fit on, so that is repeated on further tenths.
    """
    rng, size, threads = np.random.default_rng(recipe.seed), len(events.ids), recipe.threads
    rounds = int(np.clip(_SMALL_SHOP // size, 1, 4))
    one, cart, customer = [], [], []
    for _ in range(rounds):
        held = holdout.split(events, recipe.min_count, rng)
        asked = holdout.questions(held, _QUESTIONS // min(rounds, 2), rng) if held else {"one": []}
        if held is None or not asked["one"] or held.past.lengths.max() < 2:
            break
        model = with_index(assemble(held.past, recipe.embed(held.past), recipe.mixed, threads), threads)
        if not events.ordered:  # every other item of the basket is a right answer, which lowers the noise
            asked["one"] = [
                single._replace(answers=np.where(whole.seen == single.seen, whole.answers, whole.seen))
                for single, whole in zip(asked["one"], asked["cart"], strict=True)
            ]
        customers = holdout.customer_questions(held, _QUESTIONS // 2, rng)
        with task("Asking held-out questions", 2 * len(asked["one"]) + len(customers), "questions") as stage:
            one += _described(model, asked["one"], False, stage.advance)
            cart += _described(model, asked["cart"], False, stage.advance)
            customer += _described(model, customers, True, stage.advance)
        events = events if events.times is None else held.past
    if not one:
        return Mixes(mix.unfitted(), mix.unfitted(), {"score": None})
    # The products are small, and on a busy machine BLAS threads would mostly wait for each other.
    with blas_threads(1), task("Fitting the mix", unit="steps") as stage:
        fitted, customer_mix = (
            mix.fit(each, rng, stage.advance) if recipe.mixed else mix.vectors_alone()
            for each in (one + cart, customer)
        )
        top = np.zeros((len(one + cart), 10))
        for row, (evidence, answers) in zip(top, one + cart, strict=True):
            row[: len(answers)] = scoring.ranked(answers, mix.apply(fitted, evidence), len(row))[0]
    rates = top.sum(axis=1).reshape(2, -1).mean(axis=1).round(4).tolist()
    score = float((top / np.log2(2 + np.arange(top.shape[1]))).sum(axis=1).mean())
    held_out = {"of_events": size, "questions": len(one), "hit_rate_one": rates[0], "hit_rate_cart": rates[1]}
    return Mixes(fitted, customer_mix, {"score": round(score, 5), "held_out": held_out})


def fit(
    events: Events, frequent: Events, recipe: Recipe, mixes: Mixes | None = None
) -> tuple[Recommender, Embedding, dict[str, Any]]:
    """A recommender for the `frequent` part of `events`, the vectors that it is built on, and a report.

    `mixes` are used in place of fitting new ones.
    """
    if not recipe.mixed:
        mixes = Mixes(mix.vectors_alone(), mix.vectors_alone(), {"score": None})
    trial = beside("Fitting the mix on held-out sales", partial(fit_mixes, events, recipe), recipe.threads)
    with trial if mixes is None else nullcontext(lambda: mixes) as result:
        embedding = (recipe.final_embed or recipe.embed)(frequent)
        model, fitted = assemble(frequent, embedding, recipe.mixed, recipe.threads), result()
    return replace(model, mix=fitted.mix, customer_mix=fitted.customer_mix), embedding, fitted.report


def _described(
    model: Recommender, asked: Sequence[Question], repeats: bool, advance: Callable[[], None]
) -> list[mix.Described]:
    """For each question, its candidates' evidence and their shares of the right answer."""
    allowed, shares = np.ones(len(model), bool), np.zeros(len(model), np.float32)
    described, known = [], {}
    for query, seen, answers, _ in asked:
        # Best sellers and short carts are asked about again and again.
        key = query.items.tobytes(), query.weights.tobytes(), np.sort(seen).tobytes()
        if key not in known:
            allowed[seen] = False
            known[key] = scoring.describe(model, query, allowed, repeats=repeats)
            allowed[seen] = True
        (items, evidence), shares[answers] = known[key], 1 / len(answers)
        described.append((evidence, shares[items]))
        shares[answers] = 0
        advance()
    return described
