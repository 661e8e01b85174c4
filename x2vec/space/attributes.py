"""Setting and dropping the user's columns."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import places_in, take, to_numpy
from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError, listed, quoted
from x2vec.data.tables.attributes import read_attributes
from x2vec.data.tables.table import Table
from x2vec.space import parts
from x2vec.space.column_types import attribute_types, fitted_columns
from x2vec.space.loaded import Loaded
from x2vec.space.own_columns import split_own
from x2vec.storage.contents import Contents, concatenate
from x2vec.storage.edits import Edits, State, chosen, columns_of, read_edits
from x2vec.storage.manifest import Manifest
from x2vec.storage.writer import Writer


def set_attributes(writer: Writer, current: Loaded, table: Table, key: str | None) -> Manifest:
    """Write a table's columns over those of its keys. Other keys and other columns keep their values."""
    version, lowered = current.version, [name.lower() for name in table.names]
    trained_from = [current.manifest.settings.get(option) or "" for option in ("item", "key")]
    key = table.find(key or next((name for name in trained_from if name.lower() in lowered), "key"))
    if not (others := [name for name in table.names if name != key]):
        raise DataError(f"{table.origin} has no column besides {key}.")
    edits = read_edits(version.folder, current.manifest)
    keys, rows = _matched(current, edits, table.text(key))
    known = np.flatnonzero(to_numpy(keys.is_valid()))
    columns = take(read_attributes(table, others, attribute_types(version)), known)
    firsts = _first_of_each(take(keys, known), columns)
    keys, rows, columns = take(keys, known[firsts]), rows[known[firsts]], take(columns, firsts)
    if not (values := fitted_columns(version, split_own(current, keys, rows, columns).attributes)):
        return current.manifest

    own = edits.of(keys)
    names = [name for name in values if name in version.view.attributes]
    places = np.where(rows >= 0, current.live_rows.searchsorted(rows), -1)
    stored = take(version.table(names), places) if names else None
    shown = columns_of(own.shown_on(Contents(keys, np.empty((len(keys), 0)), attributes=stored)))
    left_out = {name: lacks[known[firsts]] for name, lacks in table.left_out().items()}
    edits = edits.then(own.with_values(values, shown, left_out, even_if_equal=True))
    return _with_attributes(writer, current, edits, edits.shown_on)


def _matched(current: Loaded, edits: Edits, keys: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Each key as the space spells it, or null; and its row, or -1.

    A key that the last training left out has no row, but its values are kept up to date for its return.
    """
    rows = np.append(current.live_rows, -1)[places_in(keys, current.key_column)]
    recorded = edits.of(keys)
    is_absent = (rows < 0) & recorded.has_values & (recorded.states != State.REMOVED)
    others = np.flatnonzero((rows < 0) & ~is_absent)
    texts = take(keys, others).to_pylist()
    respelt = current.rows_of_keys(text and current.normalized(text) for text in texts)
    rows[others] = np.where(np.isin(respelt, rows), -1, respelt)  # beside "apple", "Apple" is another word
    unknown = [text or "" for text, row in zip(texts, rows[others].tolist(), strict=True) if row < 0]
    if len(unknown) == len(keys):
        raise DataError(f"None of these keys is in {current.name}: {listed(unknown, 3)}. Check --key.")
    if unknown:
        progress.notice(
            f"{len(unknown):,} rows have keys that are not in {current.name}: {listed(unknown, 3)}."
        )
    spelt = take(current.key_column, np.where(rows >= 0, current.live_rows.searchsorted(rows), -1))
    return chosen(is_absent, keys, spelt), rows


def _first_of_each(keys: pa.Array, columns: pa.Table) -> np.ndarray:
    """The first row of each key. Any others must say the same."""
    firsts = places_in(keys, keys)
    for at in np.flatnonzero(firsts != np.arange(len(keys))).tolist():
        if columns.slice(firsts[at], 1) != columns.slice(at, 1):
            raise DataError(
                f"The key {quoted(keys[at].as_py())} has two rows with different values. Keep one."
            )
    return np.unique(firsts)


def drop_attributes(writer: Writer, current: Loaded, names: Sequence[str]) -> Manifest:
    """Take back all that the user has set in these columns. A training's values show again."""
    edits = read_edits(current.version.folder, current.manifest)
    lowered = {current.column(name).lower(): name for name in names}
    for name in lowered.keys() - edits.columns.keys():
        raise UsageError(f"You have set nothing in {quoted(lowered[name])}, so there is nothing to drop.")
    dropped = replace(edits, columns={name: edits.columns[name] for name in lowered})
    kept = replace(edits, columns={name: c for name, c in edits.columns.items() if name not in lowered})
    return _with_attributes(writer, current, kept, dropped.taken_off) if names else current.manifest


def _with_attributes(
    writer: Writer, current: Loaded, edits: Edits, change: Callable[[Contents], Contents]
) -> Manifest:
    """The version with `edits` as its record, and with the attributes that `change` gives its rows."""
    version, first = current.version, len(current.version.base)
    base = change(version.stored())
    table = base.tables().get("attributes")
    written = {
        "attributes": None
        if table is None
        else parts.database_part(writer, "attributes", {"attributes": table}),
        "edits": parts.edits_part(writer, edits),
    }
    if version.delta is not None:
        delta = concatenate(base.take(np.empty(0, np.int64)), change(version.stored(delta=True)))
        written["delta"] = parts.delta_part(writer, delta, first, version.tombstones, Edits.none())
    return parts.with_parts(current.manifest, written)
