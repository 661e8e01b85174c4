"""Types that all layers share."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Protocol, SupportsIndex, TypeAlias

if TYPE_CHECKING:
    import numpy as np

PathLike: TypeAlias = str | os.PathLike[str]
Key: TypeAlias = str | SupportsIndex
Keys: TypeAlias = Key | Iterable[Key]
# Paths, data frames, arrays and iterables, of any library. Each reader says which it takes.
Source: TypeAlias = object
# Options as they were given, before a settings model has validated them.
Given: TypeAlias = Mapping[str, object]


class RowBlocks(Protocol):
    """A matrix that gives slices of its rows: an array, or something that computes or reads them."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype: ...
    def __getitem__(self, rows: slice, /) -> np.ndarray: ...
