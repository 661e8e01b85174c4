"""Turn text, purchases and tables into vectors; store, index and query them.

Most names are imported when first used, so that importing the package loads no numeric library.
"""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from x2vec.compute.forking import prepare_for_forks
from x2vec.core.errors import (
    ClusterError,
    DamagedError,
    DataError,
    NotFoundError,
    StoreError,
    UsageError,
    X2VecError,
)
from x2vec.core.progress import show_progress
from x2vec.core.results import Hit, Hits, Neighbours
from x2vec.core.tabular import Report, Table
from x2vec.core.types import PathLike

__version__ = "0.1.0"
_MODULES = {
    "Analysis": "x2vec.analysis.base",
    "Clustering": "x2vec.analysis.clustering.result",
    "LowRank": "x2vec.analysis.image.result",
    "Segments": "x2vec.analysis.image.result",
    "image_svd": "x2vec.analysis.image.result",
    "Map": "x2vec.analysis.maps.result",
    "Outliers": "x2vec.analysis.outliers.result",
    "Prediction": "x2vec.analysis.prediction.result",
    "Reconstruction": "x2vec.analysis.reconstruction",
    "cooccurrence": "x2vec.api.functions",
    "segment_image": "x2vec.api.functions",
    "Snapshot": "x2vec.api.snapshot",
    "Space": "x2vec.api.space",
    "Store": "x2vec.api.store",
    "Picture": "x2vec.core.picture",
    "VectorSet": "x2vec.data.vectors.vector_set",
    "Cooccurrence": "x2vec.kinds.words.cooccurrence",
    "Diff": "x2vec.space.diff",
    "Transformer": "x2vec.transformer",
}
# Without `Transformer`, as scikit-learn is slow to import.
__all__ = [
    "Analysis",
    "ClusterError",
    "Clustering",
    "Cooccurrence",
    "DamagedError",
    "DataError",
    "Diff",
    "Hit",
    "Hits",
    "LowRank",
    "Map",
    "Neighbours",
    "NotFoundError",
    "Outliers",
    "Picture",
    "Prediction",
    "Reconstruction",
    "Report",
    "Segments",
    "Snapshot",
    "Space",
    "Store",
    "StoreError",
    "Table",
    "UsageError",
    "VectorSet",
    "X2VecError",
    "cooccurrence",
    "image_svd",
    "open",
    "segment_image",
    "show_progress",
]

if TYPE_CHECKING:
    from x2vec.analysis.base import Analysis
    from x2vec.analysis.clustering.result import Clustering
    from x2vec.analysis.image.result import LowRank, Segments, image_svd
    from x2vec.analysis.maps.result import Map
    from x2vec.analysis.outliers.result import Outliers
    from x2vec.analysis.prediction.result import Prediction
    from x2vec.analysis.reconstruction import Reconstruction
    from x2vec.api.functions import cooccurrence, segment_image
    from x2vec.api.snapshot import Snapshot
    from x2vec.api.space import Space
    from x2vec.api.store import Store
    from x2vec.core.picture import Picture
    from x2vec.data.vectors.vector_set import VectorSet
    from x2vec.kinds.words.cooccurrence import Cooccurrence
    from x2vec.space.diff import Diff
    from x2vec.transformer import Transformer as Transformer
else:  # a type checker would take any name for one of these

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'x2vec' has no attribute {name!r}")
        return resolve_name(f"{_MODULES[name]}:{name}")


prepare_for_forks()


def __dir__() -> list[str]:
    return sorted({*__all__, *_MODULES, "__version__"})


def open(path: PathLike | None = None, verify: bool = False) -> Store:
    """The store at `path`, at $X2VEC_STORE, or at ./x2vec-store. It is created by its first space.

    ":memory:" gives a throwaway store, which is deleted once neither it nor any of its spaces is in use.
    With `verify`, every checksum of a version is checked as it opens, which suits a process that runs long.
    """
    from x2vec.api.store import Store

    return Store(path, verify)
