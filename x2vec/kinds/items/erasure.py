"""Erasing customers: their events and their ids, from every kept version and from all later input."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts, places_in
from x2vec.core import progress
from x2vec.core.errors import DamagedError, UsageError, listed
from x2vec.data.events.log import Events
from x2vec.kinds.items.history import has_events, stored_events, stored_labels, with_events
from x2vec.kinds.items.sent import update_sizes
from x2vec.space import parts
from x2vec.space.edits import editable
from x2vec.space.kind_rules import rules_of
from x2vec.space.loaded import Loaded
from x2vec.space.options import as_id
from x2vec.space.publishing import publish
from x2vec.sql.filter import without_values
from x2vec.storage.checksums import damaged_roles
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.forgotten import Forgotten
from x2vec.storage.manifest import Manifest, Part, is_derived
from x2vec.storage.version import Version
from x2vec.storage.writer import Writer, writing

_WORD = re.compile(r"""[^\s"',:;()]*[^\s"',:;().]""")


def customer_column(settings: Mapping[str, Any]) -> str | None:
    """The column of the input that names people: the customers, or else whoever the groups stand for."""
    return settings.get("user") or settings.get("session") or settings.get("basket")


def without_forgotten(events: Events, settings: Mapping[str, Any], forgotten: Forgotten) -> Events:
    ids = events.users if events.users is not None or not customer_column(settings) else events.names
    if ids is None or not forgotten:
        return events
    erased = [user for user in ids.unique().drop_null().to_pylist() if user in forgotten]
    return events.groups(np.flatnonzero(places_in(ids, from_texts(erased)) < 0)) if erased else events


def erased(
    writer: Writer, manifest: Manifest, rewritten: dict[Part, tuple[Part, dict[str, int]]] | None = None
) -> Manifest:
    """`manifest` with nothing of the space's forgotten customers. `rewritten` saves doing a model twice."""
    if not rules_of(manifest.kind).keeps_events or not (forgotten := Forgotten.read(writer.folder)):
        return manifest
    settings, column = manifest.settings, customer_column(manifest.settings)
    if settings.get("rows") and column:
        settings = settings | {"rows": without_values(settings["rows"], column, forgotten.__contains__)}
    notices = [
        text for text in manifest.notices if not any(word in forgotten for word in _WORD.findall(text))
    ]
    manifest = replace(manifest, settings=settings, notices=notices)
    if manifest.forgotten == len(forgotten):
        return manifest
    rewritten, model = {} if rewritten is None else rewritten, manifest.parts["model"]
    if model not in rewritten:
        rewritten[model] = _erased_model(writer, manifest, forgotten)
    part, updates = rewritten[model]
    return parts.with_parts(replace(manifest, forgotten=len(forgotten), updates=updates), {"model": part})


def _erased_model(writer: Writer, manifest: Manifest, forgotten: Forgotten) -> tuple[Part, dict[str, int]]:
    unsound = damaged_roles(writer.folder, manifest, is_derived)
    version = Version(writer.folder, parts.with_parts(manifest, dict.fromkeys(unsound)))
    if not has_events(version.model):
        return manifest.parts["model"], manifest.updates
    history = stored_events(version)
    if (events := without_forgotten(history, manifest.settings, forgotten)) is history:
        return manifest.parts["model"], manifest.updates
    # A rare item that only they bought is a part of their history too.
    learnt = len(version.model["bias"])
    rare = {
        key: count
        for key, count in zip(events.keys[learnt:], events.counts[learnt:].tolist(), strict=True)
        if count
    }
    events = events.over([*events.keys[:learnt], *rare])
    model = with_events(version.model, events, stored_labels(version.model))
    model["rare"] = pa.table([from_texts(list(rare)), pa.array(events.counts[learnt:])], ["key", "count"])
    updates = manifest.updates if events.updates is None else update_sizes(events)
    return parts.model_part(writer, model), updates


def forget(folder: SpaceFolder, users: Iterable[object]) -> Loaded:
    """Erase customers. The list is written first, so that whatever is published after a crash obeys it."""
    ids = list(dict.fromkeys(as_id(user).strip() for user in users))
    if not ids or "" in ids or "None" in ids:
        raise UsageError("Give the id of at least one customer, and no empty one.")
    with writing(folder) as writer:
        current = Loaded.open(folder)
        kept = folder.manifests(skip_damaged=True)
        if not any(rules_of(old.kind).keeps_events and customer_column(old.settings) for old in kept):
            raise UsageError(f"{folder.name} knows no customers: it was not trained on items with --user.")
        if not (listed_before := Forgotten.read(folder)) and any(old.forgotten for old in kept):
            _recount(writer, kept)
            current = Loaded.open(folder)
        forgotten = listed_before.including(ids)
        _note_strangers(current, ids, forgotten)
        forgotten.write(folder)
        rewritten: dict[Part, tuple[Part, dict[str, int]]] = {}
        manifest = erased(writer, editable(writer, current).manifest, rewritten)
        loaded, damaged = publish(writer, manifest, "forget", upkeep=True), []
        writer.retire_old()
        for version in folder.versions()[:-1]:
            try:
                if (clean := erased(writer, old := folder.manifest(version), rewritten)) != old:
                    writer.commit(clean)
            except DamagedError:
                damaged.append(version)
        _require_all_erased(folder, damaged)
        return loaded


def _recount(writer: Writer, kept: list[Manifest]) -> None:
    """After the list was deleted, what the versions have counted of it says nothing of a new one."""
    for manifest in kept:
        writer.commit(replace(manifest, forgotten=0))


def _note_strangers(current: Loaded, ids: list[str], forgotten: Forgotten) -> None:
    """A mistyped id would otherwise pass for erased."""
    model = current.version.model
    table = next((name for name in ("customers", "group_names") if name in model), None)
    known = replace(forgotten, hashes=()).including(
        model[table]["id"].unique().drop_null().to_pylist() if table else ()
    )
    if strangers := [user for user in ids if user not in known]:
        progress.notice(f"{current.name} has no history for {listed(strangers, 5)}, and will store none.")


def _require_all_erased(folder: SpaceFolder, damaged: list[int]) -> None:
    if damaged:
        later = sum(version > damaged[-1] for version in folder.versions())
        raise DamagedError(
            f"The customers are erased, except from damaged versions: {listed(damaged)}. "
            f"`x2vec compact {folder.name} --keep {later}` deletes those."
        )
    if strays := [name for name in folder.strays() if name.startswith("model-")]:
        raise DamagedError(
            f"The customers are erased from every version, but no version names {listed(strays)}, which may "
            f"still hold them. Delete that from {folder.path / 'parts'}."
        )
