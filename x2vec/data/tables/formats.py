"""Tables that are not delimited text: Parquet, JSON, workbooks, DuckDB files, arrays and data frames."""

import io
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_numpy, from_texts
from x2vec.core.errors import DataError, UsageError, listed, quoted
from x2vec.data.sources import display_name, is_plain_file, open_bytes, open_text
from x2vec.data.tables.batch import Batch, Chooser, cell_text, check_width, column_names, folded, text_cells
from x2vec.data.tables.layout import filled, find_layout
from x2vec.data.tables.settings import TableSettings


def _typed_batch(cells: pa.Table, origin: str, first_row: int = 1) -> Batch:
    return Batch(cells, origin, range(first_row, first_row + len(cells)), "row")


def _seekable(path: Path) -> Any:
    if is_plain_file(path):
        return path.open("rb")
    with open_bytes(path) as stream:
        return io.BytesIO(stream.read())


@contextmanager
def _readable(origin: str, kind: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (DataError, UsageError):
        raise
    except errors as error:
        raise DataError(f"Cannot read {origin} as {kind}: {quoted(error, 200)[1:-1].rstrip('.')}.") from None


def _pick(names: list[str], settings: TableSettings, origin: str, kind: str) -> str:
    found = [name for name in names if settings.sheet is None or folded(name) == folded(settings.sheet)]
    if len(found) == 1:
        return found[0]
    if not names:
        raise DataError(f"{origin} is empty.")
    problem = f"no {kind} {quoted(settings.sheet)}" if not found else f"{len(found)} {kind}s"
    raise DataError(f"{origin} has {problem}. Choose one with --sheet: {listed(names)}.")


def read_parquet(path: Path, settings: TableSettings, choose: Chooser) -> Iterator[Batch]:
    from pyarrow.parquet import ParquetFile

    origin = display_name(path)
    with _readable(origin, "Parquet", pa.ArrowException, OSError), _seekable(path) as stream:
        file = ParquetFile(stream)
        stored = dict(
            zip(column_names(file.schema_arrow.names, origin), file.schema_arrow.names, strict=True)
        )
        wanted = choose(origin, list(stored))
        if not file.num_row_groups:
            yield _typed_batch(text_cells(wanted, [()] * len(wanted)), origin)
        first_row = 1
        for group in range(file.num_row_groups):
            cells = file.read_row_group(group, [stored[name] for name in wanted]).rename_columns(wanted)
            yield _typed_batch(cells, origin, first_row)
            first_row += len(cells)


def read_database(path: Path, settings: TableSettings, choose: Chooser) -> Iterator[Batch]:
    import duckdb

    from x2vec.sql.connection import connect, identifier, literal, seal

    origin = display_name(path)
    with _readable(origin, "a DuckDB file", duckdb.Error), connect() as connection:
        connection.execute(f"ATTACH {literal(path.resolve())} AS source (TYPE duckdb, READ_ONLY)")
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
        yield _typed_batch(connection.sql(f"SELECT {selected} FROM {table}").to_arrow_table(), origin)


def read_workbook(path: Path, settings: TableSettings, choose: Chooser) -> Iterator[Batch]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    origin = display_name(path)
    with _readable(origin, "a workbook", CalamineError, OSError), _seekable(path) as stream:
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
        rows = [(line, list(map(cell_text, cells))) for line, cells in enumerate(sheet.to_python(), top)]
    layout = find_layout(rows[: (settings.header_row or 0) + 200], settings, origin)
    rows = [(line, cells) for line, cells in rows if line >= layout.first_line and filled(cells)]
    columns = dict(zip(layout.names, zip(*(cells for _, cells in rows), strict=True), strict=False))
    wanted = choose(origin, layout.names)
    cells = text_cells(wanted, (columns.get(name, ()) for name in wanted))
    yield Batch(cells, origin, [line for line, _ in rows], "row")


def read_json(path: Path, settings: TableSettings, choose: Chooser) -> Iterator[Batch]:
    """An object on each line, or one array of objects. Any object may bring a new column."""
    origin = display_name(path)
    columns: dict[str, list[str]] = {}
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
                    column.extend([""] * (len(starts) - len(column)))
                column[len(starts) :] = [value if type(value) is str else cell_text(value)]
            starts.append(number)
    if not columns:
        raise DataError(f"{origin} is empty.")
    named = dict(zip(column_names(list(columns), origin), columns.values(), strict=True))
    wanted = choose(origin, list(named))
    with _readable(origin, "JSON", UnicodeError):
        cells = text_cells(wanted, (named[name] + [""] * (len(starts) - len(named[name])) for name in wanted))
    yield Batch(cells, origin, np.array(starts), unit, marks=".")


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
    with _readable(origin, "a NumPy array", ValueError, OSError), _seekable(path) as stream:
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
        array = npy.read_array(stream, allow_pickle=False)
    yield read_object(array, choose, origin)


def read_object(source: Any, choose: Chooser, origin: str = "The table") -> Batch:
    """A pandas, polars or Arrow table, a NumPy array, a dict of columns, or a list of rows."""
    with _readable(
        origin.lower() if origin == "The table" else origin, "columns", pa.ArrowException, ValueError
    ):
        columns = _columns_of(source, origin)
        names = column_names([str(name) for name, _ in columns], origin)
        named = dict(zip(names, (values for _, values in columns), strict=True))
        if not named:
            raise DataError(f"{origin} is empty.")
        wanted = choose(origin, names)
        arrays = [_array(named[name], name) for name in wanted]
        if len(set(map(len, arrays))) > 1:
            raise DataError(f"The columns differ in length: {listed(map(len, arrays))}.")
        return _typed_batch(pa.Table.from_arrays(arrays, names=wanted), origin)


def _columns_of(source: Any, origin: str) -> list[tuple[object, Any]]:
    if isinstance(source, Mapping):
        return list(source.items())
    if type(source).__module__.partition(".")[0] == "pandas":
        frame = source.to_frame() if source.ndim == 1 else source
        if any(frame.index.names) or frame.index.dtype.kind not in "iu":  # more than row numbers
            frame = frame.reset_index(allow_duplicates=True)
        return list(frame.items())
    source = source.collect() if type(source).__name__ == "LazyFrame" else source
    if hasattr(source, "__arrow_c_stream__"):
        table = pa.RecordBatchReader.from_stream(source).read_all()
        return list(zip(table.column_names, table.columns, strict=True))
    if isinstance(source, Sequence) and all(isinstance(row, Mapping) for row in source):
        names = dict.fromkeys(name for row in source for name in row)
        return [(name, [row.get(name) for row in source]) for name in names]
    if not isinstance(source, Sequence) and not hasattr(source, "__array__"):
        raise UsageError(
            f"A table is a path, a data frame, an array or a dict, not a {type(source).__name__}."
        )
    array = np.asarray(source.filled(np.nan) if isinstance(source, np.ma.MaskedArray) else source)
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names]
    if array.ndim not in (1, 2):
        raise DataError(f"{origin} has shape {array.shape}, but a table has rows and columns only.")
    array = array[:, None] if array.ndim == 1 else array
    check_width(array.shape[1], origin)
    columns = np.empty(array.shape[::-1], array.dtype)
    for start in range(0, len(array), 256):  # turning a few rows at a time stays in the cache
        columns[:, start : start + 256] = array[start : start + 256].T
    return [("", column) for column in columns]


def _array(values: Any, name: str) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if isinstance(values, str | bytes) or not hasattr(values, "__len__"):
        raise DataError(f"Column {quoted(name)} should be a list of values, one for each row.")
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "biuf":
        return from_numpy(values.astype(values.dtype.newbyteorder("="), copy=False))
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # values of several types, such as the ids 7 and "7A"
        return from_texts([cell_text(value).replace("<NA>", "") for value in values])
