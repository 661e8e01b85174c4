"""Turning what a caller asks with (keys, labels, vectors) into searches, and their rows into answers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Protocol

import numpy as np

from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError
from x2vec.core.metric import Metric
from x2vec.core.options import several
from x2vec.core.results import Hits
from x2vec.space.loaded import Loaded
from x2vec.space.nearest import combine, multiplicative_analogy, nearest
from x2vec.space.options import Analogy, Find, Similar
from x2vec.space.searcher import Selection


class TextEncoder(Protocol):
    """How a kind gives vectors to what is no key. Both may add to the `notices`."""

    def text_query(self, loaded: Loaded, text: str, notices: list[str]) -> tuple[list[int], np.ndarray]: ...
    def stand_in(self, loaded: Loaded, key: str, notices: list[str]) -> np.ndarray: ...


def as_vectors(loaded: Loaded, values: object) -> np.ndarray:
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


def _are_numbered_keys(loaded: Loaded, values: list[object]) -> bool:
    """Whether whole numbers are keys, as they are to `similar_many`, and not a vector."""
    if not all(isinstance(value, Integral) for value in values):
        return False
    if len(values) != loaded.manifest.dim:
        return loaded.row_of_key(str(values[0])) is not None
    if len(set(values)) == len(values) and all(loaded.row_of_key(str(value)) is not None for value in values):
        raise UsageError(
            f"These {len(values):,} whole numbers could be keys of {loaded.name} or one vector. "
            "Give keys as text, or a vector as floats."
        )
    return False


def _terms(
    loaded: Loaded, kind: TextEncoder, query: object, notices: list[str]
) -> tuple[list[int], np.ndarray]:
    """The rows and the vectors of a key, several keys, a vector or several vectors."""
    if isinstance(query, np.ndarray) and (query.dtype.kind not in "OUiu" or query.ndim > 1):
        return [], as_vectors(loaded, query)
    keys = several(query) if isinstance(query, Iterable) else [str(query)]
    if keys and not isinstance(keys[0], str | float) and _are_numbered_keys(loaded, keys):
        keys = list(map(str, keys))
    if not all(isinstance(key, str) for key in keys):
        return [], as_vectors(loaded, keys)
    found = [loaded.lookup(key) for key in keys]
    rows = [row for row in found if row is not None]
    vectors = loaded.searcher.vectors(rows)
    if len(rows) < len(found):
        others = (key for key, row in zip(keys, found, strict=True) if row is None)
        vectors = np.vstack([vectors, *(kind.stand_in(loaded, key, notices) for key in others)])
    return rows, vectors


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


def similar(loaded: Loaded, kind: TextEncoder, query: object, options: Similar) -> Hits:
    k, threshold, exact = options.k, options.threshold, options.exact
    text, minus = options.text, options.minus
    if (query is None) == (text is None):
        raise UsageError("Give keys, a vector or text: one of the three.")
    is_plain = isinstance(query, str) and minus is None and threshold is None
    if is_plain and k and (row := loaded.lookup(query)) is not None:
        return similar_to_rows(loaded, [row], k, loaded.selection(options.where), exact)[0]
    notices: list[str] = []
    if text is None:
        own, vectors = _terms(loaded, kind, query, notices)
    else:
        own, vectors = kind.text_query(loaded, text, notices)
    if len(vectors) == 0:
        raise UsageError("Give at least one key.")
    if minus is None and len(vectors) == 1:
        target, far = loaded.metric.prepare(vectors), not own or text is not None
    else:
        against, negatives = _terms(loaded, kind, () if minus is None else minus, notices)
        terms = loaded.metric.prepare(np.concatenate([vectors, negatives]))
        target, own, far = combine(loaded.metric, terms, len(negatives)), own + against, True
    selection = loaded.selection(options.where)
    if k is not None and threshold is None:
        rows, scores = loaded.searcher.search(target, k + len(own), selection, far, exact)
        return _others(loaded, rows[0].tolist(), scores[0].tolist(), own, k, notices)
    rows, scores = nearest(
        loaded.searcher, target, np.array([own], np.int64), k, threshold, selection, far, exact
    )
    return loaded.hits(rows[0].tolist(), scores[0].tolist(), notices)


def similarity(loaded: Loaded, kind: TextEncoder, first: object, second: object) -> float:
    if isinstance(first, str) and isinstance(second, str):
        row, other = loaded.lookup(first), loaded.lookup(second)
        if row is not None and other is not None:
            return loaded.searcher.score(row, other)
    notices: list[str] = []
    a, b = _terms(loaded, kind, first, notices)[1], _terms(loaded, kind, second, notices)[1]
    for text in notices:
        progress.notice(text)
    if len(a) != 1 or len(b) != 1:
        raise UsageError("A similarity is between two keys or vectors.")
    return float(loaded.metric.scores(loaded.metric.prepare(a), b[None])[0, 0])


def analogy(loaded: Loaded, kind: TextEncoder, a: str, b: str, c: str, options: Analogy) -> Hits:
    k, selection = options.k, loaded.selection(options.where)
    if options.rule == "mul":
        if loaded.metric is Metric.EUCLIDEAN:
            raise UsageError(
                f"--rule mul multiplies cosines, and {loaded.name} is Euclidean. Use --rule add."
            )
        rows, scores = multiplicative_analogy(
            loaded.searcher, [loaded.row(key) for key in (a, b, c)], k, selection
        )
        return loaded.hits(rows[0].tolist(), scores[0].tolist())
    own = [row for key in (b, c, a) if (row := loaded.lookup(key)) is not None]
    if len(own) < 3:  # a vector may stand in for an unknown word
        return similar(loaded, kind, [b, c], Similar(options.where, options.exact, k, minus=(a,)))
    target = combine(loaded.metric, loaded.searcher.prepared(own), 1)
    rows, scores = loaded.searcher.search(target, k + len(own), selection, True, options.exact)
    return _others(loaded, rows[0].tolist(), scores[0].tolist(), own, k, ())


def find(loaded: Loaded, text: str, options: Find) -> Hits:
    from x2vec.storage.finding import containing

    found = containing(loaded.version, text, options.k)
    return loaded.hits([row for row, _ in found], [share for _, share in found])
