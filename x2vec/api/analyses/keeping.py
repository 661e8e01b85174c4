"""Storing a result with a version, and finding its rows again after keys have been added or removed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import contiguous, to_numpy
from x2vec.core.errors import StoreError
from x2vec.core.lazy import load
from x2vec.space.loaded import Loaded

if TYPE_CHECKING:
    from x2vec.storage.folder import SpaceFolder
    from x2vec.storage.manifest import Manifest
    from x2vec.storage.writer import Writer


def store_result(
    folder: SpaceFolder,
    analysed: Loaded,
    name: str,
    columns: pa.Table,
    model: Mapping[str, Any],
    facts: dict[str, Any],
    action: str | None = None,
) -> Loaded:
    """Publish the result of analysing a version, in place of any earlier one of that name.

    `columns` starts with `key`. The rest show in filters, SQL and exports; no two analyses may share one.
    """
    from x2vec.space import edits, parts
    from x2vec.storage.database import model_tables

    def change(writer: Writer, current: Loaded) -> Manifest:
        if (analysed.manifest.training, analysed.manifest.origin or current.manifest.origin) != (
            current.manifest.training,
            current.manifest.origin,
        ):
            raise StoreError(
                f"{current.name} was retrained meanwhile, so the {name} was not stored. Run it again."
            )
        part = parts.database_part(writer, f"analysis-{name}", model_tables({"columns": columns, **model}))
        manifest = replace(current.manifest, analyses={**current.manifest.analyses, name: facts})
        stale = set[str]()
        if current.manifest.version != analysed.manifest.version:  # edits came between
            keys = columns["key"].to_pylist()
            stale = set(compress(keys, current.differs_from(analysed, keys)))
        manifest = parts.with_stale(writer, manifest, current.version.stale | {f"analysis-{name}": stale})
        return parts.with_parts(manifest, {f"analysis-{name}": part})

    return edits.edit(folder, action or name, change, analysed)


def stored_rows(loaded: Loaded, name: str) -> np.ndarray:
    """The place of each live key in a stored result, or -1 if it was added or replaced since."""
    return loaded.version.analysed_rows(name, loaded.key_column)


def earlier_rows(loaded: Loaded, keys: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """The place of each live key among a result's `keys`, or -1."""
    return to_numpy(pc.index_in(loaded.key_column, contiguous(keys.cast(pa.large_string()))), -1)


def fingerprints(loaded: Loaded) -> np.ndarray:
    """To keep with a result, for `changed`."""
    return load("analysis.maps.layout:fingerprints")(loaded.vectors)


def changed(loaded: Loaded, rows: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """Which live keys were added or replaced since a result, given its `earlier_rows` and `fingerprints`."""
    return (rows < 0) | (earlier[rows] != fingerprints(loaded))
