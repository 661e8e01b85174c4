"""Everything that can be asked of a space without changing it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO, Unpack, cast

import numpy as np

from x2vec.api.option_help import lists_options
from x2vec.core.errors import DataError, NotFoundError, UsageError
from x2vec.core.options import several
from x2vec.core.results import Hits, Neighbours
from x2vec.core.tabular import Preview, Report, Tabular
from x2vec.core.types import Key, Keys, PathLike, Source
from x2vec.kinds.base import kind_of
from x2vec.space import bulk, columns, listing, queries
from x2vec.space.loaded import Loaded
from x2vec.space.options import Analogy, Find, Recommend, Similar, SimilarMany

if TYPE_CHECKING:
    from pathlib import Path

    import pyarrow as pa
    from gensim.models import KeyedVectors
    from numpy.typing import ArrayLike

    from x2vec.analysis.base import Analysis
    from x2vec.analysis.clustering.result import Clustering
    from x2vec.analysis.maps.result import Map
    from x2vec.analysis.outliers.result import Outliers
    from x2vec.analysis.prediction.result import Prediction
    from x2vec.analysis.reconstruction import Reconstruction
    from x2vec.api import options as typed
    from x2vec.core.picture import Picture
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
    def key_type(self) -> str | None:
        """What `to_pandas` makes of the keys, if they came from a data frame's integers or times."""
        return self._loaded.manifest.key_type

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

    @property
    def abilities(self) -> tuple[str, ...]:
        """What this space can do that not all can, such as "update", "embed" or "recommend"."""
        return kind_of(self._loaded).abilities_of(self._loaded)

    def __len__(self) -> int:
        return self._loaded.manifest.size

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys)

    def __contains__(self, key: object) -> bool:
        try:
            return isinstance(key, str | int | np.integer) and self._loaded.lookup(key) is not None
        except NotFoundError:  # a label that several keys share
            return False

    def __getitem__(self, key: Keys) -> np.ndarray:
        """The vector of a key, or the matrix of several."""
        loaded = self._loaded
        if isinstance(key, str) or not isinstance(key, Iterable):
            return loaded.searcher.vector(loaded.row(key))
        return loaded.searcher.vectors([loaded.row(each) for each in key])

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.vectors, dtype, copy=copy)

    def __repr__(self) -> str:
        facts = f"{len(self):,} keys, dim {self.dim}, {self.metric}, version {self.version}"
        return f"<{type(self).__name__} {self.name}: {facts}>"

    def _preview(self) -> Preview:
        loaded = self._loaded
        first = loaded.version.table(list(loaded.version.columns), loaded.live_rows[:5].tolist())
        return first.to_pylist(), loaded.manifest.size

    def snapshot(self) -> Snapshot:
        """A view pinned to this version, for threads and long jobs."""
        return Snapshot(self._loaded)

    def info(self) -> dict[str, Any]:
        """The space's size, index, columns, settings and training report, as plain JSON values."""
        loaded = self._loaded
        return listing.details(loaded.name, loaded.manifest, loaded.version.columns)

    @lists_options
    def similar(
        self,
        query: Keys | ArrayLike | None = None,
        k: int | None = None,
        **options: Unpack[typed.SimilarOptions],
    ) -> Hits:
        """The k (10) keys nearest to a key, the mean of several keys, a vector, or free `text`.

        With a `threshold`, only keys that score as well are returned: all of them, unless k is given.
        """
        loaded = self._loaded
        return queries.similar(loaded, kind_of(loaded), query, Similar.parse({"k": k, **options}))

    @lists_options
    def similar_many(
        self,
        keys_or_matrix: Keys | ArrayLike | None = None,
        k: int | None = None,
        **options: Unpack[typed.SimilarManyOptions],
    ) -> Neighbours:
        """`similar` for each key or each row of a matrix; by default for every key.

        A query with fewer answers than the others is padded with None and NaN.
        """
        return bulk.similar_many(self._verified, keys_or_matrix, SimilarMany.parse({"k": k, **options}))

    @lists_options
    def similar_batches(
        self,
        keys_or_matrix: Keys | ArrayLike | None = None,
        names: list[str] | None = None,
        k: int | None = None,
        **options: Unpack[typed.SimilarManyOptions],
    ) -> pa.RecordBatchReader:
        """`similar_many` as an Arrow stream of query, rank, key and score.

        `names` are shown for the rows of a matrix, in place of their numbers.
        """
        return bulk.similar_batches(
            self._verified, keys_or_matrix, names, SimilarMany.parse({"k": k, **options})
        )

    def similarity(self, first: Key | ArrayLike, second: Key | ArrayLike) -> float:
        """The metric's value for two keys or vectors."""
        loaded = self._loaded
        return queries.similarity(loaded, kind_of(loaded), first, second)

    @lists_options
    def analogy(
        self, a: Key, b: Key, c: Key, k: int = Analogy.k, **options: Unpack[typed.AnalogyOptions]
    ) -> Hits:
        """a is to b as c is to what?"""
        loaded, parsed = self._loaded, Analogy.parse({"k": k, **options})
        return queries.analogy(loaded, kind_of(loaded), str(a), str(b), str(c), parsed)

    def find(self, text: str, k: int = Find.k) -> Hits:
        """Keys whose key or label holds `text`, in any case. The score is the share of it that matches."""
        return queries.find(self._loaded, str(text), Find(k))

    @lists_options
    def recommend(
        self, keys: Keys | None = (), k: int = Recommend.k, **options: Unpack[typed.RecommendOptions]
    ) -> Hits:
        """What goes with a basket, or comes next in a session. For documents, tags for keys or a `text`."""
        loaded, basket = self._loaded, [] if keys is None else several(keys)
        return kind_of(loaded).recommend(loaded, basket, Recommend.parse({"k": k, **options}))

    @lists_options
    def embed(self, sources: Source, **options: Unpack[typed.EmbedOptions]) -> VectorSet:
        """The `.keys` and `.vectors` of new rows, texts, nodes or images, through the stored model."""
        loaded = self._verified
        kind = kind_of(loaded)
        key_type = kind.key_type(sources, {**loaded.manifest.settings, **options})
        return kind.embed(loaded, sources, options)._replace(key_type=key_type)

    def embed_texts(self, texts: Iterable[str]) -> VectorSet:
        """`embed` for strings of any origin, on words or documents: none is ever taken as a path."""
        loaded = self._verified
        return kind_of(loaded).embed_texts(loaded, texts)

    @lists_options
    def evaluate(self, sources: Source = None, **options: Unpack[typed.EvaluateOptions]) -> Report:
        """Rows of scores: of words on analogy and word-pair files, and of items against baselines."""
        loaded = self._verified
        return kind_of(loaded).evaluate(loaded, sources, options)

    def attributes(self, keys: Keys | None = None, names: str | Iterable[str] | None = None) -> pa.Table:
        """The named columns, or all that a filter may use; for the given keys, or for all."""
        return columns.of_keys(self._loaded, keys, names)

    def count(self, where: str | None = None) -> int:
        """How many keys pass a filter."""
        return int(self._loaded.passing(where).sum())

    def annotate(self, hits: Hits, *names: str) -> Hits:
        """`hits` with the named columns of their keys beside them; by default, with all columns."""
        return columns.annotated(self._loaded, hits, names)

    def stored(self, analysis: str) -> Analysis:
        """What `Space.analyse` stored, as it holds for this version."""
        from x2vec.analysis.base import analysis_named

        return analysis_named(analysis).stored(self._verified)

    def stored_clustering(self) -> Clustering:
        """The clusters that `cluster` stored. Keys that were added since are in none: -1."""
        return cast("Clustering", self.stored("cluster"))

    def stored_map(self) -> Map:
        """The map that `map` stored, with any keys that were added or replaced since placed into it."""
        return cast("Map", self.stored("map"))

    def stored_outliers(self) -> Outliers:
        """The scores that `outliers` stored, with those of any keys that were added or replaced since."""
        return cast("Outliers", self.stored("outliers"))

    @lists_options
    def score_outliers(
        self, sources: Source = None, *, vectors: Source = None, **options: Unpack[typed.NewInputOptions]
    ) -> Outliers:
        """Score what `embed` takes, or else `vectors`, against the threshold that `outliers` stored."""
        return self.stored_outliers().score_new(sources, vectors, options)

    @property
    def can_watch(self) -> bool:
        """Whether `watch_outliers` takes this space's inputs, as it does rows of tables and series."""
        model = kind_of(self._loaded).feature_model(self._loaded)
        return model is not None and model.can_watch

    @lists_options
    def watch_outliers(
        self,
        stream: BinaryIO,
        on_error: Callable[[DataError], None] | None = None,
        **options: Unpack[typed.ReadOptions],
    ) -> Iterator[Outliers]:
        """`score_outliers` for CSV or JSON lines as they arrive. A bad row's error goes to `on_error`."""
        return self.stored_outliers().watch(stream, on_error, options)

    @lists_options
    def predict(
        self,
        column: str,
        sources: Source = None,
        *,
        vectors: Source = None,
        method: typed.PredictMethod | None = None,
        **options: Unpack[typed.PredictNewOptions],
    ) -> Prediction:
        """A column's values for the keys that lack one, or for new inputs."""
        from x2vec.analysis.prediction.result import Prediction

        return Prediction.of(self._verified, method, sources, vectors, {"column": str(column), **options})

    @lists_options
    def reconstruct(
        self,
        keys: Keys | None = None,
        *,
        sources: Source = None,
        vectors: Source = None,
        dim: int | None = None,
        **options: Unpack[typed.RebuildOptions],
    ) -> Reconstruction:
        """Rebuild keys (by default all), new inputs or vectors. `dim` uses only the first components."""
        from x2vec.analysis.reconstruction import reconstruct

        return reconstruct(self._verified, keys, sources, vectors, dim, options)

    def plot_components(self, path: PathLike | None = None, k: int = 15) -> Path | Picture:
        """Draw the mean and the first k components of a space of images."""
        from x2vec.analysis.reconstruction import plot_components

        return plot_components(self._verified, path, k)

    def compare_indexes(self, recall: float = 0.99) -> Report:
        """The recall, speed, size and build time of each kind of index on this space. Nothing is stored."""
        from x2vec.indexing.build import compare_kinds
        from x2vec.indexing.points import Points

        loaded = self._verified
        if loaded.manifest.size == 0:
            raise UsageError(f"{loaded.name} is empty.")
        return Report(compare_kinds(Points(loaded.vectors, loaded.metric), recall))

    @lists_options
    def export(
        self, path: PathLike, where: str | None = None, **options: Unpack[typed.ExportOptions]
    ) -> list[Path]:
        """Write the keys that pass `where`, in the format that the suffix names."""
        from x2vec.space.exchange import export

        return export(self._verified, path, where, options)

    def _vector_set(self, where: str | None) -> VectorSet:
        from x2vec.space.exchange import vector_set

        return vector_set(self._verified, where)

    def to_arrow(self, where: str | None = None) -> pa.Table:
        """Keys, labels, columns and vectors as an Arrow table."""
        return self._vector_set(where).to_arrow()

    def to_gensim(self, where: str | None = None) -> KeyedVectors:
        """A gensim `KeyedVectors`."""
        return self._vector_set(where).to_gensim()
