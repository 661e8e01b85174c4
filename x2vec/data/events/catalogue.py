"""The table of products that `--attributes` names."""

from dataclasses import dataclass

import pyarrow as pa

from x2vec.core.errors import DataError, quoted
from x2vec.data.events.settings import EventSettings
from x2vec.data.tables.attributes import ColumnTypes, read_attributes
from x2vec.data.tables.read import read_table
from x2vec.data.tables.settings import TableSettings


@dataclass(frozen=True)
class Catalogue:
    origin: str
    rows: dict[str, int]  # each key's row in `columns`
    columns: pa.Table
    labels: dict[str, str] | None  # None unless the table has the --label column


def read_catalogue(settings: EventSettings, types: ColumnTypes | None = None) -> Catalogue:
    """Joined on the column that --item names; with --per-line, by default on the first."""
    # The other reading options describe the layout of the sales export, and need not fit this file.
    shared = settings.model_dump(include={"encoding", "decimal", "missing"})
    table = read_table(settings.attributes, TableSettings.parse(shared))
    key = table.find(settings.item) if settings.item else table.names[0]
    keys = table.text(key).to_pylist()
    columns = read_attributes(table, [name for name in table.names if name != key], types)
    rows: dict[str, int] = {}
    for row, item in enumerate(keys):
        first = row if item is None else rows.setdefault(item, row)
        if first != row and not columns.slice(first, 1).equals(columns.slice(row, 1)):
            raise DataError(
                f"The item {quoted(item)} has other values {table.place(row)} than {table.place(first)}. "
                "Keep one."
            )
    label = next((name for name in table.names if name.lower() == (settings.label or "").lower()), None)
    if label is None:
        if settings.label is not None and settings.per_line:
            table.find(settings.label)  # there is no other place for it, so this says that it is missing
        return Catalogue(table.origin, rows, columns, None)
    names = table.text(label).to_pylist()
    labels = {item: names[row] for item, row in rows.items() if names[row]}
    return Catalogue(table.origin, rows, columns if label == key else columns.drop_columns(label), labels)
