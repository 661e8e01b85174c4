"""Changing a space without retraining. Each edit starts from the current version, under the writer lock."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import from_numpy, from_texts, to_numpy
from x2vec.core import progress
from x2vec.core.errors import DataError, listed, quoted
from x2vec.data.vectors.vector_set import VectorSet
from x2vec.indexing.settings import IndexSettings
from x2vec.space import parts
from x2vec.space.loaded import Loaded
from x2vec.space.own_columns import split_own
from x2vec.storage.contents import Contents, concatenate, overlay
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.manifest import Manifest, Part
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
        manifest = change(writer, current)
        if manifest is current.manifest:
            return current
        writer.publish(manifest, action)
        return Loaded.open(folder)


def _is_current(loaded: Loaded) -> bool:
    folder = loaded.version.folder
    paths = map(folder.part_path, loaded.manifest.parts.values())
    return folder.manifest() == loaded.manifest and all(path.is_file() for path in paths)


def _note_columns_turned_to_text(current: Loaded, columns: pa.Table | None) -> None:
    if columns is None:
        return
    kinds = {
        name.lower(): current.version.columns.get(name, "VARCHAR") for name in current.version.view.attributes
    }
    for name, column in zip(columns.column_names, columns.columns, strict=True):
        is_text = "string" in str(column.type) and column.null_count < len(column)
        if is_text and (kind := kinds.get(name.lower(), "VARCHAR")) != "VARCHAR":
            progress.notice(
                f"Not every new value of {quoted(name)} is a {kind.lower()}, so that column is now text. "
                "If a word stands for a gap, name it with --missing."
            )


def add(writer: Writer, current: Loaded, new: VectorSet, own_keys: bool) -> Manifest:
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
    numbered = not own_keys and all(key == str(number) for number, key in enumerate(keys))
    if numbered and not np.array_equal(current.searcher.vectors(rows[rows >= 0]), new.vectors[rows >= 0]):
        raise DataError(
            f"The new vectors are keyed by their row numbers, from 0, and so would overwrite others in "
            f"{current.name}. Give them keys of their own, or add --replace."
        )
    added = Contents(new.keys, new.vectors, new.labels, *split_own(current, new.keys, rows, new.attributes))
    _note_columns_turned_to_text(current, added.attributes)
    replaced = np.sort(rows[rows >= 0])
    if len(replaced):
        old = version.stored(rows=replaced[replaced < len(version.base)])
        if version.delta is not None:
            old = concatenate(old, version.stored(delta=True, rows=replaced[replaced >= len(version.base)]))
        picks = from_numpy(replaced.searchsorted(rows).clip(max=len(replaced) - 1), valid=rows >= 0)
        labels, attributes, statistics = (
            None if column is None else column.take(picks)
            for column in (old.labels, old.attributes, old.statistics)
        )
        if labels is not None and new.labels is not None:
            labels = pc.coalesce(new.labels, labels)
        attributes = overlay(attributes, added.attributes, np.arange(size), size)
        statistics = overlay(statistics, added.statistics, np.arange(size), size)
        added = Contents(
            new.keys, new.vectors, new.labels if labels is None else labels, attributes, statistics
        )
    return _with_changes(writer, current, replaced, added)


def remove(writer: Writer, current: Loaded, keys: Iterable[str]) -> Manifest:
    rows = np.unique(np.array([current.row(key) for key in keys], np.int64))
    return _with_changes(writer, current, rows, None) if len(rows) else current.manifest


def _with_changes(writer: Writer, current: Loaded, removed: np.ndarray, added: Contents | None) -> Manifest:
    version, first = current.version, len(current.version.base)
    tombstones = np.union1d(version.tombstones, removed[removed < first]).astype(np.int32)
    # Starting from the base's columns keeps the delta's types at least as wide, so the two always unite.
    delta = version.stored(rows=np.empty(0, np.int64))
    if version.delta is not None:
        kept = np.setdiff1d(np.arange(len(version.delta)), removed - first)
        delta = concatenate(delta, version.stored(delta=True).take(kept))
    if added is not None:
        delta = concatenate(delta, added)
    if len(delta) + len(tombstones) > max(_DELTA_SHARE * first, _DELTA_FLOOR):
        base = version.stored(truth=True).take(np.setdiff1d(np.arange(first), tombstones))
        return parts.with_contents(
            writer, current.manifest, concatenate(base, delta), parts.index_settings(current.manifest)
        )
    manifest = replace(current.manifest, size=first - len(tombstones) + len(delta))
    return parts.with_parts(manifest, {"delta": _delta_part(writer, delta, first, tombstones)})


def _delta_part(writer: Writer, delta: Contents, first: int, tombstones: np.ndarray) -> Part:
    tables = delta.tables(first) | {"tombstones": pa.table([from_numpy(tombstones)], ["row"])}
    return parts.database_part(writer, "delta", tables)


def fold(writer: Writer, current: Loaded) -> Manifest:
    """Merge the delta into the base."""
    if current.version.delta is None:
        return current.manifest
    return reindex(writer, current, parts.index_settings(current.manifest))


def reindex(writer: Writer, current: Loaded, settings: IndexSettings) -> Manifest:
    if current.version.delta is not None:
        return parts.with_contents(writer, current.manifest, current.version.contents(), settings)
    return parts.with_index(writer, current.manifest, current.searcher.indexes[0].points, settings)


def set_attributes(writer: Writer, current: Loaded, keys: list[str | None], columns: pa.Table) -> Manifest:
    """Write `columns` over those of `keys`. Other keys and other columns keep their values."""
    places = to_numpy(pc.index_in(from_texts(keys), current.key_column), -1)
    rows = np.append(current.live_rows, -1)[places]
    others = np.flatnonzero(rows < 0)
    respelt = current.rows_of_keys(key and current.normalized(key) for key in (keys[at] for at in others))
    rows[others] = np.where(np.isin(respelt, rows), -1, respelt)  # beside "apple", "Apple" is another word
    unknown = [keys[at] or "" for at in np.flatnonzero(rows < 0)]
    if len(unknown) == len(keys):
        raise DataError(f"None of these keys is in {current.name}: {listed(unknown, 3)}. Check --key.")
    if unknown:
        progress.notice(
            f"{len(unknown):,} rows have keys that are not in {current.name}: {listed(unknown, 3)}."
        )
    known = np.flatnonzero(rows >= 0)
    rows, columns = rows[known], columns.take(from_numpy(known))
    _refuse_conflicts(current, rows, columns)
    version, manifest = current.version, current.manifest
    exact = current.key_column.take(from_numpy(current.live_rows.searchsorted(rows)))
    if (theirs := split_own(current, exact, rows, columns)[0]) is None:
        return manifest
    _note_columns_turned_to_text(current, theirs)

    def changed(contents: Contents, first: int) -> Contents:
        own = np.flatnonzero((rows >= first) & (rows < first + len(contents)))
        table = overlay(contents.attributes, theirs.take(from_numpy(own)), rows[own] - first, len(contents))
        return replace(contents, attributes=table)

    base = changed(version.stored(), 0)
    written = {
        "attributes": parts.database_part(writer, "attributes", {"attributes": base.tables()["attributes"]})
    }
    if version.delta is not None:
        delta = concatenate(base.take(np.empty(0, np.int64)), changed(version.stored(delta=True), len(base)))
        written["delta"] = _delta_part(writer, delta, len(base), version.tombstones)
    return parts.with_parts(manifest, written)


def _refuse_conflicts(current: Loaded, rows: np.ndarray, columns: pa.Table) -> None:
    firsts: dict[int, int] = {}
    repeated = np.flatnonzero(np.bincount(rows)[rows] > 1)
    for at, row in zip(repeated.tolist(), rows[repeated].tolist(), strict=True):
        if (first := firsts.setdefault(row, at)) != at and columns.slice(first, 1) != columns.slice(at, 1):
            raise DataError(
                f"The key {quoted(current.key(row))} has two rows with different values. Keep one."
            )


def set_options(_: Writer, current: Loaded, options: Mapping[str, Any]) -> Manifest:
    """Change what the user has set on a space; None unsets."""
    merged = {**current.manifest.options, **options}
    return replace(
        current.manifest, options={name: value for name, value in merged.items() if value is not None}
    )
