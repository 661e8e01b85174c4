"""The texts or token lists in a table's columns."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from x2vec.compute.threads import spans
from x2vec.core.errors import DataError, quoted
from x2vec.data.tables.column import as_text
from x2vec.data.tables.table import Table

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


def column_records(table: Table, names: Sequence[str], lists: bool) -> Iterator[str | list[Any]]:
    """Each row's cells, joined. With `lists`, a column that starts with lists is one of tokens."""
    columns = [as_text(table.column(name).cells) for name in names]
    openings = [list(islice(filter(None, _cells(column)), 100)) for column in columns]
    has_lists = lists and any(cells and None not in map(written_list, cells) for cells in openings)
    for row, cells in enumerate(zip(*map(_cells, columns), strict=True)):
        if not has_lists:
            yield "\n".join(filter(None, cells))
        elif None not in (found := [written_list(cell or "[]") for cell in cells]):
            yield list(chain.from_iterable(filter(None, found)))
        else:
            cell, advice = cells[found.index(None)], "--text-column takes text or lists, but not both."
            raise DataError(f"{quoted(cell)} {table.place(row)} is not a list of tokens. {advice}")


def _cells(column: Any) -> Iterator[str | None]:
    return chain.from_iterable(column[span].to_pylist() for span in spans(len(column), 10_000))


def written_list(cell: str) -> list[Any] | None:
    """The list in a cell, as JSON, Python or NumPy writes it. A table holds typed lists as JSON."""
    if cell.startswith("["):
        with suppress(ValueError):
            return json.loads(cell)
        if re.fullmatch(r"\[[,\s]*\]", _QUOTED.sub("", cell)):
            with suppress(SyntaxError):
                return list(map(ast.literal_eval, _QUOTED.findall(cell)))
    return None
