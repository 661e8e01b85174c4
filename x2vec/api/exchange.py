"""Vectors in from other tools, and out to them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from x2vec.api.training import Trained, publish
from x2vec.compute.arrow import contiguous, from_texts
from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError, listed, quoted
from x2vec.core.metric import Metric
from x2vec.core.settings import split_options
from x2vec.data.vectors.read import read_vectors
from x2vec.data.vectors.settings import ExportSettings, ImportSettings
from x2vec.data.vectors.vector_set import VectorSet
from x2vec.data.vectors.write import write_vectors
from x2vec.space.loaded import Loaded
from x2vec.storage.contents import Contents
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.writer import writing


def read_source(source: Any, labels: Any, attributes: Any, options: Mapping[str, Any]) -> VectorSet:
    """The vectors of `source`, with labels and attributes that were given beside it."""
    (settings,) = split_options(options, ImportSettings)
    found = source if isinstance(source, VectorSet) else read_vectors(source, settings)
    if labels is not None:
        labels = [labels] if isinstance(labels, str) else labels
        try:
            texts = from_texts([None if x is None or x != x else str(x) for x in labels])
        except UnicodeEncodeError as error:
            raise DataError(f"The label {error.object!a} holds half a surrogate pair.") from None
        found = found._replace(labels=texts)
    if attributes is not None:
        from x2vec.data.tables.read import read_table
        from x2vec.data.tables.settings import TableSettings

        found = found._replace(attributes=read_table(attributes, TableSettings.parse({})).typed())
    for name, column in (("labels", found.labels), ("rows of attributes", found.attributes)):
        if column is not None and len(column) != len(found.keys):
            raise DataError(f"There are {len(column):,} {name} for {len(found.keys):,} keys.")
    return found


def import_vectors(
    folder: SpaceFolder,
    source: Any,
    metric: str | None,
    labels: Any,
    attributes: Any,
    options: Mapping[str, Any],
) -> Loaded:
    if metric is not None and metric not in list(Metric):
        raise UsageError(f"--metric cannot be {quoted(metric)}. Choose from {listed(Metric)}.")
    with progress.recorded_notices() as notices:
        found = read_source(source, labels, attributes, options)
        contents = Contents(found.keys, found.vectors, found.labels, found.attributes)
        with writing(folder, create=True) as writer:
            trained = Trained(contents, str(metric or found.metric or Metric.COSINE))
            return publish(writer, "imported", None, trained, "import", notices, force=True)


def vector_set(loaded: Loaded, where: str | None) -> VectorSet:
    """The keys that pass the filter, with every column that a filter may use."""
    version = loaded.version
    key, label = version.view.names["key"], version.view.names["label"]
    table = version.table(list(version.columns))
    labels = (
        None
        if table[label].null_count == len(table)
        else contiguous(table[label].cast(loaded.key_column.type))
    )
    columns = table.drop_columns([key, label])
    contents = Contents(loaded.key_column, loaded.vectors, labels, columns if columns.num_columns else None)
    if where is not None and (mask := loaded.mask(where)) is not None:
        contents = contents.take(np.flatnonzero(mask[loaded.live_rows]))
    return VectorSet(
        contents.keys, contents.vectors, contents.labels, contents.attributes, loaded.manifest.metric
    )


def export(loaded: Loaded, path: Any, where: str | None, options: Mapping[str, Any]) -> list[Path]:
    (settings,) = split_options(options, ExportSettings)
    return write_vectors(path, vector_set(loaded, where), settings)
