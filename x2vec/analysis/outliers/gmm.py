"""Outliers by minus the log-likelihood under a mixture of Gaussians.

A mixture bends towards the keys that it is fitted to, and may give a lone outlier a component of its own.
So each key is scored by a mixture that was fitted without it.
"""

from collections.abc import Mapping

import numpy as np

from x2vec.analysis.clustering.em import fit_mixture
from x2vec.analysis.clustering.geometry import sample, to_points
from x2vec.analysis.clustering.mixture import Mixture
from x2vec.analysis.clustering.settings import GmmSettings
from x2vec.analysis.outliers.reference import Detected
from x2vec.analysis.outliers.settings import MixtureSettings
from x2vec.compute.blas import blas_threads
from x2vec.core.errors import DataError
from x2vec.kinds.extents import Extents

_SAMPLE, _SEARCH_SAMPLE, _FOLDS = 20_000, 5000, 5
# A component of fewer keys than dimensions is flat, and would find every new key absurdly unlikely.
# It gets this share of a usual coordinate's variance in all directions.
_FLAT_FLOOR = 0.01


def _fitted(points: np.ndarray, k: int | str, settings: MixtureSettings, floor: float = 0) -> Mixture:
    shared = settings.model_dump(include={"covariance", "seed", "threads"})
    if floor:  # the likelihood of flat components cannot tell the better start
        shared |= {"regularization": floor, "restarts": 1}
    return fit_mixture(points, GmmSettings.parse({"k": k, **shared})).mixture


def fit(points: np.ndarray, own: Extents, settings: MixtureSettings) -> Detected:
    points = to_points(points, "euclidean")
    rows = sample(len(points), settings.sample or _SAMPLE, settings.seed)
    known, folds = points[rows], list(own.take(rows).folds(_FOLDS, settings.seed))
    least = min((len(learnt) for learnt, _ in folds), default=0)
    if least < 2 * (settings.components or 1):
        raise DataError(f"{len(rows):,} keys are too few for this mixture. Use --method neighbours.")
    k = settings.components or min(
        len(_fitted(known[sample(len(known), _SEARCH_SAMPLE, settings.seed)], "auto", settings).weights),
        least // 2,
    )
    floor = 0.0
    if settings.covariance == "full" and least < k * known.shape[1]:
        floor = _FLAT_FLOOR * float(np.median(known.var(axis=0, dtype=np.float64)))
    model = _fitted(known, k, settings, floor)._asdict()
    scores = np.full(len(points), np.nan)
    with blas_threads(1):  # our own threads would wait for BLAS's
        for learnt, tested in folds:
            others = _fitted(known[learnt], k, settings, floor)._asdict()
            scores[rows[tested]] = score(others, known[tested], settings)
        if (rest := np.isnan(scores)).any():
            scores[rest] = score(model, points[rest], settings)
    return Detected(scores, model, {"components": k, "sample": len(rows)})


def score(model: Mapping[str, np.ndarray], points: np.ndarray, settings: MixtureSettings) -> np.ndarray:
    scores = -Mixture.from_arrays(model).log_likelihood(points, settings.threads)
    return np.where(np.isfinite(scores), scores, np.finfo(np.float32).max)  # too far for float32 squares
