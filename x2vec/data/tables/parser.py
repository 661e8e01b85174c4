"""The one parser of a block of delimited text: into rows of any length, or into columns."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from x2vec.compute.arrow import from_texts, to_numpy
from x2vec.compute.threads import spans
from x2vec.core.errors import DataError, counted, quoted
from x2vec.data.tables.batch import Batch, check_width
from x2vec.data.tables.numbers import marks_shown
from x2vec.data.tables.records import Block, Dialect, Row, filled, split_lines, split_rows

_SAMPLE_CELLS = 20_000
_MANY_COLUMNS, _SHORT_DIGITS = 60, 4
_INTEGER = re.compile(r"(-?[1-9][0-9]{0,17}|0)?")


class Rows(NamedTuple):
    cells: pa.Array  # a list of texts for each row that is not empty
    lines: np.ndarray  # where each starts


def as_lists(rows: Sequence[Sequence[str]]) -> pa.Array:
    return pa.array(rows, pa.large_list(pa.large_string()))


def parse_rows(block: Block, dialect: Dialect) -> Rows:
    text, delimiter = block.text, dialect.delimiter
    if dialect.quotes and '"' in text:
        rows = [row for row in split_rows(split_lines(text), block.lines.start, dialect) if filled(row.cells)]
        return Rows(as_lists([row.cells for row in rows]), np.array([row.line for row in rows], np.int64))
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    lines = pc.split_pattern(from_texts([text]), "\n").flatten()
    bare = pc.utf8_trim(lines, " \t\u00a0" + delimiter)
    kept = to_numpy(pc.binary_length(bare)) > 0
    if delimiter == " ":
        cells = pc.ascii_split_whitespace(bare.filter(kept))
    else:
        cells = pc.split_pattern(lines.filter(kept), delimiter)
    return Rows(cells, np.flatnonzero(kept) + block.lines.start)


class TableParser:
    """Arrow's reader takes a block whose every line is one full row, and `parse_rows` any other.

    Columns that hold only integers in the `sample` are parsed as such, where that loses nothing.
    """

    def __init__(
        self,
        dialect: Dialect,
        names: list[str],
        wanted: list[str],
        sample: list[Row],
        header: list[str] | None = None,
    ) -> None:
        """Rows that equal `header` are left out, as files that were joined with `cat` repeat theirs."""
        self._dialect, self._names, self._wanted, self._header = dialect, names, wanted, header
        rows = [cells for _, cells in islice(sample, _SAMPLE_CELLS // len(names) + 5)]
        self._marks = marks_shown((cell for cells in rows for cell in cells), dialect.delimiter)
        self._options = csv.ParseOptions(
            delimiter=dialect.delimiter,
            quote_char='"' if dialect.quotes else False,
            newlines_in_values=True,
            ignore_empty_lines=False,
        )
        text = dict.fromkeys(names, pa.large_string())
        self._everything = csv.ConvertOptions(column_types=text, check_utf8=False)
        self._as_text = csv.ConvertOptions(column_types=text, include_columns=wanted, check_utf8=False)
        samples = dict(zip(names, zip(*rows, strict=False), strict=False))
        integers = {
            name: pa.int64()
            for name in wanted
            if any(cells := samples.get(name, ())) and all(map(_INTEGER.fullmatch, cells))
        }
        # A wide table of counts, ratings or pixels takes a quarter of the memory and of the store as int16.
        short = {name: pa.int16() for name in integers if max(map(len, samples[name])) <= _SHORT_DIGITS}
        attempts = [integers | short] if len(short) > _MANY_COLUMNS else []
        self._as_integers = [
            csv.ConvertOptions(
                column_types=text | types, include_columns=wanted, null_values=[""], check_utf8=False
            )
            for types in ([*attempts, integers] if integers else [])
        ]

    def parse(self, block: Block) -> Batch:
        cells, lines = self._by_arrow(block) or self._by_rows(block)
        return Batch(cells, self._dialect.origin, lines, marks=self._marks)

    def _by_arrow(self, block: Block) -> tuple[pa.Table, range | np.ndarray] | None:
        data, cells = block.text.encode(), None
        if not data or self._dialect.delimiter == " " or self._may_repeat_header(data):
            return None
        conversions = self._as_integers if self._as_integers and _plain_integers(data) else []
        for conversion in *conversions, self._as_text:
            if (cells := self._read(data, conversion)) is not None:
                break
        if cells is None or len(cells) != len(block.lines) or self._misquoted(data, cells):
            return None
        empty = _empty_rows(cells)
        if empty.any() and len(self._wanted) < len(self._names):
            empty = _empty_rows(self._read(data, self._everything))
        if not empty.any():
            return cells, block.lines
        return cells.filter(~empty), np.flatnonzero(~empty) + block.lines.start

    def _read(self, data: bytes, conversion: csv.ConvertOptions) -> pa.Table | None:
        reading = csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=self._names)
        with suppress(pa.ArrowInvalid):
            return csv.read_csv(pa.BufferReader(data), reading, self._options, conversion)
        return None

    def _may_repeat_header(self, data: bytes) -> bool:
        """Each search is far faster than the next, and nearly always settles it."""
        name = max(self._header or [""], key=len).encode()
        if not name or not all(byte in data for byte in set(name)) or name not in data:
            return False
        first = re.escape((self._header or [""])[0].encode())
        return bool(re.search(rb'(?:^|[\r\n\xbf])[ "]*' + first, data))

    def _misquoted(self, data: bytes, cells: pa.Table) -> bool:
        """Arrow takes a quote after a space as text, and lets the last line leave one open."""
        if not self._dialect.quotes or b'"' not in data:
            return False
        if data.count(b'"', data.rfind(b"\n", 0, -1) + 1) % 2:
            return True
        texts = (column for column in cells.itercolumns() if not pa.types.is_integer(column.type))
        padded = (column for column in texts if to_numpy(pc.starts_with(column, " ")).any())
        return any(to_numpy(pc.starts_with(pc.ascii_ltrim(column, " "), '"')).any() for column in padded)

    def _by_rows(self, block: Block) -> tuple[pa.Table, np.ndarray]:
        cells, lines = parse_rows(block, self._dialect)
        width, offsets = len(self._names), to_numpy(cells.offsets)
        lengths = np.diff(offsets)
        for row in np.flatnonzero(lengths != width).tolist():
            self._check_width(cells[row].as_py(), lines[row])
        starts, kept = offsets[:-1], np.ones(len(lines), bool)
        if self._header:
            lasts = pc.utf8_trim_whitespace(cells.values.take(starts + width - 1))
            for row in np.flatnonzero(to_numpy(pc.equal(lasts, self._header[-1]))).tolist():
                kept[row] = [cell.strip('\ufeff" \t') for cell in cells[row].as_py()] != self._header
        places = {name: at for at, name in enumerate(self._names)}
        columns = [cells.values.take(starts[kept] + places[name]) for name in self._wanted]
        return pa.table(columns, self._wanted), lines[kept]

    def _check_width(self, cells: list[str], line: int) -> None:
        width, origin = len(self._names), self._dialect.origin
        extra = "".join(cells[width:]).strip()
        if len(cells) < width or (extra and not (self._dialect.comments and extra.startswith("#"))):
            check_width(len(cells), origin)
            raise DataError(
                f"Line {line:,} of {origin} has {counted(len(cells), 'field')}, "
                f"{quoted(', '.join(cells), 40)}, but the others have {width:,}. "
                "Mend the line, or check --delimiter and --header-row."
            )


def _plain_integers(data: bytes) -> bool:
    """Whether parsing as integers loses nothing: there is no 007, +7 or 0x7 anywhere in the block."""
    if b"+" in data or (b"x" in data and b"0x" in data) or (b"X" in data and b"0X" in data):
        return False
    raw = np.frombuffer(data, np.uint8)
    for span in spans(len(raw), 1 << 17):
        part = raw[max(span.start - 2, 0) : span.stop]
        digit = part - 48 < 10
        padded = (part[1:-1] == 48) & digit[2:]
        if (padded > (digit[:-2] | (part[:-2] == 46))).any():
            return False
    return not re.match(rb"0[0-9]", data)


def _empty_rows(cells: pa.Table) -> np.ndarray:
    empty = np.ones(len(cells), bool)
    for column in cells.itercolumns():
        if pa.types.is_integer(column.type):
            empty &= to_numpy(column.is_null())
        else:
            empty &= (to_numpy(pc.binary_length(column)) == 0) | to_numpy(pc.utf8_is_space(column))
        if not empty.any():
            break
    return empty
