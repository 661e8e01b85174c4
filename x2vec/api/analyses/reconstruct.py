"""Images, table rows and windows, rebuilt from their vectors."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from x2vec.api.analyses.result import Analysed
from x2vec.api.kinds import features as shared
from x2vec.compute.arrow import from_numpy
from x2vec.compute.blas import blas_threads
from x2vec.compute.memory import require_memory
from x2vec.compute.threads import in_threads, spans
from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError, quoted
from x2vec.core.lazy import load
from x2vec.core.metric import lengths
from x2vec.core.picture import or_shown
from x2vec.space.loaded import Loaded
from x2vec.space.queries import several
from x2vec.storage.view import free_name

if TYPE_CHECKING:
    from x2vec.embedding.pca import Rows

_DRAWN = 10
_CACHED_CELLS = 1 << 17
_UNSAFE = re.compile(r'[\\:*?"<>|\x00-\x1f]|(?<![^/])\.+(?![^/])|(?<![^/])/|/$')  # in a key that names a file


@dataclass(frozen=True, eq=False, repr=False)
class Reconstruction(Analysed):
    """Errors are root mean squares over the features: levels for images, and scaled values otherwise."""

    _keys: pa.Array
    _vectors: np.ndarray
    _originals: Rows | None
    errors: np.ndarray  # (keys,), NaN where the original is unknown
    dim: int
    notices: list[str]

    @property
    def keys(self) -> list[str]:
        return self._keys.to_pylist()

    def __len__(self) -> int:
        return len(self._vectors)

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
        return self._loaded.manifest.report["features"] / self.dim

    def summary(self) -> dict[str, Any]:
        """`compression_with_model` is for the whole space, and counts the model's numbers too."""
        manifest, model = self._loaded.manifest, self._loaded.version.model
        width, count = manifest.report["features"], manifest.size
        size = width * (1 + (self.dim if manifest.method == "pca" else len(model["components"])))
        size += model["parameters"].size if "parameters" in model else 0
        return {
            "space": self._loaded.name,
            "version": manifest.version,
            "dim": self.dim,
            "error": self.error,
            "compression": self.compression,
            "compression_with_model": count * width / (count * self.dim + size),
        }

    def _features(self, rows: slice) -> np.ndarray:
        return shared.decoder(self._loaded).reconstruct(self._loaded.version.model, self._vectors[rows])

    @cached_property
    def values(self) -> Any:
        """Images as float32 (keys, height, width), with a last axis if in colour; or else an Arrow table.

        A series has a list of readings in each column.
        """
        loaded, width = self._loaded, self._loaded.manifest.report["features"]
        require_memory(16 * len(self) * width, f"Rebuilding {len(self):,} keys", "Name fewer.")
        if loaded.manifest.kind == "images":
            blocks = [self._features(span).astype(np.float32) for span in spans(len(self), 256)]
            images = self._as_images(np.concatenate(blocks))
            return images[..., 0] if images.shape[3] == 1 else images
        if loaded.manifest.kind == "table":
            return load("api.kinds.tables:encoding")(loaded).invert(self._by_columns(width).T)
        features = self._features(slice(None))
        plan = load("api.kinds.series:plan_of")(loaded)
        windows = features.reshape(len(self), len(plan.columns), plan.window)
        if not plan.shape_only:
            windows = windows * np.array(plan.scales)[:, None] + np.array(plan.means)[:, None]
        return pa.table(list(map(from_numpy, windows.transpose(1, 0, 2))), plan.columns)

    def _by_columns(self, width: int) -> np.ndarray:
        columns = np.empty((width, len(self)), np.float32)
        blocks = spans(len(self), max(_CACHED_CELLS // width, 256))
        with blas_threads(1):
            list(in_threads(lambda span: np.copyto(columns[:, span], self._features(span).T), blocks))
        return columns

    def to_arrow(self) -> pa.Table:
        """`key`, `error` and, unless they are images, the rebuilt columns."""
        table = pa.table([], []) if self._loaded.manifest.kind == "images" else self.values
        ours = [free_name(name, table.column_names) for name in ("key", "error")]
        errors = from_numpy(self.errors, ~np.isnan(self.errors))
        return pa.table([self._keys, errors, *table.columns], ours + table.column_names)

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, which the CLI prints."""
        return self.summary() | {"rows": self.to_arrow().to_pylist(), "notices": self.notices}

    def _as_images(self, features: np.ndarray) -> np.ndarray:
        return features.reshape(len(features), *_form(self._loaded)[:3])

    @or_shown
    def plot(self, path: str | os.PathLike[str]) -> Path:
        """Draw the first ten images; new ones with their originals, and what was lost."""
        from x2vec.analysis.plots.images import draw_rebuilt

        rows = slice(_DRAWN)
        rebuilt = self._as_images(self._features(rows))
        originals = None if self._originals is None else self._as_images(self._originals[rows])
        title = f"{self._loaded.name}: rebuilt from {self.dim:,} numbers, {self.compression:,.1f} times fewer"
        levels = shared.stored_json(self._loaded, "levels")
        return draw_rebuilt(
            path, self._keys[rows].to_pylist(), originals, rebuilt, self.errors[rows], levels, title
        )

    def save_images(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write a PNG for each key, named after it. No file is overwritten, as it might be the original."""
        from x2vec.data.images.pixels import write_image

        _form(self._loaded)
        names = (_UNSAFE.sub("_", key) for key in self.keys)
        paths = [Path(folder, name if name.lower().endswith(".png") else f"{name}.png") for name in names]
        if len(set(paths)) < len(paths):
            raise DataError("Two of these keys would be written to the same file. Rebuild them separately.")
        if taken := next(filter(os.path.lexists, paths), None):
            raise UsageError(f"{quoted(taken, 300)} exists already. Name an empty folder.")
        levels = shared.stored_json(self._loaded, "levels")
        with progress.task("Writing", len(paths), "images") as task:
            for span in spans(len(self), 64):
                for path, image in zip(paths[span], self._as_images(self._features(span)), strict=True):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    write_image(path, image, *levels)
                    task.advance()
        return paths


def _form(loaded: Loaded) -> Any:
    if loaded.manifest.kind != "images":
        raise UsageError(
            f"Only images can be drawn, and {loaded.name} is of the kind {loaded.manifest.kind}."
        )
    return load("api.kinds.images:form_of")(loaded)


def reconstruct(
    loaded: Loaded, keys: Any, sources: Any, vectors: Any, options: Mapping[str, Any]
) -> Reconstruction:
    options = dict(options)
    dim = options.pop("dim", None)
    module, manifest = shared.decoder(loaded), loaded.manifest
    if dim is not None and manifest.method != "pca":
        raise UsageError(f"--dim keeps the leading components, which {manifest.method} does not have.")
    if dim is not None and not (isinstance(dim, int | np.integer) and 1 <= dim <= manifest.dim):
        raise UsageError(
            f"--dim cannot be {quoted(dim)}: {loaded.name} has components 1 to {manifest.dim:,}."
        )
    own, dim = sources is None and vectors is None, int(dim or manifest.dim)
    if keys is not None and not own:
        raise UsageError("Give keys or new inputs, not both.")
    if own and (name := next((name for name, value in options.items() if value is not None), None)):
        raise UsageError(f"There is no option {quoted(name)} for stored keys.")
    with progress.recorded_notices() as notices:
        if own:
            rows = _rows(loaded, keys)
            places = loaded.live_rows.searchsorted(rows)
            found = shared.Inputs(loaded.key_column.take(from_numpy(places)), loaded.searcher.vectors(rows))
            errors = shared.own_errors(loaded)[places]
        else:
            found = shared.new_inputs(loaded, sources, vectors, options)
            errors = np.full(len(found.vectors), np.nan)
            if found.features is not None:
                errors = shared.errors_of(module, loaded.version.model, found.features, found.vectors)
    # Components are orthogonal, to each other and to what they miss, so the squares of the losses add up.
    dropped = lengths(found.vectors[:, dim:]) ** 2 / manifest.report["features"]
    kept = found.vectors * (np.arange(manifest.dim) < dim) if dim < manifest.dim or not own else found.vectors
    return Reconstruction(
        loaded, found.keys, kept, found.features, np.sqrt(errors**2 + dropped), dim, notices
    )


def _rows(loaded: Loaded, keys: Any) -> np.ndarray:
    rows = loaded.live_rows if keys is None else np.array(list(map(loaded.row, several(keys))), np.int64)
    if not len(rows):
        raise UsageError("There is no key to rebuild.")
    return rows


def plot_components(loaded: Loaded, path: str | os.PathLike[str], count: int) -> Path:
    from x2vec.analysis.plots.images import draw_components

    shape, model = _form(loaded)[:3], loaded.version.model
    if loaded.manifest.method != "pca":
        raise UsageError(
            f"Components are those of pca, and {loaded.name} was trained by {loaded.manifest.method}."
        )
    if not (isinstance(count, int | np.integer) and 1 <= count <= 200):
        raise UsageError(f"-k cannot be {quoted(count)}: it should be a number from 1 to 200.")
    return draw_components(
        path,
        model["mean"].reshape(shape),
        model["components"][:count].reshape(-1, *shape),
        loaded.manifest.report["explained_variance_ratio"][:count],
        shared.stored_json(loaded, "levels"),
        loaded.name,
    )
