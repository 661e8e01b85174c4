"""Scoring the keys of a version, and new inputs: by their vectors, and by what those fail to show of them."""

from collections.abc import Mapping

import numpy as np

from x2vec.analysis.outliers.reference import Detected
from x2vec.analysis.outliers.settings import METHODS, OutlierSettings
from x2vec.core.errors import UsageError
from x2vec.core.settings import Settings
from x2vec.kinds.base import kind_of
from x2vec.kinds.extents import Extents
from x2vec.kinds.features.model import FeatureModel, able_to_rebuild
from x2vec.kinds.inputs import Inputs
from x2vec.space.loaded import Loaded

# For each method of manifold learning, the array of its model that has the rows that it learnt from.
_LEARNT_ROWS = {"kernel-pca": "landmarks", "isomap": "features", "lle": "features"}


def detect(loaded: Loaded, method: str, settings: OutlierSettings) -> Detected:
    kind = kind_of(loaded)
    if "score" not in METHODS[method].abilities:
        features = able_to_rebuild(kind.feature_model(loaded), loaded)
        if features.is_lossless:
            raise UsageError(
                f"The vectors of {loaded.name} lose nothing, so no key has an error. "
                f"Train it with a --dim below {loaded.manifest.dim:,}, or use another --method."
            )
        return Detected(_held_out_errors(features), {}, {})
    losses, model = _own_losses(kind.feature_model(loaded) if method == "neighbours" else None)
    extents = kind.extents(loaded) or Extents.apart(loaded.manifest.size)
    found = METHODS[method].fit(_points(loaded, loaded.vectors, losses), extents, settings)
    return found._replace(model=found.model | model)


def score(
    loaded: Loaded, method: str, model: Mapping[str, np.ndarray], settings: Settings, new: Inputs
) -> np.ndarray:
    """NaN where the method needs an input, and has only its vector."""
    features = kind_of(loaded).feature_model(loaded)
    if "score" in METHODS[method].abilities:
        points = _points(loaded, new.vectors, _new_losses(features, model, new))
        return METHODS[method].code.score(model, points, settings)
    if features is None or new.features is None:
        return np.full(len(new.vectors), np.nan)
    return features.errors_of(new.features, new.vectors)


def _points(loaded: Loaded, vectors: np.ndarray, losses: np.ndarray | None) -> np.ndarray:
    points = loaded.metric.prepare(vectors)
    return points if losses is None else np.column_stack([points, losses.astype(np.float32)])


def _held_out_errors(features: FeatureModel) -> np.ndarray:
    """Each key's reconstruction error, raised for PCA to about what it would be had training not seen it."""
    errors, loaded = features.own_errors(), features.loaded
    if features.method != "pca":
        return errors
    mahalanobis = (np.square(loaded.vectors) / features.arrays["explained_variance"]).sum(axis=1)
    leverage = (1 + mahalanobis) / loaded.manifest.report["rows"]
    return errors / (1 - leverage.clip(max=0.9))


def _own_losses(features: FeatureModel | None) -> tuple[np.ndarray | None, dict[str, np.ndarray]]:
    """An input unlike any in training can land among the ordinary vectors. So for the distance to neighbours,
    the length of what its vector does not show is one more coordinate. Returns it, and what new ones need."""
    if features is None or features.method not in ("pca", *_LEARNT_ROWS):
        return None, {}
    losses, model = np.zeros(features.loaded.manifest.size), {}
    if features.method != "pca":
        from x2vec.analysis.outliers.remote import remoteness, usual_distance

        rows = features.arrays[_LEARNT_ROWS[features.method]]
        model["usual_distances"] = np.array([usual_distance(rows), usual_distance(features.loaded.vectors)])
        if (own := features.own_features()) is not None:
            matrix, has_features = own
            losses = np.where(has_features, remoteness(rows, matrix[:], model["usual_distances"]), np.nan)
    elif not features.is_lossless:
        losses = _held_out_errors(features) * np.sqrt(features.width)
    known = ~np.isnan(losses)
    usual = np.median(losses[known]) if known.any() else 0
    return np.where(known, losses, usual), model | {"usual_loss": np.array([usual])}


def _new_losses(
    features: FeatureModel | None, model: Mapping[str, np.ndarray], new: Inputs
) -> np.ndarray | None:
    if features is None or "usual_loss" not in model:
        return None
    if new.features is None:
        return np.full(len(new.vectors), model["usual_loss"][0])
    if features.method == "pca":
        return features.errors_of(new.features, new.vectors) * np.sqrt(features.width)
    from x2vec.analysis.outliers.remote import remoteness

    return remoteness(
        features.arrays[_LEARNT_ROWS[features.method]], new.features[:], model["usual_distances"]
    )
