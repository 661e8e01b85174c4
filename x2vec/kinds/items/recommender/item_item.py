"""Sparse item-to-item weights: for each item, its closest neighbours and what each pair is worth.

A pair has four values. Three are weighted shares of the item's baskets. The fourth is a ridge regression
weight, which is EASE (Steck 2019) solved only on these pairs: it discounts what the rest of a cart already
explains. Time and memory are linear in the events, whatever the catalogue and however large a basket.
"""

from collections.abc import Callable
from itertools import chain, pairwise
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np

from x2vec.compute.threads import in_threads, thread_count
from x2vec.core.progress import task
from x2vec.data.events import pieces
from x2vec.data.events.grouping import without_repeats
from x2vec.data.events.log import Events
from x2vec.data.events.pieces import joined, looked_up, pieces_of
from x2vec.kinds.items.recommender._item_item import count_neighbours, solve_ridge, sort_by_item
from x2vec.kinds.items.recommender.model import ItemWeights

NEIGHBOURS = 100  # for each item at most; an item with few sales has support for fewer
BASKET_WINDOW = 250  # lines further apart in one basket are not paired, which bounds its cost
SESSION_WINDOW = 20
STRETCH = 30  # events of a session that the regression takes for one basket
RECENT = 0.1  # a pair's recent share halves with every such share of the events that follows it
PENALTY = (
    15.0  # in weighted baskets; results are flat between 8 and 50, as the re-ranker rescales the weights
)
PASSES = 4  # of coordinate descent; more change no ranking that we can measure
_STEPS_A_CALL = 2e7  # about a twentieth of a second


class _ByItem(NamedTuple):
    """Item i's events are the entries `starts[i] : starts[i + 1]` of the other two."""

    starts: np.ndarray  # (items + 1,) int64
    places: np.ndarray  # (events,) uint32
    owners: np.ndarray  # (events,) uint32: their groups


def fit_item_weights(events: Events, threads: int | None = None) -> ItemWeights:
    by_item = _by_item(events)
    starts, targets, shares = _neighbours(events, by_item, threads)
    # A wholesale order says little of any one pair, and the oldest basket counts half as much as the newest.
    firsts = _stretches(events) if events.ordered else events.offsets
    baskets = Events(events.ids, firsts, events.keys) if events.ordered else events
    lengths, ages = baskets.lengths, events.ages_at(firsts[:-1])
    sizes = ((lengths[span], ages[span]) for span in pieces_of(len(lengths)))
    weights = joined(((size > 1) * np.maximum(size, 1) ** -0.5 * 0.5**age for size, age in sizes), np.float32)
    if events.ordered:
        baskets = without_repeats(baskets)
        by_item = _by_item(baskets)
    ridge = _ridge(baskets, by_item, weights, Events(targets, starts, events.keys), threads)
    return ItemWeights(starts, targets, np.column_stack([ridge, shares]))


def _by_item(events: Events) -> _ByItem:
    starts = np.append(0, events.counts.cumsum())
    cursors, entries = starts.copy(), [pieces.zeros(len(events.ids), np.uint32) for _ in range(2)]
    for groups, _ in events.spans():
        sort_by_item(groups.start, groups.stop, events.ids, events.offsets, cursors, *entries)
    return _ByItem(starts, *entries)


def _stretches(sessions: Events) -> np.ndarray:
    """Their offsets. A long session drifts, so each stretch of it counts as a basket."""

    def starts(groups: slice, places: slice) -> np.ndarray:
        steps = np.arange(places.start, places.stop) - sessions.offsets[groups].repeat(
            sessions.lengths[groups]
        )
        return places.start + np.flatnonzero(steps % STRETCH == 0)

    return joined(chain((starts(*span) for span in sessions.spans()), [sessions.offsets[-1:]]), np.int64)


def _in_spans(title: str, work: Callable[[int, int], None], costs: np.ndarray, threads: int | None) -> None:
    """Call `work(first, last)` on short spans of the items, whose costs are in inner-loop steps."""
    calls = np.cumsum(costs) // _STEPS_A_CALL
    edges = [0, *(np.flatnonzero(np.diff(calls)) + 1).tolist(), len(costs)]
    with task(title, len(edges) - 1) as stage:
        for _ in in_threads(lambda span: work(*span), pairwise(edges), threads):
            stage.advance()


def _nearness(ordered: bool) -> np.ndarray:
    """(2 * window + 1, 3): the three counts' weights for each distance."""
    if not ordered:
        return np.ones((2 * BASKET_WINDOW + 1, 3), np.float32)
    distance = np.arange(-SESSION_WINDOW, SESSION_WINDOW + 1)
    closeness = 1 / np.maximum(abs(distance), 1)
    # Near in either direction; soon after; straight after.
    nearness = np.column_stack([closeness**0.5, closeness * (distance > 0), distance == 1])
    return (nearness / nearness.sum(0)).astype(np.float32)


def _neighbours(
    events: Events, by_item: _ByItem, threads: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    items, counts, nearness = len(events.keys), events.counts, _nearness(events.ordered)
    recent = joined((np.exp2(events.ages[span] / -RECENT) for span in pieces_of(len(events.ids))), np.float32)
    rarity = (np.maximum(counts, 1) ** -0.5).astype(np.float32)  # ranks neighbours as a cosine does
    room = np.concatenate([[0], np.cumsum(np.minimum(NEIGHBOURS, 16 + 2 * counts))])
    neighbours, shares = np.full(room[-1], -1, np.int32), np.zeros((room[-1], 3), np.float32)

    def count(first: int, last: int) -> None:
        scratch = np.zeros((items, 3), np.float32), np.empty(items, np.uint32), np.empty(items, np.float32)
        log = *by_item, events.ids, events.offsets, events.ordered, recent
        heap = np.empty(NEIGHBOURS, np.float32)
        count_neighbours(first, last, *log, nearness, rarity, room, *scratch, heap, neighbours, shares)

    pairs = events.totals(lambda groups, _: np.minimum(events.lengths[groups], len(nearness)), of_groups=True)
    _in_spans("Counting pairs", count, 3 * pairs, threads)
    found = neighbours >= 0
    starts = np.append(0, np.add.reduceat(found, room[:-1], dtype=np.int32).cumsum())
    return starts, neighbours[found], shares[found]


def _ridge(
    baskets: Events, by_item: _ByItem, weights: np.ndarray, item_weights: Events, threads: int | None
) -> np.ndarray:
    """`weights` are the baskets'. Each group of `item_weights` holds one item's neighbours."""
    scales = 1 / (baskets.totals(lambda groups, _: weights[groups], of_groups=True) + PENALTY)
    by_target, solved = _by_item(item_weights), np.zeros(len(item_weights.ids), np.float32)
    sales = by_item.starts, by_item.owners, looked_up(weights, by_item.owners), scales
    spare: SimpleQueue[np.ndarray] = SimpleQueue()
    for _ in range(thread_count(threads)):
        spare.put(pieces.zeros(len(weights), np.float32))

    def solve(first: int, last: int) -> None:
        residuals = spare.get()
        solve_ridge(
            first, last, by_target.starts, by_target.owners, *sales, PENALTY, PASSES, residuals, solved
        )
        spare.put(residuals)

    costs = item_weights.totals(lambda sources, _: baskets.counts[sources] + 8, of_groups=True)
    _in_spans("Weighing pairs", solve, PASSES * costs, threads)
    result = np.empty_like(solved)
    result[by_target.places] = solved
    return result
