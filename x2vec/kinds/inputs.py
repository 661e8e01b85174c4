"""New things that are set against a space, without joining it."""

from __future__ import annotations

from numbers import Real
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.core.types import Given, RowBlocks, Source
from x2vec.kinds.extents import Extents


class Inputs(NamedTuple):
    keys: pa.Array
    vectors: np.ndarray
    labels: pa.Array | None = None
    features: RowBlocks | None = None  # if the vectors were made from a feature matrix
    when: pa.Table | None = None  # of windows: `start` and `end`
    extents: Extents | None = None  # of windows
    key_type: str | None = None  # see `core.tabular.typed_keys`


def of_vectors(source: Source, options: Given) -> Inputs:
    """One vector, or anything that can be imported."""
    from x2vec.space.exchange import read_source

    if isinstance(source, list | np.ndarray) and len(source) and isinstance(source[0], Real):
        source = np.array([source])
    found, _ = read_source(source, None, None, options)
    return Inputs(found.keys, found.vectors, found.labels, key_type=found.key_type)
