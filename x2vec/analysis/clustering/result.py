"""What `Space.cluster` returns."""

from copy import copy, deepcopy
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from x2vec.analysis.base import Columns, Findings, as_used, read_only, record_of
from x2vec.analysis.clustering.fit import Fit
from x2vec.analysis.clustering.geometry import natural_distance, to_points
from x2vec.analysis.clustering.groups import CENTRAL, Groups
from x2vec.analysis.clustering.settings import METHODS, ClusterSettings, CutSettings, check_plot
from x2vec.analysis.plots.figure import checked_path
from x2vec.compute.arrow import take, to_numpy
from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError, counted
from x2vec.core.picture import Picture, drawn
from x2vec.core.tabular import Preview, Report
from x2vec.core.types import Given, PathLike
from x2vec.kinds.inputs import Inputs
from x2vec.space.loaded import Loaded
from x2vec.space.queries import as_vectors


class Clustering(Groups):
    """A cluster for each key of one version of a space. Clusters are numbered from 0 by falling size."""

    methods = METHODS
    agreement: dict[str, Any] | None = None  # with the column that `compare` named

    @classmethod
    def run(cls, loaded: Loaded, method: str | None = None, options: Given | None = None) -> Self:
        compare = (options or {}).get("compare")
        column = None if compare is None else loaded.column(str(compare))  # before the long work
        return super().run(loaded, method, options).compared(column)

    @classmethod
    def fit(cls, loaded: Loaded, method: str, settings: ClusterSettings) -> Findings:
        if loaded.manifest.size == 0:
            raise DataError(f"{loaded.name} is empty, so there is nothing to cluster.")
        _refuse_too_many(settings.k, loaded.manifest.size, loaded.name)
        distance = settings.distance or natural_distance(loaded.metric)
        points, settings = (
            to_points(loaded.vectors, distance),
            settings.model_copy(update={"distance": distance}),
        )
        return _measured(METHODS[method].fit(points, settings), points, as_used(settings))

    def recut(
        self,
        k: int | Literal["auto"] | None = None,
        *,
        threshold: float | None = None,
        max_k: int | None = None,
        compare: str | None = None,
    ) -> Self:
        """The tree cut at another `k` or `threshold`. `Space.recut` stores the result too."""
        from x2vec.analysis.clustering.tree import cut

        loaded, tree = self._loaded, self.tree
        if tree is None:
            raise UsageError(
                f"Only a tree can be recut, and {self.space} was clustered by {self.method}. "
                "Use --method agglomerative first."
            )
        settings, is_left = (
            CutSettings.parse({"k": k, "threshold": threshold, "max_k": max_k}),
            self._leaves >= 0,
        )
        _refuse_too_many(settings.k, len(is_left), self.space)
        self._require_clustered_keys()
        places = self._leaves[is_left]
        earlier = {
            name: value for name, value in self.settings.items() if name not in CutSettings.model_fields
        }
        with progress.recorded_notices() as notices:
            fit = cut(tree, settings, self.report["first_stage"])
            leaves = np.where(is_left, is_left.cumsum() - 1, -1)
            fit = replace(fit, labels=fit.labels[is_left], model={"tree": tree, "leaves": leaves})
            found = _measured(
                fit, to_points(loaded.vectors[places], earlier["distance"]), as_used(settings) | earlier
            )
        found = found._replace(keys=take(loaded.key_column, places))
        return type(self)(loaded, record_of(loaded, self.method, settings, found, notices)).compared(compare)

    def published_in(self, loaded: Loaded) -> Self:
        published = super().published_in(loaded)
        published.agreement = self.agreement
        return published

    @property
    def notices(self) -> list[str]:
        if not self.added:
            return super().notices
        counts = f"{self.added:,} of {len(self.assignments):,}"
        return [*super().notices, f"Keys added or replaced since the clustering are in no cluster: {counts}."]

    @cached_property
    def confidence(self) -> np.ndarray | None:
        """The probability of each key's own cluster, for a mixture."""
        return read_only(to_numpy(self._columns["cluster_confidence"])) if self._is_soft else None

    @property
    def _is_soft(self) -> bool:
        return "memberships" in METHODS[self.method].abilities

    @cached_property
    def _leaves(self) -> np.ndarray:
        """For each leaf of the tree, its place among the keys, or -1."""
        places = np.full(len(self._arrays["columns"]) + 1, -1)
        places[self._rows[self._rows >= 0]] = np.flatnonzero(self._rows >= 0)
        return places[self._model["leaves"]]

    @property
    def column(self) -> str:
        """The name of the stored clusters in filters and SQL: `cluster`, unless a user's column has that."""
        return self._loaded.version.view.names.get("cluster", "cluster")

    @property
    def quality(self) -> dict[str, Any]:
        """`silhouette`, `dunn` and `davies_bouldin`, and how many keys were `sampled` for the first two."""
        return deepcopy(self._facts["quality"])

    @property
    def curve(self) -> list[dict[str, Any]]:
        """The scores of each k that "auto" considered."""
        return deepcopy(self._facts["curve"])

    @property
    def centres(self) -> np.ndarray | None:
        """The (k, dim) centres of k-means, or the means of a mixture."""
        found = None if "landmarks" in self._model else self._model.get("centres", self._model.get("means"))
        return None if found is None else found[:, : self._loaded.manifest.dim].copy()

    @property
    def tree(self) -> np.ndarray | None:
        """The merges of agglomerative clustering, as scipy's linkage matrix over the keys of that time."""
        return self._model["tree"].copy() if "tree" in self._model else None

    @cached_property
    def memberships(self) -> np.ndarray | None:
        """The (keys, k) probability of each cluster, for a mixture."""
        return self.memberships_of(self._loaded.vectors) if self._is_soft else None

    def __repr__(self) -> str:
        silhouette = self._facts["quality"]["silhouette"]
        quality = "" if silhouette is None else f", silhouette {silhouette:.3f}"
        sizes = f"{len(self.assignments):,} keys in {counted(self.k, 'cluster')}"
        return f"<Clustering of {self.space}: {sizes} by {self.method}{quality}, version {self.version}>"

    def _preview(self) -> Preview:
        return self.summary(), self.k

    def summary(self) -> Report:
        """A row for each cluster: its size, its central labels or keys, and its commonest compared value."""
        compared = {row["cluster"]: row for row in self.agreement["commonest"]} if self.agreement else {}
        rows = Report()
        for cluster, members in enumerate(self._ranked):
            row: dict[str, Any] = {"cluster": cluster, "size": len(members)}
            if self.agreement:
                found = compared.get(cluster, {})
                row |= {"mostly": found.get("value"), "share": found.get("share")}
            rows.append(row | {"central": ", ".join(self._texts(members[:CENTRAL]))})
        return rows

    def describe(self) -> dict[str, Any]:
        described = zip(self.sizes.tolist(), self.names(), self.central(), strict=True)
        clusters = [
            {"cluster": cluster, "size": size, "name": name, "central": central}
            for cluster, (size, name, central) in enumerate(described)
        ]
        facts = super().describe() | {"agreement": self.agreement, "clusters": clusters}
        del facts["width"]
        return facts

    def values_at(self, places: np.ndarray) -> dict[str, object]:
        return {"assignments": self.assignments[places]}

    def to_dict(self, assignments: bool = True) -> dict[str, Any]:
        """The JSON form, which the CLI prints; with or without the lists that have an entry for each key."""
        columns = zip(("keys", "assignments", "confidence"), self._columns.columns, strict=False)
        return self.describe() | {name: column.to_pylist() for name, column in columns if assignments}

    def compare(self, column: str) -> dict[str, Any]:
        """Agreement with a column: adjusted Rand, normalised mutual information and purity."""
        from x2vec.analysis.clustering.comparison import compare

        return compare(self._loaded, self.assignments, column)

    def compared(self, column: str | None) -> Self:
        """This clustering with its `agreement` set."""
        if column is None:
            return self
        compared = copy(self)
        with progress.recorded_notices() as notices:
            compared.agreement = self.compare(column) | {"notices": notices}
        return compared

    def _points(self, vectors: ArrayLike) -> np.ndarray:
        return to_points(as_vectors(self._loaded, vectors), self.settings["distance"], self._facts["width"])

    def _require_clustered_keys(self) -> None:
        if self.added == len(self.assignments):
            raise DataError(f"None of the clustered keys is still in {self.space}. Cluster it again.")

    def extend(self, new: Inputs) -> Columns:
        columns = {"cluster": pa.array(self._assigned(new.vectors))}
        if self._is_soft:
            columns["cluster_confidence"] = pa.array(self.memberships_of(new.vectors).max(axis=1))
        return columns

    def _assigned(self, vectors: ArrayLike) -> np.ndarray:
        method, points = METHODS[self.method], self._points(vectors)
        if "assign" in method.abilities:
            return method.code.assign(self._model, points, method.settings.parse(self.settings))
        from x2vec.analysis.clustering.distances import PackedPoints

        self._require_clustered_keys()
        known = self.assignments >= 0
        packed = PackedPoints(points, self.settings["distance"], self.settings.get("threads"))
        return self.assignments[known][packed.nearest(self._points(self._loaded.vectors[known])).labels]

    def assign(self, vectors: ArrayLike) -> np.ndarray | int:
        """The cluster of a new vector, or of each row of a matrix. The clusters do not change."""
        labels = self._assigned(vectors)
        return int(labels[0]) if np.ndim(vectors) == 1 else labels

    def memberships_of(self, vectors: ArrayLike) -> np.ndarray:
        """`assign` for a mixture, as the probability of each cluster: (m, k), or (k,) for one vector."""
        if not self._is_soft:
            raise UsageError(f"{self.method} has no soft memberships. Use --method gmm.")
        method = METHODS[self.method]
        shares = method.code.memberships(
            self._model, self._points(vectors), method.settings.parse(self.settings)
        )
        return shares[0] if np.ndim(vectors) == 1 else shares

    def plot(
        self, path: PathLike | None = None, kind: Literal["map", "curve", "tree"] = "map"
    ) -> Path | Picture:
        """Write a .png, .svg or .pdf: the "map" coloured by cluster, the "curve" behind k, or the "tree"."""
        check_plot(kind, self.method, bool(self._facts["curve"]))
        return drawn(path, partial(self._draw, kind))

    def _draw(self, kind: str, path: PathLike) -> Path:
        from x2vec.analysis.maps.result import plot_groups
        from x2vec.analysis.plots.curves import draw_curve
        from x2vec.analysis.plots.dendrogram import draw_tree

        path = checked_path(path)
        how = f"{self.settings['linkage']} linkage" if "tree" in self._model else self.method
        title = f"{self.space}: {counted(self.k, 'cluster')} by {how}"
        if kind == "map":
            plot_groups(self._loaded, path, self.assignments, self.names(), title)
        elif kind == "curve":
            draw_curve(path, self.curve, self.k, title, self.report)
        else:
            clusters = np.append(self.assignments, -1)[self._leaves]
            draw_tree(
                path, self._model["tree"], self.report["cut"], clusters, self.names(), self._leaf_name, title
            )
        return path

    def _leaf_name(self, leaf: int) -> str:
        place = self._leaves[leaf]
        return "(removed)" if place < 0 else self._loaded.display_name(int(self._loaded.live_rows[place]))


def _refuse_too_many(k: int | str, size: int, name: str) -> None:
    if isinstance(k, int) and k > size:
        raise DataError(f"-k cannot be {k:,}: {name} has {counted(size, 'key')} to cluster.")


def _measured(fit: Fit, points: np.ndarray, settings: dict[str, Any]) -> Findings:
    from x2vec.analysis.clustering.quality import measure

    fit = fit.by_size()
    k = int(fit.labels.max()) + 1
    if settings["k"] != "auto" and k < settings["k"] and not settings.get("bayesian"):
        progress.notice(f"The keys fill {k:,} of the {settings['k']:,} clusters that were asked for.")
    quality, remoteness = measure(
        points, fit.labels, settings["distance"], settings["seed"], settings.get("threads")
    )
    columns = {"cluster": pa.array(fit.labels.astype(np.int32))}
    if fit.confidence is not None:
        columns["cluster_confidence"] = pa.array(fit.confidence.astype(np.float32))
    facts = {"settings": settings, "k": k, "width": points.shape[1], "quality": quality}
    model = fit.model | fit.by_cluster | {"remoteness": remoteness}  # of each key from its cluster's mean
    return Findings(columns, facts | {"report": fit.report, "curve": fit.curve}, model)
