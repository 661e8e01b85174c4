"""Reading a sales export or click log, with an account of every row."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts, to_numpy
from x2vec.compute.spill import budget
from x2vec.compute.threads import spans, thread_count
from x2vec.core.errors import DataError, counted, listed
from x2vec.core.progress import notice, task
from x2vec.data.events import pieces
from x2vec.data.events.columns import coded_columns
from x2vec.data.events.grouping import EventRows, group_rows, without_repeats
from x2vec.data.events.ids import Coded
from x2vec.data.events.log import Events
from x2vec.data.events.pieces import pieces_of, text_codes
from x2vec.data.events.placeholders import are_placeholders, blank_placeholders
from x2vec.data.events.settings import EventSettings
from x2vec.data.events.slices import read_slices
from x2vec.data.tables.ragged import read_ragged

FILTERED, RETURNED, REPEATED = "failing --rows", "with a negative quantity", "repeated"  # why rows go
_BYTES_A_THREAD = 2**26  # for the slice or the pieces that it works on
_MOST_THREADS = 4  # one thread writes what they all make


@dataclass(frozen=True)
class Conventions:
    """What an export has shown of how it is written, which the few rows of an update may not show again."""

    first_row_columns: list[str] = field(default_factory=list)
    placeholder_ids: dict[str, list[str]] = field(default_factory=dict)  # by option
    time_zone: str | None = None


@dataclass(frozen=True)
class Export:
    events: Events
    labels: dict[str, str]  # by key
    rows_read: int
    dropped: dict[str, int]  # rows, by the reason
    conventions: Conventions = field(default_factory=Conventions)


def read_events(
    sources: Any,
    settings: EventSettings,
    threads: int | None = None,
    known: Conventions | None = None,
    history: Events | None = None,
) -> Export:
    """`sources` is paths or a table in memory; with `per_line`, also an iterable of baskets.

    An update gives the conventions that are `known`, and the `history` that it will add to.
    """
    if settings.per_line:
        return _read_lines(sources, settings)
    kind, known = settings.group, known or Conventions()
    options = settings.model_dump(include={"item", kind, "user", "label"}, exclude_none=True)
    threads = int(np.clip(budget() / _BYTES_A_THREAD, 1, min(thread_count(threads), _MOST_THREADS)))
    slices = read_slices(sources, settings, known.first_row_columns)
    origin, rows_read, filled = slices.origin, slices.rows_read, slices.first_row_columns
    coded, times, returns, zone = coded_columns(slices, options, known.time_zone, threads)
    del slices  # frees its disk

    with task(f"Grouping {kind}s"):
        placeholders = _blank_placeholders(coded, settings, known, history)
        (items, keys), (groups, names) = coded["item"], coded[kind]
        dropped = {FILTERED: rows_read - len(items), **_drop_rows(items, groups, times, returns, kind)}
        if returned := dropped.get(RETURNED):
            notice(f"Left out as returns: {counted(returned, 'row')} {RETURNED}. --keep-returns keeps them.")
        if not (left := rows_read - sum(dropped.values())):
            raise DataError(f"{origin} has no row to learn from: {reasons(dropped)}.")
        users = coded.get("user", (None, None))
        rows = EventRows(groups, items, keys.to_pylist(), times if len(times) else None, names, *users)
        events = group_rows(rows, kind == "session", settings.gap_seconds, threads).without_unsold()
        labels = _labels(*coded["label"], items, rows.keys) if "label" in coded else {}
    pa.default_memory_pool().release_unused()
    conventions = Conventions(list(dict.fromkeys(known.first_row_columns + filled)), placeholders, zone)
    return Export(events, labels, rows_read, dropped | {REPEATED: left - len(events.ids)}, conventions)


def reasons(dropped: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in dropped.items() if count)


def _read_lines(sources: Any, settings: EventSettings) -> Export:
    baskets = read_ragged(sources, settings)
    items, keys = text_codes(baskets.flatten())
    is_named = ~are_placeholders(keys.cast(pa.large_string()), settings.missing)[items]
    if not (named := int(is_named.sum())):
        raise DataError(f"The baskets hold only placeholders: {listed(keys.to_pylist())}.")
    events = Events(items, to_numpy(baskets.offsets), keys.to_pylist()).where(is_named)
    events = without_repeats(events.only(np.flatnonzero(events.lengths))).without_unsold()
    dropped = {"without an item": len(items) - named, REPEATED: named - len(events.ids)}
    return Export(events, {}, len(items), dropped)


def _blank_placeholders(
    coded: dict[str, Coded], settings: EventSettings, known: Conventions, history: Events | None
) -> dict[str, list[str]]:
    placeholders, real = dict(known.placeholder_ids), {}
    if history is not None:
        real = {"item": from_texts(history.keys), settings.group: history.names, "user": history.users}
    for option in [option for option in coded if option != "label"]:
        before = placeholders.get(option, [])
        if found := blank_placeholders(*coded[option], option, settings.missing, before, real.get(option)):
            notice(f"In {getattr(settings, option)}, taken to mean no {option}: {listed(found)}.")
            placeholders[option] = list(dict.fromkeys(before + found))
    return placeholders


def _drop_rows(
    items: np.ndarray, groups: np.ndarray, times: np.ndarray, returns: np.ndarray, kind: str
) -> dict[str, int]:
    """Set the group of each row that is no sale to -1, and count those rows by their first reason."""
    if kind == "basket" and np.isnan(times.max(initial=0)):
        _date_baskets(groups, times)
    dropped = defaultdict[str, int](int)
    for span in pieces_of(len(items)):
        faults = {RETURNED: returns[span]} if len(returns) else {}
        faults |= {"without an item": items[span] < 0, f"without a {kind}": groups[span] < 0}
        if len(times):
            faults["without a time"] = np.isnan(times[span])
        gone = np.zeros(span.stop - span.start, bool)
        for reason, is_faulty in faults.items():
            dropped[reason] += int(np.count_nonzero(is_faulty & ~gone))
            gone |= is_faulty
        groups[span][gone] = -1
        if len(returns):
            items[span][returns[span]] = -1  # its "damaged" is no name for the item
    return dropped


def _date_baskets(groups: np.ndarray, times: np.ndarray) -> None:
    """Some exports date only the first line of an order: give the others its earliest time."""
    earliest = pieces.zeros(int(groups.max()) + 2, float)
    earliest.fill(np.nan)
    for span in pieces_of(len(groups)):
        np.fmin.at(earliest, groups[span], times[span])
    for span in pieces_of(len(groups)):
        undated = np.isnan(times[span])
        times[span][undated] = earliest[groups[span][undated]]


def _labels(codes: np.ndarray, texts: pa.Array, items: np.ndarray, keys: list[str]) -> dict[str, str]:
    """Each item's most frequent name; of equally frequent ones, the first in the table."""
    pairs = counts = np.empty(0, np.int64)
    for span in spans(len(items), max(pieces.piece_size(), len(texts))):
        own = (items[span].astype(np.int64) << 32 | codes[span])[(codes[span] >= 0) & (items[span] >= 0)]
        new, new_counts = np.unique(own, return_counts=True)
        pairs, places = np.unique(np.append(pairs, new), return_inverse=True)
        counts = np.bincount(places, np.append(counts, new_counts))
    pairs = pairs[np.lexsort((-counts, pairs >> 32))]
    winners = pairs[np.diff(pairs >> 32, prepend=-1) != 0]
    labels = texts.take(winners & 0xFFFFFFFF).to_pylist()
    return {keys[item]: label for item, label in zip((winners >> 32).tolist(), labels, strict=True)}


def case_variants(keys: list[str]) -> list[list[str]]:
    """The sets of ids that differ only by case, which are kept apart. Gives a notice if there are any."""
    spellings = defaultdict(list)
    for key in keys:
        spellings[key.casefold()].append(key)
    variants = [same for same in spellings.values() if len(same) > 1]
    if variants:
        examples = listed((" and ".join(same) for same in variants), 3)
        notice(f"Ids that differ only by case are kept as different items: {examples}.")
    return variants
