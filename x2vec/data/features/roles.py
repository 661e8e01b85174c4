"""What a column is good for: a number, a category, or nothing."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from x2vec.compute.arrow import to_numpy
from x2vec.core.errors import DataError, counted, quoted
from x2vec.data.features.encoding import Category, Number, levels_of, loosely
from x2vec.data.tables.column import Column
from x2vec.data.tables.numbers import UNKNOWN, among
from x2vec.data.tables.times import are_packed_dates, looks_like_dates

MAX_LEVELS = 50
RARE_SHARE = 0.005
_ENOUGH_ROWS = 10  # with fewer, any column may count upwards or be all distinct by chance
_FEW_STRAYS = 10  # more kinds of word among numbers than this make a column of codes

_ID_NAME = re.compile(r"(?i:(.*[ _.-])?(id|uuid|guid)|id[ _.-].*|key|idx|index|unnamed: \d+)|.*[a-z](Id|ID)")
_DATE_WORDS = {"date", "datetime", "birthdate", "startdate", "enddate", "orderdate"}
_TIME_WORDS = {*_DATE_WORDS, "time", "timestamp", "epoch", "created", "updated"}
_TIME_ENDINGS = {"ts", "at", "day", "dt"}
_ROUNDING = 8  # of the last place, which is as far as sums of a few numbers stray


@dataclass(frozen=True)
class Role:
    part: Number | Category | None
    outcome: str  # "number", "category", or why the column is left out
    detail: str = ""


def find_role(column: Column, standardize: bool, named: bool, categorical: bool) -> Role:
    """`named` columns were asked for, so no guess leaves them out."""
    if categorical:
        return _category(column, True)
    if column.is_time:
        return Role(None, "date")
    if column.plain is None:
        reading, (codes, texts) = column.as_numbers, column.words
        counts = np.bincount(codes, minlength=len(texts))
        if reading.advice:
            raise DataError(column.fault(reading, "number"))
        if counts[reading.bad].sum() > counts[reading.good].sum():
            return _category(column, named)
        if reading.bad.any():
            fault = column.fault(reading, "number")
            if not named and (reading.bad.sum() > _FEW_STRAYS or _ID_NAME.fullmatch(column.name)):
                return Role(None, "mix of numbers and words", fault)
            raise DataError(
                f"{fault} Mend it, or add --missing if it stands for no value, "
                f"or --categorical or --ignore {quoted(column.name)}."
            )
    values = column.numbers() if column.plain is None else column.plain
    if not named and column.has_codes and not (values % 1 > 0).any():
        return _category(column, named)
    return _number(column, values, standardize, named)


def _number(column: Column, values: np.ndarray, standardize: bool, named: bool) -> Role:
    known = values
    if values.dtype.kind == "f" and (blank := np.isnan(values)).any():
        known = values[~blank]
    missing = len(values) - len(known)
    if not len(known) or (missing > len(known) and not named):
        return Role(None, "mostly empty")
    low, high = float(known.min()), float(known.max())
    precision = np.finfo(known.dtype).eps if known.dtype.kind == "f" and low % 1 + high % 1 else 0
    if high - low <= _ROUNDING * float(precision) * max(abs(low), abs(high)):
        return Role(None, "constant")
    if not named and (reason := _bookkeeping(column.name, known, low, high)):
        return Role(None, reason)
    if standardize or known.dtype.kind == "f":
        mean, spread = _moments(known, low, high)
    else:
        mean, spread = float(known.sum(dtype=np.float64)) / len(known), 1.0
    part = Number(column.name, mean, spread * (len(known) / len(values)) ** 0.5 if standardize else 1.0)
    return Role(
        part, "number", f"{counted(missing, 'missing value')} filled with the mean" if missing else ""
    )


def _moments(values: np.ndarray, low: float, high: float) -> tuple[float, float]:
    """The mean and standard deviation, safe from both cancellation and overflow."""
    centred = values.astype(np.float64)
    size = max(abs(low), abs(high))
    unit = 1.0 if 1e-100 < size < 1e100 else size
    if unit != 1:
        centred /= unit
    mean = centred.sum() / len(centred)
    centred -= mean
    return float(mean * unit), float(np.sqrt(np.einsum("i,i", centred, centred) / len(centred)) * unit)


def _bookkeeping(name: str, values: np.ndarray, low: float, high: float) -> str:
    """Why numbers that count rows, name things or tell the time are no measurement; or nothing."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    names_a_time = not _TIME_WORDS.isdisjoint(words) or not _TIME_ENDINGS.isdisjoint(words[-1:])
    if names_a_time and any(low > 3e8 * unit and high < 4e9 * unit for unit in (1, 1e3, 1e6, 1e9)):
        return "date"
    if values.dtype.kind == "b" or (
        values.dtype.kind == "f" and (np.floor(values[:1000]) < values[:1000]).any()
    ):
        return ""
    if names_a_time and are_packed_dates(values):
        return "date"
    are_days = low > 20_000 and high < 60_000  # as a spreadsheet counts them, from 1954 to 2064
    if are_days and not _DATE_WORDS.isdisjoint([*words[:1], *words[-1:]]) and "to" not in words:
        return "date"
    # Most steps, not all: numbering may skip rows, or start again for each file or group.
    steps = np.diff(values[:1000])
    if high - low + 1 >= _ENOUGH_ROWS and np.count_nonzero(steps == 1) > 0.8 * len(steps):
        return "row number"
    if len(values) >= 5 * _ENOUGH_ROWS and high - low + 1 == len(values) == len(np.unique(values)):
        return "row number"
    return "id" if _ID_NAME.fullmatch(name) and high - low > 1 else ""


def _category(column: Column, named: bool) -> Role:
    codes, texts = column.words
    rows = len(codes)
    if not named:
        known = ~among(texts, (*UNKNOWN, *column.settings.missing))
        counts = np.bincount(codes, minlength=len(texts))[known]
        present, sample = int(counts.sum()), texts.slice(0, 1000)
        if 2 * present < rows:
            return Role(None, "mostly empty")
        if looks_like_dates(sample).sum() > known[:1000].sum() / 2:
            return Role(None, "date")
        varied = len(counts) == present or (present >= _ENOUGH_ROWS and 2 * len(counts) > present)
        if len(counts) > 1 and (varied or counts[counts >= RARE_SHARE * rows].sum() < 0.2 * present):
            wordy = to_numpy(pc.count_substring(sample, " ")).mean() >= 2
            reason = "id" if varied else "too many levels"
            return Role(None, "free text" if wordy else reason, f"{len(counts):,} different values")
    codes, levels = levels_of(column)
    counts = np.bincount(codes)
    ranked = sorted(range(len(levels)), key=lambda level: (-counts[level], levels[level]))
    least = 1 if named and len(levels) <= MAX_LEVELS else max(RARE_SHARE * rows, 2)
    kept = [level for level in ranked if counts[level] >= least][:MAX_LEVELS] or ranked[:MAX_LEVELS]
    common = [levels[level] for level in kept]
    covered = set(map(loosely, common))
    rare = {loosely(levels[level]): levels[level] for level in ranked[len(kept) :]}
    pool = [level for spelling, level in rare.items() if spelling not in covered]
    if len(pool) == 1:  # a pool of one would only hide its name
        common.append(pool.pop())
    if len(common) == 1 and not pool:
        return Role(None, "constant")
    detail = f"{len(common)} levels" + f", and {len(pool):,} rare ones pooled" * bool(pool)
    return Role(Category(column.name, common, bool(pool)), "category", detail)
