"""Training a vector for each row of a table."""

import numpy as np

from x2vec.compute import digests
from x2vec.compute.spill import budget
from x2vec.compute.threads import default_threads, thread_count
from x2vec.data.features.matrix import attributes_of, fit_features
from x2vec.data.features.settings import FeatureSettings
from x2vec.data.tables.keys import are_numbered, row_keys
from x2vec.data.tables.read import read_table
from x2vec.data.tables.table import Table
from x2vec.embedding.settings import MethodSettings
from x2vec.kinds.features import dissimilarities
from x2vec.kinds.features.model import json_table, stored_json
from x2vec.kinds.job import Job
from x2vec.space.trained import Trained
from x2vec.storage.contents import Contents

TableJob = Job[FeatureSettings, MethodSettings]

_THREAD_MEMORY = 100e6  # the blocks that each thread has in hand and ahead


def train(job: TableJob) -> Trained:
    with default_threads(min(thread_count(job.settings.threads), max(int(budget() // _THREAD_MEMORY), 1))):
        return _train(job)


def _train(job: TableJob) -> Trained:
    settings = job.reading
    table = read_table(job.sources, settings)
    if getattr(job.settings, "dissimilarities", False):
        return dissimilarities.train(job, table)
    keys = row_keys(table, settings.key)
    weights = dissimilarities.weights(job, keys)
    labels = None if settings.label is None else table.text(settings.label)
    features = fit_features(table, settings)
    embedding = job.fit(features.matrix, features.encoding.features, *weights)
    attributes = attributes_of(table, settings.key, settings.label, types=job.types)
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
        model | ({"compared_columns": json_table(compared)} if are_numbered(table, settings.key) else {}),
        {
            "rows": len(table),
            "features": features.matrix.shape[1],
            "columns": features.summary,
            **embedding.report,
        },
        numbered=are_numbered(table, settings.key),
        digests=row_digests,
    )


def _compared_columns(job: TableJob, table: Table) -> list[str]:
    """Those by which a numbered row is recognised: the last training's, though an export gains others."""
    if job.previous is None or "compared_columns" not in job.previous.version.model:
        return table.names
    earlier = stored_json(job.previous, "compared_columns")
    return earlier if set(earlier) <= set(table.names) else table.names
