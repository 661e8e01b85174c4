"""Turn text, purchases and tables into vectors; store, index and query them.

Names are imported when first used, so that importing the package loads no numeric library.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from x2vec.compute.forking import prepare_for_forks
from x2vec.core.errors import ClusterError, DataError, NotFoundError, StoreError, UsageError, X2VecError
from x2vec.core.lazy import load
from x2vec.core.results import Hit, Hits, Neighbours

if TYPE_CHECKING:
    from x2vec.api.analyses.single_image import image_svd, segment_image
    from x2vec.api.cooccurrence import cooccurrence
    from x2vec.api.snapshot import Snapshot
    from x2vec.api.space import Space
    from x2vec.api.store import Store
    from x2vec.core.terminal import show_progress

__version__ = "0.1.0"
__all__ = [
    "ClusterError",
    "DataError",
    "Hit",
    "Hits",
    "Neighbours",
    "NotFoundError",
    "Snapshot",
    "Space",
    "Store",
    "StoreError",
    "UsageError",
    "X2VecError",
    "cooccurrence",
    "image_svd",
    "open",
    "segment_image",
    "show_progress",
]

_HOMES = {
    "Snapshot": "api.snapshot",
    "Space": "api.space",
    "Store": "api.store",
    "cooccurrence": "api.cooccurrence",
    "image_svd": "api.analyses.single_image",
    "segment_image": "api.analyses.single_image",
    "show_progress": "core.terminal",
}

prepare_for_forks()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'x2vec' has no attribute {name!r}")
    return load(f"{_HOMES[name]}:{name}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def open(path: str | os.PathLike[str] | None = None, verify: bool = False) -> Store:
    """The store at `path`, at $X2VEC_STORE, or at ./x2vec-store. It is created by its first space.

    With `verify`, every checksum of a version is checked as it opens, which suits a process that runs long.
    """
    return load("api.store:Store")(path, verify)
