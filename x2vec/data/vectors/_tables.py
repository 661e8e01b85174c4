"""Vectors in a table: one column of lists, or one column for each value. Other columns become attributes."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import contiguous, to_numpy
from x2vec.compute.threads import in_threads, spans
from x2vec.core.errors import DataError, listed, quoted
from x2vec.core.progress import notice, task
from x2vec.data.open_databases import DATABASE_SUFFIXES
from x2vec.data.sources import STDIN, display_name, is_plain_file, open_bytes, open_text, plain_suffix
from x2vec.data.tables import formats
from x2vec.data.tables.attributes import ColumnTypes, read_attributes
from x2vec.data.tables.batch import Batch, find_column
from x2vec.data.tables.column import TEXT, as_text
from x2vec.data.tables.delimited import read_delimited
from x2vec.data.tables.keys import key_type_of, row_keys
from x2vec.data.tables.read import join_batches, read_batches, without_total
from x2vec.data.tables.rows import passing_rows
from x2vec.data.tables.table import Table
from x2vec.data.vectors._checks import as_matrix, check_shape
from x2vec.data.vectors.settings import TYPED_SUFFIXES, ImportSettings
from x2vec.data.vectors.vector_set import METRIC_FIELD, VectorSet

_READERS = {"csv": read_delimited, "parquet": formats.read_parquet, "jsonl": formats.read_json}
_KEY_NAMES = ("x2vec_key", "key", "id", "word", "token", "term")
_LABEL_NAMES = ("x2vec_label", "label")
_VECTOR_NAMES = ("x2vec_vector", "vector", "embedding")
_LIST_TEXT = re.compile(r"\s*\[\s*[-+.\d]")


def read_vector_table(
    name: str, source: Any, settings: ImportSettings, types: ColumnTypes | None
) -> VectorSet:
    """`source` is a list of paths, or a table in memory."""
    batches, exact = _batches(source, settings)
    batches = [batch for batch in batches if len(batch.cells)]
    if not batches:
        raise DataError(f"{name} holds no vectors.")
    if not exact:  # a spreadsheet may have been at it
        batches = without_total(batches, settings)
    matrix = None
    if listing := _list_column(name, batches[0].cells, settings):
        check_shape(name, sum(len(batch.cells) for batch in batches), 1)
        matrix = _from_lists(batches, listing)
        batches = [replace(b, cells=b.cells.drop_columns([_spelling(b, listing)])) for b in batches]
    table = join_batches(batches, settings)

    key = table.find(settings.key) if settings.key else _named(table.names, _KEY_NAMES)
    label = table.find(settings.label) if settings.label else _named(table.names, _LABEL_NAMES)
    index = table.index.columns if table.index and not key else []
    free = [column for column in table.names if column not in (key, label, *index)]
    if not key and not index and free and _is_key(table, free, matrix is not None, settings):
        key = free.pop(0)
        notice(f"The keys are the column {quoted(key)}. --key names another.")
    if settings.rows is not None:
        kept = passing_rows(table, settings.rows)
        table = table.select(kept)
        matrix = None if matrix is None else matrix[kept]
    if matrix is None:
        columns = _value_columns(table, free, settings)
        check_shape(name, len(table), len(columns))
        matrix = _from_columns(table, columns)
        free = sorted(set(free) - set(columns), key=free.index)

    if key and not (exact and table.column(key).is_text):
        table.codes(key)  # refuses those that have been rounded
    keys = _texts(table, key, exact) if key else row_keys(table, None)
    if isinstance(source, list) and _format(source[0], settings) != "parquet":
        keys = _without_blanks(keys)  # text does not tell an empty key from a missing one
    labels = _without_blanks(_texts(table, label, exact)) if label else None
    if labels is not None and labels.null_count == len(labels):
        labels = None
    attributes = read_attributes(table, free, types) if free else None
    return VectorSet(keys, matrix, labels, attributes, _metric(source, settings), key_type_of(source, key))


def _format(path: Path, settings: ImportSettings) -> str | None:
    return settings.file_format or TYPED_SUFFIXES.get(plain_suffix(path))


def _batches(source: Any, settings: ImportSettings) -> tuple[list[Batch], bool]:
    """The rows, and whether spaces around their keys are meant, as they are unless a CSV file pads them."""
    if not isinstance(source, list):
        return list(read_batches(source, settings)), True
    batches: list[Batch] = []
    exact = True
    with task("Reading vectors", unit="vectors") as progress:
        for path in source:
            file_format, options = _format(path, settings), settings
            if file_format in (None, "csv"):
                if _quotes_its_keys(path):
                    options = settings.model_copy(update={"delimiter": ",", "header_row": 1})
                else:
                    exact = False
            if file_format == "jsonl" and (uniform := _uniform_json(path, settings)):
                found: Any = [uniform]
            elif file_format:
                found = _READERS[file_format](path, options, lambda origin, names: names)
            else:
                found = read_batches(path, options)
            for batch in found:
                batches.append(batch)
                progress.advance(len(batch.cells))
    return batches, exact


def _quotes_its_keys(path: Path) -> bool:
    """Whether the file begins as our own do. A pipe cannot be read twice to find out."""
    if path == STDIN or not path.is_file() or plain_suffix(path) in DATABASE_SUFFIXES:
        return False
    with open_bytes(path) as stream:
        return stream.read(20).startswith((b'"key",', b'"x2vec_key",'))


def _uniform_json(path: Path, settings: ImportSettings) -> Batch | None:
    """JSON Lines whose types follow the first line's, which Arrow parses many times faster than Python."""
    from pyarrow import json as arrow_json

    if path == STDIN or not path.is_file() or settings.encoding != "utf-8-sig":
        return None
    kinds = {str: TEXT, int: pa.int64(), list: pa.list_(pa.float32())}
    with suppress(ValueError, AttributeError, RecursionError):  # the general reader names the fault
        with open_text(path, settings.encoding) as text:
            first = json.loads(text.readline(1 << 22))
        schema = pa.schema([(name, kinds[type(v)]) for name, v in first.items() if type(v) in kinds])
        with open_bytes(path) as stream:
            reading = arrow_json.ReadOptions(block_size=1 << 22)
            cells = arrow_json.read_json(stream, reading, arrow_json.ParseOptions(schema))
        cells.validate(full=True)
        if not any(map(pa.types.is_timestamp, cells.schema.types)):  # Arrow takes some text for dates
            cells = cells.select([*first, *(name for name in cells.column_names if name not in first)])
            return Batch(cells, display_name(path), range(1, len(cells) + 1), "row", ".", has_types=True)
    return None


def _metric(source: Any, settings: ImportSettings) -> str | None:
    schema = source.schema if isinstance(source, pa.Table) else None
    if isinstance(source, list) and is_plain_file(source[0]) and _format(source[0], settings) == "parquet":
        from pyarrow.parquet import read_schema

        with source[0].open("rb") as file:
            schema = read_schema(file)
    return (schema and (schema.metadata or {}).get(METRIC_FIELD, b"").decode(errors="replace")) or None


def _named(names: list[str], usual: tuple[str, ...]) -> str | None:
    spellings = {name.lower(): name for name in names}
    return next((spellings[name] for name in usual if name in spellings), None)


def _texts(table: Table, name: str, exact: bool) -> pa.Array:
    return contiguous(as_text(table.column(name).cells)) if exact else table.text(name)


def _without_blanks(texts: pa.Array) -> pa.Array:
    return pc.if_else(pc.binary_length(texts).cast(pa.bool_()), texts, pa.nulls(len(texts), TEXT))


def _holds_lists(cells: pa.ChunkedArray) -> bool:
    if cells.type in (pa.string(), TEXT, pa.string_view()):
        return bool(_LIST_TEXT.match(cells[0].as_py() or ""))
    inner = getattr(cells.type, "value_type", pa.null())
    return pa.types.is_nested(cells.type) and (pa.types.is_floating(inner) or pa.types.is_integer(inner))


def _list_column(name: str, cells: pa.Table, settings: ImportSettings) -> str | None:
    names = cells.column_names
    if settings.vector:
        if _matching(names, settings.vector):
            return None
        column = find_column(settings.vector, names, name)
        return column if _holds_lists(cells[column]) else None
    texts = {settings.key, settings.label, _named(names, _KEY_NAMES), _named(names, _LABEL_NAMES)}
    lists = [column for column in names if column not in texts and _holds_lists(cells[column])]
    if usual := _named(lists, _VECTOR_NAMES):
        return usual
    if not lists or _named(names, ("dim_0",)):
        return None
    if len(lists) > 1:
        raise DataError(f"{name} has several columns of vectors. Choose one with --vector: {listed(lists)}.")
    return lists[0]


def _matching(names: list[str], pattern: str) -> list[str]:
    is_pattern = pattern not in names and re.search(r"[*?[]", pattern)
    return [name for name in names if is_pattern and fnmatchcase(name.lower(), pattern.lower())]


def _spelling(batch: Batch, column: str) -> str:
    return find_column(column, batch.cells.column_names, batch.origin)


def _from_lists(batches: list[Batch], column: str) -> np.ndarray:
    def lists_of(cells: pa.Array) -> pa.Array:
        if pa.types.is_nested(cells.type):
            return cells
        spaced = pc.replace_substring(cells.cast(TEXT), ",", " ")  # NumPy prints a row without commas
        return pc.ascii_split_whitespace(pc.ascii_trim(spaced, "[] \t\r\n"))

    def convert(job: tuple[Batch, slice, int]) -> None:
        batch, rows, start = job
        lists = lists_of(contiguous(batch.cells[_spelling(batch, column)][rows]))
        lengths = to_numpy(pc.list_value_length(lists), 0)
        if (ragged := lengths != dim).any():
            row = int(ragged.argmax())
            raise DataError(
                f"{batch.origin} is ragged: {batch.unit} {batch.lines[rows.start + row]:,} "
                f"has {lengths[row]:,} values instead of {dim:,}."
            )
        try:
            values = lists.flatten().cast(pa.float32(), safe=False)
        except pa.ArrowException as error:
            raise DataError(
                f"Column {quoted(column)} of {batch.origin} is not all numbers. {error}."
            ) from None
        matrix[start + rows.start : start + rows.stop] = to_numpy(values).reshape(-1, dim)

    dim = int(to_numpy(pc.list_value_length(lists_of(contiguous(batches[0].cells[column][:1]))), 0)[0])
    check_shape(batches[0].origin, 1, dim)
    starts = np.cumsum([0, *(len(batch.cells) for batch in batches)])
    matrix = np.empty((starts[-1], dim), np.float32)
    step = 1 + (1 << 18) // dim
    jobs = (
        (b, rows, at) for b, at in zip(batches, starts, strict=False) for rows in spans(len(b.cells), step)
    )
    for _ in in_threads(convert, jobs):
        pass
    return matrix


def _is_numeric(table: Table, name: str) -> bool:
    """Mostly numbers: a stray word among them is then an error, and does not drop a dimension."""
    column = table.column(name)
    return column.plain is not None or column.as_numbers.good.sum() > column.as_numbers.bad.sum()


def _is_key(table: Table, free: list[str], has_lists: bool, settings: ImportSettings) -> bool:
    """Whether the first column names the rows: it is no part of the vector, and no value repeats."""
    first = free[0]
    if settings.vector and first in (_matching(free, settings.vector) or [settings.vector]):
        return False
    if has_lists or settings.vector:
        return len(table.codes(first)[1]) == len(table)
    if not _is_numeric(table, first):
        return True
    series = _numbered(free)
    unnamed = first == "column1" and "column2" not in free  # the index of a data frame
    if unnamed or (series and first not in series):
        return True
    if first != "column1" and first in series:
        return False
    whole = [not (table.numbers(name) % 1).any() for name in free[:2] if _is_numeric(table, name)]
    return whole == [True, False] and len(table.codes(first)[1]) == len(table)


def _numbered(names: list[str]) -> list[str]:
    """The longest series of names such as v1, v2, v3, by number. Our own goes before any other."""
    series: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    for name in names:
        if match := re.fullmatch(r"(.*?)(\d{1,9})", name.lower()):
            series[match[1]].append((int(match[2]), name))
    longest = max((found for found in series.values() if len(found) > 1), key=len, default=[])
    return [name for _, name in sorted(series.get("x2vec_dim_") or series.get("dim_") or longest)]


def _value_columns(table: Table, free: list[str], settings: ImportSettings) -> list[str]:
    if settings.vector:
        return _matching(free, settings.vector) or [table.find(settings.vector)]
    series = _numbered(free)
    if series and series[0].endswith("dim_0"):
        return series
    if not (columns := series or [name for name in free if _is_numeric(table, name)]):
        raise DataError(f"{table.origin} has no vectors. Its columns are {listed(table.names)}.")
    notice(f"The vectors are the columns {listed(columns, 5)}. --vector names others.")
    return columns


def _from_columns(table: Table, names: list[str]) -> np.ndarray:
    columns = np.empty((len(names), len(table)), np.float32)
    for at, values in enumerate(in_threads(table.numbers, names)):
        columns[at] = as_matrix(table.origin, values[:, None])[:, 0]
    return np.ascontiguousarray(columns.T)
