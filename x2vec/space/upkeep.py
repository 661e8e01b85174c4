"""Looking after a store: checking, repairing and compacting."""

import os
from contextlib import nullcontext
from typing import Any

from x2vec.core import progress
from x2vec.core.errors import StoreError, UsageError, counted, listed
from x2vec.space import edits, parts
from x2vec.space.format_1 import upgraded
from x2vec.space.loaded import Loaded
from x2vec.space.publishing import publish
from x2vec.sql.connection import identifier
from x2vec.storage.checksums import damage, damaged_roles, distrust_checksums
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.forgotten import Forgotten
from x2vec.storage.lookup import lookup_arrays
from x2vec.storage.manifest import Manifest, is_derived
from x2vec.storage.version import Version
from x2vec.storage.writer import Writer, writing


def repaired(writer: Writer, manifest: Manifest, roles: list[str]) -> Manifest:
    """`manifest` with the derived parts in these `roles` built anew."""
    if not roles:
        return manifest
    manifest = parts.with_parts(manifest, dict.fromkeys(roles))
    loaded = Loaded(Version(writer.folder, manifest))
    for role in roles:
        if role == "lookup":
            rows = loaded.version.stored()
            arrays = lookup_arrays(rows.keys, rows.labels, rows.vectors, loaded.metric)
            manifest = parts.with_parts(manifest, {role: parts.lookup_part(writer, arrays)})
        elif role == "index":
            points = loaded.searcher.indexes[0].points
            manifest = parts.with_index(writer, manifest, points, parts.index_settings(manifest))
        else:
            manifest = parts.with_model_index(
                writer, manifest, loaded.version.model, role.removeprefix("index-")
            )
    return manifest


def check(folder: SpaceFolder) -> list[dict[str, Any]]:
    """Verify every part of every kept version, and publish the current one anew if it can be repaired."""
    rows: list[dict[str, Any]] = []

    def record(version: int | None, status: str, detail: str = "") -> None:
        rows.append({"space": folder.name, "version": version, "status": status, "detail": detail})

    distrust_checksums()
    read_only = folder.path.exists() and not os.access(folder.path, os.W_OK)
    with nullcontext() if read_only else writing(folder) as writer:
        versions = folder.versions()
        try:
            Forgotten.read(folder)
        except StoreError as error:
            record(None, "damaged", error.message)
        for version in versions:
            try:
                manifest = folder.manifest(version)
            except StoreError as error:
                record(version, "damaged", error.message)
                continue
            roles = damaged_roles(folder, manifest)
            if lost := [role for role in roles if not is_derived(role)]:
                record(version, "damaged", f"cannot rebuild {', '.join(lost)}: roll back, or train again")
            elif version != versions[-1]:
                record(version, "ok", f"{', '.join(roles)} will be rebuilt by a rollback" if roles else "")
            elif repeated := _repeated_keys(
                Version(folder, parts.with_parts(manifest, dict.fromkeys(roles)))
            ):
                record(version, "damaged", f"several rows have the key {listed(repeated, 3)}: roll back")
            elif not roles:
                record(version, "ok")
            elif writer is None:
                record(version, "damaged", f"cannot rebuild {', '.join(roles)} in a read-only store")
            else:
                new = publish(
                    writer, repaired(writer, upgraded(writer, manifest), roles), "repair", upkeep=True
                )
                record(version, "repaired", f"rebuilt {', '.join(roles)} as version {new.manifest.version}")
        with progress.silent():  # a damaged manifest has its row already
            strays = folder.strays()
    if strays and not versions:
        record(
            None, "damaged", f"{counted(len(strays), 'part')} but no manifest: restore versions/, or drop it"
        )
    elif strays:
        progress.notice(
            f"No version of {folder.name} names these parts, so a manifest may be missing: "
            f"{listed(strays, 3)}. They stay in {folder.path / 'parts'} until you delete them."
        )
    return rows


def _repeated_keys(version: Version) -> list[str]:
    key = identifier(version.view.names["key"])
    found = version.fetch(f"SELECT {key} FROM ({version.view.sql}) GROUP BY ALL HAVING count(*) > 1 LIMIT 4")
    return list(found.column(0).to_pylist())


def drop(folder: SpaceFolder) -> None:
    with writing(folder) as writer:
        if not folder.versions() and not folder.strays():
            raise folder.missing()
        writer.drop()


def folder_bytes(folder: SpaceFolder) -> int:
    manifests = folder.manifests(skip_damaged=True)
    return sum(part.size for part in {part for manifest in manifests for part in manifest.parts.values()})


def compact(folder: SpaceFolder, keep: int | None) -> dict[str, Any] | None:
    """Fold the delta in and clear leftovers away; with `keep`, retire all but that many versions."""
    if keep is not None and keep < 1:
        raise UsageError("--keep should be 1 or more.")
    with writing(folder) as writer:
        if not folder.versions():
            return None
        before, current = folder_bytes(folder), Loaded.open(folder)
        if keep and len(folder.versions()) > keep:
            if roles := damaged_roles(folder, current.manifest, lambda role: not is_derived(role)):
                raise damage(folder, roles)  # the others may be all that is left
            _keep_last(writer, current.manifest, keep)  # first, as a full disk has no room for a fold
        if current.version.delta is not None:
            current = edits.editable(writer, Loaded.open(folder))
            publish(writer, edits.fold(writer, current), "compact", upkeep=True)
        writer.retire_old()
        if keep:
            _keep_last(writer, folder.manifest(), keep)
        writer.sweep()
        sizes = {"bytes_before": before, "bytes": folder_bytes(folder)}
        return {"space": folder.name, "version": folder.versions()[-1], **sizes}


def _keep_last(writer: Writer, current: Manifest, keep: int) -> None:
    """A version of format 1 needs the first of its training to tell the user's edits, so that goes last."""
    retired = set(writer.folder.versions()[:-keep])
    if current.format == 1 and current.training in retired:
        writer.retire(retired - {current.training})
        writer.sweep()
        publish(writer, upgraded(writer, current), "compact", upkeep=True)
        retired = set(writer.folder.versions()[:-keep])
    writer.retire(retired)
    writer.sweep()
