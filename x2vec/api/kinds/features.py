"""What tables, images and series share: a feature matrix, which a stored model embeds and may rebuild."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.analysis.outliers.overlap import Spans
from x2vec.api.kinds.registry import KINDS, ability
from x2vec.compute.arrow import from_numpy, from_texts, to_numpy
from x2vec.compute.threads import spans
from x2vec.core.errors import UsageError, listed
from x2vec.core.lazy import load
from x2vec.core.metric import lengths
from x2vec.data.vectors.vector_set import VectorSet
from x2vec.embedding.registry import METHODS
from x2vec.space.loaded import Loaded

if TYPE_CHECKING:
    from x2vec.data.features.encoding import Encoding
    from x2vec.data.tables.table import Table
    from x2vec.embedding.pca import Rows
    from x2vec.embedding.result import Embedding

ERROR = "reconstruction_error"  # a column of images and series, whose inputs the store does not keep
_BLOCK_CELLS = 1 << 17


class Inputs(NamedTuple):
    """New rows, images or windows. A space whose vectors come from no feature matrix has no `features`."""

    keys: pa.Array
    vectors: np.ndarray
    labels: pa.Array | None = None
    features: Rows | None = None
    when: pa.Table | None = None  # of windows: `start` and `end`
    spans: Spans | None = None

    def vector_set(self, loaded: Loaded) -> VectorSet:
        return VectorSet(self.keys, self.vectors, self.labels, self.when, loaded.manifest.metric)


def json_table(document: Any) -> pa.Table:
    return pa.table([from_texts([json.dumps(document)])], ["json"])


def stored_json(loaded: Loaded, name: str) -> Any:
    return json.loads(loaded.version.model[name]["json"][0].as_py())


def method_module(kind: str, method: str | None) -> Any:
    return load(METHODS[kind][str(method)].fit.partition(":")[0])


def embedded(loaded: Loaded, features: Rows) -> np.ndarray:
    return method_module(loaded.manifest.kind, loaded.manifest.method).embed(loaded.version.model, features)


def has_features(loaded: Loaded) -> bool:
    kind = loaded.manifest.kind
    return kind in ("images", "series") or (kind == "table" and "encoding" in loaded.version.model)


def new_inputs(loaded: Loaded, sources: Any, vectors: Any, options: Mapping[str, Any]) -> Inputs:
    """`sources` through the space's model, or `vectors` as they are. An imported space takes only vectors."""
    kind = loaded.manifest.kind
    if sources is not None and vectors is not None:
        raise UsageError("Give new inputs or their vectors, not both.")
    if vectors is None and has_features(loaded):
        return load(KINDS[kind].module).inputs(loaded, sources, options)
    if vectors is None and kind != "imported":
        found = ability(kind, "embed", loaded.name)(loaded, sources, options)
    else:
        source = sources if vectors is None else vectors
        if isinstance(source, list | np.ndarray) and len(source) and isinstance(source[0], Real):
            source = np.array([source])
        found = load("api.exchange:read_source")(source, None, None, options)
    loaded.check_dim(found.vectors)
    return Inputs(found.keys, found.vectors, found.labels)


def own_column(loaded: Loaded, name: str, fill: float = np.nan) -> np.ndarray:
    """One of our columns of numbers, for the live keys."""
    return to_numpy(loaded.version.table([loaded.version.view.names[name]])[0], fill)


def own_spans(loaded: Loaded) -> Spans:
    """Which of the live keys overlap. One that was added as a vector overlaps no other."""
    count = loaded.manifest.size
    if loaded.manifest.kind != "series":
        return Spans(np.arange(count), 1)
    window, positions = loaded.manifest.settings["window"], own_column(loaded, "position", -1)
    apart = positions.max(initial=0) + window * np.arange(1, count + 1)
    return Spans(np.where(positions < 0, apart, positions), window)


def own_table(loaded: Loaded, columns: Sequence[str]) -> Table:
    """Stored columns of the live keys, to be read as a file's would be."""
    from x2vec.data.tables.batch import typed_batch
    from x2vec.data.tables.read import join_batches
    from x2vec.data.tables.settings import TableSettings

    settings = TableSettings.parse({"missing": loaded.manifest.settings.get("missing", ())})
    return join_batches([typed_batch(loaded.version.table(list(columns)), loaded.name)], settings)


def own_features(loaded: Loaded, encoding: Encoding) -> tuple[Rows, np.ndarray]:
    """The features of a table's keys, from their attributes; and which have any, as added ones do not."""
    table, known = own_table(loaded, encoding.columns), np.zeros(loaded.manifest.size, bool)
    for name in encoding.columns:
        known |= to_numpy(table.column(name).cells.is_valid())
        if known.all():
            break
    return encoding.apply(table), known


def decoder(loaded: Loaded) -> Any:
    """The module that rebuilds this space's features, or an error that says why there is none."""
    kind, method = loaded.manifest.kind, loaded.manifest.method
    if kind not in ("table", "images", "series"):
        raise UsageError(
            f"Only tables, images and series can be rebuilt from vectors; {loaded.name} is {kind}."
        )
    if not hasattr(module := method_module(kind, method), "reconstruct"):
        able = [name for name in METHODS[kind] if hasattr(method_module(kind, name), "reconstruct")]
        raise UsageError(f"There is no way back from the vectors of {method}. There is for {listed(able)}.")
    return module


def is_lossless(method: str | None, report: Mapping[str, Any]) -> bool:
    return method == "pca" and report["explained_variance"] >= 1


def errors_of(
    module: Any, model: Mapping[str, Any], features: Rows, vectors: np.ndarray | None
) -> np.ndarray:
    """The root mean square by which each row's reconstruction misses its features.

    `vectors` are what the model makes of `features`, if that is known already.
    """
    count, width = features.shape
    if hasattr(module, "residuals"):
        return module.residuals(model, features, vectors) / np.sqrt(width)
    vectors = module.embed(model, features) if vectors is None else vectors
    errors = np.empty(count)
    for span in spans(count, max(_BLOCK_CELLS // width, 64) if isinstance(features, np.ndarray) else 4096):
        misses = module.reconstruct(model, vectors[span])
        misses -= features[span]
        errors[span] = lengths(misses)
    return errors / np.sqrt(width)


def own_errors(loaded: Loaded) -> np.ndarray:
    """`errors_of` the live keys; NaN for one that was added as a vector."""
    module = decoder(loaded)
    if loaded.manifest.kind != "table":
        return own_column(loaded, ERROR).astype(np.float64)
    features, known = own_features(loaded, load("api.kinds.tables:encoding")(loaded))
    errors = errors_of(module, loaded.version.model, features, None)
    return np.where(known, errors, np.nan)


def training_errors(kind: str, method: str, embedding: Embedding, features: Rows) -> dict[str, pa.Array]:
    """The column `ERROR`, if the method can rebuild its features."""
    if not hasattr(module := method_module(kind, method), "reconstruct"):
        return {}
    errors = np.zeros(features.shape[0])
    if not is_lossless(method, embedding.report):
        errors = errors_of(module, embedding.model, features, embedding.vectors)
    return {ERROR: from_numpy(errors.astype(np.float32))}
