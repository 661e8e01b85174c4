"""What every result shares: it converts to data frames, and shows as a table in a notebook."""

from __future__ import annotations

import html
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from x2vec.core.text import cell, column_names, filled_columns, is_numeric, printable

if TYPE_CHECKING:
    import pyarrow as pa

Preview = tuple[Sequence[Mapping[str, Any]], int]

SHOWN_ROWS = 60
_SHOWN_OF_MORE = 10
_SHOWN_COLUMNS = 30
_WIDEST_CELL = 120
_STYLE = (
    "<style>.x2vec :is(td, th) {white-space: nowrap}"
    ".x2vec :is(td, th):not([style]) {text-align: left !important}</style>"
)


def html_output(body: str) -> str:
    """The classes keep MathJax from typesetting what lies between two dollar signs."""
    return f'<div class="x2vec tex2jax_ignore mathjax_ignore">{body}</div>'


def _html_cell(tag: str, value: Any, numeric: bool) -> str:
    text = cell(value)
    text = html.escape(text if len(text) <= _WIDEST_CELL else text[:_WIDEST_CELL] + "...")
    return f'<{tag} style="text-align:right">{text}</{tag}>' if numeric else f"<{tag}>{text}</{tag}>"


def html_table(rows: Sequence[Mapping[str, Any]]) -> str:
    """Rows as a notebook shows them. A column with no values is left out."""
    names = filled_columns(rows)
    numeric = {name: is_numeric(rows, name) for name in names[:_SHOWN_COLUMNS]}
    head = "".join(_html_cell("th", name, numeric[name]) for name in numeric)
    lines = ("".join(_html_cell("td", row.get(name), numeric[name]) for name in numeric) for row in rows)
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    more = f"<div>and {len(names) - len(numeric):,} more columns</div>" * (len(names) > len(numeric))
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{more}"


def typed_keys(keys: pa.ChunkedArray, key_type: str) -> pa.ChunkedArray:
    """As "integer", "float", "date", or "time" with any zone after it; as text unless all are such."""
    import pyarrow as pa
    import pyarrow.compute as pc

    with suppress(pa.ArrowInvalid):
        if key_type == "integer":
            integers = keys.cast(pa.int64())
            return integers if integers.cast(keys.type).equals(keys) else keys
        if key_type in ("float", "date"):
            return keys.cast(pa.float64() if key_type == "float" else pa.date32())
        zone = key_type.removeprefix("time").strip()
        with suppress(pa.ArrowInvalid):
            times = keys.cast(pa.timestamp("us"))
            return pc.assume_timezone(times, zone) if zone else times
        return keys.cast(pa.timestamp("us", zone or "UTC"))
    return keys


class Tabular:
    """A subclass gives `to_arrow`. Neither pandas nor polars is imported until it is asked for."""

    __slots__ = ()

    def _frame(self) -> pa.Table:
        """A subclass has a `key_type` if its keys came from a data frame: see `typed_keys`."""
        table, key_type = self.to_arrow(), getattr(self, "key_type", None)
        for at, name in enumerate(table.column_names if key_type else ()):
            if name in ("key", "query"):
                table = table.set_column(at, name, typed_keys(table[at], str(key_type)))
        return table

    def to_arrow(self) -> pa.Table:
        raise NotImplementedError

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def to_pandas(self) -> Any:
        """`to_arrow` as a pandas data frame. Keys that came from a frame have their type again."""
        return self._frame().to_pandas()

    def to_polars(self) -> Any:
        """`to_arrow` as a polars data frame."""
        import polars

        return polars.from_arrow(self._frame())

    def _heading(self) -> str:
        return repr(self)[1:-1]

    def _preview(self) -> Preview:
        """The rows to show, and how many there are in all."""
        table = self.to_arrow()
        return table[:SHOWN_ROWS].to_pylist(), len(table)

    def _repr_html_(self) -> str:
        rows, count = self._preview()
        rows = rows if count <= SHOWN_ROWS else rows[:_SHOWN_OF_MORE]
        shown = f"{len(rows):,} of {count:,} rows" if count > len(rows) else ""
        heading, *notes = (
            f"<div>{html.escape(printable(text))}</div>" if text else ""
            for text in (self._heading(), shown if count else "No rows", *getattr(self, "notices", ()))
        )
        return html_output(f"{_STYLE}<b>{heading}</b>{html_table(rows)}{''.join(notes)}")


class Report(list[dict[str, Any]], Tabular):
    """A short report, as a list of dicts."""

    def to_arrow(self) -> pa.Table:
        import pyarrow as pa

        return pa.table({name: [row.get(name) for row in self] for name in column_names(self)})

    def _heading(self) -> str:
        return ""

    def _preview(self) -> Preview:
        return self, len(self)


class Table(Tabular):
    """The answer to a SQL query. It has the attributes of an Arrow table, which cannot be subclassed."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table

    def to_arrow(self) -> pa.Table:
        return self._table

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._table, name)

    def __getitem__(self, column: Any) -> Any:
        return self._table[column]

    def __len__(self) -> int:
        return len(self._table)

    def __array__(self, *arguments: Any, **options: Any) -> Any:
        return self._table.__array__(*arguments, **options)

    def __eq__(self, other: object) -> bool:
        return bool(self._table == (other._table if isinstance(other, Table) else other))

    def __repr__(self) -> str:
        return repr(self._table)

    def _heading(self) -> str:
        return ""
