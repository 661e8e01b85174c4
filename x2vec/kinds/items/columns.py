"""The columns of a space of items: the user's attributes, and our statistics."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts
from x2vec.data.events.catalogue import Catalogue
from x2vec.data.events.log import Events
from x2vec.data.events.pieces import pieces_of
from x2vec.space.trained import KeyedColumns
from x2vec.storage.contents import Contents, overlay


def attributes(keys: list[str], earlier: Contents | None, catalogue: Catalogue | None) -> pa.Table | None:
    """A row for each key: the catalogue's values, over those that the space already holds.

    New items are inferred from these.
    """
    table = None
    if earlier is not None and earlier.attributes is not None:
        rows = _rows(keys, {key: row for row, key in enumerate(earlier.keys.to_pylist())})
        table = (
            earlier.attributes.take(pa.array(np.maximum(rows, 0), mask=rows < 0)) if rows.max() >= 0 else None
        )
    if catalogue is not None and catalogue.columns.num_columns:
        rows = _rows(keys, catalogue.rows)
        listed = np.flatnonzero(rows >= 0)
        table = overlay(table, catalogue.columns.take(rows[listed]), listed, len(keys))
    return table


def given(catalogue: Catalogue | None) -> KeyedColumns | None:
    if catalogue is None or not catalogue.columns.num_columns:
        return None
    rows = np.fromiter(catalogue.rows.values(), np.int64, len(catalogue.rows))
    return KeyedColumns(from_texts(list(catalogue.rows)), catalogue.columns.take(rows))


def _rows(keys: list[str], rows: dict[str, int]) -> np.ndarray:
    return np.fromiter((rows.get(key, -1) for key in keys), np.int64, len(keys))


def statistics(events: Events, items: int, trained: int, zone: str | None) -> pa.Table:
    """For the first `items` items of `events`, of which the first `trained` were learnt from sales."""
    counts = events.counts[:items]
    columns = {"count": pa.array(counts)}
    if events.times is not None:
        for name, extreme in ("first_seen", np.fmin), ("last_seen", np.fmax):
            seconds = np.full(len(events.keys), np.nan)
            for span in pieces_of(len(events.ids)):
                extreme.at(seconds, events.ids[span], events.times[span])
            microseconds = np.round(np.nan_to_num(seconds[:items]) * 1e6).astype(np.int64)
            columns[name] = pa.array(microseconds, mask=counts == 0).cast(pa.timestamp("us", zone))
    columns["inferred"] = pa.array(np.arange(items) >= trained)
    return pa.table(list(columns.values()), list(columns))
