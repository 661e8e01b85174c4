"""Writing a version's parts. Each function returns the manifest with its new parts named."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts
from x2vec.compute.spill import budget
from x2vec.compute.threads import Pool
from x2vec.core.metric import Metric
from x2vec.indexing.build import build_index
from x2vec.indexing.points import Points
from x2vec.indexing.settings import IndexSettings
from x2vec.storage.contents import Contents
from x2vec.storage.database import model_tables
from x2vec.storage.edits import Edits
from x2vec.storage.filling import write_tables
from x2vec.storage.lookup import Segment, lookup_arrays, write_arrays
from x2vec.storage.manifest import Manifest, Part
from x2vec.storage.view import COLUMN_TABLES
from x2vec.storage.writer import Writer


def database_part(
    writer: Writer, role: str, tables: Mapping[str, pa.Table], stop: threading.Event | None = None
) -> Part:
    # Two parts may be written at once, beside what the training still holds, and DuckDB overshoots by half.
    # It is no faster with more than 128 MB.
    write = partial(write_tables, tables=tables, budget=min(budget() / 6, 2**27), stop=stop)
    return writer.write_part(role, ".duckdb", write)


def model_part(writer: Writer, model: Mapping[str, Any]) -> Part:
    return database_part(writer, "model", model_tables(model))


def edits_part(writer: Writer, edits: Edits) -> Part | None:
    return (
        database_part(writer, "edits", {"edits": edits.to_table()}) if len(edits) or edits.columns else None
    )


def delta_part(writer: Writer, delta: Contents, first: int, tombstones: np.ndarray, recent: Edits) -> Part:
    """`delta` is numbered from `first`. `recent` are the edits made since the part `edits` was written."""
    tables = {"tombstones": pa.table([pa.array(tombstones)], ["row"]), "edits": recent.to_table()}
    return database_part(writer, "delta", delta.tables(first) | tables)


def with_stale(writer: Writer, manifest: Manifest, stale: Mapping[str, Collection[str]]) -> Manifest:
    """Record, by the role of an analysis, the keys that have got another vector since it was made."""
    roles = [role for role, keys in stale.items() for _ in keys]
    keys = [key for own in stale.values() for key in own]
    table = pa.table([from_texts(roles), from_texts(keys)], ["role", "key"])
    return with_parts(manifest, {"stale": database_part(writer, "stale", {"stale": table}) if keys else None})


def lookup_part(writer: Writer, arrays: Mapping[str, np.ndarray]) -> Part:
    return writer.write_part("lookup", ".arrays", partial(write_arrays, arrays=arrays))


def with_parts(manifest: Manifest, parts: Mapping[str, Part | None]) -> Manifest:
    """None takes a role's part away."""
    merged = {**manifest.parts, **parts}
    return replace(manifest, parts={role: part for role, part in merged.items() if part is not None})


def index_settings(manifest: Manifest | None, role: str = "index") -> IndexSettings:
    """What the user last asked of an index, which holds until they ask for something else."""
    return IndexSettings.parse(manifest.indexes.get(role, {}).get("settings", {}) if manifest else {})


def with_index(
    writer: Writer,
    manifest: Manifest,
    points: Points,
    settings: IndexSettings,
    role: str = "index",
    examples: np.ndarray | None = None,
) -> Manifest:
    index = build_index(points, settings, None, examples)
    part = writer.write_part(role, ".faiss", index.save) if index.has_file else None
    return with_parts(replace(manifest, indexes={**manifest.indexes, role: index.info}), {role: part})


def with_model_index(writer: Writer, manifest: Manifest, model: Mapping[str, Any], name: str) -> Manifest:
    """Index the model's array `name` by dot product, tuned on the queries in the array `name_queries`."""
    points = Points(model[name], Metric.DOT)
    return with_index(
        writer, manifest, points, IndexSettings.parse({}), f"index-{name}", model[f"{name}_queries"]
    )


def with_contents(
    writer: Writer,
    manifest: Manifest,
    contents: Contents,
    edits: Edits,
    settings: IndexSettings,
    others: Mapping[str, Mapping[str, pa.Table]] | None = None,
) -> Manifest:
    """Make `contents` all of the version's rows, with no delta. `others` are further databases, by role."""
    metric = Metric(manifest.metric)
    databases = {role: {role: table} for role, table in contents.tables().items()} | dict(others or {})
    stop = threading.Event()
    # The files are written, and wait for the disk, while the index is built.
    pool = Pool(2)
    try:
        pending = {
            role: pool.submit(database_part, writer, role, tables, stop) for role, tables in databases.items()
        }
        recorded = pool.submit(edits_part, writer, edits)
        arrays = lookup_arrays(contents.keys, contents.labels, contents.vectors, metric)
        pending["lookup"] = pool.submit(lookup_part, writer, arrays)
        manifest = with_index(
            writer, manifest, Points(contents.vectors, metric, Segment(arrays).summary), settings
        )
        written = {role: part.result() for role, part in pending.items()} | {"edits": recorded.result()}
    finally:
        stop.set()  # after an error or Ctrl-C, no part is needed whole
        pool.shutdown(cancel_futures=True)
    return with_parts(
        replace(manifest, size=len(contents)), dict.fromkeys(("delta", *COLUMN_TABLES)) | written
    )
