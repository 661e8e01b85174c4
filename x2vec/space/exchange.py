"""Vectors in from other tools, and out to them."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import contiguous, from_texts
from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError, listed, quoted
from x2vec.core.metric import Metric
from x2vec.core.options import several
from x2vec.core.types import Given, PathLike, Source
from x2vec.data.tables.attributes import ColumnTypes, read_attributes
from x2vec.data.vectors.read import read_vectors
from x2vec.data.vectors.settings import ExportSettings, ImportSettings
from x2vec.data.vectors.vector_set import VectorSet
from x2vec.data.vectors.write import write_vectors
from x2vec.space import edits
from x2vec.space.column_types import attribute_types, input_types
from x2vec.space.imported_subwords import stored_subwords
from x2vec.space.loaded import Loaded
from x2vec.space.losses import Losses
from x2vec.space.numbered_rows import are_row_numbers
from x2vec.space.publishing import publish_training, replaced_manifest, sound_version
from x2vec.space.trained import Trained
from x2vec.storage.contents import Contents
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.manifest import Manifest
from x2vec.storage.writer import Writer, writing


def read_source(
    source: Source, labels: Source, attributes: Source, options: Given, types: ColumnTypes | None = None
) -> tuple[VectorSet, dict[str, np.ndarray]]:
    """The vectors of `source`, with the labels and attributes beside it; and `Table.left_out` of those."""
    left_out = {}
    settings = ImportSettings.parse(options)
    found = source if isinstance(source, VectorSet) else read_vectors(source, settings, types)
    if found is source and attributes is None and types and found.attributes:
        attributes = found.attributes
    if labels is not None:
        try:
            texts = from_texts([None if x is None or x != x else str(x) for x in several(labels)])
        except UnicodeEncodeError as error:
            raise DataError(f"The label {error.object!a} holds half a surrogate pair.") from None
        found = found._replace(labels=texts)
    if attributes is not None:
        from x2vec.data.tables.read import read_table
        from x2vec.data.tables.settings import TableSettings

        table = read_table(attributes, TableSettings.parse({}))
        found = found._replace(attributes=read_attributes(table, table.names, types))
        left_out = table.left_out()
    for name, column in (("labels", found.labels), ("rows of attributes", found.attributes)):
        if column is not None and len(column) != len(found.keys):
            raise DataError(f"There are {len(column):,} {name} for {len(found.keys):,} keys.")
    return found, left_out


def import_vectors(
    folder: SpaceFolder,
    kind: str,
    source: Source,
    metric: str | None,
    labels: Source,
    attributes: Source,
    options: Given,
    force: bool,
) -> Loaded:
    if metric is not None and metric not in list(Metric):
        raise UsageError(f"--metric cannot be {quoted(metric)}. Choose from {listed(Metric)}.")
    with progress.recorded_notices() as notices:
        previous = None if force else sound_version(folder, kind)
        types = None if previous is None else input_types(previous.version)
        found, _ = read_source(source, labels, attributes, options, types)
        statistics = None if found.counts is None else pa.table({"count": found.counts})
        contents = Contents(found.keys, found.vectors, found.labels, found.attributes, statistics)
        with writing(folder, create=True) as writer:
            current = replaced_manifest(folder, kind, Losses(folder.name, force))
            trained = Trained(
                contents,
                _metric(metric, found.metric, current),
                model={} if found.subwords is None else stored_subwords(found.subwords),
                options={} if metric is None else {"metric": str(metric)},
                numbered=not _has_own_keys(source) and are_row_numbers(found.keys),
                key_type=found.key_type,
            )
            return publish_training(writer, kind, None, trained, "import", notices, force)


def _metric(given: str | None, recorded: str | None, current: Manifest | None) -> str:
    """The user's choice, now or at an earlier import; or else the file's; or else the one in use."""
    if current is None or current.method is not None:
        return str(given or recorded or Metric.COSINE)
    return str(given or current.options.get("metric") or recorded or current.metric)


def _has_own_keys(source: Source) -> bool:
    return type(source) in (tuple, dict)


def add(
    writer: Writer,
    current: Loaded,
    source: Source,
    labels: Source,
    attributes: Source,
    replace: bool,
    options: Given,
) -> Manifest:
    """The source is read under the lock, as its columns are read as the types that the space's have."""
    found, left_out = read_source(source, labels, attributes, options, attribute_types(current.version))
    return edits.add(writer, current, found, replace or _has_own_keys(source), left_out)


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
    if where is not None:
        contents = contents.take(np.flatnonzero(loaded.passing(where)))
    metric, key_type = loaded.manifest.metric, loaded.manifest.key_type
    return VectorSet(contents.keys, contents.vectors, contents.labels, contents.attributes, metric, key_type)


def export(loaded: Loaded, path: PathLike, where: str | None, options: Given) -> list[Path]:
    settings = ExportSettings.parse(options)
    return write_vectors(path, vector_set(loaded, where), settings)
