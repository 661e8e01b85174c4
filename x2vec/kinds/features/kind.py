"""Tables, images and series."""

from __future__ import annotations

from typing import TYPE_CHECKING

from x2vec.core.types import Given, Source
from x2vec.kinds.base import Kind, Training

if TYPE_CHECKING:
    from x2vec.data.vectors.vector_set import VectorSet
    from x2vec.kinds.extents import Extents
    from x2vec.kinds.features.model import FeatureModel
    from x2vec.kinds.job import Job
    from x2vec.space.loaded import Loaded
    from x2vec.space.trained import Trained


class FeatureKind(Kind):
    abilities = ("train", "embed")

    def embed(self, loaded: Loaded, sources: Source, options: Given) -> VectorSet:
        model = self.feature_model(loaded)
        assert model is not None
        return model.embed(sources, options)


class Tables(FeatureKind):
    summary = "Learn a vector for each row of a table."
    key_option = "key"

    def training(self) -> Training:
        from x2vec.data.features.settings import FeatureSettings
        from x2vec.embedding.registry import TABLE_METHODS

        return Training(FeatureSettings, TABLE_METHODS)

    def train(self, job: Job) -> Trained:
        from x2vec.kinds.features.table_training import train

        return train(job)

    def feature_model(self, loaded: Loaded) -> FeatureModel | None:
        from x2vec.kinds.features.tables import TableModel

        return None if loaded.manifest.settings.get("dissimilarities") else loaded.derived(TableModel)

    def embed(self, loaded: Loaded, sources: Source, options: Given) -> VectorSet:
        if self.feature_model(loaded) is not None:
            return super().embed(loaded, sources, options)
        from x2vec.kinds.features.dissimilarities import embed

        return embed(loaded, sources, options)


class Images(FeatureKind):
    summary = "Learn a vector for each image."

    def training(self) -> Training:
        from x2vec.data.images.settings import ImageSettings
        from x2vec.embedding.registry import ARRAY_METHODS

        return Training(ImageSettings, ARRAY_METHODS)

    def train(self, job: Job) -> Trained:
        from x2vec.kinds.features.images import train

        return train(job)

    def feature_model(self, loaded: Loaded) -> FeatureModel:
        from x2vec.kinds.features.images import ImageModel

        return loaded.derived(ImageModel)


class Series(FeatureKind):
    summary = "Learn a vector for each sliding window of a time series."
    key_option = "time"

    def training(self) -> Training:
        from x2vec.data.series.settings import SeriesSettings
        from x2vec.embedding.registry import ARRAY_METHODS

        return Training(SeriesSettings, ARRAY_METHODS)

    def train(self, job: Job) -> Trained:
        from x2vec.kinds.features.series import train

        return train(job)

    def feature_model(self, loaded: Loaded) -> FeatureModel:
        from x2vec.kinds.features.series import SeriesModel

        return loaded.derived(SeriesModel)

    def extents(self, loaded: Loaded) -> Extents:
        from x2vec.kinds.features.series import SeriesModel

        return loaded.derived(SeriesModel).extents()
