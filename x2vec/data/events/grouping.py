"""From rows in any order to baskets and sessions."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_numpy, to_numpy
from x2vec.data.events.log import Events


class Rows(NamedTuple):
    """Each array has one entry a row."""

    groups: np.ndarray  # int positions in `names`
    items: np.ndarray  # int32 positions in `keys`
    keys: list[str]
    times: np.ndarray | None = None  # float64 seconds
    names: pa.Array | None = None
    users: np.ndarray | None = None  # int positions in `user_names`, or -1
    user_names: pa.Array | None = None


def group_rows(rows: Rows, ordered: bool, gap: float | None = None) -> Events:
    """Rows that repeat are dropped: an item's second line in a basket, or a reload in a session."""
    order = (
        np.argsort(rows.groups, kind="stable")
        if rows.times is None
        else np.lexsort((rows.times, rows.groups))
    )
    opens = np.diff(rows.groups[order], prepend=-1) != 0
    if rows.times is not None:
        if gap is not None:
            opens[1:] |= np.diff(rows.times[order]) > gap
        by_start = np.argsort(rows.times[order[opens]][opens.cumsum() - 1], kind="stable")
        order, opens = order[by_start], opens[by_start]
    owners, items, firsts = opens.cumsum() - 1, rows.items[order], order[opens]

    times = None if rows.times is None else rows.times[order] if ordered else rows.times[firsts][owners]
    if not ordered:
        kept = _firsts(owners, items)
    else:
        kept = np.ones(len(items), bool)
        if times is not None:
            kept = _firsts((opens | (np.diff(times, prepend=np.inf) != 0)).cumsum(), items)
        places = np.flatnonzero(kept)
        kept[places] = opens[places] | (np.diff(items[places], prepend=-1) != 0)

    users = None
    if rows.users is not None and rows.user_names is not None:
        # A visitor may sign in halfway: the group belongs to the first customer that it names.
        named = np.flatnonzero(rows.users[order] >= 0)[::-1]
        codes = np.full(len(firsts), -1)
        codes[owners[named]] = rows.users[order[named]]
        users = rows.user_names.take(from_numpy(np.maximum(codes, 0), codes >= 0))
    names = None if rows.names is None else rows.names.take(from_numpy(rows.groups[firsts]))
    offsets = np.append(np.flatnonzero(opens), len(items))
    return Events(items.astype(np.int32), offsets, rows.keys, ordered, times, names, users).where(kept)


def without_repeats(baskets: Events) -> Events:
    return baskets.where(_firsts(baskets.owners, baskets.ids))


def _firsts(runs: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Whether each item is the first of its kind in its run."""
    pairs, marks = np.left_shift(runs, 32, dtype=np.int64), np.ones(len(items), bool)
    pairs |= items
    # A plain sort is several times as fast as a stable one, which only the runs with a repeat then need.
    ordered, repeats = np.sort(pairs), np.zeros(int(runs.max(initial=0)) + 1, bool)
    repeats[ordered[1:][ordered[1:] == ordered[:-1]] >> 32] = True
    places = np.flatnonzero(repeats[runs])
    marks[places] = False
    marks[places[np.unique(pairs[places], return_index=True)[1]]] = True
    return marks


def by_customer(events: Events) -> Events:
    """One group for each customer, and one for each basket without a customer."""
    codes = text_codes(events.users)[0].astype(np.int64)
    groups = np.where(codes >= 0, codes, len(events) + np.arange(len(events)))
    return group_rows(Rows(groups[events.owners], events.ids, events.keys), ordered=False)


def text_codes(texts: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Each text's position among the distinct texts, or -1 for a null, and those texts."""
    encoded = texts.dictionary_encode()
    return to_numpy(encoded.indices, -1), encoded.dictionary
