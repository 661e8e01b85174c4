"""From rows in any order to baskets and sessions."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.compute.threads import in_threads
from x2vec.data.events import pieces
from x2vec.data.events._kernels import mark_firsts
from x2vec.data.events.log import Events
from x2vec.data.events.pieces import joined, joined_columns, looked_up, pieces_of, text_codes, texts_at


class EventRows(NamedTuple):
    """Each array has one entry a row."""

    groups: np.ndarray  # int positions in `names`, or -1 for a row to leave out
    items: np.ndarray  # int32 positions in `keys`
    keys: list[str]
    times: np.ndarray | None = None  # float64 seconds
    names: pa.Array | None = None
    users: np.ndarray | None = None  # int positions in `user_names`, or -1
    user_names: pa.Array | None = None
    updates: np.ndarray | None = None  # int32, as in `Events`


class _Groups(NamedTuple):
    items: np.ndarray  # (events,)
    times: np.ndarray | None  # (events,)
    lengths: np.ndarray  # (groups,), as are the rest
    names: np.ndarray
    users: np.ndarray | None
    updates: np.ndarray | None


def group_rows(rows: EventRows, ordered: bool, gap: float | None = None, threads: int = 1) -> Events:
    """Rows that repeat are dropped: an item's second line in a basket, or a reload in a session."""
    parts = in_threads(lambda piece: _group(rows, *piece, ordered, gap), pieces.by_key(rows.groups), threads)
    groups = _Groups(*joined_columns(parts))
    events = Events(groups.items, pieces.offsets_of(groups.lengths), rows.keys, ordered, groups.times)
    names, users, updates = groups.names, groups.users, groups.updates
    if (order := _time_order(events)) is not None:
        events, names = events.only(order), looked_up(names, order)
        users, updates = (None if each is None else looked_up(each, order) for each in (users, updates))
    return replace(
        events,
        names=None if rows.names is None else texts_at(rows.names, names),
        users=None if users is None else texts_at(rows.user_names, users),
        updates=updates,
    )


def _group(
    rows: EventRows, names: np.ndarray, order: np.ndarray, ordered: bool, gap: float | None
) -> _Groups:
    """Of the rows `order`, which are all those of their sorted `names`."""
    opens, times = np.diff(names, prepend=-1) != 0, None
    if rows.times is not None:
        times = rows.times.take(order)
        if (np.diff(times) < 0)[~opens[1:]].any():
            by_time = np.lexsort((times, names))
            order, times = order[by_time], times[by_time]
        if gap is not None:
            opens[1:] |= np.diff(times) > gap
    users = None if rows.users is None else rows.users.take(order)
    if users is not None and (parts := _shared(users, opens)) is not None:
        by_user = np.lexsort((parts, opens.cumsum()))
        order, users, times = order[by_user], users[by_user], None if times is None else times[by_user]
        opens[1:] |= np.diff(parts[by_user]) != 0
        if times is not None and gap is not None:
            opens[1:] |= np.diff(times) > gap
    items, owners, starts = rows.items.take(order), opens.cumsum() - 1, np.flatnonzero(opens)

    if not ordered:
        kept = _firsts(items, np.append(starts, len(items)), len(rows.keys))
        times = None if times is None else times[starts][owners]
    else:
        kept = np.ones(len(items), bool)
        if times is not None:
            moments = np.flatnonzero(opens | (np.diff(times, prepend=np.inf) != 0))
            kept = _firsts(items, np.append(moments, len(items)), len(rows.keys))
        places = np.flatnonzero(kept)
        kept[places] = opens[places] | (np.diff(items[places], prepend=-1) != 0)

    # A visitor may sign in halfway: the group belongs to the customer that any of its rows names.
    users = None if users is None else np.maximum.reduceat(users, starts)
    updates = None
    if rows.updates is not None:  # a group that an update has only repeated stays the training's
        updates = np.zeros(len(starts), np.int32)
        np.maximum.at(updates, owners[kept], rows.updates.take(order[kept]))
    times = None if times is None else times[kept]
    return _Groups(items[kept], times, np.bincount(owners[kept]), names[starts], users, updates)


def _shared(users: np.ndarray, opens: np.ndarray) -> np.ndarray | None:
    """Each row's user where its group names several, and elsewhere -1; or None if no group does."""
    if not ((users[1:] != users[:-1]) & ~opens[1:]).any():
        return None
    starts, groups = np.flatnonzero(opens), opens.cumsum() - 1
    is_other = (users >= 0) & (users != np.maximum.reduceat(users, starts)[groups])
    return np.where(np.logical_or.reduceat(is_other, starts)[groups], users, -1) if is_other.any() else None


def _time_order(events: Events) -> np.ndarray | None:
    """The groups, sorted stably by the time of their first event; or None if they are."""
    if events.times is None or pieces.is_sorted(starts := looked_up(events.times, events.offsets[:-1])):
        return None
    # Complex numbers sort by their real parts and then the imaginary, in place.
    numbered = (starts[span] + 1j * np.arange(span.start, span.stop) for span in pieces_of(len(starts)))
    pairs = joined(numbered, complex)
    pairs.sort()
    return joined((pairs.imag[span] for span in pieces_of(len(pairs))), np.int64)


def first_visits(events: Events) -> np.ndarray:
    """(events,) bool: whether each event is the first of its item in its group."""
    items = len(events.keys)
    return joined((_firsts(events.ids[at], events.bounds(span), items) for span, at in events.spans()), bool)


def without_repeats(baskets: Events) -> Events:
    return baskets.where(first_visits(baskets))


def _firsts(items: np.ndarray, offsets: np.ndarray, keys: int) -> np.ndarray:
    marks = np.empty(len(items), bool)
    mark_firsts(np.require(items, np.int32, ["C", "W"]), offsets, np.zeros(keys, np.int32), marks)
    return marks


def by_customer(events: Events) -> Events:
    """One group for each customer, and one for each basket without a customer."""
    codes, customers = text_codes(events.users)
    groups = np.where(codes >= 0, codes, len(customers) + np.cumsum(codes < 0) - 1)
    return group_rows(EventRows(events.per_event(groups), events.ids, events.keys), ordered=False)
