"""Spaces and versions as rows, from their manifests alone. Light: shell completion loads this module."""

import os
from pathlib import Path
from typing import Any

from x2vec.core.tabular import Rows
from x2vec.storage.folder import SpaceFolder, StoreFolder
from x2vec.storage.manifest import Manifest


def store_folder(path: str | os.PathLike[str] | None, verify: bool = False) -> StoreFolder:
    """The store at `path`, at $X2VEC_STORE, or at ./x2vec-store."""
    return StoreFolder(Path(path or os.environ.get("X2VEC_STORE") or "x2vec-store").expanduser(), verify)


def summary(name: str, manifest: Manifest) -> dict[str, Any]:
    """A space in one row."""
    facts = {field: getattr(manifest, field) for field in ("version", "kind", "method", "dim", "metric")}
    index = manifest.indexes["index"]["kind"]
    return {"name": name, "keys": manifest.size, **facts, "index": index, "created": manifest.created}


def history(folder: SpaceFolder) -> Rows:
    """A row for each kept version that can be read, oldest first."""
    return Rows(
        {
            "version": m.version,
            "action": m.action,
            "keys": m.size,
            "training": m.training,
            "created": m.created,
        }
        for m in folder.manifests(skip_damaged=True)
    )
