"""How a series is cut into windows: chosen at training, stored as JSON, and applied to any later readings."""

import re
from typing import Any, NamedTuple, Self

import numpy as np

from x2vec.core import durations
from x2vec.core.errors import DataError, UsageError, listed, quoted
from x2vec.core.limits import MAX_DIM
from x2vec.core.options import flag
from x2vec.core.progress import notice
from x2vec.data.features.encoding import Number
from x2vec.data.features.matrix import matching_columns
from x2vec.data.features.roles import find_role
from x2vec.data.series.clock import DAY, SECOND, Clock, counts_up, holds_months, measured, unit_of
from x2vec.data.series.grid import Grid, in_order, on_grid
from x2vec.data.series.settings import SeriesSettings
from x2vec.data.tables.table import Table

_CYCLES = (DAY, 7 * DAY, DAY / 24, 60 * SECOND, SECOND, 91 * DAY)  # in order of preference
_SHORTEST, _LONGEST, _PLAIN = 7, 512, 32  # readings in a default window
_MOST_WINDOWS = 1_000_000
_TIME_NAME = re.compile(r"(?i)(time|date|datetime|timestamp)( *[(\[].*)?")  # perhaps with its unit


class Plan(NamedTuple):
    columns: list[str]
    means: list[float]
    scales: list[float]
    clock: Clock
    by: str | None
    window: int
    stride: int
    max_gap: int
    close_gaps: bool
    shape_only: bool

    @property
    def needs(self) -> list[str]:
        """The columns that new readings must have."""
        return [name for name in (self.clock.column, self.by, *self.columns) if name]

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(**fields)._replace(clock=Clock(*fields["clock"]))

    def for_table(self, table: Table) -> Self:
        """A zone that is only the offset of the training's season gives way to that of later readings."""
        if self.clock.column is None or not (self.clock.zone or "").startswith(("+", "-")):
            return self
        return self._replace(
            clock=self.clock._replace(zone=table.column(self.clock.column).zone or self.clock.zone)
        )

    def grid(self, table: Table) -> Grid:
        return on_grid(table, self.columns, in_order(table, self.clock, self.by), self.clock, self.close_gaps)


def choose_plan(table: Table, settings: SeriesSettings) -> tuple[Plan, Grid]:
    by, time = (name and table.find(name) for name in (settings.by, settings.time))
    parts, time = _measurements(table, settings, time, by)
    clock = Clock(time, "rows" if time is None else unit_of(table.column(time)), 1)
    if time is not None and clock.is_dated:
        clock = clock._replace(zone=table.column(time).zone)
    ordered = in_order(table, clock, by)
    if settings.every is not None:
        if not clock.is_dated:
            raise UsageError("--every needs a column of dates or times. Name it with --time.")
        clock = clock._replace(step=durations.seconds(settings.every) * SECOND, binned=True)
    elif time is not None:
        clock = measured(clock, ordered.times, np.diff(ordered.series) == 0)
        if clock.binned:
            notice(f"The times are uneven, so the readings of every {clock.describe()} were averaged.")
    columns = [part.column for part in parts]
    grid = on_grid(table, columns, ordered, clock, settings.close_gaps)
    window = _readings(settings, "window", clock, 2) or _default_window(grid, clock)
    if window * len(columns) > MAX_DIM:
        raise UsageError(
            f"A window of {window:,} readings has {window * len(columns):,} values, and the limit is "
            f"{MAX_DIM:,}. Use a shorter --window, or average readings with --every."
        )
    stride = _readings(settings, "stride", clock, 1) or min(len(grid.slots) // _MOST_WINDOWS + 1, window)
    gap = _readings(settings, "max_gap", clock, 0)
    gap = max(window // 10, 1) if gap is None else min(gap, window)
    means, scales = map(list, zip(*map(_moments, grid.values.T, parts), strict=True))
    cutting = window, stride, gap, settings.close_gaps, settings.shape_only
    return Plan(columns, means, scales, clock, by, *cutting), grid


def _moments(values: np.ndarray, part: Number) -> tuple[float, float]:
    """The mean and spread of a column on the grid. Those of its rows keep the squares in range."""
    values = (values[~np.isnan(values)] - part.mean) / part.scale
    mean, spread = (float(values.mean()), float(values.std())) if len(values) else (0, 0)
    return part.mean + part.scale * mean, part.scale * (spread or 1)


def _measurements(
    table: Table, settings: SeriesSettings, time: str | None, by: str | None
) -> tuple[list[Number], str | None]:
    """The columns that go into the windows, and the column of times."""
    (chosen, named), (ignored, _) = (
        matching_columns(table, settings.columns),
        matching_columns(table, settings.ignore),
    )
    parts, left_out, clocks = [], {}, {}
    for name in table.names:
        if name in (time, by) or name in ignored:
            continue
        column, wanted = table.column(name), not chosen or name in chosen
        try:
            role = find_role(column, True, name in named, False)
        except DataError:
            if not wanted:
                continue
            column.numbers()  # the same fault, with advice that suits a series
            raise
        numeric = isinstance(role.part, Number) or role.outcome == "row number"
        if time is None and (role.outcome == "date" or holds_months(column)):
            time = name
        elif numeric and name not in named and (_TIME_NAME.fullmatch(name) or counts_up(column.numbers())):
            clocks[name] = role.part if wanted else None
        elif wanted and isinstance(role.part, Number):
            parts.append(role.part)
        elif wanted:
            if name in named:
                column.numbers()
            left_out[name] = role.outcome
    # Beside measurements, a column of 0 and 1 is a mark that someone has set, such as a known incident.
    flags = [part for part in parts if not chosen and _is_flag(table.numbers(part.column))]
    if len(flags) < len(parts):
        parts = [part for part in parts if part not in flags]
        left_out |= {part.column: "flag" for part in flags}
    if not parts:  # then what looked like a clock is all that there is to measure
        parts = [part for part in clocks.values() if isinstance(part, Number)]
    elif time is None and clocks:
        time = max(clocks, key=lambda name: bool(_TIME_NAME.fullmatch(name)))
        notice(f"The column {quoted(time)} tells the time. --time names another.")
    used = {time, *(part.column for part in parts)}
    left_out |= {name: "counter" for name in clocks if name not in used and (not chosen or name in chosen)}
    reasons = listed((f"{name} ({why})" for name, why in left_out.items()), 8)
    if not parts:
        raise DataError(
            f"{table.origin} has no column of measurements{': ' * bool(reasons)}{reasons}. "
            "Name one with --columns."
        )
    if left_out:
        notice(f"Left out of the vectors: {reasons}. --columns names those to use.")
    return parts, time


def _is_flag(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _readings(settings: SeriesSettings, option: str, clock: Clock, least: int) -> int | None:
    length = getattr(settings, option)
    if not isinstance(length, str):
        return length
    if clock.unit != "times":
        raise UsageError(
            f"{flag(option)} cannot be {quoted(length)}, as this series counts {clock.unit}. "
            "Give a number of readings."
        )
    if (count := round(durations.seconds(length) * SECOND / clock.step)) < least:
        raise UsageError(f"{flag(option)} {length} is too short for a reading every {clock.describe()}.")
    return count


def _default_window(grid: Grid, clock: Clock) -> int:
    """A cycle of the calendar, or else of the values, that the series holds several times."""
    sizes = {"weekdays": [20], "months": [round(12 / clock.step)]}.get(clock.unit, [])
    if clock.unit == "times":
        sizes = [round(cycle / clock.step) for cycle in _CYCLES]
    steps = np.diff(grid.slots)

    def fits(size: int) -> bool:
        breaks = np.flatnonzero((steps <= 0) | (steps > max(size // 10, 1) + 1))
        ends = grid.slots[np.r_[breaks, len(steps)]] - grid.slots[np.r_[0, breaks + 1]] + 1
        return (ends - size + 1).clip(0).sum() >= max(3 * size, len(grid.slots) // 4)

    for size in (*sizes, _period(grid.values[:100_000]), _PLAIN, 16):
        if _SHORTEST <= size <= _LONGEST and fits(size):
            return size
    return next((size for size in range(8, 2, -1) if fits(size)), 2)


def _period(values: np.ndarray) -> int:
    """The lag of the highest autocorrelation beyond its first dip, if that is marked; or else 0."""
    if len(values) < 4 * _SHORTEST or np.isnan(values).all(axis=0).any():
        return 0
    centred = np.nan_to_num(values - np.nanmean(values, axis=0))
    centred /= np.maximum(centred.std(axis=0), 1e-300)
    power = np.square(np.abs(np.fft.rfft(centred, 2 * len(values), axis=0))).sum(axis=1)
    likeness = np.fft.irfft(power)[: min(_LONGEST, len(values) // 4) + 1]
    rise = likeness - np.minimum.accumulate(likeness)
    peaks = np.flatnonzero((rise[1:-1] >= rise[:-2]) & (rise[1:-1] > rise[2:])) + 1
    peaks = peaks[(rise[peaks] > 0.3 * likeness[0]) & (rise[peaks] > 0.9 * rise.max())]
    return int(-(-_SHORTEST // peaks[0]) * peaks[0]) if len(peaks) else 0
