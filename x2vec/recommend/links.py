"""Sparse item-to-item weights: for each item, its closest partners and what each pair is worth.

A pair has four values. Three are weighted shares of the item's baskets. The fourth is a ridge regression
weight, which is EASE (Steck 2019) solved only on these pairs: it discounts what the rest of a cart already
explains. Time and memory are linear in the events, whatever the catalogue and however large a basket.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy import sparse

from x2vec.compute.threads import in_threads
from x2vec.core.progress import task
from x2vec.data.events.log import Events
from x2vec.recommend._links import count_partners, solve_ridge
from x2vec.recommend.model import Links

PARTNERS = 100  # for each item at most; an item with few sales has evidence for fewer
BASKET_REACH = 250  # lines further apart in one basket are not paired, which bounds its cost
SESSION_REACH = 20
STRETCH = 30  # events of a session that the regression takes for one basket
RECENT = 0.1  # a pair's recent share halves with every such share of the events that follows it
PENALTY = 15.0  # in weighted baskets; results are flat between 8 and 50, as the mix rescales the weights
PASSES = 4  # of coordinate descent; more change no ranking that we can measure
_STEPS_A_CALL = 2e7  # about a twentieth of a second


def fit_links(events: Events, threads: int | None = None) -> Links:
    items = len(events.keys)
    # The transpose of a matrix with one entry a row sorts the places by item in linear time.
    places = _by_item(events.ids, np.arange(len(events.ids) + 1), items)
    starts, targets, shares = _partners(events, places, threads)
    ridge = _ridge(events, starts, targets, threads)
    return Links(starts, targets, np.column_stack([ridge, shares]))


def _by_item(ids: np.ndarray, offsets: np.ndarray, items: int) -> tuple[np.ndarray, np.ndarray]:
    """For each item the sequences that hold it: (items + 1,) int64 starts, and uint32 sequence numbers."""
    matrix = sparse.csr_array((np.ones(len(ids), bool), ids, offsets), (len(offsets) - 1, items)).tocsc()
    matrix.sum_duplicates()
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32)


def _in_spans(title: str, work: Callable[[int, int], None], costs: np.ndarray, threads: int | None) -> None:
    """Call `work(first, last)` on short spans of the items, whose costs are in inner-loop steps."""
    calls = np.cumsum(costs) // _STEPS_A_CALL
    edges = [0, *(np.flatnonzero(np.diff(calls)) + 1).tolist(), len(costs)]
    with task(title, len(edges) - 1) as stage:
        for _ in in_threads(lambda span: work(*span), pairwise(edges), threads):
            stage.advance()


def _pair_weights(events: Events) -> tuple[np.ndarray, np.ndarray]:
    """The three counts' weights for an event (events, 3) and for a distance (2 * reach + 1, 3)."""
    recent = 0.5 ** (events.ages() / RECENT)
    ones = np.ones_like(recent)
    if events.ordered:  # near in either direction; soon after, lately; straight after
        distance = np.arange(-SESSION_REACH, SESSION_REACH + 1)
        closeness = 1 / np.maximum(abs(distance), 1)
        nearness = np.column_stack([closeness**0.5, closeness * (distance > 0), distance == 1])
        return np.column_stack([ones, recent, ones]), (nearness / nearness.sum(0)).astype(np.float32)
    # The chance that one other item of the basket is the partner: softened; lately; as it is.
    chance = np.repeat(1 / np.maximum(events.lengths - 1, 1), events.lengths).astype(np.float32)
    weights = np.column_stack([chance**0.5, chance * recent, chance])
    return weights, np.ones((2 * BASKET_REACH + 1, 3), np.float32)


def _partners(
    events: Events, by_item: tuple[np.ndarray, np.ndarray], threads: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    items, counts, owners = len(events.keys), events.counts, events.owners
    weights, nearness = _pair_weights(events)
    rarity = (np.maximum(counts, 1) ** -0.5).astype(np.float32)  # ranks partners as a cosine does
    room = np.concatenate([[0], np.cumsum(np.minimum(PARTNERS, 16 + 2 * counts))])
    partners, shares = np.full(room[-1], -1, np.int32), np.zeros((room[-1], 3), np.float32)

    def count(first: int, last: int) -> None:
        scratch = np.zeros((items, 3), np.float32), np.empty(items, np.uint32), np.empty(items, np.float32)
        log = *by_item, owners, events.ids, events.offsets
        heap = np.empty(PARTNERS, np.float32)
        count_partners(first, last, *log, weights, nearness, rarity, room, *scratch, heap, partners, shares)

    pairs = np.bincount(events.ids, np.minimum(events.lengths, len(nearness))[owners], items)
    _in_spans("Counting pairs", count, 3 * pairs, threads)
    found = partners >= 0
    starts = np.concatenate([[0], np.cumsum(found)])[room]
    shares = shares[found]
    for kind in range(3):
        scale = weights[:, kind] if events.ordered else weights[:, kind] * (events.lengths - 1)[owners]
        shares[:, kind] /= np.repeat(np.bincount(events.ids, scale, items) + 1, np.diff(starts))
    return starts, partners[found], shares


def _ridge(events: Events, starts: np.ndarray, targets: np.ndarray, threads: int | None) -> np.ndarray:
    items, offsets = len(events.keys), events.offsets
    if events.ordered:  # a long session drifts, so each stretch of it counts as a basket
        steps = np.arange(len(events.ids)) - offsets[events.owners]
        offsets = np.append(np.flatnonzero(steps % STRETCH == 0), len(steps))
    lengths = np.diff(offsets)
    # A wholesale order says little of any one pair, and the oldest basket counts half as much as the newest.
    ages = np.append(events.ages(), 0)[offsets[:-1]]
    weights = ((lengths > 1) * np.maximum(lengths, 1) ** -0.5 * 0.5**ages).astype(np.float32)
    basket_starts, baskets = _by_item(events.ids, offsets, items)
    counts = np.diff(basket_starts)
    masses = np.bincount(np.repeat(np.arange(items), counts), weights[baskets], items)
    scales = 1 / (masses + PENALTY)
    links = sparse.csr_array((np.arange(len(targets)), targets, starts), (items, items)).tocsc()
    link_starts, sources = links.indptr.astype(np.int64), links.indices.astype(np.uint32)
    solved = np.zeros(len(targets), np.float32)

    def solve(first: int, last: int) -> None:
        data = link_starts, sources, basket_starts, baskets, weights, scales
        solve_ridge(first, last, *data, PENALTY, PASSES, np.zeros(len(weights), np.float32), solved)

    costs = np.bincount(targets, np.repeat(counts + 8, np.diff(starts)), items)
    _in_spans("Weighing pairs", solve, PASSES * costs, threads)
    result = np.empty_like(solved)
    result[links.data] = solved
    return result
