"""A directory of spaces."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Unpack

from x2vec.api.option_help import lists_options
from x2vec.api.space import Space
from x2vec.core.options import several
from x2vec.core.tabular import Report, Table, Tabular
from x2vec.core.types import PathLike, Source
from x2vec.kinds.base import kind_named
from x2vec.space.listing import history, store_folder, summaries
from x2vec.space.loaded import Loaded
from x2vec.storage.folder import SpaceFolder

if TYPE_CHECKING:
    import pyarrow as pa

    from x2vec.api import options as typed


class Store(Tabular):
    """Any number of threads and processes may read and write one store at once."""

    def __init__(self, path: PathLike | None = None, verify: bool = False) -> None:
        self._folder = store_folder(path, verify)

    @property
    def path(self) -> Path:
        return self._folder.path

    def _space(self, name: str) -> SpaceFolder:
        return SpaceFolder(self._folder, name)

    def __getitem__(self, name: str) -> Space:
        """The current version of a space."""
        return Space(Loaded.open(self._space(name)))

    def __iter__(self) -> Iterator[str]:
        return iter(self._folder.names())

    def __len__(self) -> int:
        return len(self._folder.names())

    def __contains__(self, name: object) -> bool:
        return name in self._folder.names()

    def __repr__(self) -> str:
        return f"<Store {self.path}: {', '.join(self) or 'empty'}>"

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)

    def _heading(self) -> str:
        return f"Store {self.path}"

    def to_arrow(self) -> pa.Table:
        """`spaces` as an Arrow table."""
        return self.spaces().to_arrow()

    def spaces(self) -> Report:
        """One row for each space."""
        return summaries(self._folder)

    def train(
        self,
        kind: str,
        name: str,
        sources: Source,
        method: str | None = None,
        force: bool | None = False,
        scheduler: object = None,
        **options: object,
    ) -> Space:
        """Train, index and publish a space; the options are those of `train_words` and the like.

        What you have set, added and removed is kept. A retrain that would lose any of that, replace another
        kind, or lose most of its rows, keys or held-out score is refused without `force`.
        `scheduler` is the address of a Dask scheduler, a Dask `Client`, or "local".
        """
        from x2vec.kinds import training

        of_kind = kind_named(kind)
        job = training.make_job(of_kind, self._space(name), sources, method, options, bool(force))
        return Space(training.train(of_kind, job, bool(force), scheduler))

    @lists_options
    def train_words(self, name: str, sources: Source, **options: Unpack[typed.WordOptions]) -> Space:
        """`train` on text: paths, or any iterable of lines or of token lists."""
        return self.train("words", name, sources, **options)

    @lists_options
    def train_items(self, name: str, sources: Source, **options: Unpack[typed.ItemOptions]) -> Space:
        """`train` on baskets or sessions: paths, or a data frame of events."""
        return self.train("items", name, sources, **options)

    @lists_options
    def train_table(self, name: str, sources: Source, **options: Unpack[typed.TableOptions]) -> Space:
        """`train` on a feature table: paths, a data frame, an Arrow table or an array."""
        return self.train("table", name, sources, **options)

    @lists_options
    def train_documents(self, name: str, sources: Source, **options: Unpack[typed.DocumentOptions]) -> Space:
        """`train` on documents: paths, any iterable of texts or token lists, or a table's `text_column`."""
        return self.train("documents", name, sources, **options)

    @lists_options
    def train_graph(self, name: str, sources: Source, **options: Unpack[typed.GraphOptions]) -> Space:
        """`train` on edges: paths, a data frame, an array, or a list of pairs or of triples with a weight."""
        return self.train("graph", name, sources, **options)

    @lists_options
    def train_images(self, name: str, sources: Source, **options: Unpack[typed.ImageOptions]) -> Space:
        """`train` on images: paths, an array, a list of images, or a dict of an array and its attributes."""
        return self.train("images", name, sources, **options)

    @lists_options
    def train_series(self, name: str, sources: Source, **options: Unpack[typed.SeriesOptions]) -> Space:
        """`train` on the sliding windows of a time series: paths, a data frame or an array."""
        return self.train("series", name, sources, **options)

    @lists_options
    def tune(
        self,
        kind: str,
        name: str,
        sources: Source,
        method: str | None = None,
        force: bool = False,
        scheduler: object = None,
        **options: Unpack[typed.TuneOptions],
    ) -> Space:
        """`train` for "words" or "items", with the settings that score best on held-out data.

        `budget="5m"` limits the search. Given options stay fixed. `info()["report"]` lists the trials.
        """
        from x2vec.kinds.tuning import tune

        return Space(tune(kind_named(kind), self._space(name), sources, method, options, force, scheduler))

    @lists_options
    def import_vectors(
        self,
        name: str,
        source: Source,
        metric: Literal["cosine", "dot", "euclidean"] | None = None,
        labels: Source = None,
        attributes: Source = None,
        force: bool = False,
        **options: Unpack[typed.ImportOptions],
    ) -> Space:
        """Store and index a file, `(keys, matrix)`, a matrix, a data frame or gensim's `KeyedVectors`.

        The metric is cosine, unless it is given, the file records one, or the space has another. Replacing a
        trained space, or most of a space's keys, is refused without `force`.
        """
        from x2vec.space.exchange import import_vectors

        return Space(
            import_vectors(self._space(name), "imported", source, metric, labels, attributes, options, force)
        )

    def drop(self, name: str) -> None:
        """Delete a space with all its versions."""
        from x2vec.space.upkeep import drop

        drop(self._space(name))

    def versions(self, name: str) -> Report:
        """`Space.versions`, for a space whose current version may be too damaged to open."""
        return history(self._space(name))

    def rollback(
        self, name: str, version: int | None = None, training: bool = False, force: bool = False
    ) -> Space:
        """`Space.rollback`, for a space whose current version may be too damaged to open."""
        from x2vec.space.rollback import rollback

        return Space(rollback(self._space(name), version, training, force))

    def backup(
        self,
        dest: PathLike,
        names: str | Iterable[str] | None = None,
        without_events: bool = False,
        force: bool = False,
    ) -> Report:
        """Copy all spaces, or those named, to the store at `dest`. A second run copies only what is new.

        Both stores may be in use. `without_events` leaves out every customer's history. Overwriting anything
        but an earlier backup of the same space is refused without `force`.
        """
        from x2vec.space.backup import backup

        chosen = self._folder.names() if names is None else several(names)
        return Report(backup(self._folder, chosen, Path(dest).expanduser(), without_events, force))

    def _chosen(self, name: str | None) -> list[SpaceFolder]:
        return self._folder.folders() if name is None else [self._space(name)]

    def check(self, name: str | None = None) -> Report:
        """Verify the checksums of one space or all, and rebuild a damaged index. One row for each version."""
        from x2vec.space.upkeep import check

        return Report(row for folder in self._chosen(name) for row in check(folder))

    def compact(self, name: str | None = None, keep: int | None = None) -> Report:
        """Fold edits into the index and delete leftovers. `keep` retires all but so many versions."""
        from x2vec.space.upkeep import compact

        return Report(filter(None, (compact(folder, keep) for folder in self._chosen(name))))

    def sql(self, query: str) -> Table:
        """Run a SELECT in which each space is a view. It can neither change the store nor read files."""
        from x2vec.space.sql import sql

        return Table(sql(self._folder, query))
