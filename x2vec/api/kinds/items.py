"""Product vectors and recommendations from baskets or sessions. Queries load this module, so it is light."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from x2vec.api.kinds.item_queries import recommend
from x2vec.core.errors import UsageError
from x2vec.core.lazy import load

if TYPE_CHECKING:
    from x2vec.api.kinds.item_reading import Sales
    from x2vec.api.training import Job
    from x2vec.space.loaded import Loaded
    from x2vec.space.trained import Trained

__all__ = ["SEARCH_RANGES", "evaluate", "read", "recommend", "scorer", "train", "update"]

# The settings worth searching, by method: a list of choices, or (low, high) on a log scale.
SEARCH_RANGES: dict[str, dict[str, Any]] = {
    "basket": {
        "dim": [32, 64, 96, 128, 192],
        "epochs": (3, 80),
        "learning_rate": (0.03, 0.3),
        "regularization": (0.03, 1.5),
        "negative": [8, 24, 56],
        "noise_exponent": [0.0, 0.5, 1.0],
    },
    "skipgram": {
        "dim": [32, 64, 100, 128],
        "epochs": (5, 150),
        "window": (2, 20),
        "negative": [5, 10, 20],
        "subsample": (1e-5, 1e-1),
        "noise_exponent": [-1.0, -0.5, 0.0, 0.5, 0.75, 1.0],
    },
    "svd": {
        "dim": [32, 64, 100, 200],
        "window": (2, 50),
        "weighting": ["ppmi", "log"],
        "power": [0.0, 0.25, 0.5, 1.0],
    },
}


def read(job: Job) -> Sales:
    return load("api.kinds.item_reading:read_for_training")(job)


def train(job: Job, sales: Sales | None = None) -> Trained:
    return load("api.kinds.item_training:train")(job, sales or read(job))


def scorer(job: Job, sales: Sales, settings: Any) -> Callable[[Job], float | None]:
    """NDCG@10 on held-out baskets, or None for too few. Those that `evaluate` asks about are left out."""
    import numpy as np

    from x2vec.api.kinds.item_training import recipe
    from x2vec.recommend.fitting import fit_mixes
    from x2vec.recommend.holdout import split

    if settings.benchmark is not None:
        raise UsageError("--benchmark is for words. Items are scored on their own held-out baskets.")
    held = split(sales.export.events, job.settings.min_count, np.random.default_rng(job.settings.seed))
    return lambda trial: fit_mixes(held.past, recipe(trial)).report["score"] if held else None


def update(loaded: Loaded, sources: Any, options: Mapping[str, Any]) -> Trained:
    return load("api.kinds.item_update:update")(loaded, sources, options)


def evaluate(loaded: Loaded, sources: Any, options: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Train again, as the space was, on all but the latest of its events; compare with baselines on those."""
    from x2vec.api.kinds.item_history import stored_events
    from x2vec.api.kinds.item_training import recipe
    from x2vec.api.kinds.item_update import stored_job
    from x2vec.compute.spill import working_within
    from x2vec.core.settings import split_options
    from x2vec.recommend import evaluation
    from x2vec.recommend.settings import ItemEvaluationSettings

    (settings,) = split_options(options, ItemEvaluationSettings)
    if sources is not None:
        raise UsageError(f"{loaded.name} is evaluated on the events that it was trained on, so name no file.")
    job = stored_job(loaded, None, {})
    with working_within(job.settings.memory):
        return evaluation.evaluate(stored_events(loaded.version), recipe(job), settings.k)
