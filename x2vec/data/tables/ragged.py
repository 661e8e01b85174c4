"""Lists of any length, such as baskets: one on each line of a file, or in memory."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import from_texts, to_numpy
from x2vec.compute.threads import in_threads
from x2vec.core.errors import DataError, UsageError, listed, quoted
from x2vec.core.progress import notice
from x2vec.data.sources import display_name, expand_paths, open_text, plain_suffix
from x2vec.data.tables.batch import cell_text
from x2vec.data.tables.column import TEXT, Column
from x2vec.data.tables.delimited import read_head
from x2vec.data.tables.formats import READERS, read_workbook, sheet_rows
from x2vec.data.tables.frames import read_object
from x2vec.data.tables.layout import DELIMITERS, Row, filled
from x2vec.data.tables.read import names_files
from x2vec.data.tables.records import Dialect, blocks, split_lines, split_rows
from x2vec.data.tables.settings import TableSettings

Piece = tuple[pa.Array, np.ndarray]  # the cells of some rows, and how many each row has

_TITLE_ROWS = 6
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
        "", pa.chunked_array([cells for cells, _ in pieces], TEXT), settings, "", str
    ).codes()
    if not len(texts):
        raise DataError(f"{display_name(paths[0]) if len(paths) == 1 else 'The input'} is empty.")
    kept = codes >= 0
    ends = np.concatenate([[0], *(lengths for _, lengths in pieces)]).cumsum()
    ends -= np.flatnonzero(~kept).searchsorted(ends)
    values = pa.DictionaryArray.from_arrays(pa.array(codes[kept]), texts, safe=False)
    return pa.LargeListArray.from_arrays(pa.array(ends[np.diff(ends, prepend=-1) > 0]), values)


def _piece(rows: Sequence[Sequence[str]]) -> Piece:
    return from_texts([cell for row in rows for cell in row]), np.fromiter(
        map(len, rows), np.int64, len(rows)
    )


def _given(source: Any) -> Piece:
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
    return _piece(rows)


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _read_file(path: Path, settings: TableSettings) -> Iterator[Piece]:
    origin, reader = display_name(path), READERS.get(plain_suffix(path))
    if reader is read_workbook:
        sheet = [(line, list(map(cell_text, cells))) for line, cells in sheet_rows(path, settings)]
        line, column = _start(sheet[:200], settings, origin)
        yield _piece([cells[column:] for number, cells in sheet if number >= line])
        return
    if reader is not None:
        raise DataError(f"--per-line reads delimited text or a workbook, and {origin} is neither.")
    with open_text(path, settings.encoding, newline="") as stream:
        lines, delimiter = read_head(stream, settings, origin)
        below = [line for line in lines[settings.header_row or 0 :] if line.strip()]
        if not delimiter and len(below) > 1 and all(map(_PRINTED_LIST.fullmatch, below[1:])):
            raise DataError(
                f"The lines of {origin} are lists in brackets, such as {quoted(below[1].strip(), 40)}. "
                "Save the items alone, or add --delimiter if the brackets belong to them."
            )
        dialect = Dialect(origin, delimiter or _find_delimiter(below, path, settings), settings.quotes)
        line, column = _start(list(split_rows(lines, 1, dialect, check=False)), settings, origin)
        split = partial(_split_plainly, dialect=dialect)
        for block, rows in in_threads(split, blocks("".join(lines[line - 1 :]), stream, dialect)):
            if rows is None or column:
                yield _piece([cells[column:] for _, cells in split_rows(split_lines(block), line, dialect)])
            else:
                yield rows.flatten(), np.diff(to_numpy(rows.offsets))
            line += block.count("\n") + ("\r" in block and block.count("\r") - block.count("\r\n"))


def _start(sample: list[Row], settings: TableSettings, origin: str) -> tuple[int, int]:
    """The first line that holds items, and how many columns come before them."""
    if settings.header_row or not settings.header:
        return (settings.header_row or 0) + 1, 0
    rows = [(line, [cell.strip() for cell in cells]) for line, cells in sample if filled(cells)]
    at = _titles(rows)
    column = _numbered_from(rows[at][1], rows[at + 1 :]) if at + 1 < len(rows) else None
    if column:
        notice(
            f"The first columns of {origin} hold no items, and were skipped: {listed(rows[at][1][:column])}."
        )
    if not (at := at + (column is not None)):
        return 1, 0
    notice(
        f"The items of {origin} start on line {rows[at][0]:,}; --no-header would read the lines above too."
    )
    return rows[at][0], column or 0


def _titles(rows: list[Row]) -> int:
    """How many rows are comments, or short and set off by the only gap; with no word that comes again."""
    gaps = [at for at in range(1, len(rows)) if rows[at][0] > rows[at - 1][0] + 1]
    comments = next((at for at, (_, cells) in enumerate(rows) if not cells[0].startswith("# ")), 0)
    at = gaps[-1] if gaps and gaps[-1] <= _TITLE_ROWS and 2 * gaps[-1] < len(rows) else comments
    above = [set(cells) - {""} for _, cells in rows[comments:at]]
    below = {cell for _, cells in rows[at:] for cell in cells}
    is_title = all(len(cells) <= 2 and below.isdisjoint(cells) for cells in above)
    # Ids or a pair of names that happen to stand above a blank line are a basket.
    wordy = any(" " in cell or (len(cells) == 1 and cell.isalpha()) for cells in above for cell in cells)
    return at if is_title and wordy else comments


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


def _split_plainly(block: str, dialect: Dialect) -> tuple[str, pa.Array | None]:
    """The block, and the cells of its lines unless it has quotes, which take the careful reader."""
    if dialect.quotes and '"' in block:
        return block, None
    lines = pc.split_pattern(from_texts([block.replace("\r", "\n")]), "\n").flatten()
    return block, pc.split_pattern(lines, dialect.delimiter)


def _find_delimiter(lines: list[str], path: Path, settings: TableSettings) -> str:
    """The delimiter that splits the most lines. Rows have no common width to go by."""
    usual = "\t" if plain_suffix(path) == ".tsv" else ","

    def lines_split(delimiter: str) -> int:
        rows = split_rows(lines, 1, Dialect("", delimiter, settings.quotes), check=False)
        return sum(len(cells) > 1 for _, cells in rows)

    best = max((*DELIMITERS, usual), key=lines_split)
    if lines_split(best):
        return best
    # Numbers between spaces are the format of the frequent-itemset collections.
    return " " if all(word.isdecimal() for line in lines for word in line.split()) else usual
