"""Maps of a space: making one, storing it with a version, reading it back and drawing it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from x2vec.analysis.maps import layout
from x2vec.analysis.maps.settings import map_settings
from x2vec.analysis.plots import colors
from x2vec.analysis.plots.figure import checked_path
from x2vec.api.analyses import keeping
from x2vec.api.analyses.result import Analysed
from x2vec.compute.arrow import from_numpy, to_numpy
from x2vec.compute.blas import blas_threads
from x2vec.core import progress
from x2vec.core.errors import DataError, NotFoundError, UsageError, quoted
from x2vec.core.lazy import load
from x2vec.core.picture import or_shown
from x2vec.space.loaded import Loaded

if TYPE_CHECKING:
    from x2vec.storage.folder import SpaceFolder

Placed = tuple[Sequence[str], np.ndarray]

_TITLES = {"tsne": "t-SNE", "pca": "PCA", "kernel-pca": "Kernel PCA", "mds": "MDS", "lle": "LLE"}
_LABELS = 60
_QUICK_TSNE = 200_000  # keys; a picture of more, asked for in passing, makes do with PCA


@dataclass(frozen=True, eq=False, repr=False)
class Map(Analysed):
    """Two coordinates for each key of one version of a space."""

    method: str
    points: np.ndarray  # (keys, 2) float32, aligned with `keys`
    settings: dict[str, Any]
    report: dict[str, Any]
    _model: Mapping[str, np.ndarray]
    notices: list[str] = field(default_factory=list)
    placed: int = 0  # keys that were added or replaced after the map was stored, and have been placed into it

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        kept = self.report.get("neighbours_kept")
        quality = "" if kept is None else f", {kept:.0%} of nearest neighbours kept"
        return f"<Map of {self.space}: {len(self):,} keys by {self.method}{quality}, version {self.version}>"

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, which the CLI prints."""
        facts = {name: getattr(self, name) for name in ("space", "version", "method", "settings", "report")}
        return facts | {"keys": self.keys, "points": self.points.tolist(), "notices": self.notices}

    def to_arrow(self) -> pa.Table:
        """The columns `key`, `map_x` and `map_y`."""
        return points_table(self._loaded.key_column, self.points)

    def place(self, vectors: Any) -> np.ndarray:
        """Where new vectors belong on this map, which does not change: (m, 2), or (2,) for one vector."""
        loaded = self._loaded
        try:
            new = np.asarray(vectors, np.float32)
        except (TypeError, ValueError):
            raise UsageError("Give a vector to place, or a matrix with one in each row.") from None
        if new.ndim not in (1, 2) or new.shape[-1] != loaded.manifest.dim:
            raise DataError(
                f"The vectors have the shape {new.shape}, and those of {self.space} have "
                f"{loaded.manifest.dim:,} numbers."
            )
        if not np.isfinite(new).all():
            raise DataError("The vectors hold values that are not finite.")
        features = loaded.metric.prepare(np.atleast_2d(new))
        points = layout.place(self.method, self._model, _features(loaded), self.points, features)
        return points[0] if new.ndim == 1 else points

    @or_shown
    def plot(
        self,
        path: str | os.PathLike[str],
        color: str | None = None,
        labels: int | None = None,
        title: str | None = None,
        placed: Placed | None = None,
        show: str | Sequence[str] | None = None,
    ) -> Path:
        """Write a .png, .svg, .pdf or .html, coloured by a column, with the names of up to `labels` keys.

        `placed` adds new points: their names, and what `place` gave for them.
        An .html page holds no column but `color` and those in `show`, where "*" stands for all.
        """
        from x2vec.api.explorer import is_page, shown_names, write_page

        path, coloring = checked_path(path, ".html"), colors.plain(len(self))
        show = shown_names(show)
        if is_page(path, show, has_picture_options=labels is not None or placed is not None):
            return write_page(self, path, color, title, show)
        if color is not None:
            coloring = _coloring(self._loaded, self._loaded.column(color))
        return self._draw(path, coloring, labels, title, placed)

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
        draw_map(path, self.points, coloring, title or self.space, caption, names, labels, axes, placed)
        return path


class _Names(Sequence[str]):
    """Each key's label, or else the key, looked up only when it is drawn."""

    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded

    def __len__(self) -> int:
        return self._loaded.manifest.size

    def __getitem__(self, at: Any) -> Any:
        row = int(self._loaded.live_rows[at])
        return self._loaded.label(row) or self._loaded.key(row)


def compute(loaded: Loaded, method: str | None = None, options: Mapping[str, Any] | None = None) -> Map:
    """A new map of this version. Nothing is stored."""
    method = method or "tsne"
    settings = map_settings(method, options or {})
    with progress.recorded_notices() as notices, blas_threads(settings.threads):
        made = layout.lay_out(method, _features(loaded), settings)
    used = settings.model_dump(mode="json") | made.resolved
    used = {name: value for name, value in used.items() if value is not None and name != "dim"}
    return Map(loaded, method, made.vectors, used, made.report, made.model, notices)


def has_map(loaded: Loaded) -> bool:
    return "map" in loaded.manifest.analyses


def stored(loaded: Loaded) -> Map:
    """This version's stored map, with any keys that were added or replaced since placed into it."""
    if not has_map(loaded):
        raise NotFoundError(f"{loaded.name} has no map. Make one with `x2vec map {loaded.name}`.")
    if "map" not in loaded.cache:
        facts, part = loaded.manifest.analyses["map"], loaded.version.analysis("map")
        model = {name: part[name] for name in part if name not in ("columns", "fingerprints")}
        table = part["columns"]
        rows = keeping.stored_rows(loaded, "map")
        points = np.column_stack([to_numpy(table[name])[rows] for name in ("map_x", "map_y")])
        new = keeping.changed(loaded, rows, part["fingerprints"])
        if new.any():
            features = _features(loaded)
            points[new] = layout.place(facts["method"], model, features[~new], points[~new], features[new])
        points.flags.writeable = False
        found = facts["method"], points, facts["settings"], facts["report"], model
        loaded.cache["map"] = Map(loaded, *found, placed=int(new.sum()))
    return loaded.cache["map"]


def publish(folder: SpaceFolder, made: Map) -> Loaded:
    """Store a map with the space's current version, in place of any earlier one."""
    loaded, report = made._loaded, made.report
    if "neighbours_kept" not in report:
        kept = layout.neighbours_kept(_features(loaded), made.points)
        report = {"neighbours_kept": round(kept, 3), **report}
    facts = {"method": made.method, "settings": made.settings, "report": report}
    model = {**made._model, "fingerprints": keeping.fingerprints(loaded)}
    return keeping.store_result(folder, loaded, "map", made.to_arrow(), model, facts)


def published(loaded: Loaded, made: Map) -> Map:
    """`made` as the version `loaded`, which `publish` returned, holds it."""
    return replace(stored(loaded), notices=made.notices, placed=made.placed)


def plot_groups(
    loaded: Loaded,
    path: str | os.PathLike[str],
    groups: np.ndarray,
    names: Sequence[str] | None = None,
    title: str | None = None,
    legend: str = "cluster",
) -> Path:
    """Draw the stored map, or else a new one that is not stored, coloured by groups.

    `groups` is aligned with the keys, counts from 0, and is -1 for a key in none. Each has one of `names`.
    """
    path, count = checked_path(path), loaded.manifest.size
    if len(groups) != count:
        raise UsageError(f"There are {len(groups):,} groups for the {count:,} keys of {loaded.name}.")
    if has_map(loaded):
        shown = stored(loaded)
    else:
        # Vectors of two numbers are their own map, which PCA only turns.
        shown = compute(loaded, "tsne" if loaded.manifest.dim > 2 and count <= _QUICK_TSNE else "pca")
    return shown._draw(path, colors.by_groups(np.asarray(groups), names, legend), None, title, None)


def _coloring(loaded: Loaded, column: str) -> colors.Coloring:
    if column == loaded.version.view.names.get("cluster"):
        clusters = load("api.analyses.clustering:stored")(loaded)
        return colors.by_groups(clusters.assignments, clusters.names(), column)
    return colors.by_column(loaded.version.table([column])[0], column)


def points_table(keys: pa.Array, points: np.ndarray) -> pa.Table:
    return pa.table([keys, *map(from_numpy, points.T)], ["key", "map_x", "map_y"])


def _features(loaded: Loaded) -> np.ndarray:
    return loaded.metric.prepare(loaded.vectors)
