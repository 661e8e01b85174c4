"""A directory of spaces."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from x2vec.api.space import Space
from x2vec.core import progress
from x2vec.core.errors import NotFoundError, StoreError
from x2vec.core.lazy import load
from x2vec.core.tabular import Rows, Table, Tabular
from x2vec.space.listing import history, store_folder, summary
from x2vec.space.loaded import Loaded
from x2vec.space.queries import several
from x2vec.storage.folder import SpaceFolder

if TYPE_CHECKING:
    import pyarrow as pa


class Store(Tabular):
    """Any number of threads and processes may read and write one store at once."""

    def __init__(self, path: str | os.PathLike[str] | None = None, verify: bool = False) -> None:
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

    def spaces(self) -> Rows:
        """One row for each space."""
        rows = Rows()
        for folder in self._folder.folders():
            try:
                with suppress(NotFoundError):
                    rows.append(summary(folder.name, folder.manifest()))
            except StoreError as error:
                progress.notice(str(error))
        return rows

    def train(
        self,
        kind: str,
        name: str,
        sources: Any,
        method: str | None = None,
        force: bool = False,
        scheduler: Any = None,
        **options: Any,
    ) -> Space:
        """Train, index and publish a space; the options are those of `x2vec train KIND`.

        What you have set, added and removed is kept. A retrain that would lose any of that, replace another
        kind, or lose most of its rows, keys or held-out score is refused without `force`.
        `scheduler` is the address of a Dask scheduler, a Dask `Client`, or "local".
        """
        training, folder = load("api.training"), self._space(name)
        job = training.make_job(folder, kind, sources, method, options)
        return Space(training.train(folder, job, force, scheduler))

    def train_words(self, name: str, sources: Any, **options: Any) -> Space:
        """`train` on text: paths, or any iterable of lines or of token lists."""
        return self.train("words", name, sources, **options)

    def train_items(self, name: str, sources: Any, **options: Any) -> Space:
        """`train` on baskets or sessions: paths, or a data frame of events."""
        return self.train("items", name, sources, **options)

    def train_table(self, name: str, sources: Any, **options: Any) -> Space:
        """`train` on a feature table: paths, a data frame, an Arrow table or an array."""
        return self.train("table", name, sources, **options)

    def train_documents(self, name: str, sources: Any, **options: Any) -> Space:
        """`train` on documents: paths, any iterable of texts or token lists, or a table's `text_column`."""
        return self.train("documents", name, sources, **options)

    def train_graph(self, name: str, sources: Any, **options: Any) -> Space:
        """`train` on edges: paths, a data frame, an array, or a list of pairs or of triples with a weight."""
        return self.train("graph", name, sources, **options)

    def train_images(self, name: str, sources: Any, **options: Any) -> Space:
        """`train` on images: paths, an array, a list of images, or a dict of an array and its attributes."""
        return self.train("images", name, sources, **options)

    def train_series(self, name: str, sources: Any, **options: Any) -> Space:
        """`train` on the sliding windows of a time series: paths, a data frame or an array."""
        return self.train("series", name, sources, **options)

    def tune(
        self,
        kind: str,
        name: str,
        sources: Any,
        method: str | None = None,
        force: bool = False,
        scheduler: Any = None,
        **options: Any,
    ) -> Space:
        """`train` for "words" or "items", with the settings that score best on held-out data.

        `budget="5m"` limits the search. Given options stay fixed. `info()["report"]` lists the trials.
        """
        from x2vec.api import training, tuning
        from x2vec.embedding.settings import TuneSettings

        own = {name: options.pop(name) for name in TuneSettings.model_fields if name in options}
        settings, folder = TuneSettings.parse(own), self._space(name)
        job = training.make_job(folder, kind, sources, method, options)
        return Space(tuning.tune(folder, job, settings, force, scheduler))

    def import_vectors(
        self,
        name: str,
        source: Any,
        metric: str | None = None,
        labels: Any = None,
        attributes: Any = None,
        force: bool = False,
        **options: Any,
    ) -> Space:
        """Store and index a file, `(keys, matrix)`, a matrix, a data frame or gensim's `KeyedVectors`.

        The metric is cosine, unless it is given, the file records one, or the space has another. Replacing a
        trained space, or most of a space's keys, is refused without `force`.
        """
        importing = load("api.exchange:import_vectors")
        return Space(importing(self._space(name), source, metric, labels, attributes, options, force))

    def drop(self, name: str) -> None:
        """Delete a space with all its versions."""
        folder = self._space(name)
        with load("storage.writer:writing")(folder) as writer:
            if not folder.versions() and not folder.strays():
                raise folder.missing()
            writer.drop()

    def versions(self, name: str) -> Rows:
        """`Space.versions`, for a space whose current version may be too damaged to open."""
        if not (folder := self._space(name)).versions():
            raise folder.missing()
        return history(folder)

    def rollback(
        self, name: str, version: int | None = None, training: bool = False, force: bool = False
    ) -> Space:
        """`Space.rollback`, for a space whose current version may be too damaged to open."""
        from x2vec.space.rollback import rollback

        return Space(rollback(self._space(name), version, training, force))

    def backup(
        self,
        dest: str | os.PathLike[str],
        names: str | Iterable[str] | None = None,
        without_events: bool = False,
        force: bool = False,
    ) -> Rows:
        """Copy all spaces, or those named, to the store at `dest`. A second run copies only what is new.

        Both stores may be in use. `without_events` leaves out every customer's history. Overwriting anything
        but an earlier backup of the same space is refused without `force`.
        """
        from x2vec.space.backup import backup

        chosen = self._folder.names() if names is None else several(names)
        return Rows(backup(self._folder, chosen, Path(dest).expanduser(), without_events, force))

    def _chosen(self, name: str | None) -> list[SpaceFolder]:
        return self._folder.folders() if name is None else [self._space(name)]

    def check(self, name: str | None = None) -> Rows:
        """Verify the checksums of one space or all, and rebuild a damaged index. One row for each version."""
        return Rows(row for folder in self._chosen(name) for row in load("space.upkeep:check")(folder))

    def compact(self, name: str | None = None, keep: int | None = None) -> Rows:
        """Fold edits into the index and delete leftovers. `keep` retires all but so many versions."""
        return Rows(filter(None, (load("space.upkeep:compact")(each, keep) for each in self._chosen(name))))

    def sql(self, query: str) -> Table:
        """Run a SELECT in which each space is a view. It can neither change the store nor read files."""
        return Table(load("space.sql:sql")(self._folder, query))
