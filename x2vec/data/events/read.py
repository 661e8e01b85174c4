"""Reading a sales export or click log, with an account of every row."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import to_numpy
from x2vec.compute.spill import budget
from x2vec.compute.threads import spans, thread_count
from x2vec.core.errors import DataError, listed
from x2vec.core.progress import notice, task
from x2vec.data.events import pieces
from x2vec.data.events.columns import Coded, coded_columns
from x2vec.data.events.grouping import EventRows, group_rows, without_repeats
from x2vec.data.events.log import Events
from x2vec.data.events.pieces import joined, pieces_of, text_codes
from x2vec.data.events.settings import EventSettings
from x2vec.data.events.slices import read_slices
from x2vec.data.tables.numbers import UNKNOWN, among, matches
from x2vec.data.tables.ragged import read_ragged

_BYTES_A_THREAD = 2**26  # for the slice or the pieces that it works on
_MOST_THREADS = 4  # one thread writes what they all make


@dataclass(frozen=True)
class Export:
    events: Events
    labels: dict[str, str]  # by key
    rows_read: int
    dropped: dict[str, int]  # rows, by the reason


def read_events(sources: Any, settings: EventSettings, threads: int | None = None) -> Export:
    """`sources` is paths or a table in memory; with `per_line`, also an iterable of baskets."""
    if settings.per_line:
        baskets = read_ragged(sources, settings)
        items, keys = text_codes(baskets.flatten())
        events = without_repeats(Events(items, to_numpy(baskets.offsets), keys.to_pylist()))
        return Export(events, {}, len(items), {"repeated": len(items) - len(events.ids)})

    kind = "basket" if settings.session is None else "session"
    options = settings.model_dump(include={"item", kind, "user", "label"}, exclude_none=True)
    threads = int(np.clip(budget() / _BYTES_A_THREAD, 1, min(thread_count(threads), _MOST_THREADS)))
    slices = read_slices(sources, settings, [*options.values(), *filter(None, [settings.time])])
    origin, rows_read = slices.origin, slices.rows_read
    coded, times = coded_columns(slices, options, settings.time, threads)
    del slices  # frees its disk

    with task(f"Grouping {kind}s"):
        (items, keys), (groups, names) = coded["item"], _owners(*coded[kind], settings)
        dropped = {"failing --rows": rows_read - len(items), **_drop_gaps(items, groups, times, kind)}
        if not (left := rows_read - sum(dropped.values())):
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items() if count)
            raise DataError(f"{origin} has no row to learn from: {reasons}.")
        users, user_names = _owners(*coded["user"], settings) if "user" in coded else (None, None)
        rows = EventRows(groups, items, keys.to_pylist(), times, names, users, user_names)
        events = group_rows(rows, kind == "session", settings.gap_seconds, threads)
        labels = _labels(*coded["label"], items, rows.keys) if "label" in coded else {}
    pa.default_memory_pool().release_unused()
    return Export(events, labels, rows_read, dropped | {"repeated": left - len(events.ids)})


def _owners(codes: np.ndarray, names: pa.Array, settings: EventSettings) -> Coded:
    """For orders, visitors or customers, where a database's NULL names nobody. Changes `codes`.

    `NA` may be a name, unless the others are all numbers.
    """

    def named(*words: str) -> np.ndarray:
        return joined((among(names[span], words) for span in pieces_of(len(names))), bool)

    if (nobody := named(*UNKNOWN, *settings.missing)).any():
        if not (nobody | matches(names, r"\d+")).all():
            nobody &= ~named("na") | named(*settings.missing)
        for span in pieces_of(len(codes)):
            codes[span][nobody[codes[span]]] = -1
    return codes, names


def _drop_gaps(items: np.ndarray, groups: np.ndarray, times: np.ndarray | None, kind: str) -> dict[str, int]:
    """Set the group of each row that lacks something to -1, and count those rows by what they lack first."""
    if times is not None and kind == "basket" and np.isnan(times.max(initial=0)):
        _date_baskets(groups, times)
    dropped = defaultdict[str, int](int)
    for span in pieces_of(len(items)):
        lacks = {"without an item": items[span] < 0, f"without a {kind}": groups[span] < 0}
        if times is not None:
            lacks["without a time"] = np.isnan(times[span])
        lacking = np.zeros(span.stop - span.start, bool)
        for reason, missing in lacks.items():
            dropped[reason] += int(np.count_nonzero(missing & ~lacking))
            lacking |= missing
        groups[span][lacking] = -1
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
