"""A space that can be changed."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Literal, Self, TypeVar, Unpack, cast

from x2vec.api.option_help import lists_options
from x2vec.api.snapshot import Snapshot
from x2vec.compute.forking import ForkSafeLock
from x2vec.core.options import refuse_unknown, several
from x2vec.core.tabular import Report
from x2vec.core.types import Keys, Source
from x2vec.space.listing import history
from x2vec.space.loaded import Loaded
from x2vec.space.options import checked_k

if TYPE_CHECKING:
    from x2vec.analysis.base import Analysis
    from x2vec.analysis.clustering.result import Clustering
    from x2vec.analysis.maps.result import Map
    from x2vec.analysis.outliers.result import Outliers
    from x2vec.analysis.prediction.result import Prediction
    from x2vec.api import options as typed
    from x2vec.space.diff import Diff
    from x2vec.storage.folder import SpaceFolder
    from x2vec.storage.manifest import Manifest
    from x2vec.storage.writer import Writer

Made = TypeVar("Made", bound="Analysis")


class Space(Snapshot):
    """Each change publishes a version on top of the store's current one, and this object then follows it.

    What other processes publish shows after `refresh`.
    """

    def __init__(self, loaded: Loaded) -> None:
        super().__init__(loaded)
        self._folder = loaded.version.folder
        self._changing = ForkSafeLock()

    def _follow(self, publish: Callable[[SpaceFolder], Loaded]) -> Self:
        with self._changing:
            self._loaded = publish(self._folder)
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return Space, (self._loaded,)

    def _edit(self, action: str, change: Callable[[Writer, Loaded], Manifest]) -> Self:
        from x2vec.space.edits import edit

        return self._follow(lambda folder: edit(folder, action, change, self._loaded))

    def _store(self, made: Made) -> Made:
        with self._changing:
            self._loaded = loaded = made.publish(self._folder)
        return made.published_in(loaded)

    def refresh(self) -> Self:
        """Follow whatever has been published since this object loaded."""
        if self._folder.manifest() != self._loaded.manifest:
            self._follow(Loaded.open)
        return self

    @lists_options
    def add(
        self,
        source: Source,
        vectors: Source = None,
        labels: Source = None,
        attributes: Source = None,
        replace: bool = False,
        **options: Unpack[typed.ImportOptions],
    ) -> Self:
        """Insert or replace: `add(keys, matrix)`, or anything that `Store.import_vectors` takes.

        `labels` and the table `attributes` have a row for each key. A replaced key keeps what is not given.
        A file or matrix that is keyed 0, 1, 2... may overwrite other vectors only with `replace`.
        """
        from x2vec.space.exchange import add

        if vectors is not None:
            source = ([source], [vectors]) if isinstance(source, str | Integral) else (source, vectors)
        return self._edit(
            "add", lambda writer, now: add(writer, now, source, labels, attributes, replace, options)
        )

    def remove(self, keys: Keys) -> Self:
        """Take keys away. If one of them is unknown, nothing is removed. A retrain leaves them out."""
        from x2vec.space.edits import remove

        return self._edit("remove", partial(remove, keys=several(keys)))

    @lists_options
    def set_attributes(
        self, source: Source, key: str | None = None, **options: Unpack[typed.ReadOptions]
    ) -> Self:
        """Refresh columns from a table, without retraining. Keys and columns that it lacks are left alone.

        `key` names its column of keys: by default `key`, or the column that the keys were trained from.
        """
        from x2vec.data.tables.read import read_table
        from x2vec.data.tables.settings import TableSettings
        from x2vec.space.attributes import set_attributes

        table = read_table(source, TableSettings.parse(options))
        return self._edit("attributes", partial(set_attributes, table=table, key=key))

    def drop_attributes(self, names: str | Iterable[str]) -> Self:
        """Take back all that you have set in these columns. One that you made goes, and with it its type."""
        from x2vec.space.attributes import drop_attributes

        return self._edit("attributes", partial(drop_attributes, names=several(names)))

    def set_default_filter(self, where: str | None) -> Self:
        """Store the filter that every recommendation must pass, or clear it with None. A retrain keeps it."""
        from x2vec.space.edits import set_filter

        return self._edit("filter", partial(set_filter, where=where))

    def build_index(
        self, kind: Literal["auto", "flat", "ivf", "lsh", "hnsw", "kdtree"] = "auto", recall: float = 0.99
    ) -> Self:
        """Build and tune an index. Later trainings of this space keep the choice."""
        from x2vec.indexing.settings import IndexSettings
        from x2vec.space.edits import reindex

        settings = IndexSettings.parse({"kind": kind, "recall": recall})
        return self._edit("index", partial(reindex, settings=settings))

    @lists_options
    def update(self, sources: Source, force: bool = False, **options: Unpack[typed.UpdateOptions]) -> Self:
        """Learn from new text or events: old keys stay, new ones join, and the orientation is kept.

        It is refused without `force` if the stored filter would then fail.
        """
        from x2vec.kinds.training import update

        return self._follow(lambda folder: update(folder, sources, options, force))

    def forget(self, users: Keys) -> Self:
        """Erase customers' ids and events from every kept version, and keep them out of all later ones."""
        from x2vec.kinds.items.erasure import forget

        return self._follow(lambda folder: forget(folder, several(users)))

    def analyse(self, analysis: str, method: str | None = None, **options: object) -> Analysis:
        """Run any registered analysis, and store its columns. The next training or import drops them."""
        from x2vec.analysis.base import analysis_named

        return self._store(analysis_named(analysis).run(self._verified, method, options))

    @lists_options
    def cluster(
        self, method: typed.ClusterMethod | None = None, **options: Unpack[typed.ClusterOptions]
    ) -> Clustering:
        """Group the keys, by default by "kmeans", and store that as the column `cluster`."""
        return cast("Clustering", self.analyse("cluster", method, **options))

    @lists_options
    def recut(
        self, k: int | Literal["auto"] | None = None, **options: Unpack[typed.CutOptions]
    ) -> Clustering:
        """Cut the stored agglomerative tree at another `k` or `threshold`, and store that."""
        from x2vec.analysis.clustering.settings import CutSettings

        refuse_unknown(options, CutSettings.model_fields)
        return self._store(self.refresh().stored_clustering().recut(k, **options))

    @lists_options
    def map(self, method: typed.MapMethod | None = None, **options: Unpack[typed.MapOptions]) -> Map:
        """Lay the keys out in a plane, by default by "tsne", and store that as `map_x` and `map_y`."""
        return cast("Map", self.analyse("map", method, **options))

    def update_map(self) -> Map:
        """Place the keys that were added or replaced since into the stored map, and store that."""
        found = self.refresh().stored_map()
        return self._store(found) if found.placed else found

    @lists_options
    def outliers(
        self, method: typed.OutlierMethod | None = None, **options: Unpack[typed.OutlierOptions]
    ) -> Outliers:
        """Score how unusual each key is, by default by "neighbours"; store `outlier_score` and `outlier`."""
        return cast("Outliers", self.analyse("outliers", method, **options))

    @lists_options
    def save_prediction(
        self, column: str, method: typed.PredictMethod | None = None, **options: Unpack[typed.PredictOptions]
    ) -> Prediction:
        """`predict` for the space's own keys, stored as the column `predicted_COLUMN`."""
        return cast("Prediction", self.analyse("predict", method, column=str(column), **options))

    def rollback(self, version: int | None = None, training: bool = False, force: bool = False) -> Self:
        """Publish `version` again; by default, the one before the current.

        With `training`, only the model goes back, by default to the one before, and today's edits stay.
        """
        from x2vec.space.rollback import rollback

        return self._follow(lambda folder: rollback(folder, version, training, force))

    def versions(self) -> Report:
        """The kept versions, oldest first."""
        return history(self._folder)

    def snapshot(self, version: int | None = None) -> Snapshot:
        """A view pinned to this version or to another that is kept, for threads and long jobs."""
        return Snapshot(self._loaded if version is None else Loaded.open(self._folder, version))

    def diff(self, old: int | None = None, new: int | None = None, k: int = 10) -> Diff:
        """The keys `added`, `removed` and most `moved` between two versions: by default, the last two."""
        from x2vec.space.diff import diff

        return diff(self.snapshot(new)._verified, old, checked_k(k))
