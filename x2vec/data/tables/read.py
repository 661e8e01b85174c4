"""Reading one table from any number of files, or from an object in memory."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import to_numpy
from x2vec.compute.spill import budget
from x2vec.core.errors import DataError, listed
from x2vec.core.options import several
from x2vec.core.progress import notice, task
from x2vec.data.sources import display_name, expand_paths, plain_suffix
from x2vec.data.tables.batch import Batch, Chooser, find_column, folded
from x2vec.data.tables.cell_store import CellStore
from x2vec.data.tables.column import TEXT, as_text, simplified
from x2vec.data.tables.delimited import read_delimited
from x2vec.data.tables.formats import READERS, read_parquet
from x2vec.data.tables.frames import read_object
from x2vec.data.tables.json_rows import read_json
from x2vec.data.tables.partitions import with_partitions
from x2vec.data.tables.settings import TableSettings
from x2vec.data.tables.table import Places, Stretch, Table
from x2vec.data.tables.workbooks import read_workbook

REFUSED = {
    **dict.fromkeys((".pkl", ".pickle", ".joblib"), "is a pickle, which is never loaded"),
    ".npz": "is a set of arrays and not one table",
}
TOTAL_LABEL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)


def names_files(sources: Any) -> bool:
    """Whether `sources` is one or more paths, and not a table in memory."""
    if isinstance(sources, list | tuple):
        return all(isinstance(source, str | os.PathLike) for source in sources)
    return isinstance(sources, str | os.PathLike)


def read_batches(
    sources: Any,
    settings: TableSettings,
    columns: Sequence[str] | None = None,
    cell_store: CellStore | None = None,
    is_also_wanted: Callable[[str], bool] = lambda name: False,
) -> Iterator[Batch]:
    """The uninterpreted rows of `sources`, a few megabytes at a time where the format allows.

    A caller that will hold them all gives a `cell_store`, and the rows of files are kept in it.
    """

    def choose(origin: str, names: list[str]) -> list[str]:
        if columns is None:
            return names
        wanted = {find_column(name, names, origin) for name in columns} | set(filter(is_also_wanted, names))
        if settings.rows is not None:
            from x2vec.sql.filter import compile_filter

            wanted.update(compile_filter(settings.rows, dict.fromkeys(names, "VARCHAR")).columns)
        return [name for name in names if name in wanted] or names[:1]

    if isinstance(sources, Iterator) and not hasattr(sources, "__arrow_c_stream__"):
        sources = list(sources)
    if not names_files(sources):
        yield read_object(sources, choose)
        return
    named = set(map(Path, several(sources)))
    for path in expand_paths(sources):
        read = partial(_read_file, path, settings, cell_store)
        yield from read(choose) if path in named else with_partitions(path, read, choose)


def _read_file(
    path: Path, settings: TableSettings, cell_store: CellStore | None, choose: Chooser
) -> Iterator[Batch]:
    suffix = plain_suffix(path)
    if suffix in REFUSED:
        raise DataError(f"{display_name(path)} {REFUSED[suffix]}. Save the table as Parquet, CSV or .npy.")
    reader = READERS.get(suffix, read_delimited)
    if reader is read_parquet:
        yield from read_parquet(path, settings, choose, cell_store)
        return
    batches = reader(path, settings, choose)
    for batch in cell_store.keep_batches(batches) if cell_store else batches:
        if reader in (read_json, read_workbook) and cell_store and batch.cells.nbytes > cell_store.size:
            notice(f"{batch.origin} was read whole, beyond --memory. CSV and Parquet stay within it.")
        yield batch


def read_table(sources: Any, settings: TableSettings, columns: Sequence[str] | None = None) -> Table:
    """The rows of `sources` that pass `settings.rows`, with all their columns or only `columns`.

    `sources` is one or more paths, whose columns are matched by name, or a table in memory.
    The table holds a fifth of the memory budget, which leaves enough to work on it, and the rest on disk.
    """
    cell_store = CellStore(budget() / 5)
    batches: list[Batch] = []
    with task("Reading", unit="rows") as progress:
        for _, group in groupby(
            read_batches(sources, settings, columns, cell_store), lambda batch: batch.origin
        ):
            own = []
            for batch in group:
                own.append(batch)
                progress.advance(len(batch.cells))
            batches += without_total(
                [batch for batch in own if len(batch.cells)] or own[:1], settings, cell_store
            )
    table = join_batches(batches, settings, cell_store)
    if not len(table):
        raise DataError(f"{table.origin} has no rows{' below its header' * names_files(sources)}.")
    if settings.rows is None:
        return table
    from x2vec.data.tables.rows import passing_rows

    names = None if columns is None else dict.fromkeys(map(table.find, columns))
    return table.select(passing_rows(table, settings.rows), names)


def join_batches(batches: list[Batch], settings: TableSettings, cell_store: CellStore | None = None) -> Table:
    """`batches` as one table, unfiltered."""
    cell_store = cell_store or CellStore()
    origins = list(dict.fromkeys(batch.origin for batch in batches))
    first = batches[0].cells.schema
    if all(batch.cells.schema.equals(first) for batch in batches):
        cells = dict(zip(first.names, pa.concat_tables([b.cells for b in batches]).columns, strict=True))
    else:
        cells = _by_name(batches, cell_store)
    if len(cells) > 1:  # a delimiter at the end of every line, or a spacer, makes a column of nothing
        cells = {name: values for name, values in cells.items() if not _is_nothing(name, values)} or cells
    starts = np.cumsum([0, *(len(batch.cells) for batch in batches)]).tolist()
    stretches = [
        Stretch(start, b.origin, b.unit, b.lines, b.has_types, b.left_out, b.index)
        for start, b in zip(starts, batches, strict=False)
    ]
    origin = origins[0] if len(origins) == 1 else f"The table in {origins[0]} and {len(origins) - 1:,} more"
    marks = "".join(sorted({batch.marks for batch in batches}))
    marks = marks.replace("?", "") if "," in marks else marks
    return Table(
        cells, origin, settings, marks, Places(stretches, np.arange(starts[-1])), starts[-1], cell_store
    )


def _is_nothing(name: str, cells: pa.ChunkedArray) -> bool:
    if not re.fullmatch(r"column\d+", name) or cells.type != TEXT:
        return False
    return not to_numpy(pc.binary_length(pc.utf8_trim_whitespace(cells)), 0).any()


def _by_name(batches: list[Batch], cell_store: CellStore) -> dict[str, pa.ChunkedArray]:
    spellings: dict[str, str] = {}
    known: dict[str, str] = {}
    pieces: dict[str, dict[int, pa.ChunkedArray]] = {}
    for at, batch in enumerate(batches):
        names = batch.cells.column_names
        for name in names:
            if name not in known:
                known[name] = spellings.setdefault(folded(name), name)
        if pieces and not any(known[name] in pieces for name in names):
            raise DataError(
                f"{batch.origin} shares no column with {batches[0].origin}. Its columns are {listed(names)}."
            )
        for name, values in zip(names, batch.cells.columns, strict=True):
            pieces.setdefault(known[name], {})[at] = values
    for origin, at in {batch.origin: at for at, batch in enumerate(batches)}.items():
        if absent := [name for name, found in pieces.items() if at not in found]:
            notice(f"{origin} lacks columns of other files, which are blank in its rows: {listed(absent)}.")
    lengths = [len(batch.cells) for batch in batches]
    return {name: _joined(found, lengths, cell_store) for name, found in pieces.items()}


def _joined(
    pieces: dict[int, pa.ChunkedArray], lengths: Iterable[int], cell_store: CellStore
) -> pa.ChunkedArray:
    """One column from pieces that may differ in type. Text can hold them all."""
    pieces = {at: simplified(values) for at, values in pieces.items()}
    kinds = {values.type for values in pieces.values()}
    integers = all(pa.types.is_integer(kind) and kind != pa.uint64() for kind in kinds)
    shared = pa.int64() if integers else TEXT
    kind = kinds.pop() if len(kinds) == 1 else shared
    chunks: list[pa.Array] = []
    for at, length in enumerate(lengths):
        values = pieces[at] if at in pieces else pa.nulls(length, kind)
        if values.type != kind:
            values = cell_store.keep(as_text(values) if kind == TEXT else values.cast(kind))
        chunks += values.chunks if isinstance(values, pa.ChunkedArray) else [values]
    return pa.chunked_array(chunks, kind)


def without_total(
    batches: list[Batch], settings: TableSettings, cell_store: CellStore | None = None
) -> list[Batch]:
    """Drop a file's last row if it is labelled as a total and some column adds up to it."""
    last = batches[-1]
    ends = (column[-1].as_py() for column in last.cells.itercolumns() if column.type == TEXT and len(column))
    if not any(TOTAL_LABEL.fullmatch((text or "").strip()) for text in ends):
        return batches
    table = join_batches(batches, settings, cell_store)
    for column in map(table.column, table.names):
        values = column.as_numbers.values[column.words[0]]
        if len(values) > 2 and values[-1] and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-4):
            notice(f"The row of totals {table.place(len(table) - 1)} was left out.")
            return [*batches[:-1], replace(last, cells=last.cells[:-1], lines=last.lines[:-1])]
    return batches
