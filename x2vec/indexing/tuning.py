"""Finding the cheapest search parameters that give a recall, and measuring it on other queries."""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from x2vec.compute.blas import blas_threads
from x2vec.compute.threads import in_threads, spans
from x2vec.indexing.engine import Engine, ladder
from x2vec.indexing.index import DEPTH, K
from x2vec.indexing.parameters import SearchParameters
from x2vec.indexing.points import Points

QUERIES = 400  # in a trial
_FIRST_WIDTH = 250
# Standard errors by which the recall must clear the target, on the tuning queries and on the others.
_MARGIN, _HELD_OUT_MARGIN = 2.0, 1.0


class Trial(NamedTuple):
    """Queries with their exact answers."""

    queries: np.ndarray  # (m, dim)
    rows: np.ndarray  # (m, depth)
    scores: np.ndarray  # (m, depth)


def sample_trials(
    points: Points, far: bool, threads: int, examples: np.ndarray | None = None, size: int = QUERIES
) -> tuple[Trial, Trial]:
    """One trial to tune on and one to measure on: of stored vectors, or of points that lie between them.

    `examples` are real queries to use as the far ones.
    """
    random = np.random.default_rng(int(far))
    prepare, count = points.metric.prepare, 2 * size
    if not far:
        queries = points.vectors[random.choice(len(points), min(count, len(points)), replace=False)]
    elif examples is not None:
        queries = random.permutation(examples)[:count]
    else:
        a, b, c, d = (prepare(points.vectors[random.integers(len(points), size=count)]) for _ in range(4))
        shapes = np.arange(count)[:, None] % 4  # analogies, and baskets of two and of four
        queries = np.select([shapes < 2, shapes == 2], [b - a + c, (a + b) / 2], (a + b + c + d) / 4)
    queries = prepare(np.resize(queries, (max(len(queries), 2), queries.shape[1])).astype(np.float32))
    # A query's own keys are left out of its answer, so the search must go that much deeper than k.
    depth = min(DEPTH[far], len(points))
    blocks = spans(len(queries), QUERIES if threads <= 2 else QUERIES // 4)
    # BLAS's own threads would share the multiplying, and not the selecting.
    found = list(in_threads(blas_threads(1)(lambda at: points.nearest(queries[at], depth)), blocks, threads))
    whole = Trial(queries, *map(np.concatenate, zip(*found, strict=True)))
    half = len(queries) // 2
    return Trial(*(array[:half] for array in whole)), Trial(*(array[half:] for array in whole))


def recalls(
    engine: Engine, points: Points, trial: Trial, parameters: SearchParameters, threads: int
) -> np.ndarray:
    """(m, candidates): the queries' recall@10 if only so many candidates were scored. Ties count as found."""

    flat, nprobes = points.flattened_queries(trial.queries), np.full(len(trial.queries), parameters.nprobe)
    if not engine.most_candidates and (needed := engine.needed_nprobe(flat, trial.rows)) is not None:
        nprobes = np.minimum(needed.max(axis=1), nprobes)  # in an exact order, farther lists change nothing
    order = nprobes.argsort(kind="stable")

    def work(span: slice) -> np.ndarray:
        asked = order[span]
        queries, bar = trial.queries[asked], trial.scores[asked, -1:] * points.metric.sign
        rows = engine.candidates(flat[asked], parameters._replace(nprobe=int(nprobes[asked[-1]])))
        good = (rows >= 0) & (points.scores(queries, rows) * points.metric.sign >= bar - 1e-6 * abs(bar))
        return np.clip(1 - (trial.rows.shape[1] - good.cumsum(axis=1)) / K, 0, 1)

    return np.concatenate(list(in_threads(work, spans(len(order), 50), threads)))


class Tuned(NamedTuple):
    parameters: SearchParameters
    recall: float  # measured apart from the tuning


def _assured(found: np.ndarray, margin: float = _MARGIN) -> np.ndarray:
    """The recall that can be counted on, given that of each query along the first axis."""
    return found.mean(axis=0) - margin * found.std(axis=0) / math.sqrt(len(found))


def _least_nprobe(needed: np.ndarray, target: float) -> int:
    """The nprobe that finds enough of the (m, depth) answers, with a tenth of the misses to spare."""

    def assured(nprobe: int) -> float:
        return float(_assured(np.maximum(1 - (needed > nprobe).sum(axis=1) / K, 0)))

    return bisect_left(range(needed.max()), 1 - 0.9 * (1 - target), 1, key=assured)


def _cheapest(
    engine: Engine, points: Points, trial: Trial, target: float, threads: int
) -> SearchParameters | None:
    depth = trial.rows.shape[1]
    needed = engine.needed_nprobe(points.flattened_queries(trial.queries), trial.rows)
    least = 1 if needed is None else _least_nprobe(needed, target)
    if needed is not None and not engine.most_candidates:  # it finds all that its lists hold
        return SearchParameters(least, depth)
    widest = max(min(engine.most_candidates, len(points)), depth)
    best: SearchParameters | None = None
    earlier = -1.0
    for nprobe in engine.nprobes(least):
        if best and engine.cost(SearchParameters(nprobe, (depth + best.candidates) // 2)) >= engine.cost(
            best
        ):
            break
        # Scoring candidates is costly, so start with few. More than the best so far would never pay.
        for width in ladder(min(_FIRST_WIDTH, widest), widest, 4):
            assured = _assured(recalls(engine, points, trial, SearchParameters(nprobe, width), threads))
            if assured[-1] >= target:
                break
        if assured[-1] >= target:
            parameters = SearchParameters(nprobe, max(int((assured >= target).argmax()) + 1, depth))
            if best and engine.cost(parameters) >= engine.cost(best):
                break
            best, widest = parameters, parameters.candidates
        elif best or (engine.most_candidates and assured[-1] - earlier < (target - assured[-1]) / 4):
            break  # the codes are too coarse: a larger nprobe has stopped helping
        earlier = assured[-1]
    return best


def tune(
    engine: Engine, points: Points, trials: tuple[Trial, Trial], target: float, threads: int
) -> Tuned | None:
    """The cheapest parameters that give the recall `target`, or None if none do."""
    tuning, held_out = trials
    best = _cheapest(engine, points, tuning, target, threads)
    if best is None:
        return None
    for growth in (1, 1.15, 1.4, 1.8, 2.4):
        wider = math.ceil(best.candidates * growth) if engine.most_candidates else best.candidates
        parameters = SearchParameters(math.ceil(best.nprobe * growth), wider)
        found = recalls(engine, points, held_out, parameters, threads)[:, -1]
        if _assured(found, _HELD_OUT_MARGIN) >= target:
            return Tuned(parameters, float(found.mean()))
    return None
