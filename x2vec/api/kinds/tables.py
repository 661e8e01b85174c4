"""A vector for each row of a table."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from x2vec.core.lazy import load

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

    from x2vec.api.kinds.features import Inputs
    from x2vec.api.training import Job
    from x2vec.data.features.encoding import Encoding
    from x2vec.data.tables.settings import TableSettings
    from x2vec.data.tables.table import Table
    from x2vec.data.vectors.vector_set import VectorSet
    from x2vec.space.loaded import Loaded
    from x2vec.space.trained import Trained

# These say what the cells mean. The other reading options belong to one file, and would misread the next.
_INHERITED = ("header", "missing")
_THREAD_MEMORY = 100e6  # the blocks that each thread has in hand and ahead


def train(job: Job) -> Trained:
    from x2vec.compute.spill import budget
    from x2vec.compute.threads import default_threads, thread_count

    with default_threads(min(thread_count(job.settings.threads), max(int(budget() // _THREAD_MEMORY), 1))):
        return _train(job)


def _train(job: Job) -> Trained:
    from x2vec.api.kinds.features import json_table
    from x2vec.compute import digests
    from x2vec.data.features.matrix import attributes_of, fit_features, row_keys
    from x2vec.data.tables.read import read_table
    from x2vec.space.trained import Trained
    from x2vec.storage.contents import Contents

    settings = job.readers[0]
    table = read_table(job.sources, settings)
    if getattr(job.settings, "dissimilarities", False):
        return load("api.kinds.dissimilarities:train")(job, table)
    keys = row_keys(table, settings.key)
    weights = load("api.kinds.dissimilarities:weights")(job, keys) if hasattr(job.settings, "weights") else ()
    labels = None if settings.label is None else table.text(settings.label)
    features = fit_features(table, settings)
    embedding = job.fit(features.matrix, features.encoding.features, *weights)
    attributes = attributes_of(table, settings.key, settings.label)
    compared = _compared_columns(job, table)

    def row_digests() -> np.ndarray:
        stored = set(attributes.column_names)
        columns = (attributes[name] if name in stored else table.column(name).typed() for name in compared)
        return digests.of_columns(columns, len(table))

    model = {**embedding.model, "encoding": json_table(features.encoding.to_json())}
    return Trained(
        Contents(keys, embedding.vectors, labels, attributes),
        "euclidean",
        job.stored_settings(embedding.resolved),
        model | ({} if settings.key else {"compared_columns": json_table(compared)}),
        {
            "rows": len(table),
            "features": features.matrix.shape[1],
            "columns": features.summary,
            **embedding.report,
        },
        numbered=settings.key is None,
        digests=row_digests,
    )


def _compared_columns(job: Job, table: Table) -> list[str]:
    """Those by which a numbered row is recognised: the last training's, though an export gains others."""
    from x2vec.api.kinds.features import stored_json

    if job.previous is None or "compared_columns" not in job.previous.version.model:
        return table.names
    earlier = stored_json(job.previous, "compared_columns")
    return earlier if set(earlier) <= set(table.names) else table.names


def reading(loaded: Loaded, options: Mapping[str, Any]) -> TableSettings:
    """How to read new rows."""
    from x2vec.core.settings import split_options
    from x2vec.data.tables.settings import TableSettings

    inherited = {name: loaded.manifest.settings[name] for name in _INHERITED}
    given = {name: value for name, value in options.items() if value is not None}
    return split_options(inherited | given, TableSettings)[0]


def encoding(loaded: Loaded) -> Encoding:
    from x2vec.api.kinds.features import stored_json
    from x2vec.data.features.encoding import Encoding

    if "encoding" not in loaded.cache:
        loaded.cache["encoding"] = Encoding.from_json(stored_json(loaded, "encoding"))
    return loaded.cache["encoding"]


def names_of(loaded: Loaded, table: Table) -> tuple[pa.Array, pa.Array | None]:
    """The keys and labels of new rows: by the training's columns if they have them, or else row numbers."""
    from x2vec.data.features.matrix import naming_columns, row_keys

    key, label = naming_columns(table, loaded.manifest.settings)
    return row_keys(table, key), table.text(label) if label else None


def as_inputs(loaded: Loaded, table: Table, used: Encoding) -> Inputs:
    from x2vec.api.kinds.features import Inputs, embedded

    features, (keys, labels) = used.apply(table), names_of(loaded, table)
    return Inputs(keys, embedded(loaded, features), labels, features)


def inputs(loaded: Loaded, sources: Any, options: Mapping[str, Any]) -> Inputs:
    from x2vec.data.tables.read import read_table

    return as_inputs(loaded, read_table(sources, reading(loaded, options)), encoding(loaded))


def embed(loaded: Loaded, sources: Any, options: Mapping[str, Any]) -> VectorSet:
    if loaded.manifest.settings.get("dissimilarities"):
        return load("api.kinds.dissimilarities:embed")(loaded, sources, reading(loaded, options))
    return inputs(loaded, sources, options).vector_set(loaded)
