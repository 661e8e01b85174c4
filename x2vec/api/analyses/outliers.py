"""Outliers of a space: scoring its keys, storing the detector, and scoring new inputs against it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from x2vec.analysis.methods import parse_method
from x2vec.analysis.outliers import remote
from x2vec.analysis.outliers.reference import Detected
from x2vec.analysis.outliers.settings import METHODS
from x2vec.api.analyses import keeping
from x2vec.api.analyses.outliers_result import Outliers
from x2vec.api.kinds import features as shared
from x2vec.api.kinds import tables
from x2vec.api.kinds.features import Inputs
from x2vec.compute.arrow import contiguous, from_numpy, to_numpy
from x2vec.core import progress
from x2vec.core.errors import DataError, NotFoundError, UsageError
from x2vec.core.lazy import load
from x2vec.space.loaded import Loaded

if TYPE_CHECKING:
    from x2vec.storage.folder import SpaceFolder

_NAME = "outliers"
_FEWEST = 3
# The array of each curved method's model that has the rows that it learnt from.
_LEARNT_ROWS = {"kernel-pca": "landmarks", "isomap": "features", "lle": "features"}


def _as_new(loaded: Loaded) -> np.ndarray:
    """Each key's reconstruction error, raised for PCA to about what it would be had training not seen it."""
    manifest, errors = loaded.manifest, shared.own_errors(loaded)
    if manifest.method != "pca":
        return errors
    rows = manifest.report["rows"]
    leverage = (
        1 + (np.square(loaded.vectors) / loaded.version.model["explained_variance"]).sum(axis=1)
    ) / rows
    return errors / (1 - leverage.clip(max=0.9))


def _own_losses(loaded: Loaded) -> tuple[np.ndarray | None, dict[str, np.ndarray]]:
    """An input unlike any in training can land among the ordinary vectors. So for the distance to neighbours,
    the length of what its vector does not show is one more coordinate. Returns it, and what new ones need."""
    manifest, losses = loaded.manifest, np.zeros(loaded.manifest.size)
    if not shared.has_features(loaded) or manifest.method not in ("pca", *_LEARNT_ROWS):
        return None, {}
    if manifest.method == "pca":
        model = {}
        if not shared.is_lossless(manifest.method, manifest.report):
            losses = _as_new(loaded) * np.sqrt(manifest.report["features"])
    else:
        rows = loaded.version.model[_LEARNT_ROWS[manifest.method]]
        model = {"usual_distances": np.array(list(map(remote.usual_distance, (rows, loaded.vectors))))}
        if manifest.kind == "table":  # the store keeps no other kind's inputs
            features, known = shared.own_features(loaded, tables.encoding(loaded))
            losses = np.where(known, remote.remoteness(rows, features[:], model["usual_distances"]), np.nan)
    known = ~np.isnan(losses)
    usual = np.median(losses[known]) if known.any() else 0
    return np.where(known, losses, usual), model | {"usual_loss": np.array([usual])}


def _new_losses(loaded: Loaded, model: Mapping[str, Any], new: Inputs) -> np.ndarray | None:
    if "usual_loss" not in model:
        return None
    if new.features is None:
        return np.full(len(new.vectors), model["usual_loss"][0])
    if "usual_distances" not in model:
        return _new_errors(loaded, new) * np.sqrt(loaded.manifest.report["features"])
    rows = loaded.version.model[_LEARNT_ROWS[str(loaded.manifest.method)]]
    return remote.remoteness(rows, new.features[:], model["usual_distances"])


def _new_errors(loaded: Loaded, new: Inputs) -> np.ndarray:
    if new.features is None:
        raise UsageError("A vector alone has no reconstruction error. Give the inputs themselves.")
    return shared.errors_of(shared.decoder(loaded), loaded.version.model, new.features, new.vectors)


def _points(loaded: Loaded, vectors: np.ndarray, losses: np.ndarray | None) -> np.ndarray:
    points = loaded.metric.prepare(vectors)
    return points if losses is None else np.column_stack([points, losses.astype(np.float32)])


def _detect(loaded: Loaded, method: str, settings: Any) -> Detected:
    if method == "reconstruction":
        shared.decoder(loaded)
        if shared.is_lossless(loaded.manifest.method, loaded.manifest.report):
            raise UsageError(
                f"The vectors of {loaded.name} lose nothing, so no key has an error. "
                f"Train it with a --dim below {loaded.manifest.dim:,}, or use another --method."
            )
        return Detected(_as_new(loaded), {}, {})
    losses, model = _own_losses(loaded) if method == "neighbours" else (None, {})
    points = _points(loaded, loaded.vectors, losses)
    found = load(f"analysis.outliers.{method}:fit")(points, shared.own_spans(loaded), settings)
    return found._replace(model=found.model | model)


def compute(loaded: Loaded, method: str, options: Mapping[str, Any]) -> tuple[Outliers, Mapping[str, Any]]:
    """The scores of this version's keys, and the arrays that score new ones. Nothing is stored."""
    settings = parse_method(METHODS, method, options)
    if loaded.manifest.size < _FEWEST:
        raise DataError(f"{loaded.name} has too few keys to tell which are unusual.")
    with progress.recorded_notices() as notices:
        found = _detect(loaded, method, settings)
    known = found.scores[~np.isnan(found.scores)]
    if not len(known):
        raise DataError(f"All keys of {loaded.name} were added as vectors, so they have no error to score.")
    used = {
        name: value for name, value in settings.model_dump().items() if value is not None
    } | found.resolved
    threshold = used.pop("threshold", None)
    if threshold is None:
        threshold = float(np.quantile(known, 1 - settings.share))
    else:
        del used["share"]
    used.pop("threads", None)
    facts = {"method": method, "settings": used, "threshold": threshold}
    return replace(_of_keys(loaded, facts, found.scores), notices=notices), found.model


def _of_keys(loaded: Loaded, facts: Mapping[str, Any], scores: np.ndarray) -> Outliers:
    version, series = loaded.version, loaded.manifest.kind == "series"
    names = ["start", "end"] * series + ["label"] * loaded.has_labels
    table = version.table([version.view.names[name] for name in ("key", *names)])
    keys = contiguous(table[0].cast(pa.large_string()))
    columns = table.remove_column(0).rename_columns(names) if names else None
    spans = shared.own_spans(loaded) if series else None
    scores.flags.writeable = False
    return Outliers(
        loaded, facts["method"], facts["settings"], facts["threshold"], scores, keys, columns, spans, True
    )


def publish(folder: SpaceFolder, made: Outliers, model: Mapping[str, Any]) -> Loaded:
    """Store the scores as the columns `outlier_score` and `outlier`, with the detector and its threshold."""
    columns = made.to_arrow().select([0, 1, 2]).rename_columns(["key", "outlier_score", "outlier"])
    facts = {name: getattr(made, name) for name in ("method", "settings", "threshold")}
    arrays = {**model, "fingerprints": keeping.fingerprints(made._loaded)}
    return keeping.store_result(folder, made._loaded, _NAME, columns, arrays, facts)


def published(loaded: Loaded, made: Outliers) -> Outliers:
    """`made` as the version `loaded`, which `publish` returned, holds it."""
    if loaded.manifest.version == made.version + 1:  # no edit came between
        return replace(made, _loaded=loaded)
    return replace(stored(loaded), notices=made.notices)


def detector(loaded: Loaded) -> tuple[Mapping[str, Any], Mapping[str, Any], Any]:
    """The stored facts, arrays and settings."""
    if _NAME not in loaded.manifest.analyses:
        raise NotFoundError(
            f"{loaded.name} has no threshold for outliers. Set one with `x2vec outliers {loaded.name}`, "
            "and again after each training."
        )
    if "detector" not in loaded.cache:
        facts = loaded.manifest.analyses[_NAME]
        settings = parse_method(METHODS, facts["method"], facts["settings"])
        loaded.cache["detector"] = facts, loaded.version.analysis(_NAME), settings
    return loaded.cache["detector"]


def stored(loaded: Loaded) -> Outliers:
    """The stored scores. Keys that were added or replaced since are scored as new vectors."""
    if _NAME not in loaded.cache:
        facts, model, _ = detector(loaded)
        found, table = _of_keys(loaded, facts, np.empty(0)), model["columns"]
        rows = keeping.stored_rows(loaded, _NAME)
        scores = to_numpy(table["outlier_score"])[rows]
        new = keeping.changed(loaded, rows, model["fingerprints"])
        if new.any():
            added = Inputs(found._keys.filter(from_numpy(new)), loaded.vectors[new])
            scores[new] = np.nan if facts["method"] == "reconstruction" else _scores(loaded, added)
        scores.flags.writeable = False
        loaded.cache[_NAME] = replace(found, scores=scores)
    return loaded.cache[_NAME]


def _scores(loaded: Loaded, new: Inputs) -> np.ndarray:
    facts, model, settings = detector(loaded)
    if facts["method"] == "reconstruction":
        return _new_errors(loaded, new)
    points = _points(loaded, new.vectors, _new_losses(loaded, model, new))
    return load(f"analysis.outliers.{facts['method']}:score")(model, points, settings)


def of_inputs(loaded: Loaded, new: Inputs) -> Outliers:
    facts = detector(loaded)[0]
    columns = new.when if new.labels is None else pa.table([new.labels], ["label"])
    found = facts["method"], facts["settings"], facts["threshold"], _scores(loaded, new)
    return Outliers(loaded, *found, new.keys, columns, new.spans, False)


def score(loaded: Loaded, sources: Any, vectors: Any, options: Mapping[str, Any]) -> Outliers:
    """New inputs, or their vectors, against the stored detector."""
    if sources is None and vectors is None:
        raise UsageError("Give new inputs to score, or their vectors.")
    detector(loaded)
    with progress.recorded_notices() as notices:
        found = of_inputs(loaded, shared.new_inputs(loaded, sources, vectors, options))
    return replace(found, notices=notices)
