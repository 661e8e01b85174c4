"""Reading a sales export or click log, with an account of every row."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_numpy, to_numpy
from x2vec.core.errors import DataError, listed, quoted
from x2vec.core.progress import notice
from x2vec.data.events.grouping import Rows, group_rows, text_codes, without_repeats
from x2vec.data.events.log import Events
from x2vec.data.events.settings import EventSettings
from x2vec.data.tables.numbers import UNKNOWN, among, matches
from x2vec.data.tables.ragged import read_ragged
from x2vec.data.tables.read import read_table
from x2vec.data.tables.table import Table


@dataclass(frozen=True)
class Export:
    events: Events
    labels: dict[str, str]  # by key
    rows_read: int
    dropped: dict[str, int]  # rows, by the reason


def read_events(sources: Any, settings: EventSettings) -> Export:
    """`sources` is paths or a table in memory; with `per_line`, also an iterable of baskets."""
    if settings.per_line:
        baskets = read_ragged(sources, settings)
        items, keys = text_codes(baskets.flatten())
        events = without_repeats(Events(items, to_numpy(baskets.offsets), keys.to_pylist()))
        return Export(events, {}, len(items), {"repeated": len(items) - len(events.ids)})

    assert settings.item is not None
    kind = "basket" if settings.session is None else "session"
    group: str = getattr(settings, kind)
    columns = [settings.item, group, settings.time, settings.user, settings.label]
    table = read_table(sources, settings, [name for name in columns if name is not None])
    (items, keys), (groups, names) = table.codes(settings.item), _owners(table, group)
    _refuse_rounded(table, settings.item, items, keys)
    _refuse_rounded(table, group, groups, names)
    gaps = {"without an item": items < 0, f"without a {kind}": groups < 0}
    times = None
    if settings.time is not None:
        times = to_numpy(table.times(settings.time).cast(pa.int64())) / 1e6
        if kind == "basket":  # some exports date only the first line of an order
            earliest = np.full(len(names) + 1, np.nan)
            np.fmin.at(earliest, groups, times)
            times = np.where(np.isnan(times), earliest[groups], times)
        gaps["without a time"] = np.isnan(times)

    dropped, kept = {"failing --rows": table.rows_read - len(table)}, np.ones(len(table), bool)
    for reason, missing in gaps.items():
        dropped[reason] = int(np.count_nonzero(missing & kept))
        kept &= ~missing
    if not kept.any():
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items() if count)
        raise DataError(f"{table.origin} has no row to learn from: {reasons}.")
    rows = Rows(groups[kept], items[kept], keys.to_pylist(), None if times is None else times[kept], names)
    if settings.user is not None:
        users, user_names = _owners(table, settings.user)
        rows = rows._replace(users=users[kept], user_names=user_names)
    events = group_rows(rows, kind == "session", settings.gap_seconds)
    dropped["repeated"] = len(rows.items) - len(events.ids)
    labels = {} if settings.label is None else _labels(table, settings.label, items, rows.keys)
    return Export(events, labels, table.rows_read, dropped)


def _owners(table: Table, column: str) -> tuple[np.ndarray, pa.Array]:
    """`Table.codes` for orders, visitors or customers, where a database's NULL names nobody.

    `NA` may be a name, unless the others are all numbers.
    """
    codes, names = table.codes(column)
    nobody = among(names, (*UNKNOWN, *table.settings.missing))
    if not nobody.any():
        return codes, names
    if not (nobody | matches(names, r"\d+")).all():
        nobody &= ~among(names, ["na"]) | among(names, table.settings.missing)
    return np.where(nobody[codes], -1, codes), names


def _refuse_rounded(table: Table, column: str, codes: np.ndarray, ids: pa.Array) -> None:
    """A spreadsheet saves the barcode 4006381333931 as 4.00638E+12, and its neighbours too."""
    if (rounded := matches(ids, r"\d[.,]\d{1,5}E\+[12]\d")).any():
        row = int(np.argmax(rounded[codes] & (codes >= 0)))
        name, value = quoted(table.find(column)), quoted(ids[int(codes[row])].as_py())
        raise DataError(
            f"Column {name} has {value} {table.place(row)}: a spreadsheet has rounded these ids, "
            "so different ones look alike. Export the column as text."
        )


def _labels(table: Table, column: str, items: np.ndarray, keys: list[str]) -> dict[str, str]:
    """Each item's most frequent name; of equally frequent ones, the first in the table."""
    codes, texts = table.codes(column)
    named = (codes >= 0) & (items >= 0)
    pairs, counts = np.unique(items[named].astype(np.int64) << 32 | codes[named], return_counts=True)
    pairs = pairs[np.lexsort((-counts, pairs >> 32))]
    winners = pairs[np.diff(pairs >> 32, prepend=-1) != 0]
    names = texts.take(from_numpy(winners & 0xFFFFFFFF)).to_pylist()
    return {keys[item]: name for item, name in zip((winners >> 32).tolist(), names, strict=True)}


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
