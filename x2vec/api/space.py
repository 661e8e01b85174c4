"""A space that can be changed."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

from x2vec.api.snapshot import Snapshot
from x2vec.core.errors import DataError, NotFoundError, UsageError
from x2vec.core.lazy import load
from x2vec.core.tabular import Rows
from x2vec.space.listing import history
from x2vec.space.loaded import Loaded
from x2vec.space.queries import checked_k, several

if TYPE_CHECKING:
    from x2vec.api.analyses.clustering_result import Clustering
    from x2vec.api.analyses.maps import Map
    from x2vec.api.analyses.outliers_result import Outliers
    from x2vec.api.analyses.predict import Prediction


class Space(Snapshot):
    """Each change publishes a version on top of the store's current one, and this object then follows it.

    What other processes publish shows after `refresh`.
    """

    def __init__(self, loaded: Loaded) -> None:
        super().__init__(loaded)
        self._folder = loaded.version.folder
        self._changing = threading.Lock()

    def _follow(self, publish: Callable[..., Loaded], *arguments: Any) -> Self:
        with self._changing:
            self._loaded = publish(self._folder, *arguments)
        return self

    def _edit(self, action: str, change: str, *arguments: Any) -> Self:
        edits = load("space.edits")
        make = getattr(edits, change)
        return self._follow(edits.edit, action, lambda *current: make(*current, *arguments), self._loaded)

    def refresh(self) -> Self:
        """Follow whatever has been published since this object loaded."""
        if self._folder.manifest() != self._loaded.manifest:
            self._follow(Loaded.open)
        return self

    def add(
        self,
        source: Any,
        vectors: Any = None,
        labels: Any = None,
        attributes: Any = None,
        replace: bool = False,
        **options: Any,
    ) -> Self:
        """Insert or replace: `add(keys, matrix)`, or anything that `Store.import_vectors` takes.

        `labels` and the table `attributes` have a row for each key. A replaced key keeps what is not given.
        A file or matrix that is keyed 0, 1, 2... may overwrite other vectors only with `replace`.
        """
        from x2vec.api.exchange import read_source

        if vectors is not None:
            source = ([source], [vectors]) if isinstance(source, str | Integral) else (source, vectors)
        own_keys = replace or type(source) in (tuple, dict)
        return self._edit("add", "add", read_source(source, labels, attributes, options), own_keys)

    def remove(self, keys: str | Iterable[str]) -> Self:
        """Take keys away. If one of them is unknown, nothing is removed."""
        return self._edit("remove", "remove", several(keys))

    def set_attributes(self, source: Any, key: str | None = None, **options: Any) -> Self:
        """Refresh columns from a table, without retraining. Keys and columns that it lacks are left alone.

        `key` names its column of keys: by default `key`, or the column that the keys were trained from.
        """
        from x2vec.core.settings import split_options
        from x2vec.data.tables.read import read_table
        from x2vec.data.tables.settings import TableSettings

        table = read_table(source, *split_options(options, TableSettings))
        settings, lowered = self._loaded.manifest.settings, [name.lower() for name in table.names]
        trained_from = [settings.get(option) or "" for option in ("item", "key")]
        key = table.find(key or next((name for name in trained_from if name.lower() in lowered), "key"))
        others = [name for name in table.names if name != key]
        if not others:
            raise DataError(f"{table.origin} has no column besides {key}.")
        return self._edit("attributes", "set_attributes", table.text(key).to_pylist(), table.typed(others))

    def set_default_filter(self, where: str | None) -> Self:
        """Store the filter that every recommendation must pass, or clear it with None. A retrain keeps it."""
        if self.kind != "items":
            raise UsageError(f"A default filter is for recommendations, and {self.name} holds no items.")
        self._loaded.mask(where)
        return self._edit("filter", "set_options", {"where": where})

    def build_index(self, kind: str = "auto", recall: float = 0.99) -> Self:
        """Build and tune an index. Later trainings of this space keep the choice."""
        from x2vec.indexing.settings import IndexSettings

        return self._edit("index", "reindex", IndexSettings.parse({"kind": kind, "recall": recall}))

    def update(self, sources: Any, **options: Any) -> Self:
        """Learn from new text or events: old keys stay, new ones join, and the orientation is kept."""
        return self._follow(load("api.training:update"), sources, options)

    def cluster(self, method: str = "kmeans", **options: Any) -> Clustering:
        """Group the keys, and store that as the column `cluster`. Options are as in `x2vec cluster`."""
        return self._store_clustering(load("api.analyses.clustering:compute")(self._loaded, method, options))

    def recut(self, k: int | str | None = None, **options: Any) -> Clustering:
        """Cut the stored agglomerative tree at another `k` or `threshold`, and store that."""
        return self._store_clustering(self.refresh().stored_clustering().recut(k, **options))

    def _store_clustering(self, made: Clustering) -> Clustering:
        clustering = load("api.analyses.clustering")
        return clustering.published(self._follow(clustering.publish, made)._loaded, made)

    def map(self, method: str = "tsne", **options: Any) -> Map:
        """Lay the keys out in two dimensions, and store that as the columns `map_x` and `map_y`."""
        return self._store_map(load("api.analyses.maps:compute")(self._loaded, method, options))

    def update_map(self) -> Map:
        """Place the keys that were added or replaced since into the stored map, and store that."""
        found = self.refresh().stored_map()
        return self._store_map(found) if found.placed else found

    def _store_map(self, made: Map) -> Map:
        maps = load("api.analyses.maps")
        return maps.published(self._follow(maps.publish, made)._loaded, made)

    def outliers(self, method: str = "neighbours", **options: Any) -> Outliers:
        """Score how unusual each key is, and store that as the column `outlier_score`, with a threshold."""
        outliers = load("api.analyses.outliers")
        made, model = outliers.compute(self._loaded, method, options)
        return outliers.published(self._follow(outliers.publish, made, model)._loaded, made)

    def save_prediction(self, column: str, **options: Any) -> Prediction:
        """`predict` for the space's own keys, stored as the column `predicted_COLUMN`."""
        made = self.predict(column, None, vectors=None, **options)
        self._follow(load("api.analyses.predict:publish"), made)
        return made

    def rollback(self, version: int | None = None) -> Self:
        """Publish `version` again; by default, the one before the current."""
        return self._follow(load("space.upkeep:rollback"), version)

    def versions(self) -> Rows:
        """The kept versions, oldest first."""
        return history(self._folder)

    def snapshot(self, version: int | None = None) -> Snapshot:
        """A view pinned to this version or to another that is kept, for threads and long jobs."""
        return Snapshot(self._loaded if version is None else Loaded.open(self._folder, version))

    def diff(self, old: int | None = None, new: int | None = None, k: int = 10) -> dict[str, Any]:
        """The keys `added`, `removed` and most `moved` between two versions: by default, the last two."""
        after = self.snapshot(new)._loaded
        if old is None:
            earlier = [version for version in self._folder.versions() if version < after.manifest.version]
            if not earlier:
                raise NotFoundError(
                    f"{self.name} has no version before {after.manifest.version} to compare with."
                )
            old = earlier[-1]
        return load("space.diff:diff")(Loaded.open(self._folder, old), after, checked_k(k))
