"""Telling our own columns from the user's, in a table that `export` wrote and an edit is given back.

Taken as attributes, they would hide ours: `count > 5` would then pass only the keys of that table.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import contiguous, take
from x2vec.space.loaded import Loaded

# Up to this many rows are fetched one by one, and more as a whole column.
_FEW = 5000


class Split(NamedTuple):
    attributes: pa.Table | None  # the user's columns
    statistics: pa.Table | None
    analyses: frozenset[str] = frozenset()  # the roles of those whose columns came back as they were


def split_own(current: Loaded, keys: pa.Array, rows: np.ndarray, columns: pa.Table | None) -> Split:
    """`rows` is -1 for a key that is new.

    A column is ours if it has the name of one of ours, and every value that we hold for these keys.
    """
    if columns is None:
        return Split(None, None)
    version, known = current.version, np.flatnonzero(rows >= 0)
    names = {shown: name for name, shown in version.view.names.items() if shown in version.columns}
    if not names.keys() & set(columns.column_names):
        return Split(columns, None)
    analyses = {name: version.analysis(name)["columns"] for name in current.manifest.analyses}
    statistics, returned = {}, set()
    for shown in [name for name in columns.column_names if name in names]:
        name, given = names[shown], contiguous(columns[shown])
        if owner := next((own for own, table in analyses.items() if name in table.column_names[1:]), None):
            if _same(given, take(analyses[owner][name], version.analysed_rows(owner, keys))):
                columns = columns.drop_columns([shown])
                returned.add(f"analysis-{owner}")
            continue
        fetched = np.unique(rows[known]) if len(known) <= _FEW else current.live_rows
        ours = version.table([shown], fetched.tolist() if len(known) <= _FEW else None).column(0)
        ours = ours.take(fetched.searchsorted(rows[known]))
        if (cast := _cast(given, ours.type)) is not None and _same(cast.take(known), ours):
            columns = columns.drop_columns([shown])
            if name not in ("key", "label"):
                statistics[name] = cast
    return Split(
        columns if columns.num_columns else None,
        pa.table(statistics) if statistics else None,
        frozenset(returned),
    )


def _cast(column: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        return column.cast(kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def _same(given: pa.Array, ours: pa.ChunkedArray) -> bool:
    return (cast := _cast(given, ours.type)) is not None and cast.equals(contiguous(ours))
