"""Holding out the latest events, and asking questions about them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from x2vec.data.events.log import Events
from x2vec.recommend.model import Query
from x2vec.recommend.queries import cart_query, history_query

HELD_OUT = 0.1


class Split(NamedTuple):
    """All three know only the items that are frequent in `past`, so that nothing leaks from the future."""

    past: Events
    whole: Events
    late: np.ndarray  # (events of whole,) bool: held out


class Question(NamedTuple):
    query: Query
    seen: np.ndarray  # items that may not be suggested
    answers: np.ndarray  # the hidden items
    group: int  # the basket or session; questions about one group are not independent


def split(events: Events, min_count: int, rng: np.random.Generator) -> Split | None:
    """Hold out the last tenth of the baskets, or of the sessions' events. Without times, a random tenth.

    None if no item is frequent enough in what is left.
    """
    if events.times is None:
        groups = np.flatnonzero(events.lengths)
        late = np.isin(events.owners, rng.permutation(groups)[: round(HELD_OUT * len(groups))])
    else:
        moments = events.times if events.ordered else events.times[events.offsets[:-1][events.lengths > 0]]
        cut = np.quantile(moments, 1 - HELD_OUT, method="lower")
        late = events.times > cut if cut < moments.max() else events.times == cut
        if late.mean() > 0.5:  # the times are too coarse to cut by
            return split(replace(events, times=None), min_count, rng)
    past = events.where(~late)
    if past.counts.max() < min_count:
        return None
    keys = past.frequent_keys(min_count)
    whole, late = events.over(keys), late[events.positions_in(keys)[events.ids] >= 0]
    return Split(whole.where(~late), whole, late)


def questions(held: Split, limit: int, rng: np.random.Generator) -> dict[str, list[Question]]:
    """Up to `limit` questions given "one" item, and as many about the same hidden items given the "cart".

    Every basket is asked about equally often, with another item hidden each time while it has one. Of a
    session the next item is asked, given the last one or all before it.
    """
    asked: dict[str, list[Question]] = {"one": [], "cart": []}
    for group, rest, hidden in (_next_items if held.whole.ordered else _hidden_items)(held, limit, rng):
        one = rest[-1:] if held.whole.ordered else rest[rng.integers(len(rest))][None]
        for kind, given in ("one", one), ("cart", rest):
            asked[kind].append(Question(cart_query(given, held.whole.ordered), given, hidden, group))
    return asked


def _hidden_items(
    held: Split, limit: int, rng: np.random.Generator
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    later = held.whole.where(held.late)
    groups = rng.permutation(np.flatnonzero(later.lengths > 1))[:limit]
    for group in groups.tolist():
        basket = rng.permutation(later.group(group))
        for turn in range(min(limit // len(groups), 5)):
            at = turn % len(basket)
            yield group, np.delete(basket, at), basket[at : at + 1]


def _next_items(
    held: Split, limit: int, rng: np.random.Generator
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    events, owners = held.whole, held.whole.owners
    # An item that the session already holds is never suggested, so only first visits are asked about.
    first_visits = np.unique(owners.astype(np.int64) * len(events.keys) + events.ids, return_index=True)[1]
    places = first_visits[held.late[first_visits] & (first_visits > events.offsets[owners[first_visits]])]
    for place in rng.permutation(places)[:limit].tolist():
        group = int(owners[place])
        yield group, events.ids[events.offsets[group] : place], events.ids[place : place + 1]


def customer_questions(held: Split, limit: int, rng: np.random.Generator) -> list[Question]:
    """For up to `limit` customers: their first held-out basket, given their earlier ones."""
    if held.whole.users is None:
        return []
    later, users = held.whole.where(held.late), held.whole.users.to_pylist()
    upcoming = {users[group]: group for group in np.flatnonzero(later.lengths)[::-1].tolist()}
    histories: dict[str, list[int]] = {}
    for group in np.flatnonzero(held.past.lengths).tolist():
        if users[group] is not None and users[group] in upcoming:
            histories.setdefault(users[group], []).append(group)
    customers, asked = list(histories), []
    for number in rng.permutation(len(customers))[:limit].tolist():
        query = history_query([held.past.group(group) for group in histories[customers[number]]])
        group = upcoming[customers[number]]
        asked.append(Question(query, query.items[:0], np.unique(later.group(group)), group))
    return asked
