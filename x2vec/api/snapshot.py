"""Everything that can be asked of a space without changing it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from x2vec.api.kinds.registry import ability
from x2vec.core.errors import NotFoundError, UsageError
from x2vec.core.lazy import load
from x2vec.core.picture import or_shown
from x2vec.core.results import Hits, Neighbours
from x2vec.core.tabular import Preview, Rows, Tabular
from x2vec.space import bulk, columns, queries
from x2vec.space.listing import summary
from x2vec.space.loaded import Loaded

if TYPE_CHECKING:
    import pyarrow as pa

    from x2vec.api.analyses.clustering_result import Clustering
    from x2vec.api.analyses.maps import Map
    from x2vec.api.analyses.outliers_result import Outliers
    from x2vec.api.analyses.predict import Prediction
    from x2vec.api.analyses.reconstruct import Reconstruction
    from x2vec.data.vectors.vector_set import VectorSet


class Snapshot(Tabular):
    """A view pinned to one version. It stays whole whatever is published later, and threads may share it.

    A unique label is accepted wherever a key is, and words are normalised as their corpus was.
    """

    def __init__(self, loaded: Loaded) -> None:
        # Each method reads this once, since a `Space` replaces it when it publishes.
        self._loaded = loaded

    @property
    def _verified(self) -> Loaded:
        """For all that is exported or computed in bulk."""
        return self._loaded.verified()

    @property
    def name(self) -> str:
        return self._loaded.name

    @property
    def version(self) -> int:
        return self._loaded.manifest.version

    @property
    def kind(self) -> str:
        """What the space was trained on, or "imported"."""
        return self._loaded.manifest.kind

    @property
    def dim(self) -> int:
        return self._loaded.manifest.dim

    @property
    def metric(self) -> str:
        return self._loaded.manifest.metric

    @property
    def keys(self) -> list[str]:
        """The read-only keys, in the order of `vectors`: trained words and items by falling count."""
        return self._verified.keys

    @property
    def vectors(self) -> np.ndarray:
        """The read-only (len, dim) float32 vectors, as trained."""
        return self._verified.vectors

    @property
    def labels(self) -> list[str | None]:
        """The display name of each key, or None."""
        loaded = self._verified
        return [loaded.label(row) for row in loaded.live_rows.tolist()]

    def __len__(self) -> int:
        return self._loaded.manifest.size

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys)

    def __contains__(self, key: object) -> bool:
        try:
            return isinstance(key, str | int | np.integer) and self._loaded.lookup(key) is not None
        except NotFoundError:  # a label that several keys share
            return False

    def __getitem__(self, key: str | Iterable[str]) -> np.ndarray:
        """The vector of a key, or the matrix of several."""
        loaded = self._loaded
        if isinstance(key, str) or not isinstance(key, Iterable):
            return loaded.searcher.vector(loaded.row(key))
        return loaded.searcher.vectors([loaded.row(each) for each in key])

    def __repr__(self) -> str:
        facts = summary(self.name, self._loaded.manifest)
        return "<{} {name}: {keys:,} keys, dim {dim}, {metric}, version {version}>".format(
            type(self).__name__, **facts
        )

    def _preview(self) -> Preview:
        loaded = self._loaded
        first = loaded.version.table(list(loaded.version.columns), loaded.live_rows[:5].tolist())
        return first.to_pylist(), loaded.manifest.size

    def snapshot(self) -> Snapshot:
        """A view pinned to this version, for threads and long jobs."""
        return Snapshot(self._loaded)

    def info(self) -> dict[str, Any]:
        """The space's size, index, columns, settings and training report, as plain JSON values."""
        from copy import deepcopy

        loaded = self._loaded
        manifest = loaded.manifest
        details = {
            field: getattr(manifest, field)
            for field in ("settings", "options", "report", "analyses", "notices")
        }
        size = sum(part.size for part in manifest.parts.values())
        facts = {"index": manifest.indexes["index"], "bytes": size, "columns": loaded.version.columns}
        return deepcopy(summary(loaded.name, manifest) | facts | details)

    def similar(
        self,
        query: Any = None,
        k: int | None = None,
        *,
        text: str | None = None,
        minus: Any = None,
        where: str | None = None,
        exact: bool = False,
        threshold: float | None = None,
    ) -> Hits:
        """The k (10) keys nearest to a key, the mean of several keys, a vector, or free `text`.

        `minus` names keys to lead away from, and `where` filters the answers. With a `threshold`, only keys
        that score as well are returned: all of them, unless k is given.
        """
        return queries.similar(self._loaded, query, k, minus, where, exact, threshold, text)

    def similar_many(
        self,
        keys_or_matrix: Any = None,
        k: int | None = None,
        *,
        where: str | None = None,
        exact: bool = False,
        threshold: float | None = None,
        threads: int | None = None,
        scheduler: Any = None,
    ) -> Neighbours:
        """`similar` for each key or each row of a matrix; by default for every key.

        A query with fewer answers than the others is padded with None and NaN. `scheduler` is as in
        `Store.train`.
        """
        options = {"k": k, "where": where, "exact": exact, "threshold": threshold, "threads": threads}
        loaded, asked = self._verified, keys_or_matrix
        asked = asked if asked is None or getattr(asked, "ndim", 1) == 2 else queries.several(asked)
        found = bulk.similar_many(loaded, asked, scheduler=scheduler, **options)
        if asked is None or (isinstance(asked, list) and asked and np.ndim(asked[0]) == 0):
            found.queries = loaded.keys if asked is None else asked
        return found

    def similar_batches(
        self, keys_or_matrix: Any = None, names: list[str] | None = None, **options: Any
    ) -> pa.RecordBatchReader:
        """`similar_many`, with its options, as an Arrow stream of query, rank, key and score.

        `names` are shown for the rows of a matrix, in place of their numbers.
        """
        return bulk.similar_batches(self._verified, keys_or_matrix, names, **options)

    def similarity(self, first: Any, second: Any) -> float:
        """The metric's value for two keys or vectors."""
        return queries.similarity(self._loaded, first, second)

    def analogy(
        self,
        a: str,
        b: str,
        c: str,
        k: int = 10,
        *,
        rule: str = "add",
        where: str | None = None,
        exact: bool = False,
    ) -> Hits:
        """a is to b as c is to what? `rule` is "add" (3CosAdd) or "mul" (3CosMul, always exact)."""
        return queries.analogy(self._loaded, a, b, c, k, rule, where, exact)

    def find(self, text: str, k: int = 20) -> Hits:
        """Keys whose key or label holds `text`, in any case. The score is the share of it that matches."""
        from x2vec.storage.finding import containing

        loaded = self._loaded
        found = containing(loaded.version, str(text), queries.checked_k(k) or k)
        return loaded.hits([row for row, _ in found], [share for _, share in found])

    def recommend(self, keys: Any = (), k: int = 10, **options: Any) -> Hits:
        """What goes with a basket. For documents, tags for a `text`. Options are as in `x2vec recommend`."""
        loaded = self._loaded
        return ability(loaded.manifest.kind, "recommend", loaded.name)(loaded, keys, k, **options)

    def _as_words_if_imported(self, name: str, sources: Any, options: dict[str, Any]) -> Any:
        loaded = self._verified
        kind = "words" if loaded.manifest.kind == "imported" else loaded.manifest.kind
        return ability(kind, name, loaded.name)(loaded, sources, options)

    def embed(self, sources: Any, **options: Any) -> VectorSet:
        """The `.keys` and `.vectors` of new rows, through the stored model."""
        return self._as_words_if_imported("embed", sources, options)

    def embed_texts(self, texts: Iterable[str]) -> VectorSet:
        """`embed` for strings of any origin, on words or documents: none is ever taken as a path."""
        from x2vec.api.kinds.free_text import embed_texts

        return embed_texts(self._verified, texts)

    def evaluate(self, sources: Any = None, **options: Any) -> Rows:
        """Rows of scores: of words on analogy and word-pair files, and of items against baselines."""
        return Rows(self._as_words_if_imported("evaluate", sources, options))

    def attributes(self, keys: Iterable[str] | None = None) -> pa.Table:
        """Every column that a filter may use, for all keys or for the given ones."""
        return columns.of_keys(self._loaded, keys)

    def annotate(self, hits: Hits, *names: str) -> Hits:
        """`hits` with the named columns of their keys beside them; by default, with all columns."""
        return columns.annotated(self._loaded, hits, names)

    def stored_clustering(self) -> Clustering:
        """The clusters that `cluster` stored. Keys that were added since are in none: -1."""
        return load("api.analyses.clustering:stored")(self._verified)

    def stored_map(self) -> Map:
        """The map that `map` stored, with any keys that were added or replaced since placed into it."""
        return load("api.analyses.maps:stored")(self._verified)

    def stored_outliers(self) -> Outliers:
        """The scores that `outliers` stored, with those of any keys that were added or replaced since."""
        return load("api.analyses.outliers:stored")(self._verified)

    def score_outliers(self, sources: Any = None, *, vectors: Any = None, **options: Any) -> Outliers:
        """Score what `embed` takes, or else `vectors`, against the threshold that `outliers` stored."""
        return load("api.analyses.outliers:score")(self._verified, sources, vectors, options)

    def watch_outliers(self, stream: BinaryIO, on_error: Any = None, **options: Any) -> Iterator[Outliers]:
        """`score_outliers` for CSV or JSON lines as they arrive. A bad row's error goes to `on_error`."""
        return load("api.analyses.outliers_stream:watch")(self._verified, stream, on_error, options)

    def predict(self, column: str, sources: Any = None, *, vectors: Any = None, **options: Any) -> Prediction:
        """A column's values for the keys that lack one, or for new inputs. Options: see `x2vec predict`."""
        return load("api.analyses.predict:predict")(self._verified, column, sources, vectors, options)

    def reconstruct(
        self, keys: Any = None, *, sources: Any = None, vectors: Any = None, **options: Any
    ) -> Reconstruction:
        """Rebuild keys (by default all), new inputs or vectors. `dim` uses only the first components."""
        return load("api.analyses.reconstruct:reconstruct")(self._verified, keys, sources, vectors, options)

    @or_shown
    def plot_components(self, path: str | os.PathLike[str], k: int = 15) -> Path:
        """Draw the mean and the first k components of a space of images."""
        return load("api.analyses.reconstruct:plot_components")(self._verified, path, k)

    def compare_indexes(self, recall: float = 0.99) -> Rows:
        """The recall, speed, size and build time of each kind of index on this space. Nothing is stored."""
        from x2vec.indexing.build import compare_kinds
        from x2vec.indexing.points import Points

        loaded = self._verified
        if loaded.manifest.size == 0:
            raise UsageError(f"{loaded.name} is empty.")
        return Rows(compare_kinds(Points(loaded.vectors, loaded.metric), recall))

    def export(self, path: str | os.PathLike[str], where: str | None = None, **options: Any) -> list[Path]:
        """Write the space in the format that the suffix names; the options are those of `x2vec export`."""
        return load("api.exchange:export")(self._verified, path, where, options)

    def to_arrow(self, where: str | None = None) -> pa.Table:
        """Keys, labels, columns and vectors as an Arrow table."""
        return load("data.vectors.convert:to_arrow")(load("api.exchange:vector_set")(self._verified, where))

    def to_gensim(self, where: str | None = None) -> Any:
        """A gensim `KeyedVectors`."""
        return load("data.vectors.convert:to_gensim")(load("api.exchange:vector_set")(self._verified, where))
