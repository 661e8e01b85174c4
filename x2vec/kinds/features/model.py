"""What tables, images and series share: a feature matrix, which a stored model embeds and may rebuild."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts, to_numpy
from x2vec.compute.threads import spans
from x2vec.core.errors import UsageError, listed
from x2vec.core.metric import lengths
from x2vec.core.options import given
from x2vec.core.types import Given, RowBlocks, Source
from x2vec.data.tables.settings import TableSettings
from x2vec.data.vectors.vector_set import VectorSet
from x2vec.embedding.registry import TABLE_METHODS
from x2vec.kinds.inputs import Inputs
from x2vec.space.loaded import Loaded

if TYPE_CHECKING:
    from x2vec.data.series.arriving import Record
    from x2vec.embedding.result import Embedding

ERROR = "reconstruction_error"  # a column of images and series, whose inputs the store does not keep
_BLOCK_CELLS = 1 << 17
# These say what the cells mean. The other reading options belong to one file, and would misread the next.
_INHERITED = ("header", "missing")


class Arriving(NamedTuple):
    """Rows of a stream. `read` is given a few at a time, and none when the stream has ended."""

    records: Iterable[list[Record]]
    read: Callable[[list[Record]], Inputs | None]


class FeatureModel:
    """That of one version."""

    can_watch = False  # whether it has `arriving`
    is_of_images = False

    def __init__(self, loaded: Loaded) -> None:
        self.loaded, self.arrays = loaded, loaded.version.model
        self.method = str(loaded.manifest.method)
        self.width: int = loaded.manifest.report["features"]

    @property
    def columns(self) -> Sequence[str]:
        """Those of the input that went into the vectors."""
        return ()

    def uses(self, column: str) -> bool:
        return column.lower() in map(str.lower, self.columns)

    def read(self, sources: Source, options: Given) -> Inputs:
        """New inputs, on the scale of the training's."""
        raise NotImplementedError

    def arriving(self, stream: BinaryIO, options: Given) -> Arriving:
        raise NotImplementedError

    def rebuilt(self, vectors: np.ndarray) -> np.ndarray | pa.Table:
        """The inputs that `vectors` stand for, in their own shape and units."""
        raise NotImplementedError

    def own_features(self) -> tuple[RowBlocks, np.ndarray] | None:
        """Those of the live keys, if the store keeps them; and which keys have any, as added ones do not."""
        return None

    def embed(self, sources: Source, options: Given) -> VectorSet:
        found = self.read(sources, options)
        return VectorSet(found.keys, found.vectors, found.labels, found.when, self.loaded.manifest.metric)

    def vectors_of(self, features: RowBlocks) -> np.ndarray:
        return TABLE_METHODS[self.method].code.embed(self.arrays, features)

    def features_of(self, vectors: np.ndarray) -> np.ndarray:
        return TABLE_METHODS[self.method].code.reconstruct(self.arrays, vectors)

    def errors_of(self, features: RowBlocks, vectors: np.ndarray | None) -> np.ndarray:
        return _errors(self.method, self.arrays, features, vectors)

    def own_errors(self) -> np.ndarray:
        """`errors_of` the live keys; NaN for one that was added as a vector."""
        if (own := self.own_features()) is None:
            return self.own_column(ERROR).astype(np.float64)
        features, known = own
        return np.where(known, self.errors_of(features, None), np.nan)

    def own_column(self, name: str, fill: float = np.nan) -> np.ndarray:
        version = self.loaded.version
        return to_numpy(version.table([version.view.names[name]])[0], fill)

    @property
    def is_lossless(self) -> bool:
        return _is_lossless(self.method, self.loaded.manifest.report)


def able_to_rebuild(model: FeatureModel | None, loaded: Loaded) -> FeatureModel:
    """`model`, or an error that says why the vectors of `loaded` cannot be turned back into inputs."""
    able = TABLE_METHODS.able_to("reconstruct")
    if model is None or model.method not in able:
        raise UsageError(
            f"There is no way back from the vectors of {loaded.name}. "
            f"Only tables, images and series can be rebuilt, if they were trained by {listed(able)}."
        )
    return model


def reading(loaded: Loaded, options: Given) -> TableSettings:
    """How to read new rows."""
    return TableSettings.parse({name: loaded.manifest.settings[name] for name in _INHERITED} | given(options))


def json_table(document: object) -> pa.Table:
    return pa.table([from_texts([json.dumps(document)])], ["json"])


def stored_json(loaded: Loaded, name: str) -> Any:
    return json.loads(loaded.version.model[name]["json"][0].as_py())


def _is_lossless(method: str, report: Mapping[str, Any]) -> bool:
    return method == "pca" and report["explained_variance"] >= 1


def _errors(
    method: str, arrays: Mapping[str, np.ndarray], features: RowBlocks, vectors: np.ndarray | None
) -> np.ndarray:
    """The root mean square by which each row's reconstruction misses it. `vectors` are its own, if known."""
    (count, width), code = features.shape, TABLE_METHODS[method].code
    if "residuals" in TABLE_METHODS[method].abilities:
        return code.residuals(arrays, features, vectors) / np.sqrt(width)
    vectors = code.embed(arrays, features) if vectors is None else vectors
    errors = np.empty(count)
    for span in spans(count, max(_BLOCK_CELLS // width, 64) if isinstance(features, np.ndarray) else 4096):
        misses = code.reconstruct(arrays, vectors[span])
        misses -= features[span]
        errors[span] = lengths(misses)
    return errors / np.sqrt(width)


def training_errors(method: str, embedding: Embedding, features: RowBlocks) -> dict[str, pa.Array]:
    """The column `ERROR`, if the method can rebuild its features."""
    if "reconstruct" not in TABLE_METHODS[method].abilities:
        return {}
    errors = np.zeros(features.shape[0])
    if not _is_lossless(method, embedding.report):
        errors = _errors(method, embedding.model, features, embedding.vectors)
    return {ERROR: pa.array(errors.astype(np.float32))}
