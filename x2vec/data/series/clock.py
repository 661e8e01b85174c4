"""Putting readings on a regular grid of time, however their file orders and spaces them."""

import math
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import to_numpy
from x2vec.core.errors import DataError, quoted
from x2vec.data.tables.column import Column, as_text
from x2vec.data.tables.numbers import matches
from x2vec.data.tables.table import Table
from x2vec.data.tables.times import are_packed_dates
from x2vec.data.tables.zones import wall_clock

SECOND, HOUR, DAY = 1e6, 3600e6, 86_400e6  # times are microseconds, which a float64 holds exactly
_MONTHS = (
    (28, 31),
    (89, 92),
    (181, 184),
    (365, 366),
)  # the days in a month, a quarter, half and a whole year
_ROUND_SECONDS = (2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400)

Unit = Literal["rows", "numbers", "times", "weekdays", "months"]


class Clock(NamedTuple):
    """A slot is `step` of `unit` long. `binned` slots start at round times, and others at readings."""

    column: str | None
    unit: Unit
    step: float
    binned: bool = False
    zone: str | None = None  # whose days and hours count; the times themselves are in UTC

    @property
    def is_dated(self) -> bool:
        return self.unit in ("times", "weekdays", "months")

    def times(self, table: Table) -> np.ndarray:
        """float64, with NaN for a row that has none."""
        if self.column is None:
            return table.row_numbers.astype(np.float64)
        if not self.is_dated:
            return table.numbers(self.column)
        if holds_months(column := table.column(self.column)):
            codes, texts = column.words
            months = np.array(texts.to_pylist(), "datetime64[us]")[codes]
            return np.where(np.isnat(months), np.nan, months.astype(np.int64))
        return to_numpy(column.times_in(self.zone).cast(pa.int64())).astype(np.float64)

    def _local(self, times: np.ndarray) -> np.ndarray:
        """On the zone's clocks, as far as slots are concerned: short ones ignore a change of clocks."""
        offsets = wall_clock(times, self.zone) - times
        if self.unit != "times" or self.step > 0.9 * DAY or (self.binned and self.step > HOUR):
            return times + offsets
        return times + offsets % self.step if self.binned else times

    def slots(self, times: np.ndarray, firsts: np.ndarray) -> np.ndarray:
        """The int64 slot of each time, from 0 at `times[firsts]`, the start of its own series."""
        if self.unit == "rows":
            return np.arange(len(times)) - firsts
        ticks = _ticks(self._local(times), self.unit)
        if self.binned:
            bins = ticks // self.step
            return (bins - bins[firsts]).astype(np.int64)
        return np.rint(((ticks - ticks[firsts]) / self.step).clip(max=2**40)).astype(np.int64)

    def shown(self, times: np.ndarray) -> pa.Array:
        """Timestamps, or else numbers."""
        if not self.is_dated:
            return pa.array(times)
        times = times - self._local(times) % self.step if self.binned else times
        return pa.array(times.astype(np.int64)).view(pa.timestamp("us", self.zone))

    def keys(self, times: np.ndarray) -> pa.Array:
        if not self.is_dated:
            return as_text(pa.array(times))
        daily = self.unit != "times" or self.step > 0.99 * DAY
        local = self._local(times)
        if daily and (self.binned or not (local % DAY).any()):
            days = (local - local % self.step if self.binned else local) // DAY
            return pa.array(days.astype(np.int32)).view(pa.date32()).cast(pa.large_string())
        return as_text(self.shown(times))

    def describe(self) -> str:
        count, unit = self.step, {"rows": "row", "numbers": "", "weekdays": "weekday"}.get(self.unit, "month")
        if self.unit == "times":
            sizes = {"day": DAY, "hour": HOUR, "minute": 60 * SECOND, "second": SECOND}
            unit = next((name for name, size in sizes.items() if self.step > 0.999 * size), "second")
            count /= sizes[unit]
        return f"{count:.4g} {unit}{'s' * (f'{count:.4g}' != '1')}" if unit else f"{count:.4g}"


def _ticks(times: np.ndarray, unit: Unit) -> np.ndarray:
    if unit not in ("weekdays", "months"):
        return times
    days = (times // DAY).astype("datetime64[D]")
    ticks = days.astype("datetime64[M]") if unit == "months" else np.busday_count("1970-01-01", days)
    return ticks.astype(np.float64)


def holds_months(column: Column) -> bool:
    """Whether the column spells months as 2024-01, which is no date to the reader of tables."""
    if not column.is_text or column.plain is not None:
        return False
    return bool(matches(column.words[1], r"\d{4}-(?:0[1-9]|1[0-2])|").all()) and len(column.words[1]) > 1


def counts_up(values: np.ndarray) -> bool:
    """Whether numbers keep rising or falling, mostly by one step, as those of a clock do."""
    steps = np.diff(values[~np.isnan(values)])
    if len(steps) < 5 or not ((steps > 0).all() or (steps < 0).all()):
        return False
    return bool(np.mean(np.abs(steps / np.median(steps) - 1) < 0.02) > 0.8)


def unit_of(column: Column) -> Unit:
    """Small numbers, such as seconds since the start or years, are a clock of their own."""
    if column.is_time or column.settings.date_format:
        return "times"
    if column.plain is None and (column.as_numbers.bad.any() or not column.as_numbers.good.any()):
        return "times"
    values = column.numbers()
    if not len(sizes := np.abs(values[~np.isnan(values)])):
        return "numbers"
    return "times" if sizes.min() > 1e8 or are_packed_dates(values) else "numbers"


def measured(clock: Clock, times: np.ndarray, joined: np.ndarray) -> Clock:
    """`clock` with the usual step of sorted `times`. `joined` is false where a series ends."""
    if (
        clock.zone and joined.any() and np.median(np.diff(times)[joined]) > 0.9 * DAY
    ):  # a day may have 23 or 25 hours
        times = wall_clock(times, clock.zone).astype(np.float64)
    steps = np.diff(times)[joined]
    steps = steps[steps > 0]
    if not len(steps):
        raise DataError(
            f"The times in {quoted(clock.column)} never advance. Name another column with --time."
        )
    usual = float(np.quantile(steps, 0.5, method="lower"))
    if clock.is_dated:
        for (least, most), months in zip(_MONTHS, (1, 3, 6, 12), strict=True):
            if least <= round(usual / DAY) <= most and len(set(np.rint(steps / DAY).tolist())) > 1:
                return clock._replace(unit="months", step=months)
        if (
            round(usual / DAY, 1) == 1
            and len(steps) > 10
            and np.is_busday((times // DAY).astype("M8[D]")).all()
        ):
            return clock._replace(unit="weekdays", step=1)
    if (regular := np.abs(steps - usual) < usual / 2).mean() < 0.5:
        return clock._replace(step=_round_step(float(np.quantile(steps, 0.9)), clock.is_dated), binned=True)
    steps = steps[regular]
    if np.mean(steps == usual) > 0.98:  # a change of clocks moves a few
        return clock._replace(step=usual)
    # Times that were rounded when written, or that jitter, show their true step in the mean.
    return clock._replace(step=float(steps.mean()))


def _round_step(least: float, dated: bool) -> float:
    """For readings at uneven times, a slot that is seldom empty."""
    if dated and SECOND < least <= DAY:
        return next(step * SECOND for step in _ROUND_SECONDS if step * SECOND >= least)
    if dated and least > DAY:
        return math.ceil(least / DAY) * DAY
    decade = 10.0 ** math.floor(math.log10(least))
    return next(step * decade for step in (1, 2, 5, 10, 20) if step * decade >= least)
