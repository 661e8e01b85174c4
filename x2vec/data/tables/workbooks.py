"""Spreadsheets, with their cells as they are shown."""

import html
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts
from x2vec.core.errors import DataError, listed, quoted
from x2vec.data.sources import display_name, plain_suffix, seekable
from x2vec.data.tables.batch import Batch, Chooser, cell_text, folded, readable
from x2vec.data.tables.layout import find_layout
from x2vec.data.tables.numbers import marks_shown
from x2vec.data.tables.records import Row, filled
from x2vec.data.tables.settings import TableSettings
from x2vec.data.tables.sniffer import SAMPLE_ROWS, Shape, below_titles

Place = tuple[int, int]  # a row and a column, from 0
# Three places or more, as 00 is for hours and ages. There may be a locale, a prefix, padding and sections.
_ZEROS = re.compile(
    r'(?:\[[^]]*\])*(?:"(?P<prefix>[^"{}]*)")?#*(?P<digits>0(?:\\?[- ]?0){2,})(?:_.)?(?:;.*)?'
)


def chosen_sheet(names: list[str], settings: TableSettings, origin: str, kind: str) -> str:
    found = [name for name in names if settings.sheet is None or folded(name) == folded(settings.sheet)]
    if len(found) == 1:
        return found[0]
    if not names:
        raise DataError(f"{origin} is empty.")
    problem = f"no {kind} {quoted(settings.sheet)}" if not found else f"{len(found)} {kind}s"
    raise DataError(f"{origin} has {problem}. Choose one with --sheet: {listed(names)}.")


def sheet_rows(path: Path, settings: TableSettings) -> list[tuple[int, list[Any]]]:
    """The number and the cells of each row of a workbook's sheet."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    origin = display_name(path)
    with readable(origin, "a workbook", CalamineError, OSError), seekable(path) as stream:
        book = CalamineWorkbook.from_filelike(stream)
        names = book.sheet_names
        if settings.sheet is None and len(names) > 1:
            shown = (
                sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
            )
            names = [name for name in shown if book.get_sheet_by_name(name, load_merged_cells=False).height]
        has_merges = plain_suffix(path) != ".ods"  # as far as calamine knows
        sheet = book.get_sheet_by_name(
            chosen_sheet(names, settings, origin, "sheet"), load_merged_cells=has_merges
        )
        top = sheet.start[0] + 1 if sheet.start else 1
        cells = sheet.to_python()
        if cells:
            _pad_with_zeros(cells, sheet.start or (0, 0), stream, sheet.name)
        if cells and has_merges:
            _fill_merged(cells, sheet.start or (0, 0), sheet.merged_cell_ranges)
        return list(enumerate(cells, top))


def _fill_merged(cells: list[list[Any]], start: Place, ranges: Iterable[tuple[Place, Place]]) -> None:
    """A cell that spans several rows holds its value for each, unless it is in a title or the header."""
    sample = [Row(line, list(map(cell_text, row))) for line, row in enumerate(cells[:SAMPLE_ROWS], start[0])]
    header = next((row.line for row in below_titles(sample, Shape.TABLE)), 0)
    for (top, left), (bottom, _) in ranges:
        if top <= header:
            continue
        rows, column = cells[max(top - start[0], 0) : max(bottom - start[0] + 1, 0)], left - start[1]
        for row in rows[1:] if 0 <= column < len(cells[0]) else ():
            row[column] = rows[0][column]


def _pad_with_zeros(cells: list[list[Any]], start: Place, stream: BinaryIO, sheet: str) -> None:
    """The format 00000 shows the id 123 as 00123. Only openpyxl reads formats, and it is far slower."""
    if not zipfile.is_zipfile(stream):
        return
    with zipfile.ZipFile(stream) as archive:
        styles = archive.read("xl/styles.xml").decode() if "xl/styles.xml" in archive.namelist() else ""
    if not any(_ZEROS.fullmatch(html.unescape(code)) for code in re.findall(r'formatCode="([^"]*)"', styles)):
        return
    from openpyxl import load_workbook

    with (
        warnings.catch_warnings(action="ignore"),
        closing(load_workbook(stream, read_only=True, data_only=True)) as book,
    ):
        for row in book[sheet].iter_rows(max_row=start[0] + len(cells), max_col=start[1] + len(cells[0])):
            for cell in row:
                is_whole = type(cell.value) is int and cell.value >= 0
                if is_whole and (found := _ZEROS.fullmatch(cell.number_format)):
                    shown = (found["prefix"] or "") + _shown(cell.value, found["digits"].replace("\\", ""))
                    cells[cell.row - 1 - start[0]][cell.column - 1 - start[1]] = shown


def _shown(number: int, pattern: str) -> str:
    places = pattern.count("0")
    digits = str(number).zfill(places)
    return digits[:-places] + pattern.replace("0", "{}").format(*digits[-places:])


def read_workbook(path: Path, settings: TableSettings, choose: Chooser) -> Iterator[Batch]:
    origin, rows = display_name(path), sheet_rows(path, settings)
    head = rows[: (settings.header_row or 0) + 200]
    layout = find_layout([Row(line, list(map(cell_text, cells))) for line, cells in head], settings, origin)
    rows = [(line, cells) for line, cells in rows if line >= layout.first_line and filled(map(str, cells))]
    columns = dict(zip(layout.names, zip(*(cells for _, cells in rows), strict=True), strict=False))
    wanted = choose(origin, layout.names)
    arrays = [_sheet_column(columns.get(name, ())) for name in wanted]
    # A number that was left as text often was so because it came from a country with other marks.
    texts = {cell for _, cells in rows[:200] for cell in cells if isinstance(cell, str)}
    marks = marks_shown(texts) or "?" * any(re.fullmatch(r"-?\d+\.\d{3}", text.strip()) for text in texts)
    yield Batch(pa.Table.from_arrays(arrays, wanted), origin, [line for line, _ in rows], "row", marks)


def _sheet_column(cells: Sequence[Any]) -> pa.Array:
    if any(cell != "" for cell in cells) and all(type(cell) in (int, float) or cell == "" for cell in cells):
        numbers = np.array([np.nan if cell == "" else cell for cell in cells], np.float64)
        known = ~np.isnan(numbers)
        if (numbers[known] % 1 == 0).all() and np.abs(numbers[known]).max() < 2**53:
            numbers = np.where(known, numbers, 0).astype(np.int64)  # a workbook holds 123 as 123.0
        return pa.array(numbers, mask=~known)
    return from_texts([cell_text(cell) for cell in cells])
