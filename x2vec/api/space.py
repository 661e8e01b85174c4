"""A space that can be changed."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

from x2vec.api.snapshot import Snapshot
from x2vec.compute.forking import ForkSafeLock
from x2vec.core.errors import NotFoundError, UsageError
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
    from x2vec.storage.manifest import Manifest


class Space(Snapshot):
    """Each change publishes a version on top of the store's current one, and this object then follows it.

    What other processes publish shows after `refresh`.
    """

    def __init__(self, loaded: Loaded) -> None:
        super().__init__(loaded)
        self._folder = loaded.version.folder
        self._changing = ForkSafeLock()

    def _follow(self, publish: Callable[..., Loaded], *arguments: Any) -> Self:
        with self._changing:
            self._loaded = publish(self._folder, *arguments)
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return Space, (self._loaded,)

    def _edit(self, action: str, change: Callable[..., Manifest], *arguments: Any) -> Self:
        from x2vec.space.edits import edit

        return self._follow(edit, action, lambda *current: change(*current, *arguments), self._loaded)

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
        from x2vec.api.exchange import add

        if vectors is not None:
            source = ([source], [vectors]) if isinstance(source, str | Integral) else (source, vectors)
        return self._edit("add", add, source, labels, attributes, replace, options)

    def remove(self, keys: str | Iterable[str]) -> Self:
        """Take keys away. If one of them is unknown, nothing is removed. A retrain leaves them out."""
        from x2vec.space.edits import remove

        return self._edit("remove", remove, several(keys))

    def set_attributes(self, source: Any, key: str | None = None, **options: Any) -> Self:
        """Refresh columns from a table, without retraining. Keys and columns that it lacks are left alone.

        `key` names its column of keys: by default `key`, or the column that the keys were trained from.
        """
        from x2vec.core.settings import split_options
        from x2vec.data.tables.read import read_table
        from x2vec.data.tables.settings import TableSettings
        from x2vec.space.attributes import set_attributes

        table = read_table(source, *split_options(options, TableSettings))
        return self._edit("attributes", set_attributes, table, key)

    def drop_attributes(self, names: str | Iterable[str]) -> Self:
        """Take back all that you have set in these columns. One that you made goes, and with it its type."""
        from x2vec.space.attributes import drop_attributes

        return self._edit("attributes", drop_attributes, several(names))

    def set_default_filter(self, where: str | None) -> Self:
        """Store the filter that every recommendation must pass, or clear it with None. A retrain keeps it."""
        from x2vec.space.edits import set_options

        if self.kind != "items" and where is not None:
            raise UsageError(f"A default filter is for recommendations, and {self.name} holds no items.")
        self._loaded.mask(where)
        return self._edit("filter", set_options, {"where": where})

    def build_index(self, kind: str = "auto", recall: float = 0.99) -> Self:
        """Build and tune an index. Later trainings of this space keep the choice."""
        from x2vec.indexing.settings import IndexSettings
        from x2vec.space.edits import reindex

        return self._edit("index", reindex, IndexSettings.parse({"kind": kind, "recall": recall}))

    def update(self, sources: Any, force: bool = False, **options: Any) -> Self:
        """Learn from new text or events: old keys stay, new ones join, and the orientation is kept.

        It is refused without `force` if the stored filter would then fail.
        """
        return self._follow(load("api.training:update"), sources, options, force)

    def forget(self, users: str | int | Iterable[str | int]) -> Self:
        """Erase customers' ids and events from every kept version, and keep them out of all later ones."""
        from x2vec.api.kinds.item_erasure import forget

        return self._follow(forget, several(users))

    def cluster(self, method: str = "kmeans", **options: Any) -> Clustering:
        """Group the keys, and store that as the column `cluster`. Options are as in `x2vec cluster`."""
        return self._store_clustering(
            load("api.analyses.clustering:compute")(self._verified, method, options)
        )

    def recut(self, k: int | str | None = None, **options: Any) -> Clustering:
        """Cut the stored agglomerative tree at another `k` or `threshold`, and store that."""
        return self._store_clustering(self.refresh().stored_clustering().recut(k, **options))

    def _store_clustering(self, made: Clustering) -> Clustering:
        clustering = load("api.analyses.clustering")
        return clustering.published(self._follow(clustering.publish, made)._loaded, made)

    def map(self, method: str = "tsne", **options: Any) -> Map:
        """Lay the keys out in two dimensions, and store that as the columns `map_x` and `map_y`."""
        return self._store_map(load("api.analyses.maps:compute")(self._verified, method, options))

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
        made, model = outliers.compute(self._verified, method, options)
        return outliers.published(self._follow(outliers.publish, made, model)._loaded, made)

    def save_prediction(self, column: str, **options: Any) -> Prediction:
        """`predict` for the space's own keys, stored as the column `predicted_COLUMN`."""
        made = self.predict(column, None, vectors=None, **options)
        self._follow(load("api.analyses.predict:publish"), made)
        return made

    def rollback(self, version: int | None = None, training: bool = False, force: bool = False) -> Self:
        """Publish `version` again; by default, the one before the current.

        With `training`, only the model goes back, by default to the one before, and today's edits stay.
        """
        from x2vec.space.rollback import rollback

        return self._follow(rollback, version, training, force)

    def versions(self) -> Rows:
        """The kept versions, oldest first."""
        return history(self._folder)

    def snapshot(self, version: int | None = None) -> Snapshot:
        """A view pinned to this version or to another that is kept, for threads and long jobs."""
        return Snapshot(self._loaded if version is None else Loaded.open(self._folder, version))

    def diff(self, old: int | None = None, new: int | None = None, k: int = 10) -> dict[str, Any]:
        """The keys `added`, `removed` and most `moved` between two versions: by default, the last two."""
        after = self.snapshot(new)._verified
        if old is None:
            earlier = [version for version in self._folder.versions() if version < after.manifest.version]
            if not earlier:
                raise NotFoundError(
                    f"{self.name} has no version before {after.manifest.version} to compare with."
                )
            old = earlier[-1]
        return load("space.diff:diff")(Loaded.open(self._folder, old).verified(), after, checked_k(k))
