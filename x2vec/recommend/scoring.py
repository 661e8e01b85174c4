"""From a query to ranked items. Serving, fitting the mix and evaluating all come through here.

The vectors and the links each propose candidates, `describe` gives each candidate its evidence, and the
mix turns that into a score. A candidate's score does not depend on which others are allowed.
"""

import numpy as np

from x2vec.data.events.pieces import runs
from x2vec.embedding.basket_settings import CONTEXT, CONTEXT_POWER
from x2vec.recommend import mix
from x2vec.recommend.model import HEAD, Query, Recommender
from x2vec.recommend.queries import distinct_items

_PROPOSALS = 40  # from each of the vectors, the ridge weights and the recent shares
# A link's four values weigh an item by these powers of its weight in the query. In a session the ridge
# weights thus look far back, and "straight after" at little but the last item.
_MEMORY = {False: np.ones(4, np.float32), True: np.array([0.15, 0.5, 1, 4], np.float32)}


def best(scores: np.ndarray, k: int) -> np.ndarray:
    """The positions of the k highest scores, in no order."""
    return np.arange(len(scores)) if k >= len(scores) else scores.argpartition(-k)[-k:]


def ranked(items: np.ndarray, scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(-scores, kind="stable")[:k]
    return items[order], scores[order]


def query_vector(inputs: np.ndarray, query: Query) -> np.ndarray:
    """Scaled as in training. A cart longer than any example counts as the mean of the longest."""
    mass = float(query.weights.sum())
    return query.weights @ inputs[query.items] * (min(mass, CONTEXT) ** (1 - CONTEXT_POWER) / mass)


def link_rows(model: Recommender, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `model.links` that start from `items`, and how many each item has."""
    first = model.links.starts[items]
    sizes = model.links.starts[items + 1] - first
    return runs(first, sizes), sizes


def _by_vectors(
    model: Recommender, vector: np.ndarray, allowed: np.ndarray, k: int
) -> tuple[np.ndarray, float]:
    """The k likeliest allowed items, and the log of the softmax's sum over the head."""
    logits = model.outputs[:HEAD] @ vector + model.bias[:HEAD]
    peak = logits.max()
    normaliser = float(peak + np.log(np.exp(logits - peak).sum()))
    near = best(np.where(allowed[:HEAD], logits, -np.inf), k)
    near = near[allowed[near]]
    if len(model) <= HEAD:
        return near, normaliser
    far, in_tail = near[:0], int(np.count_nonzero(allowed[HEAD:]))
    if model.tail and in_tail > HEAD:
        depth = min(k * (len(model) - HEAD) // in_tail, 4 * k)
        first = len(model) - len(model.tail.points)
        far = first + model.tail.search(np.append(vector, np.float32(1))[None], depth)[0][0]
        far = far[allowed[far]]
    if len(far) == 0 or len(near) + len(far) < k:  # the allowed items are few, or far from the query
        far = HEAD + np.flatnonzero(allowed[HEAD:])[: max(HEAD, k)]  # the best sellers among them
    near = np.concatenate([near, far])
    return near[best(_logits(model, vector, near), k)], normaliser


def _logits(model: Recommender, vector: np.ndarray, items: np.ndarray) -> np.ndarray:
    if len(items) > len(model) // 4:  # cheaper than copying their rows
        return (model.outputs @ vector + model.bias)[items]
    return model.outputs.take(items, axis=0) @ vector + model.bias[items]


def describe(
    model: Recommender, query: Query, allowed: np.ndarray, k: int = 0, repeats: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """At least k candidates among `allowed` (items,) bool, if it has k, and their evidence for the mix.

    With `repeats`, the query's own items are proposed too.
    """
    proposals = max(k, _PROPOSALS)
    vector = query_vector(model.inputs, query)
    near, normaliser = _by_vectors(model, vector, allowed, proposals)
    if repeats:
        near = np.concatenate([near, query.items[best(query.weights * allowed[query.items], proposals)]])

    rows, sizes = link_rows(model, query.items)
    targets = model.links.targets[rows].astype(np.intp)
    weights = query.weights[:, None] ** _MEMORY[model.ordered]
    values = model.links.values.take(rows, axis=0) * weights.repeat(sizes, axis=0)
    # Sum by target without sorting, and without touching the whole catalogue: each target's bin is the
    # last row that names it. One more bin, which stays empty, serves the items that no link reaches.
    bin_of = np.empty(len(model), np.int32)
    bin_of[near] = len(rows)
    bin_of[targets] = np.arange(len(rows))
    bins = bin_of[targets].astype(np.intp)
    sums = [np.bincount(bins, column, len(rows) + 1) for column in values.T]
    distinct = np.flatnonzero((bins == np.arange(len(rows))) & allowed[targets])
    linked = [targets[distinct[best(sums[kind][distinct], proposals)]] for kind in (0, 2)]
    items = distinct_items(np.concatenate([near, *linked]))
    items = items[allowed[items]]

    bins_of_items, masses = bin_of[items], weights.sum(axis=0)
    evidence = np.zeros((len(mix.EVIDENCE), len(items)), np.float32)
    evidence[0] = _logits(model, vector, items) - normaliser
    for kind in range(4):
        evidence[1 + kind] = sums[kind][bins_of_items] / (masses[kind] if kind else 1)
    evidence[5] = np.bincount(bins, minlength=len(rows) + 1)[bins_of_items] / len(query.items)
    evidence[1:6] = np.arcsinh(evidence[1:6] * mix.SCALES)  # linear near 0, logarithmic beyond
    evidence[6:10] = model.sales.take(items, axis=0).T
    evidence[10] = np.log(masses[0])
    evidence[11:13, :] = (query.weights @ model.sales[query.items] / query.weights.sum())[::3, None]
    if repeats:
        own = np.isin(query.items, items)
        evidence[13, items.searchsorted(query.items[own])] = np.sqrt(query.weights[own])
    return items, evidence.T


def recommend(
    model: Recommender, query: Query, allowed: np.ndarray, k: int, customer: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The best k allowed items and their scores, best first. `customer` says that the query is a history."""
    items, evidence = describe(model, query, allowed, k, repeats=customer)
    weights, starts = model.customer_mix if customer else model.mix, model.links.starts
    if starts[-1] and not (starts[query.items + 1] > starts[query.items]).any():
        weights = mix.unfitted()  # held-out carts had links, so the fit says nothing of a cart of new items
    return ranked(items, mix.apply(weights, evidence), k)


def by_vectors_alone(model: Recommender, query: Query, allowed: np.ndarray, k: int) -> np.ndarray:
    vector = query_vector(model.inputs, query)
    items, _ = _by_vectors(model, vector, allowed, k)
    return ranked(items, _logits(model, vector, items), k)[0]


def best_sellers(model: Recommender, allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k allowed items that have sold most of late, with the logs of their weighted counts."""
    items = np.flatnonzero(allowed)
    scores = (model.sales[:, 0] + model.sales[:, 1])[items]
    top = np.sort(best(scores, k))
    return ranked(items[top], scores[top], k)
