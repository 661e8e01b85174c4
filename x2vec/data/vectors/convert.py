"""Vectors as other libraries' objects."""

from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_numpy
from x2vec.data.vectors.vector_set import METRIC_FIELD, VectorSet


def to_arrow(vector_set: VectorSet) -> pa.Table:
    """Columns `key`, `label` (if there are any), the attributes, and `vector`.

    Where an attribute has one of those names, ours gets `x2vec_` before it.
    """
    keys, vectors, labels, attributes, metric = vector_set
    own = {} if attributes is None else dict(zip(attributes.column_names, attributes.columns, strict=True))
    taken = {name.lower() for name in own}

    def ours(name: str) -> str:
        return f"x2vec_{name}" if name in taken else name

    if labels is None and "label" in taken:  # or the attribute would be read back as the labels
        labels = pa.nulls(len(keys), pa.large_string())
    columns = {ours("key"): keys, **({} if labels is None else {ours("label"): labels}), **own}
    columns[ours("vector")] = from_numpy(vectors)
    metadata = {METRIC_FIELD: metric} if metric else None
    return pa.Table.from_arrays(list(columns.values()), list(columns), metadata=metadata)


def to_gensim(vector_set: VectorSet) -> Any:
    """A gensim `KeyedVectors` with its own copy of the vectors."""
    from gensim.models import KeyedVectors

    keyed = KeyedVectors(vector_set.vectors.shape[1])
    keyed.index_to_key = vector_set.keys.to_pylist()
    keyed.key_to_index = {key: row for row, key in enumerate(keyed.index_to_key)}
    keyed.vectors = np.array(vector_set.vectors, np.float32)
    keyed.next_index = len(keyed.index_to_key)
    return keyed
