"""Files that are not delimited text: Parquet, JSON, workbooks, DuckDB files and arrays."""

import io
import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts
from x2vec.compute.threads import spans
from x2vec.core.errors import DataError, listed, quoted
from x2vec.data.open_databases import DATABASE_SUFFIXES, attachable
from x2vec.data.sources import display_name, is_plain_file, open_bytes, open_text
from x2vec.data.tables.batch import (
    Batch,
    Chooser,
    cell_text,
    check_width,
    column_names,
    folded,
    readable,
    text_cells,
    typed_batch,
)
from x2vec.data.tables.cell_store import CellStore
from x2vec.data.tables.frames import read_object
from x2vec.data.tables.layout import filled, find_layout
from x2vec.data.tables.numbers import marks_shown
from x2vec.data.tables.settings import TableSettings

_BATCH_CELLS = 1 << 21


def _seekable(path: Path) -> Any:
    if is_plain_file(path):
        return path.open("rb")
    with open_bytes(path) as stream:
        return io.BytesIO(stream.read())


def _pick(names: list[str], settings: TableSettings, origin: str, kind: str) -> str:
    found = [name for name in names if settings.sheet is None or folded(name) == folded(settings.sheet)]
    if len(found) == 1:
        return found[0]
    if not names:
        raise DataError(f"{origin} is empty.")
    problem = f"no {kind} {quoted(settings.sheet)}" if not found else f"{len(found)} {kind}s"
    raise DataError(f"{origin} has {problem}. Choose one with --sheet: {listed(names)}.")


def _batch_rows(width: int) -> int:
    return max(_BATCH_CELLS // width, 512)


def _numbered(pieces: Iterable[pa.RecordBatch], names: list[str], origin: str) -> Iterator[Batch]:
    first_row = 1
    for piece in pieces:
        yield typed_batch(pa.Table.from_batches([piece]).rename_columns(names), origin, first_row)
        first_row += len(piece)
    if first_row == 1:  # a file with no rows still has columns
        yield typed_batch(text_cells(names, [()] * len(names)), origin)


def read_parquet(
    path: Path, settings: TableSettings, choose: Chooser, cell_store: CellStore | None = None
) -> Iterator[Batch]:
    """Into a `cell_store` go a few whole columns at a time: rows need megabytes of every column at once."""
    from pyarrow.parquet import ParquetFile

    origin = display_name(path)
    with readable(origin, "Parquet", pa.ArrowException, OSError), _seekable(path) as stream:
        file = ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
        stored = dict(
            zip(column_names(file.schema_arrow.names, origin), file.schema_arrow.names, strict=True)
        )
        wanted = choose(origin, list(stored))
        columns = [stored[name] for name in wanted]
        if cell_store is None or not (rows := file.metadata.num_rows):
            yield from _numbered(file.iter_batches(_batch_rows(len(wanted)), columns=columns), wanted, origin)
            return
        groups = (file.read(columns[span]) for span in spans(len(columns), max(_BATCH_CELLS // rows, 1)))
        arrays = [array for group in groups for array in cell_store.keep(group.combine_chunks()).columns]
        yield typed_batch(pa.Table.from_arrays(arrays, wanted), origin)


def read_database(path: Path, settings: TableSettings, choose: Chooser) -> Iterator[Batch]:
    import duckdb

    from x2vec.sql.connection import connect, identifier, literal, seal

    origin = display_name(path)
    with (
        readable(origin, "a DuckDB file", duckdb.Error, OSError),
        attachable(path, origin) as file,
        connect() as connection,
    ):
        connection.execute(f"ATTACH {literal(file)} AS source (TYPE duckdb, READ_ONLY)")
        seal(connection)  # a view in the file may not read other files
        listing = (
            "SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = 'source'"
        )
        tables = {
            name
            if schema == "main"
            else f"{schema}.{name}": f"source.{identifier(schema)}.{identifier(name)}"
            for schema, name in connection.execute(listing).fetchall()
        }
        table = tables[_pick(sorted(tables), settings, origin, "table")]
        names = [row[0] for row in connection.execute(f"DESCRIBE {table}").fetchall()]
        stored = dict(zip(column_names(names, origin), names, strict=True))
        wanted = choose(origin, list(stored))
        selected = ", ".join(f"{identifier(stored[name])} AS {identifier(name)}" for name in wanted)
        reader = connection.sql(f"SELECT {selected} FROM {table}").to_arrow_reader(_batch_rows(len(wanted)))
        yield from _numbered(reader, wanted, origin)


def sheet_rows(path: Path, settings: TableSettings) -> list[tuple[int, list[Any]]]:
    """The number and the cells of each row of a workbook's sheet."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    origin = display_name(path)
    with readable(origin, "a workbook", CalamineError, OSError), _seekable(path) as stream:
        book = CalamineWorkbook.from_filelike(stream)
        load = partial(book.get_sheet_by_name, load_merged_cells=False)
        names = book.sheet_names
        if settings.sheet is None and len(names) > 1:
            shown = (
                sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
            )
            names = [name for name in shown if load(name).height]
        sheet = load(_pick(names, settings, origin, "sheet"))
        top = sheet.start[0] + 1 if sheet.start else 1
        return list(enumerate(sheet.to_python(), top))


def read_workbook(path: Path, settings: TableSettings, choose: Chooser) -> Iterator[Batch]:
    origin, rows = display_name(path), sheet_rows(path, settings)
    head = rows[: (settings.header_row or 0) + 200]
    layout = find_layout([(line, list(map(cell_text, cells))) for line, cells in head], settings, origin)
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


def read_json(path: Path, settings: TableSettings, choose: Chooser) -> Iterator[Batch]:
    """An object on each line, or one array of objects. Any object may bring a new column."""
    origin = display_name(path)
    columns: dict[str, list[str]] = {}
    left_out: dict[int, list[int]] = defaultdict(list)  # by the column's `id`
    starts: list[int] = []
    with open_text(path, settings.encoding) as stream:
        lines = ((number, text) for number, text in enumerate(stream, 1) if not text.isspace())
        number, first = next(lines, (0, ""))
        whole = first.lstrip().startswith("[")
        if whole:
            records: Any = enumerate(_json(first + stream.read(), number, origin), 1)
        else:
            records = ((at, _json(text, at, origin)) for at, text in chain([(number, first)], lines) if text)
        unit = "row" if whole else "line"
        by_key: dict[str, list[str]] = {}
        spellings: dict[str, str] = {}
        for number, record in records:
            if not isinstance(record, dict):
                raise DataError(f"{unit.capitalize()} {number:,} of {origin} is not a JSON object.")
            for key, value in record.items():
                if (column := by_key.get(key)) is None:
                    name = spellings.setdefault(folded(key), key)
                    column = by_key[key] = columns.setdefault(key if name in record else name, [])
                    check_width(len(columns), origin)
                if len(column) < len(starts):
                    left_out[id(column)] += range(len(column), len(starts))
                    column.extend([""] * (len(starts) - len(column)))
                column[len(starts) :] = [value if type(value) is str else cell_text(value)]
            starts.append(number)
    if not columns:
        raise DataError(f"{origin} is empty.")
    named = dict(zip(column_names(list(columns), origin), columns.values(), strict=True))
    wanted = choose(origin, list(named))
    with readable(origin, "JSON", UnicodeError):
        cells = text_cells(wanted, (named[name] + [""] * (len(starts) - len(named[name])) for name in wanted))
    lacking = {name: [*left_out[id(named[name])], *range(len(named[name]), len(starts))] for name in wanted}
    yield Batch(
        cells,
        origin,
        np.array(starts),
        unit,
        ".",
        True,
        {name: rows for name, rows in lacking.items() if rows},
    )


def _json(text: str, line: int, origin: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line += min(getattr(error, "lineno", 1), text.rstrip().count("\n") + 1) - 1
        raise DataError(
            f"Line {line:,} of {origin} is not valid JSON ({getattr(error, 'msg', 'past a limit')}). "
            "The file should have one object on each line, or one array of objects."
        ) from None


def read_npy(path: Path, settings: TableSettings, choose: Chooser) -> Iterator[Batch]:
    origin, npy = display_name(path), np.lib.format
    with readable(origin, "a NumPy array", ValueError, OSError), _seekable(path) as stream:
        version = npy.read_magic(stream)
        shape, _, dtype = (npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0)(
            stream
        )
        if dtype.hasobject:
            raise DataError(f"{origin} holds pickled objects, which are never loaded. Save plain numbers.")
        start = stream.tell()
        if math.prod(shape) * max(dtype.itemsize, 1) > stream.seek(0, io.SEEK_END) - start:
            raise DataError(f"{origin} is truncated: it is too short for an array of shape {shape}.")
        stream.seek(0)
        if not is_plain_file(path) or math.prod(shape) <= _BATCH_CELLS:
            yield read_object(npy.read_array(stream, allow_pickle=False), choose, origin)
            return
        array = np.asarray(np.load(path, mmap_mode="r"))
    for span in spans(len(array), _batch_rows(math.prod(shape[1:]) * len(dtype.names or "1"))):
        yield typed_batch(read_object(array[span], choose, origin).cells, origin, span.start + 1)


READERS: dict[str, Callable[[Path, TableSettings, Chooser], Iterator[Batch]]] = {
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
    **dict.fromkeys(DATABASE_SUFFIXES, read_database),
    ".npy": read_npy,
}
