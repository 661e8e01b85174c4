"""What `Space.map` returns."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from x2vec.analysis.base import Analysis, Columns, Findings, Record, as_used, read_only, record_of
from x2vec.analysis.clustering.groups import Groups
from x2vec.analysis.maps import layout
from x2vec.analysis.maps.settings import METHODS, is_page
from x2vec.analysis.plots import colors
from x2vec.analysis.plots.figure import checked_path
from x2vec.compute.arrow import to_numpy
from x2vec.compute.blas import blas_threads
from x2vec.core.errors import DataError, UsageError, quoted
from x2vec.core.options import several
from x2vec.core.picture import Picture, drawn
from x2vec.core.types import PathLike
from x2vec.embedding.settings import MethodSettings
from x2vec.kinds.inputs import Inputs
from x2vec.space.loaded import Loaded
from x2vec.space.queries import as_vectors

Placed = tuple[Sequence[str], ArrayLike]

_TITLES = {"tsne": "t-SNE", "pca": "PCA", "kernel-pca": "Kernel PCA", "mds": "MDS", "lle": "LLE"}
_LABELS = 60
_QUICK_TSNE = 200_000  # keys; a picture of more, asked for in passing, makes do with PCA


class Map(Analysis):
    """Two coordinates for each key of one version of a space."""

    name = noun = "map"
    methods = METHODS

    @classmethod
    def fit(cls, loaded: Loaded, method: str, settings: MethodSettings) -> Findings:
        with blas_threads(settings.threads):
            made = layout.lay_out(method, loaded.metric.prepare(loaded.vectors), settings)
        used = as_used(settings) | made.resolved
        used = {name: value for name, value in used.items() if value is not None and name != "dim"}
        return Findings(_as_columns(made.vectors), {"settings": used, "report": made.report}, made.model)

    @classmethod
    def by_pca(cls, loaded: Loaded) -> Self:
        """The map that any space has at once."""
        try:
            return cls.run(loaded, "pca")
        except DataError as error:  # no two vectors differ, so they do all lie in one place
            found = Findings(_as_columns(np.zeros((loaded.manifest.size, 2), np.float32)), {"report": {}})
            return cls(loaded, record_of(loaded, "pca", MethodSettings.parse({}), found, [str(error)]))

    def extend(self, new: Inputs) -> Columns:
        return _as_columns(self.place(new.vectors))

    def place(self, vectors: ArrayLike) -> np.ndarray:
        """Where new vectors belong on this map, which does not change: (m, 2), or (2,) for one vector."""
        loaded, is_fitted = self._loaded, self._rows >= 0
        new = loaded.metric.prepare(as_vectors(loaded, vectors))
        features = loaded.metric.prepare(loaded.vectors[is_fitted] if self.added else loaded.vectors)
        fitted = _as_points(self._arrays["columns"])[self._rows[is_fitted]]
        points = layout.place(self.method, self._model, features, fitted, new)
        return points[0] if np.ndim(vectors) == 1 else points

    @cached_property
    def points(self) -> np.ndarray:
        """(keys, 2) float32, aligned with `keys`."""
        return read_only(_as_points(self._columns))

    @cached_property
    def placed(self) -> int:
        """How many keys were added or replaced after the map was made, and have been placed into it."""
        return self.added

    @cached_property
    def _to_store(self) -> Record:
        report = self.report
        if "neighbours_kept" not in report:
            kept = layout.neighbours_kept(self._loaded.metric.prepare(self._loaded.vectors), self.points)
            report = {"neighbours_kept": round(kept, 3), **report}

        return Record(self._facts | {"report": report}, self._model | {"columns": self._columns})

    def published_in(self, loaded: Loaded) -> Self:
        published = super().published_in(loaded)
        published.placed = self.placed
        return published

    def __len__(self) -> int:
        return self._loaded.manifest.size

    def __repr__(self) -> str:
        kept = self.report.get("neighbours_kept")
        quality = "" if kept is None else f", {kept:.0%} of nearest neighbours kept"
        return f"<Map of {self.space}: {len(self):,} keys by {self.method}{quality}, version {self.version}>"

    def values_at(self, places: np.ndarray) -> dict[str, object]:
        return {"points": self.points[places]}

    def to_dict(self) -> dict[str, Any]:
        return self.describe() | {"keys": self.keys, "points": self.points.tolist()}

    def plot(
        self,
        path: PathLike | None = None,
        color: str | None = None,
        labels: int | None = None,
        title: str | None = None,
        placed: Placed | None = None,
        show: str | Sequence[str] | None = None,
    ) -> Path | Picture:
        """Write a .png, .svg, .pdf or .html, coloured by a column, with the names of up to `labels` keys.

        `placed` adds new points: their names, and what `place` gave for them.
        An .html page holds no column but `color` and those in `show`, where "*" stands for all.
        """
        names = [] if show is None else several(show)
        color = None if color is None else self._loaded.column(color)

        def draw(path: PathLike) -> Path:
            path = checked_path(path, ".html")
            if is_page(path, names, has_picture_options=labels is not None or placed is not None):
                from x2vec.analysis.maps.scene import write_page

                return write_page(self._loaded, self.points, self._facts, path, color, title, names)
            return self._draw(path, self._coloring(color), labels, title, placed)

        return drawn(path, draw)

    def _coloring(self, column: str | None) -> colors.Coloring:
        if column is None:
            return colors.plain(len(self))
        if column == self._loaded.version.view.names.get("cluster"):
            clusters = Groups.stored(self._loaded)
            return colors.by_groups(clusters.assignments, clusters.names(), column)
        return colors.by_column(self._loaded.version.table([column])[0], column)

    def _draw(
        self,
        path: Path,
        coloring: colors.Coloring,
        labels: int | None,
        title: str | None,
        placed: Placed | None,
    ) -> Path:
        from x2vec.analysis.plots.scatter import draw_map

        if labels is not None and (not isinstance(labels, int) or not 0 <= labels <= 1000):
            raise UsageError(f"--labels cannot be {quoted(labels)}: it should be a number from 0 to 1,000.")
        if len(self) == 0:
            raise DataError(f"{self.space} is empty, so there is nothing to draw.")
        names = _Names(self._loaded)
        if labels is None:
            numbered = all(name.isdecimal() for name in map(names.__getitem__, range(min(len(self), 20))))
            labels = 0 if len(self) > _LABELS and (numbered or coloring.on_map) else _LABELS
        caption = f"{_TITLES.get(self.method, self.method.title())} of {len(self):,} keys"
        if coloring.title:
            caption += f", coloured by {coloring.title}"
        shares = [*self.report.get("explained_variance_ratio", ()), 0][:2] if self.method == "pca" else []
        axes = [f"Component {number} ({share:.1%} of variance)" for number, share in enumerate(shares, 1)]
        new = None if placed is None else (placed[0], np.asarray(placed[1]))
        draw_map(path, self.points, coloring, title or self.space, caption, names, labels, axes, new)
        return path


class _Names(Sequence[str]):
    """Each key's label, or else the key, looked up only when it is drawn."""

    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded

    def __len__(self) -> int:
        return self._loaded.manifest.size

    def __getitem__(self, at: Any) -> Any:
        return self._loaded.display_name(int(self._loaded.live_rows[at]))


def plot_groups(loaded: Loaded, path: Path, groups: np.ndarray, names: Sequence[str], title: str) -> Path:
    """Draw the stored map, or else a new one. `groups` has a place in `names` for each key, or -1."""
    if Map.stored_name_in(loaded.manifest):
        shown = Map.stored(loaded)
    else:  # vectors of two numbers are their own map, which PCA only turns
        shown = Map.run(loaded, "tsne" if loaded.manifest.dim > 2 and len(groups) <= _QUICK_TSNE else "pca")
    return shown._draw(path, colors.by_groups(groups, names, "cluster"), None, title, None)


def _as_columns(points: np.ndarray) -> Columns:
    return {"map_x": pa.array(points[:, 0]), "map_y": pa.array(points[:, 1])}


def _as_points(columns: Columns) -> np.ndarray:
    return np.column_stack([to_numpy(columns["map_x"]), to_numpy(columns["map_y"])])
