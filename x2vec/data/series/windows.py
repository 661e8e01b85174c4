"""Sliding windows over a grid of readings. None spans a long gap, or two series."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view

from x2vec.compute.memory import require_memory
from x2vec.compute.spill import spilled_zeros
from x2vec.core.errors import DataError, quoted
from x2vec.core.progress import notice
from x2vec.data.features.encoding import MAX_SPREADS
from x2vec.data.series.grid import Grid
from x2vec.data.series.plan import Plan
from x2vec.data.tables.table import Table

_FLAT = 0.01  # of the series' spread: the shape of a window that varies less is not magnified further


class WindowMatrix:
    """(windows, columns x window) float32, each column's readings in turn. Rows are copied when asked for."""

    dtype = np.dtype(np.float32)

    def __init__(self, values: np.ndarray, starts: np.ndarray, plan: Plan) -> None:
        self._views = sliding_window_view(values, plan.window, axis=0)
        self._starts, self._shape_only = starts, plan.shape_only
        self.shape = (len(starts), len(plan.columns) * plan.window)

    def __getitem__(self, rows: slice) -> np.ndarray:
        windows = self._views[self._starts[rows]]
        if self._shape_only:
            windows -= windows.mean(axis=2, keepdims=True)
            windows /= np.maximum(windows.std(axis=2, keepdims=True), _FLAT)
        return windows.reshape(len(windows), self.shape[1])


class Windows(NamedTuple):
    keys: pa.Array
    matrix: WindowMatrix
    rows: np.ndarray  # the table's row at which each starts
    when: pa.Table  # `start` and `end`, the times of the first and last readings
    positions: np.ndarray  # int64: two windows overlap if these differ by less than the window
    latest: np.ndarray  # bool: whether it ends in the last slot of its series
    filled: int  # values that were interpolated
    unused: int  # slots with a reading that no window of any stride could hold


def cut(table: Table, grid: Grid, plan: Plan) -> Windows:
    """Windows start and end at readings, so that their keys are times that the table has."""
    first, window, count = grid.first, plan.window, len(grid.slots)
    # Long gaps are shortened to one that is just too long to fill.
    steps = np.where(np.diff(first.series) == 0, np.diff(grid.slots), 2**40)
    places = np.r_[0, np.minimum(steps, plan.max_gap + 2).cumsum()][:count]
    positions = np.r_[0, np.minimum(steps, plan.max_gap + window + 2).cumsum()][:count]
    length = int(places.max(initial=0)) + window
    require_memory(48 * length, "The series", "Use a smaller --max-gap, or --every.")
    values = spilled_zeros(length * len(plan.columns), np.float32).reshape(length, -1)
    values.fill(np.nan)
    filled = 0
    for column in range(len(plan.columns)):
        filled += _fill(values[:, column], places, _scaled(table, grid, plan, column), plan.max_gap)
    broken = np.r_[0, np.isnan(values).any(axis=1).cumsum()]
    ends = places.searchsorted(places + window - 1).clip(max=count - 1)
    whole = (broken[places + window] == broken[places]) & (places[ends] == places + window - 1)
    covered = np.maximum.accumulate(np.where(whole, ends, -1)) >= np.arange(count)
    starts = np.flatnonzero(whole & (grid.slots % plan.stride == 0))
    ends = ends[starts]
    keys = plan.clock.keys(first.times[starts])
    if first.names is not None:
        names = first.names.take(first.series[starts])
        keys = pc.binary_join_element_wise(names, keys, pa.scalar("/", pa.large_string()))
    when = pa.table([plan.clock.shown(first.times[each]) for each in (starts, ends)], ["start", "end"])
    latest = np.r_[np.diff(first.series) != 0, True][ends]
    matrix = WindowMatrix(values, places[starts], plan)
    return Windows(
        keys, matrix, first.rows[starts], when, positions[starts], latest, filled, int((~covered).sum())
    )


def _scaled(table: Table, grid: Grid, plan: Plan, column: int) -> np.ndarray:
    values = grid.values[:, column]
    if (far := np.abs(values - plan.means[column]) / MAX_SPREADS > plan.scales[column]).any():
        where = table.place(int(grid.first.rows[far.argmax()]))
        raise DataError(
            f"Column {quoted(plan.columns[column])} has a value {where} that is too large to use."
        )
    return (values - plan.means[column]) / plan.scales[column]


def _fill(out: np.ndarray, places: np.ndarray, values: np.ndarray, max_gap: int) -> int:
    """Write `values` at `places`, and lines across the short gaps. Returns how many those hold."""
    known = ~np.isnan(values)
    places, values = places[known], values[known]
    out[places] = values
    gaps = np.flatnonzero(np.isnan(out[: places.max(initial=0)]))
    gaps = gaps[gaps > places.min(initial=len(out))]
    after = places.searchsorted(gaps)
    gaps = gaps[places[after] - places[after - 1] <= max_gap + 1]
    if len(gaps):
        out[gaps] = np.interp(gaps, places, values)
    return len(gaps)


def cut_whole(table: Table, grid: Grid, plan: Plan) -> Windows:
    """`cut`, with notices of what was mended, and an error if there is no window."""
    windows, timed = cut(table, grid, plan), len(grid.ordered.rows)
    if not len(windows.keys):
        raise DataError(
            f"{table.origin} has no {plan.window:,} readings in a row, one every {plan.clock.describe()}, "
            "to fill a window. In training, see --window, --max-gap, --every and --close-gaps."
        )
    if timed < len(table):
        blank = " or ".join(quoted(name) for name in (plan.clock.column, plan.by) if name)
        notice(f"{len(table) - timed:,} rows with a blank {blank} were left out.")
    if timed > len(grid.slots) and not plan.clock.binned:
        notice(
            f"{timed - len(grid.slots):,} readings fall at the time of another, and were averaged with it."
        )
    if windows.filled:
        notice(f"{windows.filled:,} missing values were interpolated, in gaps of up to {plan.max_gap:,}.")
    if windows.unused:
        notice(f"{windows.unused:,} readings between gaps are too few to fill a window, and were left out.")
    return windows


def recent_rows(grid: Grid, plan: Plan) -> np.ndarray:
    """The table's rows that a window of readings yet to come could need, in order.

    They lie around each series' latest time and the two rows that came last, as any one time may be a slip.
    """
    series, ordered = grid.first.series, grid.ordered
    ends = ordered.series.searchsorted(series, "right") - 1
    by_arrival = np.lexsort((ordered.rows, ordered.series))
    before = np.maximum(ends - 1, ordered.series.searchsorted(series))
    anchors = grid.slots[grid.places[np.array([ends, by_arrival[ends], by_arrival[before]])]]
    near = (np.abs(anchors - grid.slots) <= plan.window + plan.max_gap).any(axis=0)
    return np.sort(ordered.rows[near[grid.places]])
