"""A vector for each row of a table."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from x2vec.core.lazy import load

if TYPE_CHECKING:
    from x2vec.api.loaded import Loaded
    from x2vec.api.training import Job, Trained
    from x2vec.data.vectors.vector_set import VectorSet

# These say what the cells mean. The other reading options belong to one file, and would misread the next.
_INHERITED = ("header", "missing")


def train(job: Job) -> Trained:
    import pyarrow as pa

    from x2vec.api.training import Trained
    from x2vec.compute.arrow import from_texts
    from x2vec.data.features.matrix import fit_features, row_keys
    from x2vec.data.tables.read import read_table
    from x2vec.storage.contents import Contents

    settings = job.readers[0]
    table = read_table(job.sources, settings)
    keys = row_keys(table, settings.key)
    labels = None if settings.label is None else table.text(settings.label)
    features = fit_features(table, settings, job.settings.threads)
    embedding = job.fit(features.matrix, features.encoding.features)
    # A column that is the key or label and is also called so would only repeat ours.
    own = [
        table.find(name) for use in ("key", "label") if (name := getattr(settings, use) or "").lower() == use
    ]
    attributes = table.typed(name for name in table.names if name not in own)
    encoding = pa.table([from_texts([json.dumps(features.encoding.to_json())])], ["json"])
    return Trained(
        Contents(keys, embedding.vectors, labels, attributes),
        "euclidean",
        job.stored_settings(embedding.resolved),
        {**embedding.model, "encoding": encoding},
        {
            "rows": len(table),
            "features": features.matrix.shape[1],
            "columns": features.summary,
            **embedding.report,
        },
    )


def embed(loaded: Loaded, sources: Any, options: Mapping[str, Any]) -> VectorSet:
    """New rows are keyed by the training's key column if they have it, and otherwise by their numbers."""
    from x2vec.core.settings import split_options
    from x2vec.data.features.encoding import Encoding
    from x2vec.data.features.matrix import row_keys
    from x2vec.data.tables.batch import folded
    from x2vec.data.tables.read import read_table
    from x2vec.data.tables.settings import TableSettings
    from x2vec.data.vectors.vector_set import VectorSet
    from x2vec.embedding.registry import METHODS

    manifest, model = loaded.manifest, loaded.version.model
    given = {name: value for name, value in options.items() if value is not None}
    (settings,) = split_options({name: manifest.settings[name] for name in _INHERITED} | given, TableSettings)
    table = read_table(sources, settings)
    present = {folded(name): name for name in table.names}
    key, label = (present.get(folded(manifest.settings[use] or "")) for use in ("key", "label"))
    features = Encoding.from_json(json.loads(model["encoding"]["json"][0].as_py())).apply(table)
    module = METHODS["table"][str(manifest.method)].fit.partition(":")[0]
    vectors = load(f"{module}:embed")(model, features)
    return VectorSet(
        row_keys(table, key), vectors, table.text(label) if label else None, metric=manifest.metric
    )
