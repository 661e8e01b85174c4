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
from x2vec.recommend import fitting, holdout, scoring
from x2vec.recommend.baselines import Baseline, baselines
from x2vec.recommend.holdout import Question, Split
from x2vec.recommend.model import Query
from x2vec.recommend.tail import with_index

OURS, VECTORS = "x2vec", "x2vec, vectors alone"
QUESTIONS = 10_000  # of each kind
_SCORES = 2e9  # a baseline scores every item for every question, so a huge catalogue gets fewer questions
_HEAD_SHARE = 0.2  # the long tail is all but this share of the items

Ranker = Callable[[Query, np.ndarray], np.ndarray]  # a query and the allowed items to the best, in order
Asked = dict[str, list[Question]]
Lists = dict[str, np.ndarray]  # for each kind of question (questions, k) items, padded with -1


def prepare(events: Events, min_count: int, seed: int) -> tuple[Split, Asked]:
    rng = np.random.default_rng(seed)
    held = holdout.split(events, min_count, rng)
    limit = min(QUESTIONS, int(_SCORES / len(held.past.keys))) if held else 0
    asked = holdout.questions(held, limit, rng) if held else {}
    if held is None or not asked["one"]:
        raise DataError(
            "There is too little data to evaluate: the last tenth has no basket or session with two items "
            "that are known from the rest."
        )
    return held, asked


def evaluate(events: Events, recipe: fitting.Recipe, k: int = 10) -> list[dict[str, Any]]:
    """One row for each model and kind of question. The recommender is trained anew, on the past alone."""
    held, asked = prepare(events, recipe.min_count, recipe.seed)
    return compare(held, asked, contenders(held, asked, recipe, k))


def contenders(held: Split, asked: Asked, recipe: fitting.Recipe, k: int) -> dict[str, Lists]:
    """The suggestions of each baseline at its best setting, and ours."""
    items, lists = len(held.past.keys), dict[str, Lists]()
    with task("Scoring the baselines") as stage:
        for name, baseline in baselines(held.past):
            entry = lists.setdefault(name, {})
            for kind, questions in asked.items():
                tried = [entry[kind]] if kind in entry else []
                for recency in (False, True) if held.past.ordered and kind == "cart" else (False,):
                    tried.append(_baseline_lists(baseline, questions, items, k, recency, recipe.threads))
                entry[kind] = max(tried, key=lambda found: _matches(found, questions).sum())
            stage.advance()
    model = with_index(fitting.fit(held.past, held.past, recipe)[0], recipe.threads)
    lists[VECTORS] = ranker_lists(partial(scoring.by_vectors_alone, model, k=k), asked, items, k)
    lists[OURS] = ranker_lists(
        lambda query, free: scoring.recommend(model, query, free, k)[0], asked, items, k
    )
    return lists


def ranker_lists(ranker: Ranker, asked: Asked, items: int, k: int) -> Lists:
    allowed = np.ones(items, bool)
    lists = {kind: np.full((len(questions), k), -1) for kind, questions in asked.items()}
    with task("Answering", sum(map(len, asked.values())), "questions") as stage:
        for kind, questions in asked.items():
            for row, question in zip(lists[kind], questions, strict=True):
                allowed[question.seen] = False
                found = ranker(question.query, allowed)
                row[: len(found)] = found
                allowed[question.seen] = True
                stage.advance()
    return lists


def _baseline_lists(
    baseline: Baseline, questions: Sequence[Question], items: int, k: int, recency: bool, threads: int | None
) -> np.ndarray:
    """With `recency` a session's items are weighted as ours are; otherwise all count alike."""
    popular_first = np.linspace(1e-9, 0, items)  # breaks ties, as among the items with no score

    def answer(span: slice) -> np.ndarray:
        batch = questions[span]
        given = [question.query.items if recency else np.unique(question.seen) for question in batch]
        starts = np.cumsum([0, *map(len, given)])
        weights = np.concatenate([q.query.weights for q in batch]) if recency else np.ones(starts[-1], "f4")
        carts = sparse.csr_array(
            (weights, np.concatenate(given).astype(np.int32), starts.astype(np.int32)), (len(batch), items)
        )
        lists = np.full((len(batch), k), -1)
        for row, scores, question in zip(lists, baseline(carts), batch, strict=True):
            scores = scores + popular_first
            scores[question.seen] = -np.inf
            top = scoring.best(scores, k)
            top, top_scores = scoring.ranked(top, scores[top], k)
            row[: len(top)] = np.where(top_scores > -np.inf, top, -1)
        return lists

    return np.vstack(list(in_threads(answer, spans(len(questions), max(1, 2_000_000 // items)), threads)))


def _matches(lists: np.ndarray, questions: Sequence[Question]) -> np.ndarray:
    return lists == np.array([question.answers for question in questions])


def interval(values: np.ndarray, groups: np.ndarray) -> float | None:
    """Half the width of the 95% confidence interval of a mean, with each group as one observation."""
    distinct, which = np.unique(groups, return_inverse=True)
    if len(distinct) < 2:
        return None
    residuals = np.bincount(which, values - values.mean())
    return float(1.96 * np.sqrt(residuals @ residuals * len(distinct) / (len(distinct) - 1)) / len(values))


def compare(held: Split, asked: Asked, lists: dict[str, Lists]) -> list[dict[str, Any]]:
    """Each model's measures. `lead` is its hit rate less the best baseline's, on the same questions."""
    items, rows = len(held.past.keys), []
    for kind, questions in asked.items():
        groups = np.array([question.group for question in questions])
        in_tail = np.array([question.answers[0] >= _HEAD_SHARE * items for question in questions])
        matches = {name: _matches(found[kind], questions) for name, found in lists.items()}
        rival = max((m.sum(axis=1) for name, m in matches.items() if name not in (OURS, VECTORS)), key=np.sum)
        for name, match in matches.items():
            hits, suggested = match.sum(axis=1), lists[name][kind]
            measures = {
                "hit_rate": (hits, groups),
                "lead": (hits - rival, groups),
                "ndcg": (match @ (1 / np.log2(2 + np.arange(match.shape[1]))), groups),
                "long_tail_hit_rate": (hits[in_tail], groups[in_tail]),
            }
            row: dict[str, Any] = {"given": kind, "model": name, "questions": len(questions)}
            for measure, (values, owners) in measures.items():
                row[measure] = float(values.mean()) if len(values) else None
                row[f"{measure}_ci"] = interval(values, owners)
            rows.append(row | {"coverage": len(np.unique(suggested[suggested >= 0])) / items})
    return rows
