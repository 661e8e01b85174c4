"""Lists of any length, such as baskets: one on each line of a file, or in memory."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import to_numpy
from x2vec.compute.threads import in_threads
from x2vec.core.errors import DataError, UsageError, listed, quoted
from x2vec.core.progress import notice
from x2vec.data.sources import display_name, expand_paths, open_text, plain_suffix
from x2vec.data.tables.batch import cell_text
from x2vec.data.tables.column import TEXT, Column
from x2vec.data.tables.formats import READERS
from x2vec.data.tables.frames import read_object
from x2vec.data.tables.parser import as_lists, parse_rows
from x2vec.data.tables.read import names_files
from x2vec.data.tables.records import Row, blocks, filled
from x2vec.data.tables.settings import TableSettings
from x2vec.data.tables.sniffer import SAMPLE_ROWS, Shape, below_titles, read_head, sniff
from x2vec.data.tables.workbooks import read_workbook, sheet_rows

_PRINTED_LIST = re.compile(r"""\s*"?(\[.*\]|\{.*\}),?"?\s*""")


def read_ragged(sources: Any, settings: TableSettings) -> pa.Array:
    """A list of dictionary-encoded texts for each row that is not empty.

    `sources` is paths, a table in memory, or an iterable of lists. Values are cleaned as by `Table.text`, and
    blank ones are left out.
    """
    if settings.rows is not None:
        raise UsageError("--rows needs named columns, so it cannot be used with --per-line.")
    paths = expand_paths(sources) if names_files(sources) else []
    pieces = [piece for path in paths for piece in _read_file(path, settings)] if paths else [_given(sources)]
    codes, texts = Column(
        "items",
        pa.chunked_array([piece.flatten() for piece in pieces], TEXT),
        settings,
        "",
        lambda _: "in a basket",
    ).ids()
    if not len(texts):
        raise DataError(f"{display_name(paths[0]) if len(paths) == 1 else 'The input'} is empty.")
    kept = codes >= 0
    ends = np.concatenate([[0], *(to_numpy(piece.value_lengths()) for piece in pieces)]).cumsum()
    ends -= np.flatnonzero(~kept).searchsorted(ends)
    values = pa.DictionaryArray.from_arrays(pa.array(codes[kept]), texts, safe=False)
    return pa.LargeListArray.from_arrays(pa.array(ends[np.diff(ends, prepend=-1) > 0]), values)


def _given(source: Any) -> pa.Array:
    if hasattr(source, "columns"):  # a row's cells, or the one list that it holds
        cells = read_object(source, lambda origin, names: names).cells
        columns = [column.to_pylist() for column in cells.columns]
        lists = len(columns) == 1 and pa.types.is_nested(cells.schema.types[0])
        source = [row or () for row in columns[0]] if lists else zip(*columns, strict=True)
    elif isinstance(source, pa.Array | pa.ChunkedArray):
        source = [row or () for row in source.to_pylist()]
    if isinstance(source, Mapping):
        source = list(source.values())
    rows = []
    for row in source if _is_list(source) else [source]:
        if not _is_list(row):
            raise UsageError(f"With per_line, each basket is a list of items, and {quoted(row)} is not.")
        rows.append(list(map(cell_text, row)))
    return as_lists(rows)


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _read_file(path: Path, settings: TableSettings) -> Iterator[pa.Array]:
    origin, reader = display_name(path), READERS.get(plain_suffix(path))
    if reader is read_workbook:
        sheet = [Row(line, list(map(cell_text, cells))) for line, cells in sheet_rows(path, settings)]
        line, column = _start(sheet[:SAMPLE_ROWS], settings, origin)
        yield as_lists([row.cells[column:] for row in sheet if row.line >= line])
        return
    if reader is not None:
        raise DataError(f"--per-line reads delimited text or a workbook, and {origin} is neither.")
    with open_text(path, settings.encoding, newline="") as stream:
        head = read_head(stream, settings, origin)
        below = [line for line in head[settings.header_row or 0 :] if line.strip()]
        if not settings.delimiter and len(below) > 1 and all(map(_PRINTED_LIST.fullmatch, below[1:])):
            raise DataError(
                f"The lines of {origin} are lists in brackets, such as {quoted(below[1].strip(), 40)}. "
                "Save the items alone, or add --delimiter if the brackets belong to them."
            )
        dialect, sample = sniff(head, settings, origin, Shape.LISTS, plain_suffix(path))
        line, column = _start(sample, settings, origin)
        for rows in in_threads(partial(parse_rows, dialect=dialect), blocks(head, line, stream, dialect)):
            yield pc.list_slice(rows.cells, column) if column else rows.cells


def _start(sample: list[Row], settings: TableSettings, origin: str) -> tuple[int, int]:
    """The first line that holds items, and how many columns come before them."""
    if settings.header_row or not settings.header:
        return (settings.header_row or 0) + 1, 0
    rows = [Row(line, [cell.strip() for cell in cells]) for line, cells in below_titles(sample, Shape.LISTS)]
    column = _numbered_from(rows[0].cells, rows[1:]) if len(rows) > 1 else None
    if column:
        skipped = listed(rows[0].cells[:column])
        notice(f"The first columns of {origin} hold no items, and were skipped: {skipped}.")
    line = rows[column is not None].line if rows else 1
    if any(row.line < line and filled(row.cells) for row in sample):
        notice(f"The items of {origin} start on line {line:,}; --no-header would read the lines above too.")
    return line, column or 0


def _numbered_from(cells: list[str], below: list[Row]) -> int | None:
    """Where names such as "Item 1", "Item 2" or 0, 1 start in a header that ends with them, if it is one."""
    if not (last := re.fullmatch(r"(\D*)(\d{1,6})", cells[-1])):
        return None
    stem, end = last[1], int(last[2])
    firsts = [first for first in (0, 1) if 1 < end + 1 - first <= len(cells)]
    series = ([f"{stem}{number}" for number in range(first, end + 1)] for first in firsts)
    names = next((names for names in series if cells[-len(names) :] == names), None)
    if names is None:
        return None
    column, alike = len(cells) - len(names), re.compile(re.escape(stem) + r"\d+").fullmatch
    is_data = any(len(row) > len(cells) or any(map(alike, row[column:])) for _, row in below)
    return None if is_data else column
