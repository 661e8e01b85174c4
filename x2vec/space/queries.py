"""Turning what a caller asks with (keys, labels, vectors) into searches, and their rows into answers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError, quoted
from x2vec.core.lazy import load
from x2vec.core.metric import Metric
from x2vec.core.results import Hits
from x2vec.query.search import Selection
from x2vec.query.similar import combine, multiplicative_analogy, nearest
from x2vec.space.loaded import Loaded

DEFAULT_K = 10


def checked_k(k: int | None, threshold: float | None = None) -> int | None:
    """The k to search with: None, given a threshold, stands for every key that reaches it."""
    if threshold is not None and not (isinstance(threshold, Real) and math.isfinite(threshold)):
        raise UsageError(f"--threshold cannot be {quoted(threshold)}: it should be a number.")
    if k is None:
        return DEFAULT_K if threshold is None else None
    if not isinstance(k, int | Integral) or k < 1:
        raise UsageError(f"-k cannot be {quoted(k)}: it should be a whole number, 1 or more.")
    return min(int(k), 2**31)


def several(keys: Any) -> list[Any]:
    """One key or many, as a list."""
    return list(keys) if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]


def as_vectors(loaded: Loaded, values: Any) -> np.ndarray:
    """Finite (m, dim) float32 vectors."""
    try:
        with np.errstate(over="ignore"):
            vectors = np.atleast_2d(np.asarray(values, np.float32))
    except (TypeError, ValueError):
        raise DataError("A query should be keys, or vectors of equal length.") from None
    if vectors.ndim != 2 or vectors.shape[1] != loaded.manifest.dim:
        raise DataError(
            f"The query has {vectors.shape[-1]:,} numbers, and the vectors of {loaded.name} have "
            f"{loaded.manifest.dim:,}. If they are keys, give them as text."
        )
    loaded.metric.check_range(vectors, "The query has")
    return vectors


def _terms(loaded: Loaded, query: Any, notices: list[str]) -> tuple[list[int], np.ndarray]:
    """The rows and the vectors of a key, several keys, a vector or several vectors."""
    if not isinstance(query, np.ndarray) or query.dtype.kind in "OU":
        query = list(query) if hasattr(query, "__iter__") and not isinstance(query, str) else [str(query)]
        if all(isinstance(key, str) for key in query):
            found = [loaded.lookup(key) for key in query]
            rows = [row for row in found if row is not None]
            vectors = loaded.searcher.vectors(rows)
            if len(rows) < len(found):
                stand_in = load("api.kinds.free_text:stand_in")
                others = (key for key, row in zip(query, found, strict=True) if row is None)
                vectors = np.vstack([vectors, *(stand_in(loaded, key, notices) for key in others)])
            return rows, vectors
    return [], as_vectors(loaded, query)


def _others(
    loaded: Loaded, rows: list[int], scores: list[float], own: Iterable[int], k: int, notices: Sequence[str]
) -> Hits:
    """The first k rows apart from `own`. For one query, lists are faster than arrays."""
    for row in own:
        if row in rows:
            del scores[rows.index(row)]
            rows.remove(row)
    return loaded.hits(rows[:k], scores[:k], notices)


def similar_to_rows(loaded: Loaded, own: list[int], k: int, selection: Selection, exact: bool) -> list[Hits]:
    """The answer for each of some keys. Up to `STEADY_BATCH` get just those that they would alone."""
    rows, scores = loaded.searcher.search(loaded.searcher.prepared(own), k + 1, selection, False, exact)
    answers = zip(own, rows.tolist(), scores.tolist(), strict=True)
    return [_others(loaded, found, values, (row,), k, ()) for row, found, values in answers]


def similar(
    loaded: Loaded,
    query: Any,
    k: int | None,
    minus: Any,
    where: str | None,
    exact: bool,
    threshold: float | None,
    text: str | None = None,
) -> Hits:
    k = checked_k(k, threshold)
    if (query is None) == (text is None):
        raise UsageError("Give keys, a vector or text: one of the three.")
    is_plain = isinstance(query, str) and minus is None and threshold is None
    if is_plain and k and (row := loaded.lookup(query)) is not None:
        return similar_to_rows(loaded, [row], k, loaded.selection(where), exact)[0]
    notices: list[str] = []
    if text is None:
        own, vectors = _terms(loaded, query, notices)
    else:
        own, vectors = load("api.kinds.free_text:text_terms")(loaded, text, notices)
    if len(vectors) == 0:
        raise UsageError("Give at least one key.")
    if minus is None and len(vectors) == 1:
        target, far = loaded.metric.prepare(vectors), not own or text is not None
    else:
        against, negatives = _terms(loaded, () if minus is None else minus, notices)
        terms = loaded.metric.prepare(np.concatenate([vectors, negatives]))
        target, own, far = combine(loaded.metric, terms, len(negatives)), own + against, True
    selection = loaded.selection(where)
    if k is not None and threshold is None:
        rows, scores = loaded.searcher.search(target, k + len(own), selection, far, exact)
        return _others(loaded, rows[0].tolist(), scores[0].tolist(), own, k, notices)
    rows, scores = nearest(
        loaded.searcher, target, np.array([own], np.int64), k, threshold, selection, far, exact
    )
    return loaded.hits(rows[0].tolist(), scores[0].tolist(), notices)


def similarity(loaded: Loaded, first: Any, second: Any) -> float:
    if isinstance(first, str) and isinstance(second, str):
        row, other = loaded.lookup(first), loaded.lookup(second)
        if row is not None and other is not None:
            return loaded.searcher.score(row, other)
    notices: list[str] = []
    a, b = _terms(loaded, first, notices)[1], _terms(loaded, second, notices)[1]
    for text in notices:
        progress.notice(text)
    if len(a) != 1 or len(b) != 1:
        raise UsageError("A similarity is between two keys or vectors.")
    return float(loaded.metric.scores(loaded.metric.prepare(a), b[None])[0, 0])


def analogy(
    loaded: Loaded, a: str, b: str, c: str, k: int, rule: str, where: str | None, exact: bool
) -> Hits:
    if rule == "add":
        keys, count = [str(b), str(c), str(a)], checked_k(k) or DEFAULT_K
        own = [row for key in keys if (row := loaded.lookup(key)) is not None]
        if len(own) < len(keys):  # a vector may stand in for an unknown word
            return similar(loaded, keys[:2], k, keys[2:], where, exact, None)
        target = combine(loaded.metric, loaded.searcher.prepared(own), 1)
        rows, scores = loaded.searcher.search(target, count + len(own), loaded.selection(where), True, exact)
        return _others(loaded, rows[0].tolist(), scores[0].tolist(), own, count, ())
    if rule != "mul":
        raise UsageError(f"--rule cannot be {quoted(rule)}: it should be add or mul.")
    if loaded.metric is Metric.EUCLIDEAN:
        raise UsageError(f"--rule mul multiplies cosines, and {loaded.name} is Euclidean. Use --rule add.")
    own = [loaded.row(key) for key in (a, b, c)]
    rows, scores = multiplicative_analogy(
        loaded.searcher, own, checked_k(k) or DEFAULT_K, loaded.selection(where)
    )
    return loaded.hits(rows[0].tolist(), scores[0].tolist())
