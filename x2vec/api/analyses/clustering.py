"""Clustering a space: computing, storing with a version, reading back and recutting."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from x2vec.analysis.clustering import registry
from x2vec.analysis.clustering.geometry import natural_distance, to_points
from x2vec.analysis.clustering.settings import CutSettings
from x2vec.api.analyses import keeping
from x2vec.api.analyses.clustering_result import Clustering
from x2vec.compute.arrow import to_numpy
from x2vec.core import progress
from x2vec.core.errors import DataError, NotFoundError, UsageError
from x2vec.core.lazy import load
from x2vec.core.settings import split_options
from x2vec.space.loaded import Loaded

if TYPE_CHECKING:
    from x2vec.analysis.clustering.fit import Fit
    from x2vec.storage.folder import SpaceFolder

_NAME = "cluster"


def compute(
    loaded: Loaded, method: str | None = None, options: Mapping[str, Any] | None = None
) -> Clustering:
    """A new clustering of this version. Nothing is stored. The options are the method's, and `compare`."""
    method, options = method or "kmeans", dict(options or {})
    compare, size = options.pop("compare", None), loaded.manifest.size
    settings = registry.parse(method, options)
    column = None if compare is None else loaded.column(compare)
    if size == 0:
        raise DataError(f"{loaded.name} is empty, so there is nothing to cluster.")
    _refuse_too_many(settings.k, size, loaded.name)
    with progress.recorded_notices() as notices:
        settings = settings.model_copy(
            update={"distance": settings.distance or natural_distance(loaded.metric)}
        )
        points = to_points(loaded.vectors, settings.distance)
        fit = registry.implementation(method).fit(points, settings)
        facts = {"method": method, "settings": settings.model_dump(mode="json", exclude_none=True)}
        made = _measured(loaded, facts, fit, points, np.arange(size))
    return replace(made, notices=notices).compared(column)


def _refuse_too_many(k: int | str, size: int, name: str) -> None:
    if isinstance(k, int) and k > size:
        raise DataError(f"-k cannot be {k:,}: {name} has {size:,} key{'s' * (size > 1)} to cluster.")


def _measured(
    loaded: Loaded, facts: dict[str, Any], fit: Fit, points: np.ndarray, places: np.ndarray
) -> Clustering:
    """`fit` and `points` cover the keys at `places`."""
    fit, settings = fit.by_size(), facts["settings"]
    k = int(fit.labels.max()) + 1
    if settings["k"] != "auto" and k < settings["k"] and not settings.get("bayesian"):
        progress.notice(f"The keys fill {k:,} of the {settings['k']:,} clusters that were asked for.")
    quality, remoteness = load("analysis.clustering.quality:measure")(
        points, fit.labels, settings["distance"], settings["seed"], settings.get("threads")
    )
    facts = facts | {
        "k": k,
        "width": points.shape[1],
        "quality": quality,
        "report": fit.report,
        "curve": fit.curve,
    }
    rows = np.full(loaded.manifest.size, -1)
    rows[places] = np.arange(len(places))
    return _aligned(loaded, facts, fit.model | fit.by_cluster, rows, fit.labels, remoteness, fit.confidence)


def _aligned(
    loaded: Loaded,
    facts: dict[str, Any],
    model: Mapping[str, np.ndarray],
    rows: np.ndarray,
    labels: np.ndarray,
    remoteness: np.ndarray,
    confidence: np.ndarray | None,
) -> Clustering:
    """`rows` gives each key's row in the three arrays, or -1."""

    def spread_out(values: np.ndarray, missing: float, dtype: type) -> np.ndarray:
        result = np.append(values, missing).astype(dtype)[rows]
        result.flags.writeable = False
        return result

    sure = None if confidence is None else spread_out(confidence, np.nan, np.float32)
    assignments = spread_out(labels, -1, np.int32)
    return Clustering(loaded, facts, model, spread_out(remoteness, np.nan, np.float32), assignments, sure)


def stored(loaded: Loaded) -> Clustering:
    """This version's stored clustering. Keys that were added since are in no cluster: -1."""
    if _NAME not in loaded.manifest.analyses:
        raise NotFoundError(f"{loaded.name} has no clusters. Make them with `x2vec cluster {loaded.name}`.")
    if _NAME not in loaded.cache:
        facts, part = dict(loaded.manifest.analyses[_NAME]), loaded.version.analysis(_NAME)
        notices, table = list(facts.pop("notices")), part["columns"]
        rows = keeping.stored_rows(loaded, _NAME)
        model = {name: part[name] for name in part if name not in ("columns", "remoteness")}
        if "leaves" in model:
            places = np.full(len(table) + 1, -1)
            places[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
            model["leaves"] = places[model["leaves"]]
        confidence = to_numpy(table["cluster_confidence"]) if table.num_columns > 2 else None
        found = _aligned(
            loaded, facts, model, rows, to_numpy(table[_NAME], -1), part["remoteness"], confidence
        )
        if added := np.count_nonzero(found.assignments < 0):
            notices.append(
                f"Keys added or replaced since the clustering are in no cluster: {added:,} of {len(rows):,}."
            )
        loaded.cache[_NAME] = replace(found, notices=notices)
    return loaded.cache[_NAME]


def recut(clustering: Clustering, options: Mapping[str, Any]) -> Clustering:
    """Another cut of an agglomerative tree, by `k`, `max_k` or `threshold`. Nothing is stored."""
    from x2vec.analysis.clustering.tree import cut

    loaded, tree, options = clustering._loaded, clustering.tree, dict(options)
    if tree is None:
        raise UsageError(
            f"Only a tree can be recut, and {loaded.name} was clustered by {clustering.method}. "
            "Use --method agglomerative first."
        )
    compare, leaves = options.pop("compare", None), clustering._model["leaves"]
    (settings,) = split_options(options, CutSettings)
    _refuse_too_many(settings.k, len(leaves), loaded.name)
    places = leaves[leaves >= 0]
    if not len(places):
        raise DataError(f"None of the clustered keys is still in {loaded.name}. Cluster it again.")
    earlier = {
        name: value for name, value in clustering.settings.items() if name not in CutSettings.model_fields
    }
    facts = {"method": clustering.method, "settings": settings.model_dump(exclude_none=True) | earlier}
    with progress.recorded_notices() as notices:
        fit = cut(tree, settings, clustering.report["first_stage"])
        fit = replace(fit, labels=fit.labels[leaves >= 0], model={"tree": tree, "leaves": leaves})
        made = _measured(loaded, facts, fit, to_points(loaded.vectors[places], earlier["distance"]), places)
    return replace(made, notices=notices).compared(compare)


def publish(folder: SpaceFolder, made: Clustering) -> Loaded:
    """Store a clustering with the space's current version, in place of any earlier one."""
    model = {**made._model, "remoteness": made._remoteness}
    facts = made._facts | {"notices": made.notices}
    return keeping.store_result(folder, made._loaded, _NAME, made.to_arrow(), model, facts)


def published(loaded: Loaded, made: Clustering) -> Clustering:
    """`made` as the version `loaded`, which `publish` returned, holds it."""
    if loaded.manifest.version == made.version + 1:  # nobody came between, so the keys are the same
        return replace(made, _loaded=loaded)
    return replace(stored(loaded), agreement=made.agreement)
