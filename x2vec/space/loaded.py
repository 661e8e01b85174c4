"""One version, ready for queries: its keys, its index and its filters."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from itertools import repeat
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from x2vec.core.errors import DataError, NotFoundError, UsageError, counted, did_you_mean, listed, quoted
from x2vec.core.metric import Metric
from x2vec.core.results import Hit, Hits, Keys
from x2vec.indexing.index import Index
from x2vec.indexing.points import Points
from x2vec.space.filters import Filters
from x2vec.space.kind_rules import rules_of
from x2vec.space.searcher import Searcher, Selection
from x2vec.storage.checksums import reading_parts
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.version import Version, open_version

if TYPE_CHECKING:
    import pyarrow as pa

Derived = TypeVar("Derived")

_KEY_TYPES = (str, int, np.integer)
_as_hit = partial(tuple.__new__, Hit)  # `Hit._make`, without a Python call


class Loaded:
    """Immutable apart from its caches, so threads may share it."""

    def __init__(self, version: Version) -> None:
        self.version, self.manifest, self.metric = version, version.manifest, version.metric
        self.name = version.folder.name
        indexes = [
            Index(Points(segment.vectors, self.metric, segment.summary)) for segment in version.segments
        ]
        with reading_parts(version.folder, self.manifest):
            paths = {role: version.derived_path(role) for role in self.manifest.indexes}
            indexes[0] = Index.load(indexes[0].points, self.manifest.indexes["index"], paths.pop("index"))
            self._model_indexes = {
                role: Index.load(indexes[0].points, self.manifest.indexes[role], path)
                for role, path in paths.items()
            }
        self.searcher = Searcher(indexes, version.alive)
        self.filters = Filters(version, self.searcher)
        self._derived: dict[object, object] = {}
        self._decoded = 0
        self._without_lookup: Loaded | None = None

    @classmethod
    def open(cls, folder: SpaceFolder, version: int | None = None) -> Loaded:
        return open_version(folder, version, lambda manifest: cls(Version(folder, manifest)))

    def verified(self) -> Loaded:
        """This version, fit to be exported or built upon. Single queries skip the check, to start quickly."""
        if self._without_lookup is None and not self.version.has_sound_lookup():
            self._without_lookup = Loaded(Version(self.version.folder, self.manifest, ["lookup"]))
        return self._without_lookup or self

    def __reduce__(self) -> tuple[object, ...]:
        return _reopened, (self.version.folder, self.manifest.version, self.manifest.origin)

    def model_index(self, name: str) -> Index:
        """The index, by dot product, over the model array that training named in `Trained.searchable`."""
        stored = self._model_indexes[f"index-{name}"]
        return Index(Points(self.version.model[name], Metric.DOT), stored.info, stored.engine)

    def derived(self, make: Callable[[Loaded], Derived]) -> Derived:
        """`make(self)`, which is kept for as long as this version is."""
        if make not in self._derived:
            self._derived[make] = make(self)
        return cast(Derived, self._derived[make])

    # Keys and rows

    def key(self, row: int) -> str:
        base, delta = self.version.base, self.version.delta
        return base.keys[row] if delta is None or row < len(base) else delta.keys[row - len(base)]

    def label(self, row: int) -> str | None:
        base, delta = self.version.base, self.version.delta
        if delta is not None and row >= len(base):
            base, row = delta, row - len(base)
        return None if base.labels is None else base.labels[row] or None

    def display_name(self, row: int) -> str:
        return self.label(row) or self.key(row)

    @property
    def has_labels(self) -> bool:
        return any(segment.labels is not None for segment in self.version.segments)

    def _rows_with(self, column: str, text: str) -> list[int]:
        alive, found = self.version.alive, []
        for segment, start in zip(self.version.segments, self.searcher.starts, strict=False):
            if (texts := getattr(segment, column)) is not None:
                found += [start + row for row in texts.find(text) if alive is None or alive[start + row]]
        return found

    def _rows_of_key(self, key: str) -> list[int]:
        return (
            self._rows_with("keys", key)
            if self.version.delta is not None
            else self.version.base.keys.find(key)
        )

    def row_of_key(self, key: str) -> int | None:
        """The row with exactly this key."""
        rows = self._rows_of_key(key)
        return rows[0] if rows else None

    def rows_of_keys(self, keys: Iterable[str | None]) -> np.ndarray:
        """The row with exactly each key, or -1."""
        found = (None if key is None else self.row_of_key(key) for key in keys)
        return np.array([-1 if row is None else row for row in found], np.int64)

    def lookup(self, key: object) -> int | None:
        """The row of a key, of a unique label, or of a word as the corpus would have spelt it."""
        if type(key) is not str:
            if not isinstance(key, _KEY_TYPES):
                raise UsageError(f"A key is text, and {quoted(key)} is a {type(key).__name__}.")
            key = str(key)
        if rows := self._rows_of_key(key):
            return rows[0]
        rows = self._rows_with("labels", key) if key else []
        if len(rows) > 1:
            keys = [self.key(row) for row in sorted(rows)]
            raise NotFoundError(
                f"{quoted(key)} labels several keys in {self.name}. Use one of {listed(keys)}.", keys
            )
        row = rows[0] if rows else self.row_of_key(self.normalized(key))
        # Imported keys, and file names in older stores, may be decomposed.
        return self.row_of_key(unicodedata.normalize("NFD", key)) if row is None else row

    def normalized(self, key: str) -> str:
        return rules_of(self.manifest.kind).normalized(key, self.manifest)

    def row(self, key: object) -> int:
        """`lookup`, or an error that says why the key is not there."""
        if (row := self.lookup(key)) is None:
            raise self.unknown(str(key))
        return row

    def unknown(self, key: str) -> NotFoundError:
        from x2vec.storage.finding import spelt_like

        reason, close = "", spelt_like(self.version, key)
        if "rare" in self.version.model:
            count = self.version.rare_count([key, self.normalized(key)])
            least = self.manifest.settings.get("min_count", 1)
            if count:
                reason = f": it is too rare, seen {counted(count, 'time')} where --min-count was {least}"
            elif self.manifest.version == self.manifest.training:
                reason = ": it was never seen in training"
            else:
                reason = ": it was never seen in training, or has been removed"
        advice = did_you_mean(close) + rules_of(self.manifest.kind).advice_on_unknown(key, self.manifest)
        return NotFoundError(f"{quoted(key)} is not in {self.name}{reason}.{advice}", close)

    @cached_property
    def live_rows(self) -> np.ndarray:
        alive = self.version.alive
        return np.arange(self.version.row_count) if alive is None else np.flatnonzero(alive)

    @cached_property
    def row_keys(self) -> np.ndarray:
        """The key of every row as an object array, ending in a None for the row -1."""
        keys = [key for segment in self.version.segments for key in segment.keys.arrow.to_pylist()]
        return np.array([*keys, None], object)

    def keys_at(self, rows: np.ndarray) -> np.ndarray:
        """`row_keys[rows]`. Every key is decoded only once that many have been asked for."""
        self._decoded += rows.size
        if self._decoded >= self.version.row_count:
            return self.row_keys[rows]
        keys = np.full(rows.shape, None)
        for segment, start in zip(self.version.segments, self.searcher.starts, strict=False):
            own = (rows >= start) & (rows < start + len(segment))
            keys[own] = np.array(segment.keys.take(rows[own] - start), object)
        return keys

    @cached_property
    def keys(self) -> list[str]:
        return Keys(self.row_keys[self.live_rows].tolist())

    @cached_property
    def key_column(self) -> pa.Array:
        """`keys` as Arrow text."""
        import pyarrow as pa

        keys = pa.concat_arrays([segment.keys.arrow for segment in self.version.segments])
        return keys if self.version.alive is None else keys.take(self.live_rows)

    @cached_property
    def vectors(self) -> np.ndarray:
        if self.version.alive is None:
            return self.version.base.vectors
        vectors = self.searcher.vectors(self.live_rows)
        vectors.flags.writeable = False
        return vectors

    def differs_from(self, other: Loaded, keys: Sequence[str]) -> np.ndarray:
        """For each of our `keys`, whether `other` lacks it or has another vector for it."""
        ours, theirs = self.rows_of_keys(keys), other.rows_of_keys(keys)
        differs = (ours < 0) | (theirs < 0)
        vectors = self.searcher.vectors(ours[~differs]), other.searcher.vectors(theirs[~differs])
        differs[~differs] = (vectors[0] != vectors[1]).any(axis=1)
        return differs

    def check_dim(self, vectors: np.ndarray) -> None:
        if vectors.shape[1] != self.manifest.dim:
            raise DataError(
                f"The vectors have {vectors.shape[1]:,} numbers, and those of {self.name} have "
                f"{self.manifest.dim:,}."
            )

    # Columns, filters and answers

    def column(self, name: str) -> str:
        """The space's spelling of a column, or an error that lists them."""
        columns = {column.lower(): column for column in self.version.columns}
        if (found := columns.get(str(name).lower())) is None:
            raise UsageError(
                f"{self.name} has no column {quoted(name)}. Its columns are {listed(columns.values())}."
            )
        return found

    def mask(self, where: str | None) -> np.ndarray | None:
        """For each row, whether it is alive and passes the filter; None if all do. Do not write to it."""
        return self.version.alive if where is None else self.filters[where].mask

    def passing(self, where: str | None) -> np.ndarray:
        """`mask` for the live keys alone, in the order of `keys`."""
        mask = self.mask(where)
        return np.ones(self.manifest.size, bool) if mask is None else mask[self.live_rows]

    def selection(self, where: str | None) -> Selection:
        return self.searcher.everything if where is None else self.filters[where].selection

    def hits(
        self,
        rows: Sequence[int],
        scores: Iterable[float],
        notices: Sequence[str] = (),
        details: Sequence[dict[str, Any]] = (),
    ) -> Hits:
        base, whole = self.version.base, self.version.delta is None
        keys = map(base.keys.__getitem__ if whole else self.key, rows)
        labels = repeat(None) if whole and base.labels is None else map(self.label, rows)
        hits = map(_as_hit, zip(keys, scores, labels, strict=False))
        return Hits(hits, self.name, self.manifest.version, notices, details, self.manifest.key_type)


def _reopened(folder: SpaceFolder, version: int, origin: str) -> Loaded:
    loaded = Loaded.open(folder, version)
    if loaded.manifest.origin != origin:
        raise NotFoundError(f"{folder.name} has been dropped and made anew since it was pickled.")
    return loaded
