"""Numbers as people write them: either decimal mark, thousands separators, signs and units."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import from_texts, text_buffers, to_numpy

UNKNOWN = ("", "na", "n/a", "#n/a", "<na>", "?", "nan", "nat", "null", "\\n")  # in a column of any kind
MISSING = (*UNKNOWN, "none", "-", "--", "–", "—", ".", "n.a.", "-nan")  # among numbers and dates

# Made once: for a short column, making a function's options takes longer than running it.
_USUAL_MISSING = pc.SetLookupOptions(from_texts(["", "NA", "N/A", "?", "null", "NULL"]))
_LOOKED_UP = 2000  # for fewer texts in a row, looking each up is faster than scanning their bytes
_TO_FLOAT = pc.CastOptions.safe(pa.float64())
_NAN = pa.scalar("nan", pa.large_string())
# Digits that a float would not give back: 007, phone numbers, long ids.
CODE = r"-?0\d.*|\+\d{7,}|-?\d{16,}(?:\.0)?"
_SPACES = " \u00a0\u202f\u2009"
_GAPS = _SPACES + "'\u2019"


def _spelling(mark: str, other: str) -> str:
    groups = (
        rf"[1-9]\d{{0,2}}(?:[{other}{_GAPS}]\d{{3}})+|[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}}"  # or lakhs
    )
    return rf"[-+]?(?:(?:{groups})(?:[{mark}]\d*)?|(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?)"


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
_CURRENCY = "[$€£¥₹]"
_UNIT = rf"[{_SPACES}]?(?:{_CURRENCY}|%)|[{_SPACES}][\pL°][\pL/²³]{{0,7}}"
_SIGNS = [(r"^\((.*)\)$", r"-\1"), (r"^(.*\d)-$", r"-\1"), ("^[\u2212\u2013]", "-")]


@dataclass(frozen=True)
class Reading:
    """What each of some distinct texts means."""

    values: np.ndarray  # float64 with NaN, or int64 microseconds, where `good`
    good: np.ndarray  # bool
    bad: np.ndarray  # bool: neither good nor missing
    advice: str = ""  # set when the bad values are ambiguous rather than wrong
    zone: str | None = None  # of times, unless that is UTC or they have none


def matches(texts: pa.Array | pa.ChunkedArray, pattern: str) -> np.ndarray:
    return to_numpy(pc.match_substring_regex(texts, f"^(?:{pattern})$"), False)


def among(texts: pa.Array, words: Iterable[str]) -> np.ndarray:
    """Which of `texts` are one of `words`, in any case."""
    return to_numpy(pc.is_in(pc.utf8_lower(texts), from_texts([word.strip().lower() for word in words])))


def marks_shown(cells: Iterable[str], delimiter: str = "") -> str:
    """The decimal mark that most of these cells prove, if any does: 1,5 proves one and 1,500 does not."""
    point, comma = (re.compile(spelling).fullmatch for spelling in _SPELLINGS.values())
    texts = [cell.strip() for cell in set(cells) if "." in cell or "," in cell]
    votes = sum(bool(point(text)) - bool(comma(text)) for text in texts[:5000])
    if votes == 0:  # semicolons are the delimiter of countries that write 1.234 for a thousand and more
        return "?" if delimiter == ";" else ""
    return "." if votes > 0 else ","


def parse_plain(texts: pa.Array | pa.ChunkedArray) -> np.ndarray | None:
    """The quick way, for texts that are all finite numbers such as 1.5 or -2e3, or missing."""
    with suppress(pa.ArrowInvalid):
        if len(texts) > 4096:  # failing is slow, so fail early
            _floats(texts.slice(0, 64))
        values = _floats(texts)
        finite = np.isfinite(values)
        return (
            values
            if (finite.all() and len(values)) or (finite.any() and not np.isinf(values).any())
            else None
        )
    return None


def _may_have_gaps(texts: pa.Array) -> bool:
    """Each usual mark of a missing value is empty, or has a character that comes after the digits."""
    data, offsets = text_buffers(texts)
    return bool(data.max(initial=0) > ord("9") or (offsets[1:] == offsets[:-1]).any())


def _floats(texts: pa.Array | pa.ChunkedArray) -> np.ndarray:
    chunks = texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]
    if len(texts) < _LOOKED_UP * len(chunks) or any(map(_may_have_gaps, chunks)):
        is_missing = pc.call_function("is_in", [texts], _USUAL_MISSING)
        if to_numpy(is_missing).any():
            texts = pc.if_else(is_missing, _NAN, texts.cast(_NAN.type))
    return to_numpy(pc.call_function("cast", [texts], _TO_FLOAT))


def has_codes(texts: pa.ChunkedArray, numbers: np.ndarray) -> bool:
    """Whether any of `texts`, which spell `numbers`, is a `CODE`. The slow pattern sees suspects only."""
    data, offsets = text_buffers(texts)
    if not len(data):
        return False
    first = data.take(offsets[:-1], mode="clip")
    suspect = (first == ord("+")) | (np.abs(numbers) >= 1e15)
    starts = offsets[:-1] + (first == ord("-"))
    first = data.take(starts, mode="clip")
    starts += 1
    suspect |= (first == ord("0")) & (data.take(starts, mode="clip") != ord(".")) & (starts < offsets[1:])
    return bool(suspect.any() and matches(texts.filter(suspect), CODE).any())


def are_whole(values: np.ndarray) -> bool:
    """Whether every number but NaN is an integer that a float holds exactly."""
    parts = (values[:16], values)
    return not any(((np.floor(part) < part) | (np.abs(part) >= 2**53)).any() for part in parts)


def with_nulls(values: np.ndarray) -> pa.Array:
    """Floats where they lie, and not a copy."""
    is_missing = np.isnan(values)
    return pa.array(values, mask=is_missing)


def parse_numbers(texts: pa.Array, missing: np.ndarray, decimal: str | None, marks: str) -> Reading:
    """Read trimmed `texts`, all with one decimal mark.

    Where only values such as 1,234 or 1.234 show a mark, `marks` decides: it holds the marks that the files
    prove elsewhere, and "?" for a file that gives reason to doubt the point.
    """
    fits = {mark: matches(texts, spelling) & ~missing for mark, spelling in _SPELLINGS.items()}
    odd = ~(missing | fits["."] | fits[","])
    if odd.any() and matches(texts.filter(odd), r"\PL{0,3}\p{Nd}.*").any():
        texts = _undecorated(texts, missing)
        fits = {mark: matches(texts, spelling) & ~missing for mark, spelling in _SPELLINGS.items()}
    points, commas = (fits["."] & ~fits[","]).sum(), (fits[","] & ~fits["."]).sum()
    mark = decimal or ("," if commas > points or (commas == points and marks == ",") else ".")
    good, advice = fits[mark], ""
    if not decimal and marks not in (".", ",") and (not (points or commas) or len(set(marks) - {"?"}) > 1):
        doubtful = good & fits["."] & fits[","] & matches(texts, ".*[.,].*" if marks else ".*,.*")
        if doubtful.any():
            good, advice = good & ~doubtful, 'Say which is the decimal mark, with --decimal "." or ",".'
    plain = texts.filter(good)
    if mark == "," or (values := parse_plain(plain)) is None:
        plain = pc.replace_substring_regex(plain, f"[{'.' if mark == ',' else ','}{_GAPS}]", "")
        values = to_numpy(pc.replace_substring(plain, ",", ".").cast(pa.float64()))
    numbers = np.full(len(texts), np.nan)
    numbers[good] = values
    good = np.isfinite(numbers)
    return Reading(numbers, good, doubtful if advice else ~(good | missing), advice)


def _undecorated(texts: pa.Array, missing: np.ndarray) -> pa.Array:
    """Without accountants' signs, and without the currency or unit if there is only one."""
    for pattern, replacement in _SIGNS:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    number = rf"-?[\d.,{_GAPS}]*\d"
    pattern = rf"^(?P<sign>-?)(?P<before>{_CURRENCY}?)[{_SPACES}]?(?P<number>{number})(?P<after>{_UNIT})?$"
    parts = pc.extract_regex(texts.filter(~missing), pattern).drop_null()
    units = [unit for side in ("before", "after") for unit in parts.field(side).unique().to_pylist() if unit]
    bare = int(((to_numpy(pc.binary_length(parts.field("after")))) == 0).sum())
    # Among bare numbers, "5 million" or "3 approx" is a stray value and not the column's unit.
    if len(units) == 1 and (re.search(_CURRENCY, units[0]) or not bare):
        return pc.replace_substring_regex(texts, pattern, r"\1\3")
    return texts
