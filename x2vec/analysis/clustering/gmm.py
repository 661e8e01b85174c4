"""Clusters as the components of a Gaussian mixture. Under cosine, it is fitted to unit vectors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from x2vec.analysis.clustering.em import fit_mixture
from x2vec.analysis.clustering.fit import Fit
from x2vec.analysis.clustering.mixture import Mixture
from x2vec.analysis.clustering.settings import GmmSettings


def fit(points: np.ndarray, settings: GmmSettings) -> Fit:
    found = fit_mixture(points, settings)
    shares = found.mixture.memberships(points, settings.threads)
    labels = shares.argmax(axis=1).astype(np.int32)
    # A component that is nowhere the likeliest is no cluster, and the model goes on without it.
    used = np.bincount(labels, minlength=shares.shape[1]) > 0
    arrays = found.mixture._replace(
        weights=found.mixture.weights / found.mixture.weights[used].sum()
    )._asdict()
    shared = {"covariances": arrays.pop("covariances")} if settings.covariance == "tied" else {}
    report: dict[str, Any] = {name: getattr(found, name) for name in ("log_likelihood", "bic", "converged")}
    if found.curve:
        report["curve_keys"] = found.curve_keys
    confidence = shares.max(axis=1) / shares[:, used].sum(axis=1)
    return Fit(labels, arrays, shared, report, found.curve, confidence)


def memberships(model: Mapping[str, np.ndarray], points: np.ndarray, settings: GmmSettings) -> np.ndarray:
    return Mixture.from_arrays(model).memberships(points, settings.threads)


def assign(model: Mapping[str, np.ndarray], points: np.ndarray, settings: GmmSettings) -> np.ndarray:
    return memberships(model, points, settings).argmax(axis=1).astype(np.int32)
