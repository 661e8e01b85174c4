"""Dates and times in their common spellings, as microseconds since 1970. Day and month are never guessed."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import from_texts, to_numpy
from x2vec.data.tables.numbers import Reading, among, matches
from x2vec.data.tables.settings import TIME_UNITS

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NAMES = [*_MONTHS, *(month[:3] for month in _MONTHS), *_MONTHS[:8], "sept"]
_FIELD = r"\d{4}|\d{1,2}|[a-z]{3,9}"
_SPELLING = (
    rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<a>{_FIELD})(?:st|nd|rd|th)?(?P<gap>[-/ ]|\. ?)"
    rf"(?P<b>{_FIELD})(?:st|nd|rd|th)?(?:[-/ ]|[.,] ?)(?P<c>\d{{4}}|\d{{1,2}})"
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
    r"\s?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_DAY = 86_400_000_000
_EXCEL_EPOCH = 25_569  # 1970-01-01, in days since 1899-12-30
_LATEST = 253_402_300_800e6  # the year 10000


def looks_like_dates(texts: pa.Array) -> np.ndarray:
    """Which texts have the shape of a date, whatever the order of day and month."""
    return matches(pc.utf8_lower(texts), _SPELLING)


def parse_times(texts: pa.Array, missing: np.ndarray, date_format: str | None) -> Reading:
    """Read trimmed `texts`. A time with an offset is moved to UTC; one without is kept as written."""
    if date_format and "%" in date_format:
        return _by_pattern(texts, missing, date_format)
    values = np.zeros(len(texts), np.int64)
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            present, kind = texts.filter(~missing), pa.timestamp("us", zone)
            present.slice(0, 64).cast(kind)  # failing is slow, so fail early
            values[~missing] = to_numpy(present.cast(kind).cast(pa.int64()))
            return Reading(values, ~missing, np.zeros(len(texts), bool))
    parts = pc.extract_regex(pc.replace_substring(pc.utf8_lower(texts), "\u202f", " "), _SPELLING)
    fields = dict(zip((field.name for field in parts.type), parts.flatten(), strict=True))
    clock, valid = _clock(fields)
    orders = [date_format] if date_format in ("dmy", "mdy", "ymd") else ["dmy", "mdy", "ymd"]
    readings = {order: _days(fields, order, len(orders) == 1) for order in orders}
    most = max(good.sum() for _, good in readings.values())
    best = {order: reading for order, reading in readings.items() if reading[1].sum() == most}
    days, good = next(iter(best.values()))
    good = good & valid & ~missing
    doubtful = good & np.any([other != days for other, _ in best.values()], axis=0)
    if doubtful.any():
        advice = f"Say which of day, month and year comes first, with --date-format {' or '.join(best)}."
        return Reading(values, good & ~doubtful, doubtful, advice)
    return Reading(days * _DAY + clock, good, ~(good | missing))


def _integers(field: pa.Array) -> np.ndarray:
    """Digits as numbers, and anything else as 0."""
    digits = to_numpy(pc.ascii_is_decimal(field), False)
    values = np.zeros(len(field), np.int64)
    values[digits] = to_numpy(field.filter(digits).cast(pa.int64()))
    return values


def _clock(fields: dict[str, pa.Array]) -> tuple[np.ndarray, np.ndarray]:
    hour, minute, second = (_integers(fields[name]) for name in ("hour", "minute", "second"))
    morning, afternoon = among(fields["half"], ["am"]), among(fields["half"], ["pm"])
    valid = (hour <= np.where(morning | afternoon, 12, 23)) & (minute < 60) & (second <= 60)
    hour = np.where(morning | afternoon, hour % 12 + 12 * afternoon, hour)
    offset = _integers(fields["zone_hour"]) * 60 + _integers(fields["zone_minute"])
    minute = hour * 60 + minute - np.where(among(fields["sign"], ["-"]), -offset, offset)
    nanoseconds = _integers(pc.ascii_rpad(fields["fraction"], 9, "0"))
    return (minute * 60 + second) * 1_000_000 + nanoseconds // 1000, valid


def _days(fields: dict[str, pa.Array], order: str, told: bool) -> tuple[np.ndarray, np.ndarray]:
    """Days since 1970 and their validity, using `order` for the values whose spelling leaves it open."""
    a, b, c = (_integers(fields[name]) for name in "abc")
    a_month, b_month = (
        (to_numpy(pc.index_in(fields[name], from_texts(_MONTH_NAMES)), -1) % 12 + 1)
        * among(fields[name], _MONTH_NAMES)
        for name in "ab"
    )
    a_size, c_size = (to_numpy(pc.binary_length(fields[name]), 0) for name in "ac")
    year_first = (a_size == 4) & (a_month == 0)
    possible = np.ones(len(a), bool)
    if order == "ymd":  # unprompted, only as 24/01/31 or 24-01-31
        short = (a_size == 2) & (c_size <= 2) & (told | ((b_month == 0) & among(fields["gap"], "/-")))
        year_first, possible = year_first | short, year_first | short | (a_month + b_month > 0)
    month_first = ~year_first & ((a_month > 0) | ((b_month == 0) & (order == "mdy")))
    year, year_size = np.where(year_first, a, c), np.where(year_first, a_size, c_size)
    year = np.where(year_size == 2, year + np.where(year < 69, 2000, 1900), year)  # the POSIX rule
    month = np.where(month_first, a + a_month, b + b_month)
    day = np.where(year_first, c, np.where(month_first, b, a))
    days, valid = _calendar(year, month, day)
    return days, valid & possible & (year_size > 1)


def _calendar(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    start, end = (first.astype("datetime64[D]").astype(np.int64) for first in (months, months + 1))
    return start + day - 1, (year > 0) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)


def _by_pattern(texts: pa.Array, missing: np.ndarray, pattern: str) -> Reading:
    values, good = np.zeros(len(texts), np.int64), np.zeros(len(texts), bool)
    for at, text in enumerate(texts.to_pylist()):
        with suppress(ValueError):
            time = datetime.strptime(text, pattern)
            since = (time if time.tzinfo else time.replace(tzinfo=UTC)) - datetime(1970, 1, 1, tzinfo=UTC)
            values[at], good[at] = since // timedelta(microseconds=1), True
    return Reading(values, good, ~(good | missing))


def times_from_numbers(numbers: np.ndarray, date_format: str | None) -> Reading:
    """Epoch times, whose size shows their unit, or digits such as 20240131 and 20240131183000."""
    present = ~np.isnan(numbers)
    numbers = np.where(present, numbers, 0)
    size = np.median(np.abs(numbers[present])) if present.any() else 1e9
    if date_format in TIME_UNITS:
        micros = (numbers - _EXCEL_EPOCH * (date_format == "excel")) * TIME_UNITS[date_format]
        micros = micros.round(-3) if date_format == "excel" else micros
    elif 1.8e7 < size < 2.2e7 or 1.8e13 < size < 2.2e13:
        date, clock = np.divmod(numbers.clip(0, 1e15).astype(np.int64), 1_000_000 if size > 1e9 else 1)
        days, valid = _calendar(date // 10_000, date // 100 % 100, date % 100)
        seconds = clock // 10_000 * 3600 + clock // 100 % 100 * 60 + clock % 100
        valid &= (date < 1e8) & (clock < 240_000)
        return Reading(days * _DAY + seconds * 1_000_000, present & valid, present & ~valid)
    elif size < 1e8:
        advice = (
            "Say what the numbers count, with --date-format excel (a spreadsheet's dates), days or seconds."
        )
        return Reading(np.zeros(len(numbers), np.int64), np.zeros(len(numbers), bool), present, advice)
    else:
        microseconds_per_unit = (1e6, 1e3, 1, 1e-3)  # seconds to nanoseconds, told apart by their size
        micros = numbers * microseconds_per_unit[np.searchsorted((1e11, 1e14, 1e17), size, "right")]
    valid = np.abs(micros) < _LATEST
    return Reading(np.where(valid, micros, 0).round().astype(np.int64), present & valid, present & ~valid)
