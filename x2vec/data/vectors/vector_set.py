"""What an import yields and an export takes."""

from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_matrix
from x2vec.core.tabular import Tabular

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

METRIC_FIELD = b"x2vec.metric"  # in the metadata of an Arrow table or a Parquet file


class Subwords(NamedTuple):
    """fastText's vectors of character n-grams, by which it answers for any word."""

    buckets: np.ndarray  # (buckets, dim) float32, by the n-grams' hashes
    shortest: int
    longest: int


class _Parts(NamedTuple):
    keys: pa.Array  # (n,) large_string, distinct
    vectors: np.ndarray  # (n, dim) float32, finite
    labels: pa.Array | None = None  # (n,) large_string, null where a key has none
    attributes: pa.Table | None = None  # n rows
    metric: str | None = None  # when the source records one
    key_type: str | None = None  # if the keys came from a data frame: see `core.tabular.typed_keys`
    counts: np.ndarray | None = None  # (n,) int64: how often another tool's training saw each key
    subwords: Subwords | None = None


class VectorSet(_Parts, Tabular):
    __slots__ = ()

    def to_arrow(self) -> pa.Table:
        """Columns `key`, `label` (if there are any), the attributes, and `vector`.

        Where an attribute has one of those names, ours gets `x2vec_` before it.
        """
        keys, vectors, labels, attributes, metric, *_ = self
        own = (
            {} if attributes is None else dict(zip(attributes.column_names, attributes.columns, strict=True))
        )
        taken = {name.lower() for name in own}

        def ours(name: str) -> str:
            return f"x2vec_{name}" if name in taken else name

        if labels is None and "label" in taken:  # or the attribute would be read back as the labels
            labels = pa.nulls(len(keys), pa.large_string())
        columns = {ours("key"): keys, **({} if labels is None else {ours("label"): labels}), **own}
        columns[ours("vector")] = from_matrix(vectors)
        metadata = {METRIC_FIELD: metric} if metric else None
        return pa.Table.from_arrays(list(columns.values()), list(columns), metadata=metadata)

    def to_gensim(self) -> "KeyedVectors":
        """A gensim `KeyedVectors` with its own copy of the vectors."""
        from gensim.models import KeyedVectors

        keyed = KeyedVectors(self.vectors.shape[1])
        keyed.index_to_key = self.keys.to_pylist()
        keyed.key_to_index = {key: row for row, key in enumerate(keyed.index_to_key)}
        keyed.vectors = np.array(self.vectors, np.float32)
        keyed.next_index = len(keyed.index_to_key)
        if self.attributes and "count" in self.attributes.column_names:
            with suppress(pa.ArrowException):
                keyed.expandos["count"] = (
                    self.attributes["count"].cast(pa.int64()).fill_null(0).to_numpy().copy()
                )
        return keyed

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.vectors, dtype, copy=copy)

    def _heading(self) -> str:
        return "{:,} vectors of dim {:,}".format(*self.vectors.shape)
