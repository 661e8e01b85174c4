"""Results as a table, JSON or CSV on standard output, or as a file."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import click

from x2vec.core import progress
from x2vec.core.results import Hits
from x2vec.core.terminal import printable, show_progress

if TYPE_CHECKING:
    import pyarrow as pa

Rows = Sequence[Mapping[str, Any]]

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


def cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if 1e-3 <= abs(value) < 1e7 or value == 0 else f"{value:.4g}"
    if isinstance(value, Mapping):
        return ", ".join(f"{printable(str(name))} {cell(each)}" for name, each in value.items())
    if isinstance(value, list | tuple):
        return ("; " if value and isinstance(value[0], Mapping) else ", ").join(map(cell, value))
    return "" if value is None else printable(str(value))


def print_table(rows: Rows, indent: str = "", header: bool = True, every_column: bool = False) -> None:
    """Aligned columns, numbers to the right. Without `every_column`, one with no values is left out."""
    names = [
        name
        for name in dict.fromkeys(n for row in rows for n in row)
        if every_column or any(row.get(name) is not None for row in rows)
    ]
    lines = [[printable(name) for name in names]] * header + [
        [cell(row.get(name)) for name in names] for row in rows
    ]
    if all(text.isascii() for line in lines for text in line):
        width: Any = len
    else:
        from rich.cells import cell_len as width
    widths = [min(max(map(width, column)), _WIDEST_CELL) for column in zip(*lines, strict=True)]
    numeric = [all(isinstance(row.get(name), int | float | Decimal | None) for row in rows) for name in names]
    for line in lines if names else ():
        gaps = [" " * (most - width(text)) for text, most in zip(line, widths, strict=True)]
        cells = [
            gap + text if right else text + gap for text, gap, right in zip(line, gaps, numeric, strict=True)
        ]
        print((indent + "  ".join(cells)).rstrip())


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):  # as SQL's sum of whole numbers is
        return int(value) if value == int(value) else float(value)
    return str(value)


def json_text(document: Any, indent: int | None = None) -> str:
    """Valid JSON, in which a value that is not finite is null and no character can drive a terminal."""
    plain = json.loads(json.dumps(document, default=_plain), parse_constant=lambda _: None)
    return json.dumps(plain, indent=indent)


def emit(rows: Rows, document: Any = None, columns: Sequence[str] = ()) -> None:
    """Send `rows` where the user asked. JSON shows `document` instead, if there is one.

    `columns` names the columns of a CSV file, should there be no rows.
    """
    from x2vec.cli import files

    kind, path = destination()
    if kind == "table":
        print_table(rows)
    elif kind == "json":
        with files.opened(path) as out:
            out.write(json_text(rows if document is None else document, indent=2).encode() + b"\n")
    else:
        files.write_batches(files.to_arrow(rows, columns, cell).to_reader(), kind, path)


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


def emit_hits(hits: Hits) -> None:
    for text in hits.notices:
        progress.notice(text)
    emit(hits.rows(), hits.to_dict(), ("key", "score", "label"))
    if not hits and wants_table():
        say("No key matches.")
