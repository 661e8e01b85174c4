"""Comparing a recommender with the baselines on the latest events, which nothing was trained on."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from x2vec.compute.threads import in_threads, spans
from x2vec.core.errors import DataError
from x2vec.core.progress import task
from x2vec.data.events.log import Events
from x2vec.kinds.items.recommender import fitting, holdout, scoring
from x2vec.kinds.items.recommender.baselines import Baseline, baselines
from x2vec.kinds.items.recommender.holdout import HeldOutQuery, Split
from x2vec.kinds.items.recommender.model import Query
from x2vec.kinds.items.recommender.tail import with_index

OURS, VECTORS = "x2vec", "x2vec, vectors alone"
QUERIES = 10_000  # of each kind
_SCORES = 2e9  # a baseline scores every item for every query, so a huge catalogue gets fewer queries
_HEAD_SHARE = 0.2  # the long tail is all but this share of the items

Ranker = Callable[[Query, np.ndarray], np.ndarray]  # a query and the allowed items to the best, in order
Asked = dict[str, list[HeldOutQuery]]
Lists = dict[str, np.ndarray]  # for each kind of query (queries, k) items, padded with -1


def prepare(events: Events, min_count: int, seed: int) -> tuple[Split, Asked]:
    rng = np.random.default_rng(seed)
    held = holdout.split(events, min_count, rng)
    limit = min(QUERIES, int(_SCORES / len(held.past.keys))) if held else 0
    asked = holdout.queries(held, limit, rng) if held else {}
    if held is None or not asked["one"]:
        raise DataError(
            "There is too little data to evaluate: the last tenth has no basket or session with two items "
            "that are known from the rest."
        )
    return held, asked


def evaluate(events: Events, recipe: fitting.Recipe, k: int = 10) -> list[dict[str, Any]]:
    """One row for each model and kind of query. The recommender is trained anew, on the past alone."""
    held, asked = prepare(events, recipe.min_count, recipe.seed)
    return compare(held, asked, contenders(held, asked, recipe, k))


def contenders(held: Split, asked: Asked, recipe: fitting.Recipe, k: int) -> dict[str, Lists]:
    """The suggestions of each baseline at its best setting, and ours."""
    items, lists = len(held.past.keys), dict[str, Lists]()
    with task("Scoring the baselines") as stage:
        for name, baseline in baselines(held.past):
            entry = lists.setdefault(name, {})
            for kind, queries in asked.items():
                tried = [entry[kind]] if kind in entry else []
                for recency in (False, True) if held.past.ordered and kind == "cart" else (False,):
                    tried.append(_baseline_lists(baseline, queries, items, k, recency, recipe.threads))
                entry[kind] = max(tried, key=lambda found: _matches(found, queries).sum())
            stage.advance()
    model = with_index(fitting.fit(held.past, held.past, recipe)[0], recipe.threads)
    lists[VECTORS] = ranker_lists(partial(scoring.by_vectors_alone, model, k=k), asked, items, k)
    lists[OURS] = ranker_lists(
        lambda query, free: scoring.recommend(model, query, free, k)[0], asked, items, k
    )
    return lists


def ranker_lists(ranker: Ranker, asked: Asked, items: int, k: int) -> Lists:
    allowed = np.ones(items, bool)
    lists = {kind: np.full((len(queries), k), -1) for kind, queries in asked.items()}
    with task("Answering", sum(map(len, asked.values())), "queries") as stage:
        for kind, queries in asked.items():
            for row, test in zip(lists[kind], queries, strict=True):
                allowed[test.seen] = False
                found = ranker(test.query, allowed)
                row[: len(found)] = found
                allowed[test.seen] = True
                stage.advance()
    return lists


def _baseline_lists(
    baseline: Baseline,
    queries: Sequence[HeldOutQuery],
    items: int,
    k: int,
    recency: bool,
    threads: int | None,
) -> np.ndarray:
    """With `recency` a session's items are weighted as ours are; otherwise all count alike."""
    popular_first = np.linspace(1e-9, 0, items)  # breaks ties, as among the items with no score

    def answer(span: slice) -> np.ndarray:
        batch = queries[span]
        given = [test.query.items if recency else np.unique(test.seen) for test in batch]
        starts = np.cumsum([0, *map(len, given)])
        weights = np.concatenate([q.query.weights for q in batch]) if recency else np.ones(starts[-1], "f4")
        carts = sparse.csr_array(
            (weights, np.concatenate(given).astype(np.int32), starts.astype(np.int32)), (len(batch), items)
        )
        lists = np.full((len(batch), k), -1)
        for row, scores, test in zip(lists, baseline(carts), batch, strict=True):
            scores = scores + popular_first
            scores[test.seen] = -np.inf
            top = scoring.best(scores, k)
            top, top_scores = scoring.ranked(top, scores[top], k)
            row[: len(top)] = np.where(top_scores > -np.inf, top, -1)
        return lists

    return np.vstack(list(in_threads(answer, spans(len(queries), max(1, 2_000_000 // items)), threads)))


def _matches(lists: np.ndarray, queries: Sequence[HeldOutQuery]) -> np.ndarray:
    return lists == np.array([test.answers for test in queries])


def interval(values: np.ndarray, groups: np.ndarray) -> float | None:
    """Half the width of the 95% confidence interval of a mean, with each group as one observation."""
    distinct, which = np.unique(groups, return_inverse=True)
    if len(distinct) < 2:
        return None
    residuals = np.bincount(which, values - values.mean())
    return float(1.96 * np.sqrt(residuals @ residuals * len(distinct) / (len(distinct) - 1)) / len(values))


def compare(held: Split, asked: Asked, lists: dict[str, Lists]) -> list[dict[str, Any]]:
    """Each model's measures. `lead` is its hit rate less the best baseline's, on the same queries."""
    items, rows = len(held.past.keys), []
    for kind, queries in asked.items():
        groups = np.array([test.group for test in queries])
        in_tail = np.array([test.answers[0] >= _HEAD_SHARE * items for test in queries])
        matches = {name: _matches(found[kind], queries) for name, found in lists.items()}
        rival = max((m.sum(axis=1) for name, m in matches.items() if name not in (OURS, VECTORS)), key=np.sum)
        for name, match in matches.items():
            hits, suggested = match.sum(axis=1), lists[name][kind]
            measures = {
                "hit_rate": (hits, groups),
                "lead": (hits - rival, groups),
                "ndcg": (match @ (1 / np.log2(2 + np.arange(match.shape[1]))), groups),
                "long_tail_hit_rate": (hits[in_tail], groups[in_tail]),
            }
            row: dict[str, Any] = {"given": kind, "model": name, "questions": len(queries)}
            for measure, (values, owners) in measures.items():
                row[measure] = float(values.mean()) if len(values) else None
                row[f"{measure}_ci"] = interval(values, owners)
            rows.append(row | {"coverage": len(np.unique(suggested[suggested >= 0])) / items})
    return rows
