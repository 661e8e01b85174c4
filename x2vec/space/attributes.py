"""Setting and dropping the user's columns."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts, places_in, take, to_numpy
from x2vec.core.errors import DataError, UsageError, listed, quoted
from x2vec.data import joins
from x2vec.data.first_rows import fill_table
from x2vec.data.tables.attributes import read_attributes
from x2vec.data.tables.numbers import matches
from x2vec.data.tables.table import Table
from x2vec.space import parts
from x2vec.space.column_types import attribute_types, fitted_columns
from x2vec.space.kind_rules import rules_of
from x2vec.space.loaded import Loaded
from x2vec.space.numbered_rows import are_row_numbers
from x2vec.space.own_columns import split_own
from x2vec.storage.contents import Contents, concatenate
from x2vec.storage.edits import Edits, State, chosen, columns_of, read_edits
from x2vec.storage.manifest import Manifest
from x2vec.storage.writer import Writer

_LEAST_WITH_DIGITS = 1 / 3  # of keys that are ids, and not the words of a language


def set_attributes(writer: Writer, current: Loaded, table: Table, key: str | None) -> Manifest:
    """Write a table's columns over those of its keys. Other keys and other columns keep their values."""
    version, key = current.version, _key_column(current, table, key)
    if not (others := [name for name in table.names if name != key]):
        raise DataError(f"{table.origin} has no column besides {key}.")
    table, edits = fill_table(table, key), read_edits(version.folder, current.manifest)
    keys, rows = _matched(current, edits, table, key)
    columns = read_attributes(table, others, attribute_types(version))
    firsts = joins.first_of_each(keys, columns, table)
    keys, rows, columns = take(keys, firsts), rows[firsts], take(columns, firsts)
    if not (values := fitted_columns(version, split_own(current, keys, rows, columns).attributes)):
        return current.manifest

    own = edits.of(keys)
    names = [name for name in values if name in version.view.attributes]
    places = np.where(rows >= 0, current.live_rows.searchsorted(rows), -1)
    stored = take(version.table(names), places) if names else None
    shown = columns_of(own.shown_on(Contents(keys, np.empty((len(keys), 0)), attributes=stored)))
    left_out = {name: lacks[firsts] for name, lacks in table.left_out().items()}
    edits = edits.then(own.with_values(values, shown, left_out, even_if_equal=True))
    return _with_attributes(writer, current, edits, edits.shown_on)


def _key_column(current: Loaded, table: Table, key: str | None) -> str:
    settings = current.manifest.settings
    usual = [settings.get("attributes_key"), settings.get("item"), settings.get("key"), "key"]
    if key is None and not are_row_numbers(current.key_column):
        return joins.key_column(table, usual, current.key_column, "--key")
    # Any column of small numbers would pass for row numbers.
    lowered = [name.lower() for name in table.names]
    return table.find(key or next((name for name in usual if name and name.lower() in lowered), "key"))


def _has_ids(current: Loaded) -> bool:
    """Words are never respelt: 007 and 7 are two, as are Apple and apple."""
    if rules_of(current.manifest.kind).keeps_events or current.manifest.settings.get("key"):
        return True
    return bool(matches(current.key_column, r".*\d.*").mean() >= _LEAST_WITH_DIGITS)


def _matched(current: Loaded, edits: Edits, table: Table, key: str) -> tuple[pa.Array, np.ndarray]:
    """For each row of `table`: its key as the space spells it, or null; and that key's row, or -1.

    A key that the last training left out has no row, but its values are kept up to date for its return.
    """
    (codes, ids), stored = table.codes(key), current.key_column
    if current.manifest.settings.get("bipartite") and (places_in(ids, stored) < 0).all():
        ids = from_texts([f"{key}:{each}" for each in ids.to_pylist()])
    places, recorded = places_in(ids, stored), edits.of(ids)
    is_absent = (places < 0) & recorded.has_values & (recorded.states != State.REMOVED)
    others = np.flatnonzero((places < 0) & ~is_absent)
    rows = current.rows_of_keys(map(current.normalized, take(ids, others).to_pylist()))
    normalized = np.where(rows >= 0, current.live_rows.searchsorted(rows), -1)
    normalized[np.isin(normalized, places)] = -1  # beside "apple", "Apple" is another word
    places[others] = normalized
    if (places[others] < 0).any() and _has_ids(current):
        present = chosen(places >= 0, take(stored, places), ids).filter(~is_absent)
        places[~is_absent] = joins.partners(present, stored, table.origin)
        joins.refuse_near_misses(present, stored, places[~is_absent], table.origin)
    keys = take(chosen(is_absent, ids, take(stored, places)), codes)
    if keys.null_count == len(keys):
        raise DataError(
            f"None of these keys is in {current.name}: {listed(ids.to_pylist(), 3)}. Check --key."
        )
    rowless = len(stored) - len(np.unique(places[places >= 0]))
    what = f"{len(stored):,} keys of {current.name}"
    joins.report_unpaired(table.origin, to_numpy(keys.is_valid()), rowless, what)
    return keys, np.append(np.append(current.live_rows, -1)[places], -1)[codes]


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
