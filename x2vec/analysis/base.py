"""The life cycle of every analysis: fitting, storing with a version, and carrying over to later versions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, cast

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import contiguous, from_texts, places_in, take
from x2vec.core import progress
from x2vec.core.errors import NotFoundError, StoreError
from x2vec.core.methods import Methods
from x2vec.core.settings import Settings
from x2vec.core.tabular import Tabular
from x2vec.core.types import Given, Source
from x2vec.kinds.base import kind_of
from x2vec.kinds.inputs import Inputs
from x2vec.registry import ANALYSES, registered
from x2vec.space.columns import plain_rows
from x2vec.space.loaded import Loaded

if TYPE_CHECKING:
    from x2vec.storage.folder import SpaceFolder
    from x2vec.storage.manifest import Manifest
    from x2vec.storage.writer import Writer

Columns = Mapping[str, pa.Array]


class Findings(NamedTuple):
    """What `fit` returns."""

    columns: Columns  # they show in filters, SQL and exports, so no two analyses may share a name
    facts: Mapping[str, object] = {}  # plain JSON
    model: Mapping[str, np.ndarray | pa.Table] = {}  # what `extend` needs
    keys: pa.Array | None = None  # of the columns' rows; by default, all the version's


class Record(NamedTuple):
    """A result apart from any version, as it is stored or sent between processes."""

    facts: dict[str, Any]  # `method`, `settings`, `notices`, and those of `Findings`
    arrays: Mapping[str, Any]  # the model's, and the table `columns`, whose first is `key`


class Result(Tabular):
    """It stays with the version that it was made from."""

    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded
        self.space, self.version = loaded.name, loaded.manifest.version
        self.key_type = loaded.manifest.key_type


class Analysis(Result):
    """A `Record` as it holds for one version. A subclass gives `fit` and `extend`, and is registered."""

    name: ClassVar[str]
    methods: ClassVar[Methods[Any]]
    noun: ClassVar[str] = "result"
    arguments_to_store: ClassVar[str] = ""  # that its command needs after the space's name
    extends_to_added_keys: ClassVar[bool] = True  # if not, they have nulls

    def __init__(self, loaded: Loaded, record: Record, is_stored: bool = False) -> None:
        super().__init__(loaded)
        self._facts, self._arrays = record
        self.is_stored = is_stored
        self.method: str = record.facts["method"]

    @classmethod
    def fit(cls, loaded: Loaded, method: str, settings: Any) -> Findings:
        raise NotImplementedError

    def extend(self, new: Inputs) -> Columns:
        """The columns for vectors that were not fitted."""
        raise NotImplementedError

    @classmethod
    def run(cls, loaded: Loaded, method: str | None = None, options: Given | None = None) -> Self:
        """A new result for this version. Nothing is stored."""
        method = cls.methods.choose(method)
        settings = cls.methods.parse(method, options or {})
        with progress.recorded_notices() as notices:
            found = cls.fit(loaded, method, settings)
        return cls(loaded, record_of(loaded, method, settings, found, notices))

    # Reading

    @property
    def keys(self) -> list[str]:
        return self._loaded.keys

    @property
    def settings(self) -> dict[str, Any]:
        return deepcopy(self._facts.get("settings", {}))

    @property
    def report(self) -> dict[str, Any]:
        """The method's own figures."""
        return deepcopy(self._facts.get("report", {}))

    @property
    def notices(self) -> list[str]:
        return list(self._facts.get("notices", ()))

    @cached_property
    def _model(self) -> dict[str, Any]:
        return {name: self._arrays[name] for name in self._arrays if name not in ("columns", "fingerprints")}

    @cached_property
    def _rows(self) -> np.ndarray:
        """Each live key's row in the record, or -1 if it has been added or given another vector since."""
        loaded, keys = self._loaded, contiguous(self._arrays["columns"]["key"].cast(pa.large_string()))
        rows = np.arange(len(keys)) if keys.equals(loaded.key_column) else places_in(loaded.key_column, keys)
        if self.is_stored and (stale := loaded.version.stale[f"analysis-{self._stored_name}"]):
            rows[places_in(loaded.key_column, from_texts(list(stale))) >= 0] = -1
        if "fingerprints" in self._arrays and len(keys):
            rows[self._arrays["fingerprints"][rows] != _fingerprints(loaded.vectors)] = -1
        return rows

    @cached_property
    def added(self) -> int:
        """How many keys have been added or replaced since the fit."""
        return int(np.count_nonzero(self._rows < 0))

    @property
    def holds_for_most(self) -> bool:
        """Whether most of the keys that it is about still have the vectors that were fitted."""
        return 2 * self.added < len(self._rows)

    @cached_property
    def _columns(self) -> pa.Table:
        """`key` and the analysis's columns, for the live keys."""
        loaded, table, rows = self._loaded, self._arrays["columns"].drop_columns("key"), self._rows.copy()
        if self.extends_to_added_keys and len(new := np.flatnonzero(rows < 0)):
            extended = self.extend(Inputs(take(loaded.key_column, new), loaded.vectors[new]))
            rows[new] = len(table) + np.arange(len(new))
            table = pa.concat_tables([table, _table(extended).cast(table.schema)])
        return take(table, rows).add_column(0, "key", loaded.key_column)

    def to_arrow(self) -> pa.Table:
        """`key`, and the analysis's columns."""
        return self._columns

    def for_new(self, sources: Source = None, *, vectors: Source = None, **options: object) -> pa.Table:
        """`to_arrow` for what `embed` takes, or else for `vectors`. The result itself does not change."""
        new = kind_of(self._loaded).new_inputs(self._loaded, sources, vectors, options)
        return _table({"key": new.keys, **self.extend(new)})

    def describe(self) -> dict[str, Any]:
        """The JSON form, without what has an entry for each key."""
        return {
            "space": self.space,
            "version": self.version,
            **deepcopy(self._facts),
            "notices": self.notices,
        }

    def values_at(self, places: np.ndarray) -> dict[str, object]:
        """What a page of the service lists for these places among the `keys`."""
        return {"rows": plain_rows(self._columns.take(places))}

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, which the CLI prints."""
        return self.describe() | {"rows": plain_rows(self.to_arrow())}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_arrays": dict(self._arrays)}

    def detached(self) -> Record:
        """For a result that is not stored. The store would tell which keys get another vector; this does."""
        rows = places_in(self._arrays["columns"]["key"], self._loaded.key_column)
        return Record(
            self._facts, {**self._arrays, "fingerprints": _fingerprints(self._loaded.vectors)[rows]}
        )

    # Storing

    @classmethod
    def stored_name_in(cls, manifest: Manifest) -> str | None:
        return cls.name if cls.name in manifest.analyses else None

    @property
    def _stored_name(self) -> str:
        return self.name

    @classmethod
    def stored(cls, loaded: Loaded) -> Self:
        return loaded.derived(cls._read)

    @classmethod
    def _read(cls, loaded: Loaded) -> Self:
        if (name := cls.stored_name_in(loaded.manifest)) is None:
            command = f"x2vec {cls.name} {loaded.name} {cls.arguments_to_store}".strip()
            raise NotFoundError(
                f"{loaded.name} has no {cls.noun}. Run `{command}`, and again after each training."
            )
        return cls(
            loaded, Record(loaded.manifest.analyses[name], loaded.version.analysis(name)), is_stored=True
        )

    @cached_property
    def _to_store(self) -> Record:
        return Record(self._facts, self._arrays)

    def publish(self, folder: SpaceFolder) -> Loaded:
        """Store this with the space's current version, in place of any earlier result."""
        from x2vec.space import edits, parts
        from x2vec.storage.database import model_tables

        analysed, name, (facts, model) = self._loaded, self._stored_name, self._to_store
        role = f"analysis-{name}"

        def change(writer: Writer, current: Loaded) -> Manifest:
            then, now = analysed.manifest, current.manifest
            if then.training != now.training or then.origin not in ("", now.origin):
                raise StoreError(
                    f"{current.name} was retrained meanwhile, so nothing was stored. Run it again."
                )
            stale = set[str]()
            if now.version != then.version:  # edits came between
                keys = model["columns"]["key"].to_pylist()
                stale = set(compress(keys, current.differs_from(analysed, keys)))
            others = {other: each for other, each in now.analyses.items() if other != name}
            manifest = replace(now, analyses=others | {name: facts})  # the latest comes last
            manifest = parts.with_stale(writer, manifest, current.version.stale | {role: stale})
            return parts.with_parts(manifest, {role: parts.database_part(writer, role, model_tables(model))})

        return edits.edit(folder, self.name, change, analysed)

    def published_in(self, loaded: Loaded) -> Self:
        """This result as the version that `publish` returned holds it."""
        return type(self)(loaded, self._to_store, is_stored=True)


def analysis_named(name: str) -> type[Analysis]:
    return cast(type[Analysis], registered(ANALYSES, name, "analysis"))


def record_of(
    loaded: Loaded, method: str, settings: Settings, found: Findings, notices: Sequence[str]
) -> Record:
    facts = {"method": method, "settings": as_used(settings), **found.facts, "notices": list(notices)}
    keys = loaded.key_column if found.keys is None else found.keys
    return Record(facts, {**found.model, "columns": _table({"key": keys, **found.columns})})


def as_used(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude_none=True)


def read_only(values: np.ndarray) -> np.ndarray:
    values.flags.writeable = False
    return values


def _table(columns: Columns) -> pa.Table:
    return pa.table(list(columns.values()), list(columns))


def _fingerprints(vectors: np.ndarray) -> np.ndarray:
    """A uint32 for each float32 vector. Format 1 stored these with maps and outliers."""
    factors = np.cumprod(np.full(vectors.shape[1], 0x9E3779B1, np.uint32), dtype=np.uint32)
    bits = np.ascontiguousarray(vectors).view(np.uint32)
    blocks = np.array_split(bits, bits.size // 2**18 + 1)
    # Folding the high bits down keeps two changed signs from cancelling.
    return np.concatenate([(block ^ (block >> 15)) @ factors for block in blocks])
