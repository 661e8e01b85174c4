"""The table of products that `--attributes` names."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts, take
from x2vec.core.errors import DataError, listed
from x2vec.data import joins
from x2vec.data.events.placeholders import are_placeholders
from x2vec.data.events.settings import EventSettings
from x2vec.data.first_rows import fill_table
from x2vec.data.tables.attributes import ColumnTypes, read_attributes
from x2vec.data.tables.table import Table


@dataclass(frozen=True)
class Catalogue:
    rows: dict[str, int]  # each key's row in `columns`
    columns: pa.Table
    labels: dict[str, str] | None  # None unless the table has the --label column


def label_column(table: Table, settings: EventSettings) -> str | None:
    if settings.label is not None and settings.per_line:
        return table.find(settings.label)  # there is no other place for it
    return next((name for name in table.names if name.lower() == (settings.label or "").lower()), None)


def join_catalogue(
    table: Table, items: list[str], settings: EventSettings, types: ColumnTypes | None = None
) -> Catalogue:
    """Its keys are spelt as the `items` that were sold are."""
    sold = from_texts(items)
    if settings.attributes_key is not None:
        key = table.find(settings.attributes_key)
    else:
        key = joins.key_column(table, [settings.item or table.names[0]], sold, "--attributes-key")
    table = fill_table(table, key) if settings.fill else table
    codes, ids = table.codes(key)
    places = joins.partners(ids, sold, table.origin)
    joins.refuse_near_misses(ids, sold, places, table.origin)
    if not (found := len(np.unique(places[places >= 0]))):
        raise DataError(
            f"None of the items in {table.origin} ({listed(ids[:3].to_pylist())}) is among those sold "
            f"({listed(items[:3])}). Check --attributes-key."
        )
    codes = np.where(np.append(are_placeholders(ids, settings.missing), True)[codes], -1, codes)
    keys, is_sold = take(joins.spelt_like(ids, sold, places), codes), np.append(places >= 0, False)[codes]
    joins.report_unpaired(table.origin, is_sold, len(items) - found, f"{len(items):,} items sold")

    columns = read_attributes(table, [name for name in table.names if name != key], types)
    firsts = joins.first_of_each(keys, columns, table)
    rows = dict(zip(keys.take(firsts).to_pylist(), firsts.tolist(), strict=True))
    if (label := label_column(table, settings)) is None:
        return Catalogue(rows, columns, None)
    names = table.text(label).to_pylist()
    labels = {item: names[row] for item, row in rows.items() if names[row]}
    return Catalogue(rows, columns if label == key else columns.drop_columns(label), labels)
