"""Which items of a cart lie behind each suggestion."""

import numpy as np

from x2vec.kinds.items.recommender.model import Query, Recommender
from x2vec.kinds.items.recommender.scoring import weight_rows

_REASONS = 3


def reasons(model: Recommender, query: Query, items: np.ndarray) -> list[np.ndarray]:
    """For each of `items`, the query's with the largest weights to it, or else the nearest by vector."""
    rows, sizes = weight_rows(model, query.items)
    targets, sources = model.item_weights.targets[rows], np.repeat(np.arange(len(sizes)), sizes)
    values = model.item_weights.values[rows]
    strengths = (np.maximum(values[:, 0], 0) + values[:, 1]) * query.weights[sources]
    found = []
    for item in items.tolist():
        own = np.flatnonzero(targets == item)
        strongest = sources[own[np.argsort(-strengths[own], kind="stable")[:_REASONS]]]
        if len(strongest) == 0:
            products = model.inputs[query.items] @ model.outputs[item] * query.weights
            strongest = np.where(query.items == item, -np.inf, products).argmax(0, keepdims=True)
        found.append(query.items[strongest])
    return found


def groups_holding(ids: np.ndarray, offsets: np.ndarray, items: np.ndarray) -> dict[int, np.ndarray]:
    """The distinct baskets or sessions that hold each of `items`, from one pass over the events."""
    places = np.flatnonzero(np.isin(ids, items, kind="table"))
    groups, held = offsets.searchsorted(places, "right") - 1, ids[places]
    return {item: np.unique(groups[held == item]) for item in np.unique(items).tolist()}
