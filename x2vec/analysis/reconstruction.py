"""Images, table rows and windows, rebuilt from their vectors."""

import os
import re
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from x2vec.analysis.base import Result
from x2vec.compute.arrow import take
from x2vec.compute.memory import require_memory
from x2vec.compute.threads import spans
from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError, quoted
from x2vec.core.metric import lengths
from x2vec.core.options import given, several
from x2vec.core.picture import Picture, drawn
from x2vec.core.types import Given, PathLike, Source
from x2vec.kinds.base import kind_of
from x2vec.kinds.features.model import FeatureModel, able_to_rebuild
from x2vec.kinds.inputs import Inputs
from x2vec.space.loaded import Loaded
from x2vec.storage.view import free_name

if TYPE_CHECKING:
    from x2vec.kinds.features.images import ImageModel

_DRAWN = 10
_UNSAFE = re.compile(r'[\\:*?"<>|\x00-\x1f]|(?<![^/])\.+(?![^/])|(?<![^/])/|/$')  # in a key that names a file


class Reconstruction(Result):
    """Errors are root mean squares over the features: levels for images, and scaled values otherwise."""

    def __init__(
        self, loaded: Loaded, inputs: Inputs, errors: np.ndarray, dim: int, notices: list[str]
    ) -> None:
        super().__init__(loaded)
        self._inputs, self.dim, self.notices = inputs, dim, notices
        self.key_type = inputs.key_type or self.key_type
        self.errors = errors  # (keys,), NaN where the original is unknown

    @property
    def _model(self) -> FeatureModel:
        return _rebuilding_model(self._loaded)

    @property
    def keys(self) -> list[str]:
        return self._inputs.keys.to_pylist()

    def __len__(self) -> int:
        return len(self._inputs.vectors)

    def __repr__(self) -> str:
        error = "" if self.error is None else f", error {self.error:.4g}"
        return f"<Reconstruction of {len(self):,} keys from dim {self.dim}{error}>"

    @property
    def error(self) -> float | None:
        known = self.errors[~np.isnan(self.errors)]
        return float(np.sqrt(np.square(known).mean())) if len(known) else None

    @property
    def compression(self) -> float:
        """The numbers in an original for each number in its vector."""
        return self._model.width / self.dim

    def summary(self) -> dict[str, Any]:
        """`compression_with_model` is for the whole space, and counts the model's numbers too."""
        manifest, model = self._loaded.manifest, self._loaded.version.model
        width, count = manifest.report["features"], manifest.size
        size = width * (1 + (self.dim if manifest.method == "pca" else len(model["components"])))
        size += model["parameters"].size if "parameters" in model else 0
        return {
            "space": self.space,
            "version": manifest.version,
            "dim": self.dim,
            "error": self.error,
            "compression": self.compression,
            "compression_with_model": count * width / (count * self.dim + size),
        }

    @cached_property
    def values(self) -> np.ndarray | pa.Table:
        """Images as float32 (keys, height, width), with a last axis if in colour; or else an Arrow table.

        A series has a list of readings in each column.
        """
        require_memory(16 * len(self) * self._model.width, f"Rebuilding {len(self):,} keys", "Name fewer.")
        return self._model.rebuilt(self._inputs.vectors)

    def to_arrow(self) -> pa.Table:
        """`key`, `error` and, unless they are images, the rebuilt columns."""
        table: pa.Table = pa.table([], []) if self._model.is_of_images else self.values
        ours = [free_name(name, table.column_names) for name in ("key", "error")]
        errors = pa.array(self.errors, mask=np.isnan(self.errors))
        return pa.table([self._inputs.keys, errors, *table.columns], ours + table.column_names)

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, which the CLI prints."""
        return self.summary() | {"rows": self.to_arrow().to_pylist(), "notices": self.notices}

    def plot(self, path: PathLike | None = None) -> Path | Picture:
        """Draw the first ten images; new ones with their originals, and what was lost."""
        from x2vec.analysis.plots.images import draw_rebuilt

        model, inputs, rows = _image_model(self._loaded), self._inputs, slice(_DRAWN)
        rebuilt = model.as_images(model.features_of(inputs.vectors[rows]))
        originals = None if inputs.features is None else model.as_images(inputs.features[rows])
        keys, errors = inputs.keys[rows].to_pylist(), self.errors[rows]
        title = f"{self.space}: rebuilt from {self.dim:,} numbers, {self.compression:,.1f} times fewer"
        return drawn(path, lambda to: draw_rebuilt(to, keys, originals, rebuilt, errors, model.levels, title))

    def save_images(self, folder: PathLike) -> list[Path]:
        """Write a PNG for each key, named after it. No file is overwritten, as it might be the original."""
        from x2vec.data.images.pixels import write_image

        model = _image_model(self._loaded)
        names = (_UNSAFE.sub("_", key) for key in self.keys)
        paths = [Path(folder, name if name.lower().endswith(".png") else f"{name}.png") for name in names]
        if len(set(paths)) < len(paths):
            raise DataError("Two of these keys would be written to the same file. Rebuild them separately.")
        if taken := next(filter(os.path.lexists, paths), None):
            raise UsageError(f"{quoted(taken, 300)} exists already. Name an empty folder.")
        with progress.task("Writing", len(paths), "images") as task:
            for span in spans(len(self), 64):
                images = model.as_images(model.features_of(self._inputs.vectors[span]))
                for path, image in zip(paths[span], images, strict=True):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    write_image(path, image, *model.levels)
                    task.advance()
        return paths


def _rebuilding_model(loaded: Loaded) -> FeatureModel:
    return able_to_rebuild(kind_of(loaded).feature_model(loaded), loaded)


def _image_model(loaded: Loaded) -> "ImageModel":
    from x2vec.kinds.features.images import ImageModel

    if not isinstance(model := kind_of(loaded).feature_model(loaded), ImageModel):
        raise UsageError(
            f"Only images can be drawn, and {loaded.name} is of the kind {loaded.manifest.kind}."
        )
    return model


def reconstruct(
    loaded: Loaded, keys: object, sources: Source, vectors: Source, dim: int | None, options: Given
) -> Reconstruction:
    model, manifest = _rebuilding_model(loaded), loaded.manifest
    if dim is not None and manifest.method != "pca":
        raise UsageError(f"--dim keeps the leading components, which {manifest.method} does not have.")
    if dim is not None and not (isinstance(dim, int | np.integer) and 1 <= dim <= manifest.dim):
        raise UsageError(
            f"--dim cannot be {quoted(dim)}: {loaded.name} has components 1 to {manifest.dim:,}."
        )
    own, dim = sources is None and vectors is None, int(dim or manifest.dim)
    if keys is not None and not own:
        raise UsageError("Give keys or new inputs, not both.")
    for name in given(options) if own else ():
        raise UsageError(f"There is no option {quoted(name)} for stored keys.")
    with progress.recorded_notices() as notices:
        if own:
            rows = _rows(loaded, keys)
            places = loaded.live_rows.searchsorted(rows)
            found = Inputs(take(loaded.key_column, places), loaded.searcher.vectors(rows))
            errors = model.own_errors()[places]
        else:
            found = kind_of(loaded).new_inputs(loaded, sources, vectors, options)
            errors = np.full(len(found.vectors), np.nan)
            if found.features is not None:
                errors = model.errors_of(found.features, found.vectors)
    if dim < manifest.dim:
        # Components are orthogonal, to each other and to what they miss, so the squares of the losses add up.
        errors = np.sqrt(errors**2 + lengths(found.vectors[:, dim:]) ** 2 / model.width)
    if dim < manifest.dim or not own:  # a copy, as the vectors may be the caller's
        found = found._replace(vectors=found.vectors * (np.arange(manifest.dim) < dim))
    return Reconstruction(loaded, found, errors, dim, notices)


def _rows(loaded: Loaded, keys: object) -> np.ndarray:
    rows = loaded.live_rows if keys is None else np.array(list(map(loaded.row, several(keys))), np.int64)
    if not len(rows):
        raise UsageError("There is no key to rebuild.")
    return rows


def plot_components(loaded: Loaded, path: PathLike | None, count: int) -> Path | Picture:
    from x2vec.analysis.plots.images import draw_components

    model = _image_model(loaded)
    if loaded.manifest.method != "pca":
        raise UsageError(
            f"Components are those of pca, and {loaded.name} was trained by {loaded.manifest.method}."
        )
    if not (isinstance(count, int | np.integer) and 1 <= count <= 200):
        raise UsageError(f"-k cannot be {quoted(count)}: it should be a number from 1 to 200.")
    mean = model.as_images(model.arrays["mean"].reshape(1, -1))[0]
    components = model.as_images(model.arrays["components"][:count])
    shares = loaded.manifest.report["explained_variance_ratio"][:count]
    return drawn(path, lambda to: draw_components(to, mean, components, shares, model.levels, loaded.name))
