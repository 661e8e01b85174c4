"""CSV and its kin, a block at a time on all cores.

Arrow parses a block whose every line is one full row. Any other block goes to Python's `csv`, which is slower
but knows line numbers and forgives stray blank lines and padding.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from x2vec.compute.arrow import to_numpy
from x2vec.compute.spill import budget
from x2vec.compute.threads import in_threads, spans, thread_count
from x2vec.core.errors import DataError
from x2vec.data.sources import display_name, open_text, plain_suffix
from x2vec.data.tables.batch import Batch, Chooser, check_width, text_cells
from x2vec.data.tables.layout import DELIMITERS, Layout, Row, filled, find_delimiter, find_layout
from x2vec.data.tables.numbers import marks_shown
from x2vec.data.tables.records import BLOCK, MAX_RECORD, Dialect, blocks, split_lines, split_rows
from x2vec.data.tables.settings import TableSettings
from x2vec.data.tables.small_numbers import parse_small_numbers

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 20_000
_INTEGER = re.compile(r"(-?[1-9][0-9]{0,17}|0)?")
_BYTES = {"", *map(str, range(256))}
_MANY_COLUMNS = 60
# A thread takes about 15 blocks' worth of memory, with those read ahead, and may use a fifth of its share.
_BLOCKS_HELD = 75
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*[\r\n]', re.IGNORECASE)


def read_head(stream: TextIO, settings: TableSettings, origin: str) -> tuple[list[str], str | None]:
    """The first whole lines of `stream`, and the delimiter that the settings or a `sep=` line name."""
    lines: list[str] = []
    size = 0
    skipped = (settings.header_row or 1) - 1
    while len(lines) < skipped + 5 or (len(lines) < skipped + _SAMPLE_ROWS and size < BLOCK // 64):
        if not (line := stream.readline(MAX_RECORD)):
            break
        if len(line) == MAX_RECORD:
            raise DataError(f"{origin} has a row of more than {MAX_RECORD >> 20} MB. It may not be a table.")
        lines.append(line)
        size += len(line)
    if lines and lines[0].count("\0") > len(lines[0]) // 4:
        raise DataError(f"{origin} is not a text table. If it is UTF-16, add --encoding utf-16-le.")
    named = _SEP_LINE.match(lines[0]) if lines else None
    if named:
        lines[0] = "\n"
    return lines, settings.delimiter or (named[1] if named else None)


def read_delimited(path: Path, settings: TableSettings, choose: Chooser) -> Iterator[Batch]:
    origin = display_name(path)
    with open_text(path, settings.encoding, newline="") as stream:
        lines, delimiter = read_head(stream, settings, origin)
        skipped = (settings.header_row or 1) - 1

        def sample(delimiter: str) -> list[Row]:
            dialect = Dialect(origin, delimiter, settings.quotes)
            return list(split_rows(lines[skipped:], skipped + 1, dialect, check=False))

        delimiter = delimiter or find_delimiter(sample) or _fallback_delimiter(lines[skipped:], path)
        dialect = Dialect(origin, delimiter, settings.quotes)
        layout = find_layout(sample(delimiter), settings, origin)
        parser = _Parser(dialect, layout, choose(origin, layout.names), lines)

        def numbered() -> Iterator[tuple[bytes, range]]:
            line = layout.first_line
            for block in blocks("".join(lines[line - 1 :]), stream, dialect, _block_scale(len(layout.names))):
                data = block.encode()
                count = _count_lines(data)
                yield data, range(line, line + count)
                line += count

        yield parser.carefully(b"", range(0))  # so that a file with no rows still has columns
        yield from in_threads(lambda job: parser.parse(*job), numbered())


def _block_scale(width: int) -> float:
    """Small blocks for a small budget. But each column of each block costs time and memory of its own."""
    allowed = min(budget() / (_BLOCKS_HELD * thread_count() * BLOCK), 1)
    return max(allowed, min(width / 2500, 3), 1 / 8)


def _fallback_delimiter(lines: list[str], path: Path) -> str:
    """For one column, or rows that agree on no width: go by the first line, then by the suffix."""
    first = next(filter(str.strip, lines), "")
    return max(("\t" if plain_suffix(path) == ".tsv" else ",", *DELIMITERS), key=first.count)


def _count_lines(data: bytes) -> int:
    raw = np.frombuffer(data, np.uint8)
    count = sum(int(np.count_nonzero(raw[span] == 10)) for span in spans(len(raw), 1 << 20))
    count += data[-1] not in b"\r\n"
    if b"\r" in data:
        count += int(np.count_nonzero((raw[:-1] == 13) & (raw[1:] != 10))) + (data[-1] == 13)
    return count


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


class _Parser:
    def __init__(self, dialect: Dialect, layout: Layout, wanted: list[str], head: list[str]) -> None:
        self.dialect, self.names, self.wanted = dialect, layout.names, wanted
        # Files that were joined with `cat` repeat their header.
        self.header = layout.header[1] if layout.header else None
        self.header_start = head[layout.header[0] - 1].strip().encode()[:64] if layout.header else None
        rows = [cells for _, cells in islice(layout.data, _SAMPLE_CELLS // len(self.names) + 5)]
        # Semicolons are the delimiter of countries that write 1.234 for a thousand and more.
        self.marks = marks_shown(cell for cells in rows for cell in cells) or "?" * (dialect.delimiter == ";")
        self.options = csv.ParseOptions(
            delimiter=dialect.delimiter,
            quote_char='"' if dialect.quotes else False,
            newlines_in_values=True,
            ignore_empty_lines=False,
        )
        text = dict.fromkeys(self.names, pa.large_string())
        self.everything = csv.ConvertOptions(column_types=text, check_utf8=False)
        self.as_text = csv.ConvertOptions(column_types=text, include_columns=wanted, check_utf8=False)
        samples = dict(zip(self.names, zip(*rows, strict=False), strict=False))
        integers = {
            name: pa.int64()
            for name in wanted
            if any(cells := samples.get(name, ())) and all(map(_INTEGER.fullmatch, cells))
        }
        # Many columns of bytes, such as pixels, take an eighth of the memory and of the store as such.
        small = {name: pa.uint8() for name in integers if _BYTES.issuperset(samples[name])}
        small = small if len(small) > _MANY_COLUMNS else {}
        self.as_integers = [
            csv.ConvertOptions(
                column_types=text | types, include_columns=wanted, null_values=[""], check_utf8=False
            )
            for types in [integers | small] * bool(small) + [integers] * bool(integers)
        ]
        self.small = [name in small for name in self.names] if len(small) > 0.75 * len(self.names) else []

    def parse(self, data: bytes, lines: range) -> Batch:
        if self._repeats_header(data):
            return self.carefully(data, lines)
        if self.small and not (self.dialect.quotes and b'"' in data):
            places = {name: at for at, name in enumerate(self.names)}
            wanted = [places[name] for name in self.wanted]
            if columns := parse_small_numbers(data, len(lines), self.dialect.delimiter, self.small, wanted):
                cells = pa.Table.from_arrays(columns, self.wanted)
                return Batch(cells, self.dialect.origin, lines, marks=self.marks)
        conversions = [
            *(self.as_integers if self.as_integers and _plain_integers(data) else ()),
            self.as_text,
        ]
        attempts = (self._arrow(data, conversion) for conversion in conversions)
        cells = next((attempt for attempt in attempts if attempt is not None), None)
        if cells is None or len(cells) != len(lines) or self._misquoted(data, cells):
            return self.carefully(data, lines)
        empty = _empty_rows(cells)
        if empty.any() and len(self.wanted) < len(self.names):
            empty = _empty_rows(self._arrow(data, self.everything))
        if empty.any():
            kept = np.flatnonzero(~empty)
            return Batch(cells.take(kept), self.dialect.origin, kept + lines.start, marks=self.marks)
        return Batch(cells, self.dialect.origin, lines, marks=self.marks)

    def _repeats_header(self, data: bytes) -> bool:
        """Each search is far faster than the next, and nearly always settles it."""
        start = self.header_start
        if not start or not all(byte in data for byte in set(start)) or start not in data:
            return False
        return bool(re.search(rb"(?:^|[\r\n\xbf])" + re.escape(start), data))

    def _is_header(self, cells: list[str]) -> bool:
        if not self.header or cells[-1].strip() != self.header[-1]:
            return False
        return [cell.strip('\ufeff" \t') for cell in cells] == self.header

    def _misquoted(self, data: bytes, cells: pa.Table) -> bool:
        """Arrow takes a quote after a space as text, and lets the last line leave one open."""
        if not self.dialect.quotes or b'"' not in data:
            return False
        if data.count(b'"', data.rfind(b"\n", 0, -1) + 1) % 2:
            return True
        texts = (column for column in cells.itercolumns() if not pa.types.is_integer(column.type))
        padded = (column for column in texts if to_numpy(pc.starts_with(column, " ")).any())
        return any(to_numpy(pc.starts_with(pc.ascii_ltrim(column, " "), '"')).any() for column in padded)

    def _arrow(self, data: bytes, conversion: csv.ConvertOptions) -> pa.Table | None:
        reading = csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=self.names)
        with suppress(pa.ArrowInvalid):
            return csv.read_csv(pa.BufferReader(data), reading, self.options, conversion)
        return None

    def carefully(self, data: bytes, lines: range) -> Batch:
        width, origin = len(self.names), self.dialect.origin
        starts, rows = [], []
        for line, cells in split_rows(split_lines(data.decode()), lines.start, self.dialect):
            if not filled(cells) or self._is_header(cells):
                continue
            if len(cells) < width or filled(cells[width:]):
                check_width(len(cells), origin)
                raise DataError(
                    f"Line {line:,} of {origin} has {len(cells):,} field{'s' * (len(cells) > 1)}, "
                    f"but the table has {width:,} column{'s' * (width > 1)}. "
                    "Mend the line, or check --delimiter and --header-row."
                )
            starts.append(line)
            rows.append(cells)
        columns = dict(zip(self.names, zip(*rows, strict=False), strict=False))
        cells = text_cells(self.wanted, (columns.get(name, ()) for name in self.wanted))
        return Batch(cells, origin, np.array(starts, np.int64), marks=self.marks)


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
