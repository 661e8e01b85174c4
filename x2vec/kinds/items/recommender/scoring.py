"""From a query to ranked items. Serving, fitting the re-ranker and evaluating all come through here.

The vectors and the item-item weights each propose candidates, `describe` gives each candidate its features,
and the re-ranker turns those into a score. That does not depend on which others are allowed.
"""

import numpy as np

from x2vec.data.events.pieces import runs
from x2vec.embedding.predictive.basket_context import CONTEXT, CONTEXT_POWER
from x2vec.kinds.items.recommender import reranker
from x2vec.kinds.items.recommender.model import HEAD, Query, Recommender
from x2vec.kinds.items.recommender.queries import distinct_items

_PROPOSALS = 40  # from each of the vectors, the ridge weights and the recent shares
# A pair's four values weigh an item by these powers of its weight in the query. In a session the ridge
# weights thus look far back, and "straight after" at little but the last item.
_MEMORY = {False: np.ones(4, np.float32), True: np.array([0.15, 0.5, 1, 4], np.float32)}
# The inverses of small values. Scaled by these, arcsinh is linear below such a value, and logarithmic above.
_WEIGHT_SCALES, _CART_SHARE_SCALE = np.array([[50], [500], [500], [500]]), 10
_RIDGE, _RECENT_SHARE = 0, 2  # among a pair's four values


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


def weight_rows(model: Recommender, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `model.item_weights` that start from `items`, and how many each item has."""
    first = model.item_weights.starts[items]
    sizes = model.item_weights.starts[items + 1] - first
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
    """At least k candidates among `allowed` (items,) bool, if it has k, and their features.

    With `repeats`, the query's own items are proposed too.
    """
    proposals = max(k, _PROPOSALS)
    vector = query_vector(model.inputs, query)
    near, normaliser = _by_vectors(model, vector, allowed, proposals)
    if repeats:
        near = np.concatenate([near, query.items[best(query.weights * allowed[query.items], proposals)]])

    rows, sizes = weight_rows(model, query.items)
    targets = model.item_weights.targets[rows].astype(np.intp)
    weights = query.weights[:, None] ** _MEMORY[model.ordered]
    values = model.item_weights.values.take(rows, axis=0) * weights.repeat(sizes, axis=0)
    # Sum by target without sorting, and without touching the whole catalogue: each target's bin is the
    # last row that names it. One more bin, which stays empty, serves the items that are no item's neighbour.
    bin_of = np.empty(len(model), np.int32)
    bin_of[near] = len(rows)
    bin_of[targets] = np.arange(len(rows))
    bins = bin_of[targets].astype(np.intp)
    sums = [np.bincount(bins, column, len(rows) + 1) for column in values.T]
    distinct = np.flatnonzero((bins == np.arange(len(rows))) & allowed[targets])
    by_weights = [
        targets[distinct[best(sums[value][distinct], proposals)]] for value in (_RIDGE, _RECENT_SHARE)
    ]
    items = distinct_items(np.concatenate([near, *by_weights]))
    items = items[allowed[items]]

    bins_of_items, masses = bin_of[items], weights.sum(axis=0)
    by_item = np.array([column[bins_of_items] for column in sums], float)
    by_item[1:] /= masses[1:, None]
    cart_share = np.bincount(bins, minlength=len(rows) + 1)[bins_of_items] / len(query.items)
    history_weight = np.zeros(len(items), np.float32)
    if repeats:
        own = np.isin(query.items, items)
        history_weight[items.searchsorted(query.items[own])] = np.sqrt(query.weights[own])
    ridge_weight, first_share, recent_share, third_share = np.arcsinh(by_item * _WEIGHT_SCALES)
    log_count, slow_trend, fast_trend, log_basket_size = model.sales.take(items, axis=0).T
    cart_log_count, _, _, cart_log_basket_size = (
        query.weights @ model.sales[query.items] / query.weights.sum()
    )
    features = reranker.Features(
        log_probability=_logits(model, vector, items) - normaliser,
        ridge_weight=ridge_weight,
        first_share=first_share,
        recent_share=recent_share,
        third_share=third_share,
        cart_share=np.arcsinh(cart_share * _CART_SHARE_SCALE),
        log_count=log_count,
        slow_trend=slow_trend,
        fast_trend=fast_trend,
        log_basket_size=log_basket_size,
        log_cart_size=np.log(masses[0]),
        cart_log_count=cart_log_count,
        cart_log_basket_size=cart_log_basket_size,
        history_weight=history_weight,
    )
    return items, features.as_matrix(len(items))


def recommend(
    model: Recommender, query: Query, allowed: np.ndarray, k: int, customer: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The best k allowed items and their scores, best first. `customer` says that the query is a history."""
    items, features = describe(model, query, allowed, k, repeats=customer)
    weights, starts = model.customer_reranker if customer else model.reranker, model.item_weights.starts
    has_neighbours = starts[query.items + 1] > starts[query.items]
    if starts[-1] and not has_neighbours.any():
        weights = reranker.unfitted()  # the fit says nothing of a cart of new items, which have no neighbours
    return ranked(items, reranker.apply(weights, features), k)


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
