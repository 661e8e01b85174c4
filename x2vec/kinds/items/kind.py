"""Product vectors and recommendations from baskets or sessions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from x2vec.core.types import Given, Source
from x2vec.kinds.base import Kind, Range, Training

if TYPE_CHECKING:
    from collections.abc import Collection, Mapping

    from x2vec.core.results import Hits
    from x2vec.core.tabular import Report
    from x2vec.embedding.settings import TuneSettings
    from x2vec.kinds.job import Job, Tuner
    from x2vec.space.kind_rules import Sent
    from x2vec.space.loaded import Loaded
    from x2vec.space.options import Recommend
    from x2vec.space.trained import Trained
    from x2vec.storage.folder import SpaceFolder
    from x2vec.storage.manifest import Manifest
    from x2vec.storage.writer import Writer

_RANGES: dict[str, dict[str, Range]] = {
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


class Items(Kind):
    summary = "Learn product vectors and recommendations from baskets or sessions."
    abilities = ("train", "tune", "update", "recommend", "evaluate")
    search_ranges = _RANGES
    is_aligned = is_ordered_by_count = keeps_events = True

    def training(self) -> Training:
        from x2vec.data.events.settings import EventSettings
        from x2vec.embedding.registry import ITEM_METHODS

        return Training(EventSettings, ITEM_METHODS)

    def train(self, job: Job) -> Trained:
        from x2vec.kinds.items.training import read_for_training, train

        return train(job, read_for_training(job))

    def tune(self, job: Job, settings: TuneSettings) -> Tuner:
        from x2vec.kinds.items.training import tuner

        return tuner(job, settings)

    def update(self, loaded: Loaded, sources: Source, options: Given) -> Trained:
        from x2vec.kinds.items.update import update

        return update(self, loaded, sources, options)

    def evaluate(self, loaded: Loaded, sources: Source, options: Given) -> Report:
        from x2vec.kinds.items.update import evaluate

        return evaluate(self, loaded, sources, options)

    def recommend(self, loaded: Loaded, keys: list[object], options: Recommend) -> Hits:
        from x2vec.kinds.items.recommending import recommend

        return recommend(loaded, keys, options)

    def erased(self, writer: Writer, manifest: Manifest) -> Manifest:
        from x2vec.kinds.items.erasure import erased

        return erased(writer, manifest)

    def without_events(self, model: Mapping[str, object]) -> Mapping[str, object]:
        from x2vec.kinds.items.history import without_events

        return without_events(model)

    def with_updates(
        self,
        model: Mapping[str, object],
        settings: Mapping[str, object],
        folder: SpaceFolder,
        current: Manifest,
        updates: Collection[str],
    ) -> Sent | None:
        from x2vec.kinds.items.sent import with_updates

        return with_updates(model, settings, folder, current, updates)
