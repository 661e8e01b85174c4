"""One column, read on demand as ids, numbers or times. Text is parsed once for each distinct value."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import contiguous, from_texts, to_numpy
from x2vec.compute.threads import spans
from x2vec.core.errors import DataError, quoted
from x2vec.data.tables.batch import cell_text
from x2vec.data.tables.cell_store import CellStore
from x2vec.data.tables.numbers import (
    CODE,
    MISSING,
    UNKNOWN,
    Reading,
    among,
    are_whole,
    has_codes,
    matches,
    parse_numbers,
    parse_plain,
    with_nulls,
)
from x2vec.data.tables.remembered import remembered
from x2vec.data.tables.settings import TableSettings
from x2vec.data.tables.times import DAY, looks_like_dates, parse_times, times_from_numbers
from x2vec.data.tables.zones import is_utc

TEXT = pa.large_string()
_CACHED_ROWS = 1 << 15
# The barcode 4006381333931 from a spreadsheet, and a 19-digit id from a column of floats.
_ROUNDED = r"\d[.,]\d{1,5}E\+[12]\d|\d(?:[.,]\d+)?[eE]\+(?:1[6-9]|2\d)"
_ENDS_IN_ZONE = r"(?i).*:\d\d.*(?:z|[a-z]{3}|[-+]\d\d:?(?:\d\d)?)"
_TRUE, _FALSE = ("true",), ("false",)


def simplified(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """`cells` as one of: text, integers, floats, booleans, dates, or timestamps with any zone but UTC."""
    kind, types = cells.type, pa.types
    if (
        kind == TEXT
        or types.is_integer(kind)
        or types.is_boolean(kind)
        or kind in (pa.float32(), pa.float64())
    ):
        return cells
    if types.is_dictionary(kind):
        values = TEXT if kind.value_type == pa.string_view() else kind.value_type
        return simplified(cells.cast(pa.dictionary(kind.index_type, values)).cast(values))
    if types.is_timestamp(kind):
        microseconds = cells.cast(pa.timestamp("us", kind.tz), safe=False)
        return microseconds.cast(pa.timestamp("us")) if is_utc(kind.tz) else microseconds
    if types.is_decimal(kind):  # its scale is no part of a value: the id 17850.00 is 17850
        return pc.replace_substring_regex(cells.cast(TEXT), r"(\.\d*[1-9])0+$|\.0+$|^(0)E-\d+$", r"\1\2")
    if types.is_date(kind) or types.is_floating(kind):
        return cells.cast(pa.date32() if types.is_date(kind) else pa.float32(), safe=False)
    if types.is_duration(kind):
        return pa.chunked_array([pa.array(_durations(cells))])
    with suppress(pa.ArrowException):
        if not isinstance(kind, pa.BaseExtensionType):
            return cells.cast(TEXT)
    return pa.chunked_array([from_texts([cell_text(value) for value in cells.to_pylist()])])


def _durations(cells: pa.ChunkedArray) -> np.ndarray:
    return to_numpy(cells.cast(pa.int64())) / {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[cells.type.unit]


def as_text(cells: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray | pa.Array:
    """Simplified cells as text. A whole float has neither `.0` nor an exponent, and NaN is blank."""
    if pa.types.is_floating(cells.type):
        values = to_numpy(cells)
        if are_whole(values) and not np.isnan(values).any():
            return pa.array(values.astype(np.int64)).cast(TEXT)
        return from_texts([cell_text(value) for value in values])
    if pa.types.is_timestamp(cells.type):
        texts = pc.replace_substring_regex(cells.cast(TEXT), r"([-+]\d\d)(\d\d)$", r"\1:\2")
        return pc.replace_substring_regex(texts, r"\.0+($|[-+Z])", r"\1")
    return cells.cast(TEXT)


def _encoded(cells: pa.ChunkedArray | pa.Array) -> tuple[np.ndarray, pa.Array]:
    encoded = pc.dictionary_encode(cells, null_encoding="encode")
    chunks = encoded.chunks if isinstance(encoded, pa.ChunkedArray) else [encoded]
    if not chunks:
        return np.empty(0, np.int32), pa.nulls(0, cells.type)
    return np.concatenate([to_numpy(chunk.indices) for chunk in chunks]), chunks[-1].dictionary


def _merged(codes: np.ndarray, texts: pa.Array) -> tuple[np.ndarray, pa.Array]:
    new_codes, distinct = _encoded(texts)
    return (codes, texts) if len(distinct) == len(texts) else (new_codes[codes], distinct)


class Column:
    def __init__(
        self,
        name: str,
        cells: pa.ChunkedArray,
        settings: TableSettings,
        marks: str,
        place: Callable[[int], str],
        sources: Callable[[], np.ndarray] | None = None,
        cell_store: CellStore | None = None,
    ) -> None:
        self.keep = (cell_store or CellStore()).keep  # for whatever is as long as the column, and lasts
        self._sources = sources  # gives a number for each row's file
        self.name, self.settings, self.marks, self.place = name, settings, marks, place
        self._was_zoned = getattr(cells.type, "tz", None) is not None
        simple = simplified(cells)
        self.cells = simple if simple is cells else self.keep(simple)
        kind = self.cells.type
        self.is_text, self.is_time = kind == TEXT, pa.types.is_temporal(kind)

    @remembered
    def words(self) -> tuple[np.ndarray, pa.Array]:
        """Each row's int32 place in the distinct texts, which are trimmed and composed; "" if missing."""
        codes, distinct = _encoded(self.cells)
        texts = as_text(distinct)
        if texts.null_count:
            texts = pc.coalesce(texts, pa.scalar("", pa.large_string()))
        texts = pc.utf8_trim_whitespace(texts)
        if to_numpy(pc.starts_with(texts, '="')).any():  # how exports keep a spreadsheet from making 007 a 7
            texts = pc.replace_substring_regex(texts, r'^="([^"]*)"$', r"\1")
        if not to_numpy(pc.string_is_ascii(texts)).all():
            texts = pc.replace_substring(pc.utf8_normalize(texts, "NFC"), "\u00a0", " ")
        codes, texts = _merged(codes, texts)
        return self.keep(codes), self.keep(texts)

    def codes(self) -> tuple[np.ndarray, pa.Array]:
        """Each row's int32 place in the distinct ids, in order of first appearance, or -1 for a blank."""
        codes, texts = self.words
        # A data frame whose column of ids lacks some writes all the others as 17850.0, or 17850,0.
        if self.is_text and (floated := matches(texts, r"-?\d+[.,]0")).any():
            whole = matches(texts, r"-?(?:0|[1-9]\d*)(?:[.,]0)?") | among(texts, UNKNOWN)
            bare = pc.replace_substring_regex(texts, r"[.,]0$", "")
            if whole.all() and len(bare.unique()) == len(texts):
                texts = bare
            elif whole.all() and self._sources:  # one month's export lacks some, and another's none
                files, plain = self._sources(), ~floated & ~among(texts, UNKNOWN)
                if not len(np.intersect1d(files[floated[codes]], files[plain[codes]])):
                    codes, texts = _merged(codes, bare)
        kept = to_numpy(pc.binary_length(texts)) > 0
        if kept.all():
            return codes, texts
        return np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)[codes], texts.filter(kept)

    def ids(self) -> tuple[np.ndarray, pa.Array]:
        """`codes`, for values that must tell things apart, which they cannot once they have been rounded."""
        codes, texts = self.codes()
        rounded = matches(texts, _ROUNDED) if self.is_text else np.zeros(len(texts), bool)
        if pa.types.is_floating(self.cells.type):
            values = np.abs(to_numpy(self.cells))
            rounded[codes[values >= 2 ** (np.finfo(values.dtype).nmant + 1)]] = True
        if rounded.any():
            row = int(np.argmax(rounded[codes] & (codes >= 0)))
            raise DataError(
                f"Column {quoted(self.name)} has {quoted(texts[int(codes[row])].as_py())} {self.place(row)}: "
                "a spreadsheet or a float has rounded these ids, so different ones look alike. "
                "Keep the column as text or integers."
            )
        return codes, texts

    def text(self) -> pa.Array:
        codes, texts = self.codes()
        return texts.take(pa.array(codes, mask=codes < 0))

    def verbatim(self) -> pa.Array:
        """The `words` of each row, with blanks null. Unlike an id, `17850.0` keeps its ending."""
        codes, texts = self.words
        return texts.take(pa.array(codes, mask=to_numpy(pc.binary_length(texts))[codes] == 0))

    def _missing(self) -> np.ndarray:
        return among(self.words[1], (*MISSING, *self.settings.missing))

    @remembered
    def plain(self) -> np.ndarray | None:
        """The column's numbers, in their own dtype, if they need no interpreting."""
        if self.is_time or (self.settings.missing and self.cells.type != pa.bool_()):
            return None
        if not self.is_text:
            if self.cells.num_chunks > 1:  # so that `values` is a view, not a copy
                self.cells = pa.chunked_array([self.keep(contiguous(self.cells))])
            values = to_numpy(self.cells)
            if values.dtype.kind == "f" and np.isinf(values).any():
                return None
            return self.keep(values) if self.cells.null_count or values.dtype.kind == "b" else values
        parsed = parse_plain(self.cells) if (self.settings.decimal or self.marks) in ("", ".") else None
        return None if parsed is None else self.keep(parsed)

    @remembered
    def as_numbers(self) -> Reading:
        """What the distinct texts of `words` are as numbers."""
        texts, missing = self.words[1], self._missing()
        true, false = among(texts, _TRUE), among(texts, _FALSE)
        if (true | false | missing).all():
            return Reading(np.where(missing, np.nan, true), ~missing, np.zeros(len(texts), bool))
        reading = parse_numbers(texts, missing, self.settings.decimal if self.is_text else ".", self.marks)
        if not self.settings.missing:
            return reading
        codes = [float(word) for word in self.settings.missing if parse_plain(from_texts([word])) is not None]
        good = reading.good & ~np.isin(reading.values, codes)  # -999 also stands for -999.0
        return Reading(np.where(good, reading.values, np.nan), good, reading.bad, reading.advice)

    @remembered
    def as_times(self) -> Reading:
        texts, date_format = self.words[1], self.settings.date_format
        if "%" not in (date_format or "") and not looks_like_dates(texts.slice(0, 100)).any():
            numbers = self.as_numbers
            if numbers.good.any() and not numbers.bad.any():
                return times_from_numbers(numbers.values, date_format)
        return parse_times(texts, self._missing(), date_format)

    def fault(self, reading: Reading, kind: str) -> str:
        """A sentence on the first row that `reading` could not take as a `kind`."""
        codes, texts = self.words
        row = int(np.argmax(reading.bad[codes]))
        where = f"Column {quoted(self.name)} has {quoted(texts[int(codes[row])].as_py())} {self.place(row)}"
        return (
            f"{where}, which is ambiguous. {reading.advice}"
            if reading.advice
            else f"{where}, which is not a {kind}."
        )

    def numbers(self) -> np.ndarray:
        if self.plain is not None:
            return self.plain.astype(np.float64)
        reading = self.as_numbers
        if reading.bad.any():
            advice = (
                "" if reading.advice else " Mend it, or name it with --missing if it stands for no value."
            )
            raise DataError(self.fault(reading, "number") + advice)
        return reading.values[self.words[0]]

    @property
    def zone(self) -> str | None:
        """That of its times, unless it is UTC or they have none."""
        if self.is_text:
            return self.as_times.zone
        return getattr(self.cells.type, "tz", None)

    def times_in(self, zone: str | None) -> pa.Array:
        """`times` with that zone, in which they are if they name none of their own, not even UTC."""
        are_instants = self._was_zoned or not self.is_time  # numbers count from the epoch
        if zone and self.is_text and self.plain is None:
            are_instants = bool(matches(self.words[1], _ENDS_IN_ZONE).any())
        if zone is None or are_instants:
            return self.times().view(pa.timestamp("us", zone))
        return pc.assume_timezone(self.times(), zone, ambiguous="earliest", nonexistent="latest")

    def local_times(self) -> pa.Array:
        """`times` as the column's own clocks show them."""
        return pc.local_timestamp(self.times().view(pa.timestamp("us", self.zone)))

    def times(self) -> pa.Array:
        """`timestamp[us]`: in UTC where the column has a `zone`, and otherwise as written."""
        if self.is_time:
            return contiguous(self.cells.cast(pa.timestamp("us")))
        if not self.is_text and self.plain is not None and "%" not in (self.settings.date_format or ""):
            reading = times_from_numbers(self.numbers(), self.settings.date_format)
            if not reading.bad.any():
                return pa.array(reading.values, mask=~reading.good).view(pa.timestamp("us"))
        reading, codes = self.as_times, self.words[0]
        if reading.bad.any():
            advice = "" if reading.advice else " Mend it, or give the dates' pattern with --date-format."
            raise DataError(self.fault(reading, "date") + advice)
        return pa.array(reading.values[codes], mask=~reading.good[codes]).view(pa.timestamp("us"))

    @remembered
    def has_codes(self) -> bool:
        """Whether the text has digits that mean more than their value."""
        if not self.is_text:
            return False
        if self.plain is None:
            return bool(matches(self.words[1], CODE).any())
        runs = spans(len(self.cells), _CACHED_ROWS)
        return any(has_codes(self.cells[run], self.plain[run]) for run in runs)

    def typed(self) -> pa.Array | pa.ChunkedArray:
        """Numbers, booleans or dates if every value is one and none loses by it; otherwise text."""
        if not self.is_text and (self.plain is not None or not self.settings.missing or self.is_time):
            if not pa.types.is_floating(self.cells.type):
                return self.cells
            return with_nulls(self.keep(to_numpy(self.cells)) if self.plain is None else self.plain)
        if self.plain is not None and not self.has_codes and not are_whole(self.plain):
            return with_nulls(self.plain)
        return self.keep(self._converted())

    def _converted(self) -> pa.Array:
        if self.plain is not None or (self.as_numbers.good.any() and not self.as_numbers.bad.any()):
            return self._typed_numbers()
        texts = self.words[1]
        if looks_like_dates(texts.slice(0, 100)).any() or "%" in (self.settings.date_format or ""):
            reading = self.as_times
            if reading.good.any() and not reading.bad.any():
                if reading.zone is None and not (reading.values[reading.good] % DAY).any():
                    return self.times().cast(pa.date32())
                return self.times().view(pa.timestamp("us", reading.zone))
        return self.mixed_text()

    def mixed_text(self) -> pa.Array:
        """Where a few words keep a column of numbers as text, filters must still read 1,5 and $1,200."""
        (codes, texts), reading = self.words, self.as_numbers
        if not self.is_text or reading.advice or not reading.good.any():
            return self.text()
        respelt = reading.good & ~matches(texts, r"[-+]?\d+|(?i:true|false)")
        if not respelt.any() or self.has_codes or reading.good[codes].sum() <= reading.bad[codes].sum():
            return self.text()
        spellings = texts.to_pylist()
        for at, value in zip(np.flatnonzero(respelt).tolist(), reading.values[respelt].tolist(), strict=True):
            with suppress(ValueError):
                if float(spellings[at]) == value:
                    continue
            spellings[at] = cell_text(value)
        return from_texts([text or None for text in spellings]).take(codes)

    def _typed_numbers(self) -> pa.Array:
        if self.has_codes:
            text = self.text()
            with suppress(pa.ArrowInvalid):
                if (integers := text.cast(pa.int64())).cast(TEXT).equals(text):
                    return integers
            return text
        values = self.numbers()
        present = ~np.isnan(values)
        if self.plain is None and among(self.words[1], _TRUE + _FALSE).any():
            return pa.array(values == 1, mask=~present)
        if are_whole(values):
            return pa.array(np.where(present, values, 0).astype(np.int64), mask=~present)
        return pa.array(values, mask=~present)
