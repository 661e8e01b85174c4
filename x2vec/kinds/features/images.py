"""A vector for each image."""

import numpy as np
import pyarrow as pa

from x2vec.compute import digests
from x2vec.compute.memory import require_memory
from x2vec.compute.threads import spans
from x2vec.core.errors import DataError
from x2vec.core.types import Given, Source
from x2vec.data.images.pixels import levels_of
from x2vec.data.images.read import Form, read_images
from x2vec.data.images.settings import ArraySettings, ImageSettings
from x2vec.embedding.settings import MethodSettings
from x2vec.kinds.features.model import FeatureModel, json_table, stored_json, training_errors
from x2vec.kinds.inputs import Inputs
from x2vec.kinds.job import Job
from x2vec.space.loaded import Loaded
from x2vec.space.trained import Trained
from x2vec.storage.contents import Contents


def train(job: Job[ImageSettings, MethodSettings]) -> Trained:
    images = read_images(job.sources, job.reading, threads=job.settings.threads)
    form, features = images.form, images.pixels.reshape(len(images.pixels), -1)
    size = f"{form.width}x{form.height}"
    if len(features) < 2:
        raise DataError("There is nothing to learn from one image. `x2vec image svd` factorises one.")
    what = f"Finding the components of {len(features):,} images of {size}"
    require_memory(24 * min(features.shape) ** 2, what, "Use a smaller --size, or --grey.")
    embedding = job.fit(features)
    errors = training_errors(job.method_name, embedding, features)
    statistics = pa.table(list(errors.values()), list(errors)) if errors else None
    levels = levels_of(features, form.white)
    report = {name: value for name, value in embedding.report.items() if name != "components"}
    return Trained(
        Contents(images.keys, embedding.vectors, None, images.attributes, statistics),
        "euclidean",
        job.stored_settings({**embedding.resolved, "size": size, "grey": form.channels == 1}),
        {**embedding.model, "form": json_table(form), "levels": json_table(levels)},
        {"rows": len(features), "features": features.shape[1], **report},
        numbered=images.numbered,
        digests=lambda: digests.of_matrix(features),
    )


class ImageModel(FeatureModel):
    is_of_images = True

    def __init__(self, loaded: Loaded) -> None:
        super().__init__(loaded)
        self.form = Form(*stored_json(loaded, "form"))
        self.levels: tuple[float, float] = stored_json(loaded, "levels")

    def read(self, sources: Source, options: Given) -> Inputs:
        settings = ImageSettings.parse(ArraySettings.parse(options).model_dump())
        images = read_images(sources, settings, self.form)
        features = images.pixels.reshape(len(images.pixels), -1)
        return Inputs(images.keys, self.vectors_of(features), features=features)

    def as_images(self, features: np.ndarray) -> np.ndarray:
        """(images, height, width, channels)."""
        return features.reshape(len(features), *self.form[:3])

    def rebuilt(self, vectors: np.ndarray) -> np.ndarray:
        blocks = [self.features_of(vectors[span]).astype(np.float32) for span in spans(len(vectors), 256)]
        images = self.as_images(np.concatenate(blocks))
        return images[..., 0] if self.form.channels == 1 else images
