"""Spaces and versions as rows, from their manifests alone. Light: shell completion loads this module."""

import os
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from x2vec.core import progress
from x2vec.core.errors import NotFoundError, StoreError
from x2vec.core.tabular import Report
from x2vec.storage.folder import SpaceFolder, StoreFolder, TemporaryStoreFolder
from x2vec.storage.manifest import Manifest


def store_folder(path: str | os.PathLike[str] | None, verify: bool = False) -> StoreFolder:
    """The store at `path`, at $X2VEC_STORE, or at ./x2vec-store."""
    path = path or os.environ.get("X2VEC_STORE") or "x2vec-store"
    return (
        TemporaryStoreFolder(verify) if path == ":memory:" else StoreFolder(Path(path).expanduser(), verify)
    )


def summary(name: str, manifest: Manifest) -> dict[str, Any]:
    """A space in one row."""
    facts = {field: getattr(manifest, field) for field in ("version", "kind", "method", "dim", "metric")}
    index = manifest.indexes["index"]["kind"]
    return {"name": name, "keys": manifest.size, **facts, "index": index, "created": manifest.created}


def summaries(store: StoreFolder) -> Report:
    """A row for each space that can be read."""
    rows = Report()
    for folder in store.folders():
        try:
            with suppress(NotFoundError):
                rows.append(summary(folder.name, folder.manifest()))
        except StoreError as error:
            progress.notice(error.message)
    return rows


def details(name: str, manifest: Manifest, columns: dict[str, str]) -> dict[str, Any]:
    """All that `info` shows."""
    size = sum(part.size for part in manifest.parts.values())
    facts = {"index": manifest.indexes["index"], "bytes": size, "columns": columns}
    facts |= {
        field: getattr(manifest, field) for field in ("settings", "options", "report", "analyses", "notices")
    }
    return deepcopy(summary(name, manifest) | facts)


def history(folder: SpaceFolder) -> Report:
    """A row for each kept version that can be read, oldest first."""
    if not folder.versions():
        raise folder.missing()
    return Report(
        {
            "version": m.version,
            "action": m.action,
            "keys": m.size,
            "training": m.training,
            "created": m.created,
        }
        for m in folder.manifests(skip_damaged=True)
    )
