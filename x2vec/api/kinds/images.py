"""A vector for each image."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from x2vec.api.kinds.features import Inputs
    from x2vec.api.training import Job
    from x2vec.data.images.read import Form
    from x2vec.data.vectors.vector_set import VectorSet
    from x2vec.space.loaded import Loaded
    from x2vec.space.trained import Trained


def train(job: Job) -> Trained:
    import pyarrow as pa

    from x2vec.api.kinds.features import json_table, training_errors
    from x2vec.compute import digests
    from x2vec.compute.memory import require_memory
    from x2vec.core.errors import DataError
    from x2vec.data.images.pixels import levels_of
    from x2vec.data.images.read import read_images
    from x2vec.space.trained import Trained
    from x2vec.storage.contents import Contents

    images = read_images(job.sources, job.readers[0], threads=job.settings.threads)
    form, features = images.form, images.pixels.reshape(len(images.pixels), -1)
    size = f"{form.width}x{form.height}"
    if len(features) < 2:
        raise DataError("There is nothing to learn from one image. `x2vec image svd` factorises one.")
    what = f"Finding the components of {len(features):,} images of {size}"
    require_memory(24 * min(features.shape) ** 2, what, "Use a smaller --size, or --grey.")
    embedding = job.fit(features)
    errors = training_errors(job.kind, job.method, embedding, features)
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


def form_of(loaded: Loaded) -> Form:
    from x2vec.api.kinds.features import stored_json
    from x2vec.data.images.read import Form

    return Form(*stored_json(loaded, "form"))


def inputs(loaded: Loaded, sources: Any, options: Mapping[str, Any]) -> Inputs:
    from x2vec.api.kinds.features import Inputs, embedded
    from x2vec.core.settings import split_options
    from x2vec.data.images.read import read_images
    from x2vec.data.images.settings import ArraySettings, ImageSettings

    (settings,) = split_options(options, ArraySettings)
    images = read_images(sources, ImageSettings.parse(settings.model_dump()), form_of(loaded))
    features = images.pixels.reshape(len(images.pixels), -1)
    return Inputs(images.keys, embedded(loaded, features), features=features)


def embed(loaded: Loaded, sources: Any, options: Mapping[str, Any]) -> VectorSet:
    """New images are brought to the size, colours and levels of the training's."""
    return inputs(loaded, sources, options).vector_set(loaded)
