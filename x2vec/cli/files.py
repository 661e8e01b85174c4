"""Reports as CSV, JSON and Parquet. In CSV, users' text is never a formula."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from x2vec.core.errors import DataError, UsageError, quoted
from x2vec.core.text import cell, column_names, printable
from x2vec.data.files import replacing

if TYPE_CHECKING:
    import pyarrow as pa

_FORMATS = ("csv", "tsv", "json", "jsonl", "parquet")
# What a spreadsheet would evaluate, apart from a plain signed number. An apostrophe makes it text.
_FORMULA = r"^(\s*[=@]|[\t\r\n]|\s*[+-][0-9.]*[^0-9.])"


def format_of(path: Path, asked: str | None) -> str:
    if not path.parent.is_dir():
        raise UsageError(f"Cannot write {path}: there is no folder {path.parent}.")
    suffix = path.suffix.lower()[1:]
    if suffix in _FORMATS and asked in (None, suffix):
        return suffix
    if suffix not in _FORMATS and asked in _FORMATS:
        return str(asked)
    if suffix in _FORMATS:
        raise UsageError(f"--format {asked} does not suit {quoted(path.name)}. Give one of the two.")
    raise UsageError(
        f"{quoted(path.name)} should end in one of {', '.join('.' + name for name in _FORMATS)}."
    )


@contextmanager
def opened(path: Path | None) -> Iterator[IO[bytes]]:
    """Standard output, or a file that appears only when it is whole."""
    if path is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
        return
    try:
        with replacing(path) as scratch, scratch.open("wb") as file:
            yield file
    except OSError as error:
        raise DataError(f"Cannot write {path}: {(error.strerror or str(error)).lower()}.") from None


def json_text(document: object, indent: bool = False) -> str:
    """In ASCII, so that no character can drive a terminal."""
    from x2vec.core.json_text import encoded

    text = encoded(document, indent).decode()
    return re.sub(r"[^\n -~]+", lambda found: json.dumps(found[0])[1:-1], text)


def to_arrow(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> pa.Table:
    """A column that is not all numbers becomes text."""
    import numpy as np
    import pyarrow as pa

    from x2vec.compute.arrow import from_texts

    names, arrays = column_names(rows) or list(columns), []
    for name in names:
        values = [row.get(name) for row in rows]
        present = np.array([value is not None for value in values], bool)
        if present.any() and all(isinstance(value, int | float | None) for value in values):
            arrays.append(
                pa.array(np.array([False if value is None else value for value in values]), mask=~present)
            )
        else:
            arrays.append(
                from_texts([value if isinstance(value, str | None) else cell(value) for value in values])
            )
    return pa.table(arrays, names)


def _for_spreadsheets(column: pa.Array, terminal: bool) -> pa.Array:
    import pyarrow as pa
    import pyarrow.compute as pc

    from x2vec.compute.arrow import from_texts

    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_nested(column.type) or any(
        word in str(column.type) for word in ("interval", "binary", "extension")
    ):
        column = from_texts([None if value is None else json_text(value) for value in column.to_pylist()])
    if "string" not in str(column.type):
        return column
    if terminal:
        column = from_texts([text and printable(text) for text in column.to_pylist()])
    return pc.replace_substring_regex(column.cast(pa.large_string()), _FORMULA, r"'\1", max_replacements=1)


def write_batches(reader: pa.RecordBatchReader, kind: str, path: Path | None) -> None:
    with opened(path) as out:
        if kind == "parquet":
            _write_parquet(reader, out)
        elif kind in ("csv", "tsv"):
            _write_csv(reader, out, "," if kind == "csv" else "\t")
        else:
            _write_json(reader, out, lines=kind == "jsonl")


def _write_parquet(reader: pa.RecordBatchReader, out: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    for field in reader.schema:
        if "interval" in str(field.type):
            raise UsageError(f"Parquet cannot hold the intervals of {quoted(field.name)}. Cast them to text.")
    with pq.ParquetWriter(out, reader.schema) as writer:
        group: list[pa.RecordBatch] = []
        for batch in reader:
            group.append(batch)
            if sum(map(len, group)) >= 2**18:
                writer.write_table(pa.Table.from_batches(group))
                group = []
        writer.write_table(pa.Table.from_batches(group, reader.schema))


def _write_csv(reader: pa.RecordBatchReader, out: IO[bytes], delimiter: str) -> None:
    import csv
    import io

    import pyarrow as pa
    import pyarrow.csv

    from x2vec.compute.arrow import from_texts

    terminal, header = out.isatty(), io.StringIO()
    names = _for_spreadsheets(from_texts(reader.schema.names), terminal).to_pylist()
    csv.writer(header, delimiter=delimiter).writerow(names)
    out.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter)
    for batch in reader:
        text = pa.BufferOutputStream()
        columns = [_for_spreadsheets(column, terminal) for column in batch.columns]
        pyarrow.csv.write_csv(pa.record_batch(columns, names=names), text, options)
        out.write(text.getvalue())


def _write_json(reader: pa.RecordBatchReader, out: IO[bytes], lines: bool) -> None:
    rows = (json_text(row).encode() for batch in reader for row in batch.to_pylist())
    if lines:
        out.writelines(row + b"\n" for row in rows)
    else:
        out.write(b"[")
        out.writelines((b",\n" if number else b"\n") + row for number, row in enumerate(rows))
        out.write(b"\n]\n")
