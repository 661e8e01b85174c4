"""What `Space.cluster` returns."""

from __future__ import annotations

import os
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.analysis.clustering import registry
from x2vec.analysis.clustering.geometry import to_points
from x2vec.api.analyses import comparison
from x2vec.api.analyses.result import Analysed
from x2vec.compute.arrow import from_numpy
from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError, quoted
from x2vec.core.lazy import load
from x2vec.core.picture import or_shown
from x2vec.core.tabular import Preview, Rows
from x2vec.space.queries import as_vectors

_CENTRAL = 5


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Analysed):
    """A cluster for each key of one version of a space. Clusters are numbered from 0 by falling size."""

    _facts: dict[str, Any]
    _model: Mapping[str, np.ndarray]
    _remoteness: np.ndarray  # of each key from the mean of its cluster
    assignments: np.ndarray  # int32, aligned with `keys`; -1 for a key that was added since
    confidence: np.ndarray | None  # the probability of each key's own cluster, for a mixture
    notices: list[str] = field(default_factory=list)
    agreement: dict[str, Any] | None = None  # with the column that `compare` named

    @property
    def column(self) -> str:
        """The name of the stored clusters in filters and SQL: `cluster`, unless a user's column has that."""
        return self._loaded.version.view.names.get("cluster", "cluster")

    @property
    def method(self) -> str:
        return self._facts["method"]

    @property
    def k(self) -> int:
        return self._facts["k"]

    @property
    def settings(self) -> dict[str, Any]:
        return deepcopy(self._facts["settings"])

    @property
    def report(self) -> dict[str, Any]:
        """The method's own figures, such as `inertia`, `log_likelihood` or the height of the `cut`."""
        return deepcopy(self._facts["report"])

    @property
    def quality(self) -> dict[str, Any]:
        """`silhouette`, `dunn` and `davies_bouldin`, and how many keys were `sampled` for the first two."""
        return deepcopy(self._facts["quality"])

    @property
    def curve(self) -> list[dict[str, Any]]:
        """The evidence for each k that "auto" considered."""
        return deepcopy(self._facts["curve"])

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.assignments + 1, minlength=self.k + 1)[1:]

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
        return None if self.confidence is None else self.memberships_of(self._loaded.vectors)

    def __repr__(self) -> str:
        silhouette = self._facts["quality"]["silhouette"]
        quality = "" if silhouette is None else f", silhouette {silhouette:.3f}"
        return (
            f"<Clustering of {self.space}: {len(self.assignments):,} keys in {self.k:,} "
            f"cluster{'s' * (self.k > 1)} by {self.method}{quality}, version {self.version}>"
        )

    def _preview(self) -> Preview:
        return self.summary(), self.k

    @cached_property
    def _ranked(self) -> list[np.ndarray]:
        """Each cluster's rows, most central first."""
        order = np.lexsort((self._remoteness, self.assignments))
        ends = np.bincount(self.assignments + 1, minlength=self.k + 1).cumsum()
        return np.split(self._loaded.live_rows[order], ends[:-1])[1:]

    def central(self, count: int = _CENTRAL) -> list[list[str]]:
        """For each cluster, the keys nearest to its mean."""
        return [[self._loaded.key(row) for row in rows[:count].tolist()] for rows in self._ranked]

    def members(self, cluster: int) -> list[str]:
        """The keys of one cluster, most central first."""
        if cluster not in range(self.k):
            raise UsageError(f"There is no cluster {quoted(cluster)}. They run from 0 to {self.k - 1}.")
        return self._loaded.row_keys[self._ranked[int(cluster)]].tolist()

    def _texts(self, rows: np.ndarray) -> list[str]:
        return [self._loaded.label(row) or self._loaded.key(row) for row in rows.tolist()]

    def names(self, width: int = 24) -> list[str]:
        """A short name for each cluster: its most central label or key, and more while `width` allows.

        The most central words and items are often obscure, so those are named by the commonest in the central
        third. Keys that are mere numbers say nothing, and give way to the cluster's own number.
        """
        names = []
        for cluster, rows in enumerate(self._ranked):
            if self._loaded.manifest.kind in ("words", "items"):  # their rows run by falling count
                rows = np.sort(rows[: max(len(rows) // 3, 3)])
            texts = [text for text in dict.fromkeys(self._texts(rows[:3])) if not text.isdecimal()]
            while len(texts) > 1 and len(", ".join(texts)) > width:
                texts.pop()
            names.append(", ".join(texts) or f"cluster {cluster}")
        return names

    def summary(self) -> Rows:
        """A row for each cluster: its size, its central labels or keys, and its commonest compared value."""
        compared = {row["cluster"]: row for row in self.agreement["commonest"]} if self.agreement else {}
        rows = Rows()
        for cluster, members in enumerate(self._ranked):
            row: dict[str, Any] = {"cluster": cluster, "size": len(members)}
            if self.agreement:
                found = compared.get(cluster, {})
                row |= {"mostly": found.get("value"), "share": found.get("share")}
            rows.append(row | {"central": ", ".join(self._texts(members[:_CENTRAL]))})
        return rows

    def to_dict(self, assignments: bool = True) -> dict[str, Any]:
        """The JSON form, which the CLI prints; with or without the lists that have an entry for each key."""
        fields = ("space", "version", "method", "k", "settings", "report", "quality", "agreement", "curve")
        described = zip(self.sizes.tolist(), self.names(), self.central(), strict=True)
        clusters = [
            {"cluster": cluster, "size": size, "name": name, "central": central}
            for cluster, (size, name, central) in enumerate(described)
        ]
        document = {name: getattr(self, name) for name in fields} | {"clusters": clusters}
        if assignments:
            columns = zip(("keys", "assignments", "confidence"), self.to_arrow().columns, strict=False)
            document |= {name: column.to_pylist() for name, column in columns}
        return document | {"notices": list(self.notices)}

    def to_arrow(self) -> pa.Table:
        """The columns `key` and `cluster`, and for a mixture `cluster_confidence`."""
        return clusters_table(self._loaded.key_column, self.assignments, self.confidence)

    def compare(self, column: str) -> dict[str, Any]:
        """Agreement with a column: adjusted Rand, normalised mutual information and purity."""
        return comparison.compare(self._loaded, self.assignments, column)

    def compared(self, column: str | None) -> Clustering:
        """This clustering with its `agreement` set."""
        if column is None:
            return self
        with progress.recorded_notices() as notices:
            found = self.compare(column)
        return replace(self, agreement=found | {"notices": notices})

    def recut(self, k: int | str | None = None, **options: Any) -> Clustering:
        """The tree cut at another `k` or `threshold`. `Space.recut` stores the result too."""
        return load("api.analyses.clustering:recut")(self, {"k": k, **options})

    def _points(self, vectors: Any) -> np.ndarray:
        new = as_vectors(self._loaded, vectors)
        return to_points(new, self._facts["settings"]["distance"], self._facts["width"])

    def assign(self, vectors: Any) -> Any:
        """The cluster of a new vector, or of each row of a matrix. The clusters do not change."""
        points, settings = self._points(vectors), registry.parse(self.method, self._facts["settings"])
        if assign := getattr(registry.implementation(self.method), "assign", None):
            labels = assign(self._model, points, settings)
        else:
            from x2vec.analysis.clustering.distances import Panel

            if not (known := self.assignments >= 0).any():
                raise DataError(f"None of the clustered keys is still in {self.space}. Cluster it again.")
            panel = Panel(points, settings.distance, settings.threads)
            labels = self.assignments[known][panel.nearest(self._points(self._loaded.vectors[known])).labels]
        return int(labels[0]) if np.ndim(vectors) == 1 else labels

    def memberships_of(self, vectors: Any) -> np.ndarray:
        """`assign` for a mixture, as the probability of each cluster: (m, k), or (k,) for one vector."""
        if self.confidence is None:
            raise UsageError(f"{self.method} has no soft memberships. Use --method gmm.")
        settings = registry.parse(self.method, self._facts["settings"])
        shares = registry.implementation(self.method).memberships(
            self._model, self._points(vectors), settings
        )
        return shares[0] if np.ndim(vectors) == 1 else shares

    @or_shown
    def plot(self, path: str | os.PathLike[str], kind: str = "map") -> Path:
        """Write a .png, .svg or .pdf: the "map" coloured by cluster, the "curve" behind k, or the "tree"."""
        path = load("analysis.plots.figure:checked_path")(path)
        check_plot(kind, self.method, bool(self._facts["curve"]))
        how = f"{self._facts['settings']['linkage']} linkage" if "tree" in self._model else self.method
        title = f"{self.space}: {self.k:,} cluster{'s' * (self.k > 1)} by {how}"
        if kind == "map":
            load("api.analyses.maps:plot_groups")(self._loaded, path, self.assignments, self.names(), title)
        elif kind == "curve":
            load("analysis.plots.curves:draw_curve")(path, self.curve, self.k, title, self.report)
        else:
            leaves, rows = self._model["leaves"], self._loaded.live_rows
            load("analysis.plots.dendrogram:draw_tree")(
                path,
                self._model["tree"],
                self.report["cut"],
                np.append(self.assignments, -1)[leaves],
                self.names(),
                lambda leaf: "(removed)" if leaves[leaf] < 0 else self._texts(rows[leaves[[leaf]]])[0],
                title,
            )
        return Path(path)


def check_plot(kind: str, method: str, has_curve: bool) -> None:
    """Refuse a picture that a clustering cannot give."""
    if kind not in ("map", "curve", "tree"):
        raise UsageError(f"A plot cannot be of the kind {quoted(kind)}. Choose from map, curve, tree.")
    if kind == "tree" and method != "agglomerative":
        raise UsageError(f"{method} makes no tree to draw. Use --method agglomerative.")
    if kind == "curve" and not has_curve:
        raise UsageError(
            "There is no curve to draw, since no values of k were compared. It comes with -k auto."
        )


def clusters_table(keys: pa.Array, labels: np.ndarray, confidence: np.ndarray | None) -> pa.Table:
    columns = {"cluster": labels} | ({} if confidence is None else {"cluster_confidence": confidence})
    return pa.table(
        [keys, *(from_numpy(values, labels >= 0) for values in columns.values())], ["key", *columns]
    )
