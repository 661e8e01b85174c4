"""Results as a table, JSON or CSV on standard output, or as a file."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from x2vec.core import progress
from x2vec.core.progress import show_progress
from x2vec.core.results import Hit, Hits
from x2vec.core.text import cell, column_names, filled_columns, is_numeric, printable

if TYPE_CHECKING:
    import pyarrow as pa

    from x2vec import Analysis, Reconstruction

Records = Sequence[Mapping[str, Any]]

_WIDEST_CELL = 200


def destination() -> tuple[str, Any]:
    """The format that the user asked for, and the file, if any."""
    from x2vec.cli.files import format_of

    meta = click.get_current_context().meta
    path = meta.get("output")
    return (format_of(path, meta.get("format")) if path else meta.get("format", "table")), path


def wants_table() -> bool:
    """Whether the output is for a person, so that a command may lay it out as it likes."""
    return destination()[0] == "table"


def say(text: str) -> None:
    """A line for the user that is no result."""
    print(printable(text), file=sys.stderr)


def print_table(rows: Records, indent: str = "", header: bool = True, every_column: bool = False) -> None:
    """Aligned columns, numbers to the right. Without `every_column`, one with no values is left out."""
    names = column_names(rows) if every_column else filled_columns(rows)
    lines = [[printable(name) for name in names]] * header + [
        [cell(row.get(name)) for name in names] for row in rows
    ]
    if all(text.isascii() for line in lines for text in line):
        width: Any = len
    else:
        from rich.cells import cell_len as width
    widths = [min(max(map(width, column)), _WIDEST_CELL) for column in zip(*lines, strict=True)]
    numeric = [is_numeric(rows, name) for name in names]
    for line in lines if names else ():
        gaps = [" " * (most - width(text)) for text, most in zip(line, widths, strict=True)]
        cells = [
            gap + text if right else text + gap for text, gap, right in zip(line, gaps, numeric, strict=True)
        ]
        print((indent + "  ".join(cells)).rstrip())


def emit(rows: Records, document: Any = None, columns: Sequence[str] = ()) -> None:
    """Send `rows` where the user asked. JSON shows `document` instead, if there is one.

    `columns` names the columns of a CSV file, should there be no rows.
    """
    from x2vec.cli import files

    kind, path = destination()
    if kind == "table":
        print_table(rows)
    elif kind == "json":
        with files.opened(path) as out:
            out.write(files.json_text(rows if document is None else document, indent=True).encode() + b"\n")
    else:
        files.write_batches(files.to_arrow(rows, columns).to_reader(), kind, path)


def emit_batches(reader: pa.RecordBatchReader) -> None:
    """`emit` for Arrow data, which goes to CSV, JSON or Parquet a batch at a time."""
    from x2vec.cli import files

    kind, path = destination()
    # A bar would be drawn over the rows.
    with show_progress(bars=path is not None or not sys.stdout.isatty()):
        if kind == "table":
            for number, batch in enumerate(filter(len, reader)):
                print_table(batch.to_pylist(), header=number == 0)
        else:
            files.write_batches(reader, kind, path)


def emit_result(found: Analysis | Reconstruction, **options: Any) -> None:
    """An analysis: its `to_dict` as JSON, and its `to_arrow` in every other format."""
    if destination()[0] == "json":
        emit([], found.to_dict(**options))
    else:
        emit_batches(found.to_arrow(**options).to_reader(max_chunksize=65_536))


def emit_hits(hits: Hits) -> None:
    for text in hits.notices:
        progress.notice(text)
    emit(hits.rows(), hits.to_dict(), Hit._fields)
    if not hits and wants_table():
        say("No key matches.")
