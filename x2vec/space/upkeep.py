"""Looking after a store: going back, checking and compacting."""

from __future__ import annotations

import os
from contextlib import nullcontext
from typing import Any

from x2vec.core.errors import NotFoundError, StoreError, UsageError
from x2vec.space import edits, parts
from x2vec.space.loaded import Loaded
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.lookup import lookup_arrays
from x2vec.storage.manifest import Manifest, Part, is_derived
from x2vec.storage.version import Version
from x2vec.storage.writer import Writer, checksum, writing


def rollback(folder: SpaceFolder, version: int | None) -> Loaded:
    """Publish an earlier version again, under a new number, so that a rollback can itself be undone."""
    with writing(folder) as writer:
        if version is None:
            earlier = folder.versions()[:-1]
            if not earlier:
                folder.manifest()
                raise NotFoundError(f"{folder.name} has no earlier version to go back to.")
            version = earlier[-1]
        manifest = folder.manifest(version)
        roles = _damaged(folder, manifest, {})
        if not all(map(is_derived, roles)):
            raise StoreError(
                f"Version {version} of {folder.name} is damaged. `x2vec check` lists the sound ones."
            )
        writer.publish(_rebuilt(writer, manifest, roles) if roles else manifest, f"rollback to {version}")
        return Loaded.open(folder)


def _damaged(folder: SpaceFolder, manifest: Manifest, verdicts: dict[Part, bool]) -> list[str]:
    """The roles of the parts that are missing or altered."""
    for part in set(manifest.parts.values()) - verdicts.keys():
        path = folder.part_path(part)
        verdicts[part] = path.is_file() and path.stat().st_size == part.size and checksum(path) == part.sha256
    return [role for role, part in manifest.parts.items() if not verdicts[part]]


def _rebuilt(writer: Writer, manifest: Manifest, roles: list[str]) -> Manifest:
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
    verdicts: dict[Part, bool] = {}

    def record(version: int, status: str, detail: str = "") -> None:
        rows.append({"space": folder.name, "version": version, "status": status, "detail": detail})

    read_only = folder.path.exists() and not os.access(folder.path, os.W_OK)
    with nullcontext() if read_only else writing(folder) as writer:
        versions = folder.versions()
        for version in versions:
            try:
                manifest = folder.manifest(version)
            except StoreError as error:
                record(version, "damaged", str(error))
                continue
            roles = _damaged(folder, manifest, verdicts)
            if lost := [role for role in roles if not is_derived(role)]:
                record(version, "damaged", f"cannot rebuild {', '.join(lost)}: roll back, or train again")
            elif not roles or version != versions[-1]:
                record(version, "ok", f"{', '.join(roles)} will be rebuilt by a rollback" if roles else "")
            elif writer is None:
                record(version, "damaged", f"cannot rebuild {', '.join(roles)} in a read-only store")
            else:
                new = writer.publish(_rebuilt(writer, manifest, roles), "repair")
                record(version, "repaired", f"rebuilt {', '.join(roles)} as version {new.version}")
    return rows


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
        if (manifest := edits.fold(writer, current)) is not current.manifest:
            writer.publish(manifest, "compact")
        if keep:
            writer.retire(set(folder.versions()[:-keep]))
        writer.sweep()
        sizes = {"bytes_before": before, "bytes": folder_bytes(folder)}
        return {"space": folder.name, "version": folder.versions()[-1], **sizes}
