"""The columns of chosen keys."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from x2vec.core.results import Hits
from x2vec.space.loaded import Loaded
from x2vec.space.queries import several

if TYPE_CHECKING:
    import pyarrow as pa

_HELD_CELLS, _HELD_BYTES = 2**21, 2**24  # the bytes are as stored


def plain_rows(table: pa.Table) -> list[dict[str, Any]]:
    """Rows of JSON values: dates and times are text."""
    import pyarrow as pa

    from x2vec.data.tables.column import as_text

    columns = [as_text(column) if pa.types.is_temporal(column.type) else column for column in table.columns]
    return pa.table(columns, table.column_names).to_pylist()


def _held(loaded: Loaded) -> pa.Table | None:
    """All the columns, if they are small and have been asked for before: a query takes a millisecond."""
    if "columns" not in loaded.cache:
        loaded.cache["columns"] = None
    elif loaded.cache["columns"] is None:
        version, part = loaded.version, loaded.manifest.parts.get("attributes")
        if version.row_count * len(version.columns) <= _HELD_CELLS and (
            part is None or part.size <= _HELD_BYTES
        ):
            loaded.cache["columns"] = version.table(list(version.columns)).combine_chunks()
    return loaded.cache["columns"]


def of_keys(loaded: Loaded, keys: Iterable[str] | None, names: Iterable[str] | None = None) -> pa.Table:
    """The named columns, or all, in the order of `keys`."""
    from x2vec.compute.arrow import from_numpy

    names = list(loaded.version.columns if names is None else names)
    if keys is None:
        return loaded.version.table(names)
    wanted = [loaded.row(key) for key in several(keys)]
    if (held := _held(loaded)) is not None:
        return held.select(names).take(from_numpy(loaded.live_rows.searchsorted(wanted)))
    rows, order = np.unique(np.array(wanted, np.int64), return_inverse=True)
    return loaded.version.table(names, rows.tolist()).take(from_numpy(order))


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
    return Hits(hits, hits.space, hits.version, hits.notices, [{**old, **new} for old, new in details])
