"""Holding out the latest events, and making test queries of them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from x2vec.compute.arrow import to_numpy
from x2vec.data.events import pieces
from x2vec.data.events.grouping import first_visits
from x2vec.data.events.log import Events
from x2vec.data.events.pieces import joined, looked_up, marked, pieces_of
from x2vec.data.sequences import rank_keys
from x2vec.kinds.items.recommender.model import Query
from x2vec.kinds.items.recommender.queries import cart_query, history_query

HELD_OUT = 0.1


class Split(NamedTuple):
    """All three know only the items that are frequent in `past`, so that nothing leaks from the future."""

    past: Events
    whole: Events
    late: np.ndarray  # (events of whole,) bool: held out


class HeldOutQuery(NamedTuple):
    query: Query
    seen: np.ndarray  # items that may not be suggested
    answers: np.ndarray  # the hidden items
    group: int  # the basket or session; queries about one group are not independent


def split(events: Events, min_count: int, rng: np.random.Generator) -> Split | None:
    """Hold out the last tenth of the baskets, or of the sessions' events. Without times, a random tenth.

    None if no item is frequent enough in what is left.
    """
    if len(events.ids) == 0:
        return None
    if (times := events.times) is None:
        held = pieces.zeros(len(events), bool)
        groups = marked(events.lengths)
        held[_shuffled(groups, rng)[: round(HELD_OUT * len(groups))]] = True
        late = events.per_event(held)
    elif (late := _latest(events, times)).sum() > len(times) / 2:  # the times are too coarse to cut by
        return split(replace(events, times=None), min_count, rng)
    counts = events.totals(lambda _, places: ~late[places]).astype(np.int64)
    if counts.max() < min_count:
        return None
    keys = [events.keys[item] for item in rank_keys(counts, min_count)[0].tolist()]
    known = (late[span][counts[events.ids[span]] >= min_count] for span in pieces_of(len(late)))
    whole, still_late = events.over(keys), joined(known, bool)
    early = joined((~still_late[span] for span in pieces_of(len(still_late))), bool)
    return Split(whole.where(early), whole, still_late)


def _latest(events: Events, times: np.ndarray) -> np.ndarray:
    if events.ordered:
        moments = pieces.converted(times, float)
    else:
        moments = looked_up(times, looked_up(events.offsets, marked(events.lengths)))
    rank = int((1 - HELD_OUT) * (len(moments) - 1))
    moments.partition(rank)
    is_late = np.greater if moments[rank] < moments.max() else np.equal
    return joined((is_late(times[span], moments[rank]) for span in pieces_of(len(times))), bool)


def _shuffled(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """In place, as they may be on disk."""
    rng.shuffle(values)
    return values


def queries(held: Split, limit: int, rng: np.random.Generator) -> dict[str, list[HeldOutQuery]]:
    """Up to `limit` queries given "one" item, and as many about the same hidden items given the "cart".

    Every basket is asked about equally often, with another item hidden each time while it has one. Of a
    session the next item is asked, given the last one or all before it.
    """
    asked: dict[str, list[HeldOutQuery]] = {"one": [], "cart": []}
    for group, rest, hidden in (_next_items if held.whole.ordered else _hidden_items)(held, limit, rng):
        one = rest[-1:] if held.whole.ordered else rest[rng.integers(len(rest))][None]
        for kind, given in ("one", one), ("cart", rest):
            asked[kind].append(HeldOutQuery(cart_query(given, held.whole.ordered), given, hidden, group))
    return asked


def _hidden_items(
    held: Split, limit: int, rng: np.random.Generator
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    later = held.whole.where(held.late)
    groups = _shuffled(marked(later.lengths > 1), rng)[:limit]
    for group in groups.tolist():
        basket = rng.permutation(later.group(group))
        for turn in range(min(limit // len(groups), 5)):
            at = turn % len(basket)
            yield group, basket[basket != basket[at]], basket[at : at + 1]


def _next_items(
    held: Split, limit: int, rng: np.random.Generator
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    events = held.whole
    # An item that the session already holds is never suggested, so only first visits are asked about.
    asked = first_visits(events)
    asked &= held.late
    asked[events.offsets[: events.offsets.searchsorted(len(asked))]] = False
    for place in _shuffled(marked(asked), rng)[:limit].tolist():
        group = int(events.offsets.searchsorted(place, "right")) - 1
        yield group, events.ids[events.offsets[group] : place], events.ids[place : place + 1]


def customer_queries(held: Split, limit: int, rng: np.random.Generator) -> list[HeldOutQuery]:
    """For up to `limit` customers: their first held-out basket, given their earlier ones."""
    if (users := held.whole.users) is None:
        return []
    past, later = held.past, held.whole.where(held.late)
    customers = pc.unique(users.filter(later.lengths > 0)).drop_null()
    codes = to_numpy(pc.index_in(users, customers), -1)
    returning = np.zeros(len(customers) + 1, bool)
    returning[codes[past.lengths > 0]] = True
    chosen = np.zeros_like(returning)
    chosen[rng.permutation(np.flatnonzero(returning[:-1]))[:limit]] = True
    groups = np.flatnonzero(chosen[codes])
    groups, asked = groups[np.argsort(codes[groups], kind="stable")], []
    for own in np.split(groups, np.flatnonzero(np.diff(codes[groups], prepend=-1)))[1:]:
        query = history_query([past.group(group) for group in own[past.lengths[own] > 0].tolist()])
        group = int(own[later.lengths[own] > 0][0])
        asked.append(HeldOutQuery(query, query.items[:0], np.unique(later.group(group)), group))
    return asked
