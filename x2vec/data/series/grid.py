"""A table's readings in order of time, one to a slot."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.compute.spill import spilled_zeros
from x2vec.core.errors import DataError, quoted
from x2vec.data.series.clock import Clock
from x2vec.data.tables.table import Table

# A change of clocks repeats an hour. Past this share of the rows, the table holds several series.
_MOST_CLASHES = 0.2


class Ordered(NamedTuple):
    """The rows that have a time, by series and then by time."""

    rows: np.ndarray  # in the table
    times: np.ndarray
    series: np.ndarray  # each row's place in `names`
    names: pa.Array | None


class Grid(NamedTuple):
    """The slots that hold a reading, in order. Each is told by the first of its rows."""

    values: np.ndarray  # (slots, columns) float64, NaN for a gap
    slots: np.ndarray  # from 0 in each series
    first: Ordered
    ordered: Ordered
    places: np.ndarray  # the slot of each of `ordered`, as a row of `values`


def in_order(table: Table, clock: Clock, by: str | None) -> Ordered:
    times = clock.times(table)
    series, names = table.codes(by) if by else (np.zeros(len(table), np.int32), None)
    rows = np.flatnonzero(~np.isnan(times) & (series >= 0))
    rows = rows[np.lexsort((times[rows], series[rows]))]
    return Ordered(rows, times[rows], series[rows], names)


def on_grid(table: Table, columns: list[str], ordered: Ordered, clock: Clock, close_gaps: bool) -> Grid:
    """Readings that share a slot are averaged."""
    rows, times, series, names = ordered
    values = spilled_zeros(len(columns) * len(rows), np.float64).reshape(len(columns), len(rows)).T
    for column, name in zip(values.T, columns, strict=True):
        column[:] = table.numbers(name)[rows]
    if not clock.binned:
        _refuse_clashes(table, ordered, values, clock)
    slots = clock.slots(times, series.searchsorted(series))
    opens = np.ones(len(rows), bool)
    opens[1:] = (np.diff(slots) != 0) | (np.diff(series) != 0)
    if not opens.all():
        starts, known = np.flatnonzero(opens), ~np.isnan(values)
        counts = np.add.reduceat(known.astype(np.int64), starts)
        values = np.add.reduceat(np.where(known, values, 0), starts) / np.where(counts, counts, np.nan)
    first = Ordered(rows[opens], times[opens], series[opens], names)
    slots = np.arange(len(values)) - first.series.searchsorted(first.series) if close_gaps else slots[opens]
    return Grid(values, slots, first, ordered, opens.cumsum() - 1)


def _refuse_clashes(table: Table, ordered: Ordered, values: np.ndarray, clock: Clock) -> None:
    same = np.flatnonzero((np.diff(ordered.times) == 0) & (np.diff(ordered.series) == 0))
    clashes = same[(np.abs(values[same + 1] - values[same]) > 0).any(axis=1)]
    if len(clashes) > max(_MOST_CLASHES * len(values), 2):
        one, other = (table.place(int(row)) for row in ordered.rows[clashes[0] : clashes[0] + 2])
        raise DataError(
            f"{len(clashes):,} rows repeat a time in {quoted(clock.column)} with other values, as {one} and "
            f"{other}. If the table holds several series, name their column with --by. "
            "To average such rows, use --every."
        )
