"""The map and the clusters that a server shows: stored ones, or ones that it only holds in memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.api.analyses import keeping
from x2vec.api.kinds.registry import KINDS
from x2vec.api.snapshot import Snapshot
from x2vec.compute.arrow import from_numpy
from x2vec.core.errors import DataError
from x2vec.core.lazy import load
from x2vec.space.loaded import Loaded

if TYPE_CHECKING:
    from x2vec.api.analyses.clustering_result import Clustering
    from x2vec.api.analyses.maps import Map

_MODULES = {"map": "api.analyses.maps", "cluster": "api.analyses.clustering"}


class Result(NamedTuple):
    values: np.ndarray  # for each key, its (x, y) or its cluster
    facts: dict[str, Any]  # method, settings, report, whether it is stored...
    names: Sequence[str] = ()  # to write on each cluster


class Held(NamedTuple):
    """A result that was not stored, with what it takes to carry it over to later versions."""

    result: Result
    keys: pa.Array
    fingerprints: np.ndarray
    model: Mapping[str, np.ndarray]
    instead_of: str | None  # the part that was stored when this was made


def loaded_of(space: Snapshot) -> Loaded:
    return space._loaded


def abilities(space: Snapshot) -> list[str]:
    """What a space can do beyond the queries that all of them answer. "text" is free text in a request."""
    module = load(KINDS["words" if space.kind == "imported" else space.kind].module)
    untagged = space.kind == "documents" and "tags" not in loaded_of(space).version.model
    able = {
        "recommend": hasattr(module, "recommend") and not untagged,
        "embed": hasattr(module, "embed"),
        "text": space.kind in ("words", "imported", "documents"),
    }
    return [name for name, is_so in able.items() if is_so]


def of_map(made: Map, stored: bool) -> Result:
    facts = {name: getattr(made, name) for name in ("method", "settings", "report", "notices")}
    return Result(made.points, facts | {"stored": stored})


def _of_clustering(made: Clustering, stored: bool) -> Result:
    facts = {name: value for name, value in made.to_dict(False).items() if name not in ("space", "version")}
    return Result(made.assignments, facts | {"stored": stored}, made.names(20))


def _stored_part(loaded: Loaded, analysis: str) -> str | None:
    part = loaded.manifest.parts.get(f"analysis-{analysis}")
    return None if part is None else part.file


def analyse(
    space: Snapshot, analysis: str, method: str, options: Mapping[str, Any], store: bool
) -> Held | None:
    """Make a "map" or a "cluster" result, and either publish it or return it."""
    loaded, module = loaded_of(space), load(_MODULES[analysis])
    made = module.compute(loaded, method, options)
    if store:
        module.publish(loaded.version.folder, made)
        return None
    instead_of = _stored_part(loaded, analysis)
    result = of_map(made, False) if analysis == "map" else _of_clustering(made, False)
    model = dict(made._model) if analysis == "map" else {}
    return Held(result, loaded.key_column, keeping.fingerprints(loaded), model, instead_of)


def _carried_over(loaded: Loaded, analysis: str, held: Held | None) -> Result | None:
    """`held` for this version's keys; None if most vectors have changed, or a newer result is stored."""
    if held is None or _stored_part(loaded, analysis) not in (None, held.instead_of):
        return None
    rows = keeping.earlier_rows(loaded, held.keys)
    new = keeping.changed(loaded, rows, held.fingerprints)
    if 2 * np.count_nonzero(new) >= len(new):
        return None
    values, facts = held.result.values[rows], held.result.facts
    if analysis == "cluster":
        values[new] = -1
        sizes = np.bincount(values + 1, minlength=facts["k"] + 1)[1:].tolist()
        facts = facts | {"clusters": [row | {"size": sizes[row["cluster"]]} for row in facts["clusters"]]}
    elif new.any():
        features, place = loaded.metric.prepare(loaded.vectors), load("analysis.maps.layout:place")
        values[new] = place(facts["method"], held.model, features[~new], values[~new], features[new])
    return Result(values, facts, held.result.names)


def current_map(space: Snapshot, held: Held | None = None) -> Result:
    """The held map, or else the stored one, or else PCA."""
    loaded, maps = loaded_of(space), load("api.analyses.maps")
    if result := _carried_over(loaded, "map", held):
        return result
    if maps.has_map(loaded):
        return of_map(maps.stored(loaded), True)
    if "pca map" not in loaded.cache:
        try:
            result = of_map(maps.compute(loaded, "pca"), False)
        except DataError as error:  # no two vectors differ, so they do all lie in one place
            facts = {"method": "pca", "settings": {}, "report": {}, "notices": [str(error)], "stored": False}
            result = Result(np.zeros((len(space), 2), np.float32), facts)
        loaded.cache["pca map"] = result
    return loaded.cache["pca map"]


def current_clusters(space: Snapshot, held: Held | None = None) -> Result:
    """The held clusters, or else the stored ones, or a `NotFoundError`."""
    loaded = loaded_of(space)
    return _carried_over(loaded, "cluster", held) or _of_clustering(
        load("api.analyses.clustering:stored")(loaded), True
    )


def page_of(
    space: Snapshot, result: Result, field: str, where: str | None, offset: int, limit: int
) -> dict[str, Any]:
    """A result's facts, with the `keys` and the values (as `field`) of some keys that pass a filter."""
    loaded = loaded_of(space)
    mask = loaded.mask(where)
    passing = np.arange(len(space)) if mask is None else np.flatnonzero(mask[loaded.live_rows])
    places = passing[offset : offset + limit]
    keys = load("explorer.encoding:json_list")(loaded.key_column.take(from_numpy(places)))
    return result.facts | {"total": len(passing), "keys": keys, field: result.values[places]}
