"""Dates and times in their common spellings, as microseconds since 1970. Day and month are never guessed."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import contiguous, to_numpy
from x2vec.data.tables.numbers import Reading, matches
from x2vec.data.tables.settings import TIME_UNITS
from x2vec.data.tables.zones import MINUTE, with_offsets, zone_of
from x2vec.sql.connection import Stream, borrowed

DAY = 86_400_000_000
_FIELD = r"(?:\d{4}|\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?"
_OFFSET = r"(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?"
_SPELLING = (
    rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>{_FIELD}(?:[-/ ]|\. ?){_FIELD}(?:[-/ ]|[.,] ?)"
    r"(?:\d{4}|\d\d?))(?:(?:t|,? +)(?P<clock>\d\d?:\d\d(?::\d\d)?)(?:[.,](?P<fraction>\d{1,9}))?"
    rf"[ \x{{202f}}]?(?P<half>[ap]m)? ?(?:z|utc|gmt|(?P<name>[a-z]{{3,4}}))?(?:{_OFFSET})?)?$"
)
# As DuckDB's `strptime` spells them. Its %y runs from 1969 to 2068.
_NAMED = [
    f"{a} {b} {year}"
    for month in ("%b", "%B")
    for a, b in (("%d", month), (month, "%d"))
    for year in ("%y", "%Y")
]
_YEAR_FIRST = ["%Y %m %d", "%Y %b %d", "%Y %B %d"]
_ORDERS = {
    "dmy": ["%d %m %y", "%d %m %Y", *_NAMED],
    "mdy": ["%m %d %y", "%m %d %Y", *_NAMED],
    "ymd": ["%y %m %d", *_NAMED],
}
_CLOCKS = ["%H:%M:%S", "%H:%M", "%I:%M:%S%p", "%I:%M%p"]
_EXCEL_EPOCH = 25_569  # 1970-01-01, in days since 1899-12-30
_LATEST = 253_402_300_800e6  # the year 10000


def looks_like_dates(texts: pa.Array) -> np.ndarray:
    """Which texts have the shape of a date, whatever the order of day and month."""
    return matches(_year_before_clock(texts), _SPELLING)


def _year_before_clock(texts: pa.Array) -> pa.Array:
    """In lower case, and with Unix's Thu Feb 01 09:30:00 CET 2024 in the usual order."""
    texts = pc.utf8_lower(texts)
    if not matches(texts[:100], r".* \d\d:\d\d.* \d{4}").any():
        return texts
    return pc.replace_substring_regex(texts, r" +(\d\d?) (\d\d:\d\d.*) (\d{4})$", r" \1 \3 \2")


def _strptime(texts: pa.Array, patterns: list[str]) -> np.ndarray:
    """By the first pattern that fits, as float64 with NaN."""
    encoded = texts.dictionary_encode()
    with borrowed() as connection:
        connection.register("texts", Stream(pa.table([encoded.dictionary], ["text"])))
        parsed = connection.sql(
            f"SELECT epoch_us(try_strptime(text, {patterns}))::DOUBLE FROM texts"
        ).to_arrow_table()
        connection.unregister("texts")
    return to_numpy(contiguous(parsed[0]).take(encoded.indices))


def _numbers(digits: pa.Array) -> np.ndarray:
    return to_numpy(pc.ascii_lpad(digits, 1, "0").cast(pa.int64()), 0)


def _offsets(parts: pa.StructArray) -> np.ndarray:
    hours, minutes = (_numbers(pc.struct_field(parts, name)) for name in ("hours", "minutes"))
    signs = np.where(to_numpy(pc.equal(pc.struct_field(parts, "sign"), "-"), False), -1, 1)
    return signs * (hours * 60 + minutes) * MINUTE


def _reading(instants: np.ndarray, offsets: np.ndarray, good: np.ndarray, missing: np.ndarray) -> Reading:
    good = good & ~missing
    return Reading(instants, good, ~(good | missing), zone=zone_of(instants[good], offsets[good]))


def parse_times(texts: pa.Array, missing: np.ndarray, date_format: str | None) -> Reading:
    """Read trimmed `texts`. One with an offset gives its instant in UTC; one without is kept as written."""
    pattern = date_format if date_format and "%" in date_format else None
    if pattern is None and (reading := _iso(texts, missing)):
        return reading
    advice = ""
    if pattern is None or "%Z" in pattern:
        texts, advice = with_offsets(texts)
    reading = _by_pattern(texts, missing, pattern) if pattern else _spelt(texts, missing, date_format)
    return replace(reading, advice=advice) if advice else reading


def _iso(texts: pa.Array, missing: np.ndarray) -> Reading | None:
    instants, offsets = np.zeros((2, len(texts)), np.int64)
    present = texts.filter(~missing)
    for kind in pa.timestamp("us"), pa.timestamp("us", "UTC"):
        with suppress(pa.ArrowInvalid):
            present.slice(0, 64).cast(kind)  # failing is slow, so fail early
            instants[~missing] = to_numpy(present.cast(kind).cast(pa.int64()))
            if kind.tz:
                endings = pc.utf8_slice_codeunits(present, -6).dictionary_encode()
                known = _offsets(pc.extract_regex(endings.dictionary, f"{_OFFSET}$"))
                offsets[~missing] = known[to_numpy(endings.indices)]
            return _reading(instants, offsets, ~missing, missing)
    return None


def _spelt(texts: pa.Array, missing: np.ndarray, order: str | None) -> Reading:
    parts = pc.extract_regex(_year_before_clock(texts), _SPELLING)
    date, clock, fraction, half, name = (pc.struct_field(parts, at) for at in range(5))
    encoded = date.dictionary_encode()
    dates = {
        each: _dates(encoded.dictionary, each, each == order)
        for each in _ORDERS
        if order not in _ORDERS or each == order
    }
    dates = {each: np.append(days, np.nan)[to_numpy(encoded.indices, -1)] for each, days in dates.items()}
    fewest = min(np.isnan(days).sum() for days in dates.values())
    best = {each: days for each, days in dates.items() if np.isnan(days).sum() == fewest}
    days = next(iter(best.values()))

    clock = pc.binary_join_element_wise(clock, half, pa.scalar("", clock.type))
    since_midnight = _strptime(pc.replace_substring_regex(clock, "^$", "0:00"), _CLOCKS) % DAY
    good = ~np.isnan(days + since_midnight) & ~missing & (to_numpy(pc.binary_length(name), 0) == 0)
    offsets = _offsets(parts)
    instants = sum(np.nan_to_num(each).astype(np.int64) for each in (days, since_midnight)) - offsets
    instants += _numbers(pc.ascii_rpad(fraction, 9, "0")) // 1000
    if (doubtful := good & np.any([other != days for other in best.values()], axis=0)).any():
        advice = f"Say which of day, month and year comes first, with --date-format {' or '.join(best)}."
        return Reading(instants, good & ~doubtful, doubtful, advice)
    return _reading(instants, offsets, good, missing)


def _dates(texts: pa.Array, order: str, is_told: bool) -> np.ndarray:
    """Using `order` for those whose spelling leaves it open."""
    plain = pc.replace_substring_regex(texts, r"(\d)(?:st|nd|rd|th)|(sep)t\b", r"\1\2")
    plain = pc.replace_substring_regex(plain, "[-/., ]+", " ")
    patterns = _ORDERS[order]
    if order == "ymd" and is_told:
        patterns = ["%y %b %d", "%y %B %d", *patterns]
    days = _strptime(plain, patterns)
    if order == "ymd" and not is_told:  # then only as 24/01/31 or 24-01-31
        days = np.where(matches(texts, r"\d\d[-/].*|.*[a-z].*"), days, np.nan)
    if order != "ymd":
        days = np.where(matches(plain, r".* \d"), np.nan, days)  # a year has two digits or four
    if (is_year_first := matches(plain, r"\d{4} .*")).any():
        days = np.where(is_year_first, _strptime(plain, _YEAR_FIRST), days)
    return days


def _by_pattern(texts: pa.Array, missing: np.ndarray, pattern: str) -> Reading:
    (instants, offsets), good = np.zeros((2, len(texts)), np.int64), np.zeros(len(texts), bool)
    if "%Z" in pattern:  # Python knows hardly any names
        texts, pattern = pc.replace_substring_regex(texts, "UTC|GMT", "Z"), pattern.replace("%Z", "%z")
    epoch, microsecond = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
    for at, text in enumerate(texts.to_pylist()):
        with suppress(ValueError):
            time = datetime.strptime(text, pattern)
            instants[at] = ((time if time.tzinfo else time.replace(tzinfo=UTC)) - epoch) // microsecond
            offsets[at], good[at] = (time.utcoffset() or timedelta()) // microsecond, True
    return _reading(instants, offsets, good, missing)


def _packed(numbers: np.ndarray) -> np.ndarray:
    """Digits such as 20240131, down to the hour, the minute or the second; NaN for any others."""
    digits = pa.array(np.nan_to_num(numbers).clip(0, 1e17).astype(np.int64)).cast(pa.large_string())
    digits = pc.utf8_slice_codeunits(digits, 0, 14)  # a float does not hold any milliseconds after them
    fits = matches(digits, r"(?:18|19|20|21)(?:\d\d){3,6}")
    return _strptime(pc.if_else(fits, pc.ascii_rpad(digits, 14, "0"), None), ["%Y%m%d%H%M%S"])


def are_packed_dates(numbers: np.ndarray) -> bool:
    """Epoch times of that size seldom have a month, a day and an hour in the right places."""
    sample = numbers[:: len(numbers) // 1000 + 1]
    sample = sample[~np.isnan(sample)]
    may_be = len(sample) and any(18 <= np.median(sample) / 10**zeros < 22 for zeros in (6, 8, 10, 12, 15))
    return bool(may_be and np.isnan(_packed(sample)).mean() < 0.3)


def times_from_numbers(numbers: np.ndarray, date_format: str | None) -> Reading:
    """Epoch times, whose size shows their unit, or digits such as 20240131 and 202401311830."""
    present = ~np.isnan(numbers)
    size = np.median(np.abs(numbers[present])) if present.any() else 1e9
    if date_format in TIME_UNITS:
        micros = (numbers - _EXCEL_EPOCH * (date_format == "excel")) * TIME_UNITS[date_format]
        micros = micros.round(-3) if date_format == "excel" else micros
    elif are_packed_dates(numbers):
        micros = _packed(numbers)
    elif size < 1e8:
        advice = (
            "Say what the numbers count, with --date-format excel (a spreadsheet's dates), days or seconds."
        )
        return Reading(np.zeros(len(numbers), np.int64), np.zeros(len(numbers), bool), present, advice)
    else:
        microseconds_per_unit = (1e6, 1e3, 1, 1e-3)  # seconds to nanoseconds, told apart by their size
        micros = numbers * microseconds_per_unit[np.searchsorted((1e11, 1e14, 1e17), size, "right")]
    valid = np.abs(micros) < _LATEST
    return Reading(np.where(valid, micros, 0).round().astype(np.int64), valid, present & ~valid)
