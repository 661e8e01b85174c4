"""The rows of a stream as they arrive: delimited text or JSON lines, without waiting for a block to fill."""

import codecs
import json
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts
from x2vec.core.errors import DataError, UsageError, listed
from x2vec.core.progress import notice
from x2vec.data.sources import STDIN, decoding, display_name
from x2vec.data.tables.batch import cell_text, column_names, folded
from x2vec.data.tables.numbers import marks_shown
from x2vec.data.tables.read import TOTAL_LABEL
from x2vec.data.tables.records import MAX_RECORD, Dialect, filled, split_lines
from x2vec.data.tables.settings import TableSettings
from x2vec.data.tables.sniffer import Shape, sniff
from x2vec.data.tables.table import Places, Stretch, Table

_ORIGIN = display_name(STDIN)
_READ = 1 << 20
_TITLE_LINES = 20


class Record(NamedTuple):
    number: int  # among the rows, from 0
    line: int
    cells: list[str]
    fault: str = ""


class _Line(NamedTuple):
    cells: list[str] | None = None
    fault: str = ""
    says_total: bool = False


class Arrivals:
    """Iterating gives the rows that have come since the last time, as soon as there are any.

    The header is the first line that names the columns `needed`. Of the others, only the `optional` are kept.
    """

    def __init__(
        self, stream: BinaryIO, settings: TableSettings, needed: Sequence[str], optional: Sequence[str] = ()
    ) -> None:
        if settings.rows or settings.sheet or settings.header_row:
            raise UsageError("--rows, --sheet and --header-row are for files, not for rows as they arrive.")
        self._stream, self._settings, self._needed, self._optional = stream, settings, needed, optional
        self._waiting: deque[str] = deque()
        self._line, self._marks = 0, ""
        self._names = list(needed)
        self._sums, self._summed = np.zeros(len(needed)), -1  # of the rows up to this number

    def _lines(self) -> Iterator[str]:
        decoder, rest, data = codecs.getincrementaldecoder(self._settings.encoding)(), "", b" "
        after_return = False
        while data:
            data = self._stream.read1(_READ)  # type: ignore[attr-defined]
            with decoding(STDIN, self._settings.encoding):
                text = decoder.decode(data, not data)
            # A line that ends in "\r" goes out at once, so its "\n" may open the next piece.
            lines = split_lines(rest + (text.removeprefix("\n") if after_return else text))
            after_return = text.endswith("\r")
            rest = lines.pop() if data and lines and not lines[-1].endswith(("\n", "\r")) else ""
            if len(rest) > MAX_RECORD:
                raise DataError(f"{_ORIGIN} has a row of more than {MAX_RECORD >> 20} MB.")
            self._waiting += lines
            while self._waiting:
                self._line += 1
                yield self._waiting.popleft()

    def __iter__(self) -> Iterator[list[Record]]:
        lines = self._lines()
        if not (first := next(filter(str.strip, lines), "")):
            return
        parse = self._objects if first.lstrip().startswith("{") else self._delimited
        batch: list[Record] = []
        number = 0
        for cells, fault, says_total in parse(chain([first], lines)):
            record = Record(number, self._line, cells or [], fault)
            if says_total and batch:
                yield batch  # so that the sums hold every row above
                batch = []
            if says_total and self._adds_up(record):
                notice(f"The row of totals on line {record.line:,} of {_ORIGIN} was left out.")
            elif fault or cells is not None:
                batch.append(record)
                number += 1
            if batch and not self._waiting:
                yield batch
                batch = []
        if batch:
            yield batch

    def _adds_up(self, record: Record) -> bool:
        last = self._numbers(self._table([record]))[:, 0]
        return record.number > 1 and bool((np.isclose(self._sums, last, rtol=1e-4) & (last != 0)).any())

    def _numbers(self, table: Table) -> np.ndarray:
        return np.array([each.as_numbers.values[each.words[0]] for each in map(table.column, self._needed)])

    def _keep(self, names: Sequence[str]) -> None:
        present = set(map(folded, names))
        self._names = list(
            dict.fromkeys([*self._needed, *(n for n in self._optional if folded(n) in present)])
        )

    def _objects(self, lines: Iterator[str]) -> Iterator[_Line]:
        first = True
        for line in lines:
            try:
                cells = {folded(name): cell_text(value) for name, value in json.loads(line).items()}
            except (ValueError, AttributeError, RecursionError):
                fault = f"Line {self._line:,} of {_ORIGIN} is not a JSON object."
                yield _Line(fault=fault * bool(line.strip()))
                continue
            if first:
                self._keep(list(cells))
                first = False
            if not cells.keys() & set(map(folded, self._needed)):
                fault = f"Line {self._line:,} of {_ORIGIN} has none of the fields {listed(self._needed, 5)}."
                yield _Line(fault=fault)
            else:
                yield _Line(
                    [cells.get(folded(name), "").encode(errors="replace").decode() for name in self._names]
                )

    def _delimited(self, lines: Iterator[str]) -> Iterator[_Line]:
        dialect, names, lines = self._header(lines)
        self._keep(names)
        self._marks = marks_shown((), dialect.delimiter)
        places = {folded(name): at for at, name in enumerate(names)}
        picks, width = [places[folded(name)] for name in self._names], len(names)
        for cells in dialect.reader(lines):
            if not filled(cells):
                yield _Line()
            elif len(cells) < width or filled(cells[width:]):
                counts = f"should have {width:,} fields, and has {len(cells):,}"
                yield _Line(fault=f"Line {self._line:,} of {_ORIGIN} {counts}.")
            else:
                yield _Line(
                    [cells[at] for at in picks], "", any(map(TOTAL_LABEL.fullmatch, map(str.strip, cells)))
                )

    def _header(self, lines: Iterator[str]) -> tuple[Dialect, list[str], Iterator[str]]:
        """How the rows are split, the names of their columns, and the lines from the first row on."""
        settings, wanted = self._settings, set(map(folded, self._needed))
        for _, line in zip(range(_TITLE_LINES), lines, strict=False):
            dialect, rows = sniff([line], settings, _ORIGIN, Shape.TABLE)
            cells = rows[0].cells
            named, unnamed = (column_names(each, _ORIGIN) for each in (cells, [""] * len(cells)))
            if settings.header and wanted <= set(map(folded, named)):
                return dialect, named, lines
            if wanted <= set(unnamed):
                return dialect, unnamed, chain([line], lines)
            absent = [name for name in self._needed if folded(name) not in map(folded, named)]
            if len(cells) > 1 and 2 * len(absent) <= len(wanted):
                raise DataError(f"The header of {_ORIGIN} lacks the columns {listed(absent, 8)}.")
        raise DataError(f"{_ORIGIN} should start with a header that names {listed(self._needed, 8)}.")

    def table(self, records: Sequence[Record]) -> Table:
        """Some of the rows that have arrived. One that could not be split is an error."""
        if fault := next((record.fault for record in records if record.fault), None):
            raise DataError(fault)
        table = self._table(records)
        self._sums += np.nansum(self._numbers(table)[:, table.row_numbers > self._summed], axis=1)
        self._summed = max(self._summed, records[-1].number)
        return table

    def _table(self, records: Sequence[Record]) -> Table:
        if self._marks in ("", "?"):  # one row that shows the decimal mark settles it for those that follow
            self._marks = (
                marks_shown(cell for record in records[:200] for cell in record.cells) or self._marks
            )
        columns = zip(*(record.cells for record in records), strict=True)
        cells = {
            name: pa.chunked_array([from_texts(column)])
            for name, column in zip(self._names, columns, strict=True)
        }
        stretches = [Stretch(record.number, _ORIGIN, "line", (record.line,)) for record in records]
        places = Places(stretches, np.array([record.number for record in records]))
        return Table(cells, _ORIGIN, self._settings, self._marks, places, len(records))
