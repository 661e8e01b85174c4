"""Scoring word vectors on analogies and on pairs that people have rated."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from x2vec.compute.threads import spans
from x2vec.core.errors import NotFoundError, UsageError, quoted
from x2vec.core.metric import Metric, unit
from x2vec.core.options import several
from x2vec.core.tabular import Report
from x2vec.core.types import Given, Source
from x2vec.data.sources import expand_paths
from x2vec.data.word_benchmarks import WordBenchmark, read_word_benchmark
from x2vec.kinds.text.settings import WordEvaluationSettings
from x2vec.space.loaded import Loaded
from x2vec.space.nearest import multiplicative_scores


def solve_analogies(vectors: np.ndarray, questions: np.ndarray, rule: str = "add") -> np.ndarray:
    """Whether the best answer to each of the (m, 4) rows "a, b, c, d" is d, by exact search."""
    vectors, right = unit(vectors), np.zeros(len(questions), bool)
    for span in spans(len(questions), max(2**22 // len(vectors), 1)):
        a, b, c = (vectors[column] for column in questions[span, :3].T)
        if rule == "add":
            scores = (b - a + c) @ vectors.T
        else:
            scores = multiplicative_scores(a @ vectors.T, b @ vectors.T, c @ vectors.T)
        np.put_along_axis(scores, questions[span, :3], -np.inf, axis=1)
        right[span] = scores.argmax(axis=1) == questions[span, 3]
    return right


def pair_correlation(
    metric: Metric, first: np.ndarray, second: np.ndarray, ratings: np.ndarray
) -> float | None:
    """Spearman's correlation between the ratings and how near the paired vectors are, if there is one."""
    from scipy.stats import spearmanr

    scores = metric.scores(metric.prepare(first), second[:, None])[:, 0] * metric.sign
    if len(set(scores.tolist())) < 2 or len(set(ratings.tolist())) < 2:
        return None
    return float(spearmanr(scores, ratings).statistic)


def score_benchmark(
    benchmark: WordBenchmark,
    place: Callable[[str], int],
    vectors: np.ndarray,
    metric: Metric,
    settings: WordEvaluationSettings,
) -> list[dict[str, Any]]:
    """The score of each section, then of the whole. `place` gives a word's row, or -1 to skip it."""
    place = cache(place)
    rows = np.array([[place(word) for word in question] for question in benchmark.questions])

    def result(section: str, measure: str, score: float | None, asked: np.ndarray) -> dict[str, Any]:
        counts = {"questions": int(asked.sum()), "skipped": int((~asked).sum())}
        return {"section": section, "measure": measure, "score": score, **counts}

    known = rows.min(axis=1) >= 0
    if benchmark.ratings:
        first, second = (vectors[column] for column in rows[known].T)
        correlation = pair_correlation(metric, first, second, np.array(benchmark.ratings)[known])
        return [result("all", "spearman", correlation, known)]
    known &= rows.max(axis=1) < settings.vocabulary
    right, sections = np.zeros(len(rows), bool), np.array(benchmark.sections)
    right[known] = solve_analogies(vectors[: settings.vocabulary], rows[known], settings.rule)
    groups = [(name, sections == name) for name in dict.fromkeys(benchmark.sections) if name]
    return [
        result(name, "accuracy", float(right[own & known].mean()) if known[own].any() else None, known[own])
        for name, own in (*groups, ("all", np.ones(len(rows), bool)))
    ]


def evaluate(loaded: Loaded, sources: Source, options: Given) -> Report:
    """One row for each file of word pairs, and for each section and the whole of a file of analogies."""
    settings = WordEvaluationSettings.parse(options)
    if not sources:
        raise UsageError(f"Name a file of analogies or of word pairs to evaluate {quoted(loaded.name)} on.")
    places = np.full(loaded.version.row_count, -1)
    places[loaded.live_rows] = np.arange(len(loaded.live_rows))

    def place(word: str) -> int:
        for spelling in (word, word.lower()):  # benchmarks are cased, and many vocabularies are not
            with suppress(NotFoundError):  # a label that several keys share
                if (row := loaded.lookup(spelling)) is not None:
                    return int(places[row])
        return -1

    return Report(
        {"file": path.name, **row}
        for path in expand_paths(several(sources))
        for row in score_benchmark(
            read_word_benchmark(path, settings.encoding), place, loaded.vectors, loaded.metric, settings
        )
    )
