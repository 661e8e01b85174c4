"""MDS of a table that holds a dissimilarity for each pair of keys, and weights for those pairs."""

import pyarrow as pa

from x2vec.core.errors import UsageError
from x2vec.core.options import flag
from x2vec.core.types import Given, Source
from x2vec.data.features import pairs
from x2vec.data.tables.attributes import as_before
from x2vec.data.tables.batch import folded
from x2vec.data.tables.read import read_table
from x2vec.data.tables.settings import TableSettings
from x2vec.data.tables.table import Table
from x2vec.data.vectors.vector_set import VectorSet
from x2vec.kinds.features.model import reading
from x2vec.kinds.job import Job
from x2vec.space.loaded import Loaded
from x2vec.space.trained import Trained
from x2vec.storage.contents import Contents


def weights(job: Job, keys: pa.Array) -> tuple[object, ...]:
    """What `--weights` adds to the arguments of the method's `fit`."""
    if (source := getattr(job.settings, "weights", None)) is None:
        return ()
    return (pairs.read_weights(read_table(source, TableSettings.parse({})), keys.to_pylist()),)


def train(job: Job, table: Table) -> Trained:
    """Columns besides the matrix become attributes."""
    settings = job.reading
    for name in sorted(settings.model_fields_set & {"columns", "ignore", "categorical", "standardize"}):
        raise UsageError(f"--dissimilarities takes the numbers as they are, so it does not use {flag(name)}.")
    keys, values, others = pairs.read_dissimilarities(table, settings.key)
    embedding = job.fit(values, None, *weights(job, keys))
    labels = None if settings.label is None else table.text(settings.label)
    others = [name for name in others if labels is None or name != table.find(settings.label)]
    return Trained(
        Contents(
            keys,
            embedding.vectors,
            labels,
            as_before(table, table.typed(others), job.types) if others else None,
        ),
        "euclidean",
        job.stored_settings(embedding.resolved),
        {**embedding.model, "keys": pa.table([keys], ["key"])},
        {"rows": len(keys), **embedding.report},
    )


def embed(loaded: Loaded, sources: Source, options: Given) -> VectorSet:
    """Each new row holds its dissimilarities to the keys of the training."""
    from x2vec.embedding.features import mds  # other tables need none of its kernels

    model, table = loaded.version.model, read_table(sources, reading(loaded, options))
    key = {folded(name): name for name in table.names}.get(folded(loaded.manifest.settings["key"] or ""))
    keys, values, _ = pairs.read_new_rows(table, model["keys"]["key"].to_pylist(), key)
    return VectorSet(keys, mds.embed(model, values), metric=loaded.manifest.metric)
