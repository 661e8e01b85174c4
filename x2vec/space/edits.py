"""Changing a space without retraining. Each edit starts from the current version, under the writer lock."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute import digests
from x2vec.compute.arrow import from_texts, take
from x2vec.core.errors import DataError, UsageError
from x2vec.data.vectors.vector_set import VectorSet
from x2vec.indexing.settings import IndexSettings
from x2vec.space import parts
from x2vec.space.column_types import fitted_columns
from x2vec.space.format_1 import upgraded
from x2vec.space.kind_rules import rules_of
from x2vec.space.loaded import Loaded
from x2vec.space.numbered_rows import are_row_numbers
from x2vec.space.own_columns import split_own
from x2vec.space.publishing import publish
from x2vec.storage.contents import Contents, concatenate, overlay
from x2vec.storage.edits import LABEL, Edits, State, columns_of, read_edits, read_part
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.json_files import FORMAT
from x2vec.storage.manifest import Manifest
from x2vec.storage.version import Version
from x2vec.storage.writer import Writer, writing

# The delta is searched exactly and rewritten by each edit, so past this share of the base it is folded in.
_DELTA_SHARE = 0.02
_DELTA_FLOOR = 500


def edit(
    folder: SpaceFolder,
    action: str,
    change: Callable[[Writer, Loaded], Manifest],
    known: Loaded | None = None,
) -> Loaded:
    """Publish what `change` makes of the current version, unless that is the same version.

    `known` is a version that the caller has open, which saves opening it again if it is still the current.
    """
    with writing(folder) as writer:
        current = known if known is not None and _is_current(known) else Loaded.open(folder)
        prepared = editable(writer, current)
        manifest = change(writer, prepared)
        return current if manifest is prepared.manifest else publish(writer, manifest, action)


def editable(writer: Writer, current: Loaded) -> Loaded:
    """The current version, verified and in the current format."""
    if current.manifest.format < FORMAT:
        current = Loaded(Version(writer.folder, upgraded(writer, current.manifest)))
    return current.verified()


def _is_current(loaded: Loaded) -> bool:
    folder = loaded.version.folder
    paths = map(folder.part_path, loaded.manifest.parts.values())
    return folder.manifest() == loaded.manifest and all(path.is_file() for path in paths)


def add(
    writer: Writer, current: Loaded, new: VectorSet, own_keys: bool, left_out: Mapping[str, np.ndarray]
) -> Manifest:
    """Insert or replace. A replaced key keeps its label and every column that `new` does not give.

    `own_keys` says that the keys were chosen by the caller, and are not the row numbers of a keyless source.
    """
    version, size = current.version, len(new.keys)
    current.check_dim(new.vectors)
    current.metric.check_range(new.vectors, "The vectors have")
    keys = new.keys.to_pylist()
    rows = current.rows_of_keys(keys)
    if "" in keys and rows[keys.index("")] < 0:
        raise DataError(f"Vector {keys.index('') + 1:,} has an empty key.")
    old = _rows_of(current, new.keys, rows)
    is_changed = (rows < 0) | (old.vectors != new.vectors).any(axis=1)
    if not own_keys and are_row_numbers(new.keys) and is_changed[rows >= 0].any():
        raise DataError(
            f"The new vectors are keyed by their row numbers, from 0, and so would overwrite others in "
            f"{current.name}. Give them keys of their own, or add --replace."
        )
    split = split_own(current, new.keys, rows, new.attributes)
    recent = read_part(version.folder, current.manifest, "delta")
    edits = _edits_of(version, recent, new.keys)
    # A key that a training has left out may still have values of the user's.
    statistics = overlay(old.statistics, split.statistics, np.arange(size), size)
    added = edits.shown_on(replace(old, vectors=new.vectors, statistics=statistics))
    values, shown = fitted_columns(version, split.attributes), columns_of(added)
    if new.labels is not None:
        values[LABEL] = pc.coalesce(new.labels, shown.get(LABEL, new.labels))

    was_removed, was_trained = edits.states == State.REMOVED, (rows >= 0) & (edits.states != State.ADDED)
    edits = replace(
        edits.with_values(values, shown, left_out),
        states=np.where(is_changed, np.int8(State.ADDED), edits.states),
        replaced=np.where(is_changed & was_trained, digests.of_matrix(old.vectors), edits.replaced),
    )
    manifest = _with_changes(
        writer, current, np.sort(rows[rows >= 0]), edits.shown_on(added), recent.then(edits)
    )

    # An analysis holds for a key only with the vector that it had, unless an export brings both back.
    moved = set(new.keys.filter(is_changed & (rows >= 0)).to_pylist())
    returned = set(new.keys.filter(was_removed).to_pylist())
    stale = {
        role: keys | moved | (set() if role in split.analyses else returned)
        for role, keys in version.stale.items()
    }
    return manifest if stale == version.stale else parts.with_stale(writer, manifest, stale)


def _rows_of(current: Loaded, keys: pa.Array, rows: np.ndarray) -> Contents:
    """What the space holds for each key, with nulls and zeros where its row is -1."""
    version, known = current.version, np.sort(rows[rows >= 0])
    stored = version.stored(rows=known[known < len(version.base)])
    if version.delta is not None:
        stored = concatenate(stored, version.stored(delta=True, rows=known[known >= len(version.base)]))
    places = np.where(rows >= 0, known.searchsorted(rows), -1)
    columns = (
        None if part is None else take(part, places)
        for part in (stored.labels, stored.attributes, stored.statistics)
    )
    return Contents(keys, np.pad(stored.vectors, ((0, 1), (0, 0)))[places], *columns)


def _edits_of(version: Version, recent: Edits, keys: pa.Array) -> Edits:
    return read_part(version.folder, version.manifest, "edits", keys).then(recent).of(keys)


def remove(writer: Writer, current: Loaded, keys: Iterable[str]) -> Manifest:
    """A removed key loses its columns, and stays out of later trainings until it is added again."""
    rows = np.unique(np.array([current.row(key) for key in keys], np.int64))
    if not len(rows):
        return current.manifest
    removed = Edits.none().of(from_texts(list(map(current.key, rows.tolist()))))
    removed = replace(removed, states=np.full(len(rows), State.REMOVED, np.int8))
    recent = read_part(current.version.folder, current.manifest, "delta").then(removed)
    return _with_changes(writer, current, rows, None, recent)


def _with_changes(
    writer: Writer, current: Loaded, removed: np.ndarray, added: Contents | None, recent: Edits
) -> Manifest:
    version, first = current.version, len(current.version.base)
    tombstones = np.union1d(version.tombstones, removed[removed < first]).astype(np.int32)
    # Starting from the base's columns keeps the delta's types at least as wide, so the two always unite.
    delta = version.stored(rows=np.empty(0, np.int64))
    if version.delta is not None:
        kept = np.setdiff1d(np.arange(len(version.delta)), removed - first)
        delta = concatenate(delta, version.stored(delta=True).take(kept))
    if added is not None:
        delta = concatenate(delta, added)
    if max(len(delta) + len(tombstones), len(recent)) > max(_DELTA_SHARE * first, _DELTA_FLOOR):
        base = version.stored(truth=True).take(np.setdiff1d(np.arange(first), tombstones))
        edits = read_part(version.folder, current.manifest, "edits").then(recent)
        return parts.with_contents(
            writer, current.manifest, concatenate(base, delta), edits, parts.index_settings(current.manifest)
        )
    manifest = replace(current.manifest, size=first - len(tombstones) + len(delta))
    return parts.with_parts(manifest, {"delta": parts.delta_part(writer, delta, first, tombstones, recent)})


def fold(writer: Writer, current: Loaded) -> Manifest:
    """Merge the delta into the base."""
    return reindex(writer, current, parts.index_settings(current.manifest))


def reindex(writer: Writer, current: Loaded, settings: IndexSettings) -> Manifest:
    version, manifest = current.version, current.manifest
    if version.delta is None:
        return parts.with_index(writer, manifest, current.searcher.indexes[0].points, settings)
    return parts.with_contents(
        writer, manifest, version.contents(), read_edits(version.folder, manifest), settings
    )


def set_filter(_: Writer, current: Loaded, where: str | None) -> Manifest:
    options = {name: value for name, value in current.manifest.options.items() if name != "where"}
    if where is not None:
        if not rules_of(current.manifest.kind).keeps_events:
            raise UsageError(f"A default filter is for recommendations, and {current.name} holds no items.")
        current.mask(where)
        options["where"] = where
    return replace(current.manifest, options=options)
