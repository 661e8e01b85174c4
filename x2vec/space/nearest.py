"""Nearest keys to one query or to many, leaving out the keys that were asked about."""

from collections.abc import Sequence

import numpy as np

from x2vec.core.metric import Metric, inverse_lengths, unit
from x2vec.indexing.points import Found
from x2vec.indexing.selecting import largest, pick
from x2vec.space.searcher import Searcher, Selection


def combine(metric: Metric, terms: np.ndarray, against: int) -> np.ndarray:
    """The (1, dim) query that lies toward prepared vectors, and away from the last `against` of them."""
    share = 1 / max(len(terms) - 2 * against, 1)
    weights = np.array([[share] * (len(terms) - against) + [-share] * against], np.float32)
    return metric.prepare(weights.dot(terms))


def nearest(
    searcher: Searcher,
    queries: np.ndarray,
    own: np.ndarray,
    k: int | None,
    threshold: float | None,
    selection: Selection,
    far: bool,
    exact: bool,
) -> Found:
    """For each query, the nearest k rows that reach `threshold`, apart from its (m, j) `own` rows.

    With no k, all that reach it. A query with fewer answers than others has rows of -1 at the end.
    """
    depth, sign = k or 16, searcher.metric.sign
    while True:
        rows, scores = searcher.search(queries, depth + own.shape[1], selection, far, exact)
        unwanted = (rows[:, :, None] == own[:, None, :]).any(axis=2)
        if threshold is not None:
            below = scores * sign < np.float32(min(max(threshold * sign, -3e38), 3e38))
            unwanted |= below
            if k is None and rows.shape[1] == depth + own.shape[1] and not below[:, -1].all():
                depth *= 4
                continue
        wanted = rows.shape[1] - int(unwanted.sum(axis=1).min())
        order = unwanted.argsort(axis=1, kind="stable")[:, : min(k or wanted, wanted)]
        return np.where(pick(unwanted, order), -1, pick(rows, order)), pick(scores, order)


def multiplicative_scores(to_a: np.ndarray, to_b: np.ndarray, to_c: np.ndarray) -> np.ndarray:
    """3CosMul (Levy and Goldberg 2014) for "a is to b as c is to ?", from each candidate's three cosines."""
    return (1 + to_b) * (1 + to_c) / (2 * (1 + np.maximum(to_a, -1)) + 4e-6)


def multiplicative_analogy(searcher: Searcher, own: Sequence[int], k: int, selection: Selection) -> Found:
    """The best k rows by 3CosMul, which is no distance, so every row is scored."""
    terms, parts = unit(searcher.vectors(own)), []
    for index, allowed in zip(searcher.indexes, selection, strict=True):
        points = index.points
        scale = points.summary["scale"] if "scale" in points.summary else inverse_lengths(points.vectors)
        part = multiplicative_scores(*(points.vectors @ terms.T).T * scale)
        parts.append(part if allowed is None else np.where(allowed.mask, part, -np.inf))
    scores = np.concatenate(parts)
    scores[list(own)] = -np.inf
    rows = largest(scores[None], k)[0]
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    rows = rows[np.isfinite(scores[rows])]
    return rows[None], scores[rows][None]
