"""What a recommender has to beat. Each baseline scores every item for a batch of carts."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import linalg, sparse

from x2vec.data.events.log import Events

EASE_ITEMS = 12_000  # its two dense float32 matrices then take 1.2 GB
EASE_PENALTIES = 100, 500

Baseline = Callable[[sparse.csr_array], np.ndarray]  # carts (queries, items) to scores of that shape


def baselines(events: Events) -> Iterator[tuple[str, Baseline]]:
    """Built one at a time. A name comes once for each setting that is worth trying."""
    items, counts = len(events.keys), events.counts.astype(np.float32)
    entries = np.ones(len(events.ids), np.float32), (events.owners, events.ids)
    baskets = sparse.csr_array(entries, (len(events), items)).sign()
    yield "popularity", lambda carts: np.tile(counts, (carts.shape[0], 1))

    shares = sparse.diags_array(1 / np.maximum(baskets.sum(axis=1), 1))
    yield "co-occurrence", _through(baskets.T, shares @ baskets)

    units = baskets @ sparse.diags_array(np.maximum(baskets.sum(axis=0), 1) ** -0.5)
    yield "item-kNN", _through(units.T, units)

    if events.ordered:
        rules = _sequential_rules(events)
        yield "sequential rules", lambda carts: (carts @ rules).toarray()

    if items <= EASE_ITEMS:
        gram = baskets.T @ baskets
        for penalty in EASE_PENALTIES:
            yield "EASE", _ease(gram.toarray(), penalty)


def _through(left: sparse.sparray, right: sparse.sparray) -> Baseline:
    """Scores by the item-to-item matrix `left @ right`, of which only the rows in use are formed."""
    left, right = left.tocsr(), right.tocsr()
    if right.shape[1] <= 5000:
        whole = (left @ right).toarray()
        return lambda carts: carts @ whole
    return lambda carts: (carts @ left @ right).toarray()


def _sequential_rules(events: Events) -> sparse.csr_array:
    """How often one item follows another within ten steps, by 1 / distance (Ludewig and Jannach 2018)."""
    owners, rules = events.owners, sparse.csr_array((len(events.keys),) * 2, dtype=np.float32)
    for distance in range(1, 11):
        same = owners[distance:] == owners[:-distance]
        pairs = events.ids[:-distance][same], events.ids[distance:][same]
        rules += sparse.csr_array((np.full(len(pairs[0]), 1 / distance, np.float32), pairs), rules.shape)
    return rules


def _ease(gram: np.ndarray, penalty: float) -> Baseline:
    """Steck 2019. The diagonal is left as it comes, since a cart's own items are never suggested."""
    gram[np.diag_indices_from(gram)] += penalty
    weights = np.ascontiguousarray(linalg.inv(gram.T, overwrite_a=True, check_finite=False).T)
    weights /= -np.diag(weights)
    return lambda carts: carts @ weights
