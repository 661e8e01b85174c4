"""What an import yields and an export takes."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.core.lazy import load
from x2vec.core.tabular import Tabular

METRIC_FIELD = b"x2vec.metric"  # in the metadata of an Arrow table or a Parquet file


class _Parts(NamedTuple):
    keys: pa.Array  # (n,) large_string, distinct
    vectors: np.ndarray  # (n, dim) float32, finite
    labels: pa.Array | None = None  # (n,) large_string, null where a key has none
    attributes: pa.Table | None = None  # n rows
    metric: str | None = None  # when the source records one


class VectorSet(_Parts, Tabular):
    __slots__ = ()

    def to_arrow(self) -> pa.Table:
        """Columns `key`, `label` (if there are any), the attributes, and `vector`."""
        return load("data.vectors.convert:to_arrow")(self)

    def _heading(self) -> str:
        return "{:,} vectors of dim {:,}".format(*self.vectors.shape)
