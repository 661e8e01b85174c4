"""Carts, sessions and customers' histories as weighted items."""

from collections.abc import Sequence

import numpy as np

from x2vec.embedding.predictive.basket_context import SESSION_DECAY
from x2vec.kinds.items.recommender.model import Query

MOST_ITEMS = 200  # that a query draws on, which bounds its time
_HISTORY_DECAY = 0.8  # a customer's basket, against their next one
_HISTORY_BASKETS = 30
_HISTORY_BESIDE_CART = 1.0  # a whole history weighs as much as one item of the cart


def distinct_items(items: np.ndarray) -> np.ndarray:
    """`np.unique`, which takes several times as long on so few."""
    items, new = np.sort(items), np.ones(len(items), bool)
    np.not_equal(items[1:], items[:-1], out=new[1:])
    return items[new]


def cart_query(items: np.ndarray, ordered: bool) -> Query:
    """Of a basket's items, or a session's from first to last. Of a huge basket, the rarest items count."""
    if not ordered:
        distinct = distinct_items(items)[-MOST_ITEMS:]
        return Query(distinct, np.ones(len(distinct), np.float32))
    distinct, steps_back = np.unique(items[: -MOST_ITEMS // 2 - 1 : -1], return_index=True)
    return Query(distinct, (SESSION_DECAY**steps_back).astype(np.float32))


def history_query(baskets: Sequence[np.ndarray]) -> Query:
    """Of a customer's baskets from first to last, none empty. What is bought often and lately weighs most."""
    baskets = baskets[-_HISTORY_BASKETS:]
    recency = _HISTORY_DECAY ** np.arange(len(baskets))[::-1]
    items, which = np.unique(np.concatenate(baskets), return_inverse=True)
    weights = np.bincount(which, np.repeat(recency, [len(basket) for basket in baskets]))
    kept = np.sort(np.argsort(weights, kind="stable")[-MOST_ITEMS:])
    return Query(items[kept], np.minimum(weights[kept] / recency.sum(), 1).astype(np.float32))


def with_history(cart: Query, history: Query) -> Query:
    """A cart, leaning towards what its customer bought before."""
    extra = ~np.isin(history.items, cart.items)
    weights = history.weights[extra] * np.float32(_HISTORY_BESIDE_CART / max(history.weights.sum(), 1))
    return Query(np.concatenate([cart.items, history.items[extra]]), np.concatenate([cart.weights, weights]))
