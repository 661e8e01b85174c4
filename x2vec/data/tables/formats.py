"""Files that are not delimited text: Parquet, DuckDB files and arrays, and the reader of each suffix."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from x2vec.compute.threads import spans
from x2vec.data.npy import array_in, bytes_of
from x2vec.data.open_databases import DATABASE_SUFFIXES, attachable
from x2vec.data.sources import display_name, seekable
from x2vec.data.tables.batch import (
    Batch,
    Chooser,
    column_names,
    readable,
    text_cells,
    typed_batch,
)
from x2vec.data.tables.cell_store import CellStore
from x2vec.data.tables.frames import read_object
from x2vec.data.tables.json_rows import read_json
from x2vec.data.tables.settings import TableSettings
from x2vec.data.tables.workbooks import chosen_sheet, read_workbook

_BATCH_CELLS = 1 << 21


def _batch_rows(width: int) -> int:
    return max(_BATCH_CELLS // width, 512)


def _numbered(pieces: Iterable[pa.RecordBatch], names: list[str], origin: str) -> Iterator[Batch]:
    first_row = 1
    for piece in pieces:
        piece.validate(full=True)  # or damaged text would fail far from its file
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
    with readable(origin, "Parquet", pa.ArrowException, OSError, UnicodeError), seekable(path) as stream:
        file = ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
        stored = dict(
            zip(column_names(file.schema_arrow.names, origin), file.schema_arrow.names, strict=True)
        )
        wanted = choose(origin, list(stored))
        columns = [stored[name] for name in wanted]
        if cell_store is None or not (rows := file.metadata.num_rows):
            yield from _numbered(file.iter_batches(_batch_rows(len(wanted)), columns=columns), wanted, origin)
            return
        arrays = []
        for span in spans(len(columns), max(_BATCH_CELLS // rows, 1)):
            group = file.read(columns[span]).combine_chunks()
            group.validate(full=True)
            arrays += cell_store.keep(group).columns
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
        table = tables[chosen_sheet(sorted(tables), settings, origin, "table")]
        names = [row[0] for row in connection.execute(f"DESCRIBE {table}").fetchall()]
        stored = dict(zip(column_names(names, origin), names, strict=True))
        wanted = choose(origin, list(stored))
        selected = ", ".join(f"{identifier(stored[name])} AS {identifier(name)}" for name in wanted)
        reader = connection.sql(f"SELECT {selected} FROM {table}").to_arrow_reader(_batch_rows(len(wanted)))
        yield from _numbered(reader, wanted, origin)


def read_npy(path: Path, settings: TableSettings, choose: Chooser) -> Iterator[Batch]:
    origin = display_name(path)
    array = array_in(bytes_of(path), origin)
    if array.size <= _BATCH_CELLS:
        yield read_object(array, choose, origin)
        return
    for span in spans(len(array), _batch_rows(array[0].size * len(array.dtype.names or "1"))):
        yield typed_batch(read_object(array[span], choose, origin).cells, origin, span.start + 1)


READERS: dict[str, Callable[[Path, TableSettings, Chooser], Iterator[Batch]]] = {
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
    **dict.fromkeys(DATABASE_SUFFIXES, read_database),
    ".npy": read_npy,
}
