"""Spaces and versions as rows, from their manifests alone."""

from typing import Any

from x2vec.storage.folder import SpaceFolder
from x2vec.storage.manifest import Manifest


def summary(name: str, manifest: Manifest) -> dict[str, Any]:
    """A space in one row."""
    facts = {field: getattr(manifest, field) for field in ("version", "kind", "method", "dim", "metric")}
    index = manifest.indexes["index"]["kind"]
    return {"name": name, "keys": manifest.size, **facts, "index": index, "created": manifest.created}


def history(folder: SpaceFolder) -> list[dict[str, Any]]:
    """A row for each kept version that can be read, oldest first."""
    return [
        {
            "version": m.version,
            "action": m.action,
            "keys": m.size,
            "training": m.training,
            "created": m.created,
        }
        for m in folder.manifests(skip_damaged=True)
    ]
