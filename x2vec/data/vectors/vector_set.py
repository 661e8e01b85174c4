"""What an import yields and an export takes."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

METRIC_FIELD = b"x2vec.metric"  # in the metadata of an Arrow table or a Parquet file


class VectorSet(NamedTuple):
    keys: pa.Array  # (n,) large_string, distinct
    vectors: np.ndarray  # (n, dim) float32, finite
    labels: pa.Array | None = None  # (n,) large_string, null where a key has none
    attributes: pa.Table | None = None  # n rows
    metric: str | None = None  # when the source records one
