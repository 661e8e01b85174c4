"""Adding a new export to the events that are already known, without counting their overlap twice."""

import math
from dataclasses import replace

import numpy as np
import pyarrow as pa

from x2vec.core.errors import UsageError
from x2vec.data.events.grouping import EventRows, group_rows
from x2vec.data.events.ids import numbered, unfloated
from x2vec.data.events.log import Events
from x2vec.data.events.pieces import joined, runs, texts_at

_DAY = 86_400
_ANCHOR = 5  # so many equal baskets in a row are no coincidence, unless the same few are always bought
_CHANCE = 0.01  # of taking any run for an overlap that is none


def merge(old: Events, new: Events, gap: float | None = None) -> Events:
    """The events of both. Old items keep their numbers."""
    if len({(each.ordered, each.times is None, each.names is None) for each in (old, new)}) > 1:
        raise UsageError(
            "An update must agree with the training on --basket, --session, --per-line and whether there is "
            "a --time. Train anew to change them."
        )
    new = new.over(list(dict.fromkeys(old.keys + new.keys)))
    codes, names = (None, None) if old.names is None else unfloated(*numbered([old.names, new.names]))
    users, user_names, are_split = None, None, old.split_by_user and new.split_by_user
    if old.users is not None or new.users is not None:
        parts = (pa.nulls(len(e), pa.large_string()) if e.users is None else e.users for e in (old, new))
        users, user_names = unfloated(*numbered(parts))
    if codes is not None and old.times is not None and (old.ordered or gap is not None):
        groups = codes  # an event is its visitor, item and time, so grouping drops repeats
        if users is not None and not are_split:
            new = _without_known(old, new, codes)
    else:
        if codes is None:
            twins = _twins_by_content(old, new)
        else:
            twins = _twins_by_name(old, new, codes, users if are_split else None)
        groups = joined(
            [np.arange(len(old)), np.where(twins >= 0, twins, len(old) + np.arange(len(new)))], "i4"
        )
        names = None if codes is None else texts_at(names, codes)
        repeated = np.unique(twins[twins >= 0])
        known = old.only(repeated)
        new = new.where(
            ~np.isin(new.per_event(twins) << 32 | new.ids, known.per_event(repeated) << 32 | known.ids)
        )

    def per_event(values: np.ndarray) -> np.ndarray:
        return joined([old.per_event(values[: len(old)]), new.per_event(values[len(old) :])], values.dtype)

    times = None if old.times is None or new.times is None else joined([old.times, new.times], float)
    rows = EventRows(per_event(groups), joined([old.ids, new.ids], np.int32), new.keys, times, names)
    if users is not None:
        rows = rows._replace(users=per_event(users), user_names=user_names)
    if old.updates is not None or new.updates is not None:
        updates = (np.zeros(len(e), np.int32) if e.updates is None else e.updates for e in (old, new))
        rows = rows._replace(updates=per_event(joined(updates, np.int32)))
    return replace(group_rows(rows, old.ordered, gap), split_by_user=are_split)


def _without_known(old: Events, new: Events, name_codes: np.ndarray) -> Events:
    """Less the events that `old` has with the same name, item and time, though under another user."""
    assert old.times is not None
    assert new.times is not None
    old_names, new_names = np.split(name_codes.astype(float) * len(new.keys), [len(old)])
    known = (old.per_event(old_names) + old.ids + 1j * old.times)[old.times >= new.times.min()]
    return new.where(~np.isin(new.per_event(new_names) + new.ids + 1j * new.times, known))


def _twins_by_name(old: Events, new: Events, name_codes: np.ndarray, users: np.ndarray | None) -> np.ndarray:
    """For each new group, the old one that it repeats or continues, or -1.

    A name alone does not tell, as tills and exports reuse their numbers. The two must also share most of the
    smaller one's items, or begin at the same time, and not be of different `users`.
    """
    old_names, new_names = np.split(name_codes, [len(old)])
    namesakes = np.flatnonzero(np.isin(old_names, new_names, kind="table"))  # only these need memory
    first_new, old = len(old), old.only(namesakes)
    old_names, new_names = old_names[namesakes].astype(np.int64) << 32, new_names.astype(np.int64) << 32
    old_owners, new_owners = old.owners, new.owners
    new_events, old_events = _equal(new_names[new_owners] | new.ids, old_names[old_owners] | old.ids)
    pairs = new_owners[new_events].astype(np.int64) << 32 | old_owners[old_events]
    pairs, shared = np.unique(pairs, return_counts=True)
    later, earlier = pairs >> 32, pairs & 0xFFFFFFFF
    same = 2 * shared > np.minimum(new.lengths[later], old.lengths[earlier])
    if old.times is None or new.times is None:
        later, earlier = later[same], earlier[same]
    else:
        old_starts, new_starts = old.times[old.offsets[:-1]], new.times[new.offsets[:-1]]
        same &= (shared > 2) | (abs(new_starts[later] - old_starts[earlier]) < _DAY / 2)
        moments = np.unique(np.concatenate([old_starts, new_starts]), return_inverse=True)[1]
        at_once = _equal(new_names | moments[len(old) :], old_names | moments[: len(old)])
        later, earlier = np.append(later[same], at_once[0]), np.append(earlier[same], at_once[1])
    twins, earlier = np.full(len(new), -1), namesakes[earlier]
    if users is None:
        twins[later] = earlier
        return twins
    theirs, ours = users[earlier], users[first_new + later]
    for fits in np.minimum(theirs, ours) < 0, theirs == ours:  # the same user goes before an unknown one
        twins[later[fits]] = earlier[fits]
    return twins


def _equal(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions in `left` and in `right` of every pair of equal values."""
    order = np.argsort(right, kind="stable")
    low, high = np.searchsorted(right[order], left), np.searchsorted(right[order], left, "right")
    sizes = high - low
    return np.repeat(np.arange(len(left)), sizes), order[runs(low, sizes)]


def basket_hashes(events: Events) -> np.ndarray:
    """(groups,) uint64: equal for baskets of the same items, among events that number their keys alike."""
    codes = np.random.default_rng(0).integers(2**63, size=len(events.keys), dtype=np.uint64)
    return np.add.reduceat(codes[events.ids], events.offsets[:-1])


def _run_length(old: np.ndarray, new: np.ndarray) -> float:
    """How many baskets in a row must be equal, for that to be no chance among these hashes."""
    counts = np.unique(old, return_counts=True)[1].astype(float)
    alike = (counts * (counts - 1)).sum() / max(len(old) * (len(old) - 1), 1)
    if alike in (0, 1):
        return math.inf if alike else _ANCHOR
    return max(math.log(_CHANCE / (len(old) * len(new))) / math.log(alike), _ANCHOR)


def _twins_by_content(old: Events, new: Events) -> np.ndarray:
    """Lines have no names, so an overlap is a run of baskets that both have in the same order."""
    twins = np.full(len(new), -1)
    old_baskets, new_baskets = basket_hashes(old), basket_hashes(new)
    if (least := _run_length(old_baskets, new_baskets)) > min(len(old), len(new)):
        return twins
    length = math.ceil(least)

    def run_hashes(baskets: np.ndarray) -> np.ndarray:
        windows = np.lib.stride_tricks.sliding_window_view(baskets, length)
        return windows @ (np.uint64(0x9E3779B97F4A7C15) ** np.arange(length, dtype=np.uint64))

    distinct, firsts = np.unique(run_hashes(old_baskets), return_index=True)
    wanted = run_hashes(new_baskets)
    places = np.minimum(distinct.searchsorted(wanted), len(distinct) - 1)
    found = np.flatnonzero(distinct[places] == wanted)
    for step in range(length):
        twins[found + step] = firsts[places[found]] + step
    return twins
