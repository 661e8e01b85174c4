"""The columns of chosen keys."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from x2vec.core.options import several
from x2vec.core.results import Hits
from x2vec.space.loaded import Loaded

if TYPE_CHECKING:
    import pyarrow as pa

_MOST_CELLS, _MOST_BYTES = 2**21, 2**24  # the bytes are as stored


def plain_rows(table: pa.Table) -> list[dict[str, Any]]:
    """Rows of JSON values: dates and times are text."""
    import pyarrow as pa

    from x2vec.data.tables.column import as_text

    columns = [as_text(column) if pa.types.is_temporal(column.type) else column for column in table.columns]
    return pa.table(columns, table.column_names).to_pylist()


class _CachedColumns:
    """All the columns, if they are small and have been asked for before: a query takes a millisecond."""

    def __init__(self, loaded: Loaded) -> None:
        version, part = loaded.version, loaded.manifest.parts.get("attributes")
        has_few_cells = version.row_count * len(version.columns) <= _MOST_CELLS
        self._is_small = has_few_cells and (part is None or part.size <= _MOST_BYTES)
        self._version, self._was_asked = version, False
        self._table: pa.Table | None = None

    def table(self) -> pa.Table | None:
        if self._table is None and self._is_small and self._was_asked:
            self._table = self._version.table(list(self._version.columns)).combine_chunks()
        self._was_asked = True
        return self._table


def of_keys(loaded: Loaded, keys: object, names: Iterable[str] | None = None) -> pa.Table:
    """The named columns, or all, in the order of `keys`."""

    names = list(loaded.version.columns if names is None else map(loaded.column, several(names)))
    if keys is None:
        return loaded.version.table(names)
    wanted = [loaded.row(key) for key in several(keys)]
    if (cached := loaded.derived(_CachedColumns).table()) is not None:
        return cached.select(names).take(loaded.live_rows.searchsorted(wanted))
    rows, order = np.unique(np.array(wanted, np.int64), return_inverse=True)
    return loaded.version.table(names, rows.tolist()).take(order)


def annotated(loaded: Loaded, hits: Hits, names: Sequence[str]) -> Hits:
    """A column whose name the hits already use, such as `score`, is added as `SPACE.score`."""
    shown = loaded.version.view.names["key"], loaded.version.view.names["label"]
    named = dict.fromkeys(map(loaded.column, names or loaded.version.columns))
    if not (wanted := [name for name in named if name not in shown]) or not hits:
        return hits
    taken = {name for row in hits.rows() for name in row}
    table = of_keys(loaded, [hit.key for hit in hits], wanted)
    table = table.rename_columns([f"{loaded.name}.{name}" if name in taken else name for name in wanted])
    details = zip(hits.details or [{}] * len(hits), plain_rows(table), strict=True)
    merged = [{**old, **new} for old, new in details]
    return Hits(hits, hits.space, hits.version, hits.notices, merged, hits.key_type)
