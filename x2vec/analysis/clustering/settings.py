"""The options of each clustering method. Light: `--help` loads this module."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal, Protocol, Self

from pydantic import Field, model_validator

from x2vec.core.errors import UsageError, quoted
from x2vec.core.methods import Method, Methods
from x2vec.core.options import flag
from x2vec.core.settings import Settings
from x2vec.embedding.settings import MethodSettings

if TYPE_CHECKING:
    import numpy as np

Distance = Literal["euclidean", "cosine", "manhattan"]
Covariance = Literal["full", "diag", "tied", "spherical"]
Restarts = Annotated[
    int | None,
    Field(ge=1, le=1000, description="Starts to keep the best of. Default: fewer for more data."),
]
Iterations = Annotated[int, Field(ge=1, description="The most passes over the data in one start.")]
Sigma = Annotated[
    float | None, Field(gt=0, description="Width of the Gaussian kernel. Default: from the data.")
]


def _refuse_unused(settings: Settings, choice: str, *names: str) -> None:
    for name in names:
        if getattr(settings, name) is not None:
            raise ValueError(f"{choice} does not use {flag(name)}")


class CountSettings(Settings):
    k: Annotated[int, Field(ge=1)] | Literal["auto"] = Field(
        "auto", description="How many clusters, or auto to choose."
    )
    max_k: int | None = Field(None, ge=2, description="The largest k that auto tries. Default: up to 50.")
    compare: str | None = Field(None, exclude=True, description="Report the agreement with this column.")

    @model_validator(mode="after")
    def _only_auto_searches(self) -> Self:
        if self.k != "auto":
            _refuse_unused(self, f"-k {self.k}", "max_k")
        return self


class ClusterSettings(CountSettings, MethodSettings):
    distance: Distance | None = Field(None, description="How keys are compared. Default: the space's metric.")

    def _refuse_manhattan(self, choice: str) -> None:
        if self.distance == "manhattan":
            raise ValueError(f"{choice} cannot use --distance manhattan. Choose euclidean or cosine")


class KMeansSettings(ClusterSettings):
    restarts: Restarts = None
    iterations: Iterations = 300


class KernelKMeansSettings(KMeansSettings):
    sigma: Sigma = None
    landmarks: int = Field(1000, ge=2, le=20_000, description="Keys that stand for all in the kernel.")

    @model_validator(mode="after")
    def _euclidean(self) -> Self:
        self._refuse_manhattan("--method kernel-kmeans")
        return self


class GmmSettings(ClusterSettings):
    covariance: Covariance = Field("full", description="The shape of each component.")
    bayesian: bool = Field(False, description="Variational Bayes: start from k, and switch off the unneeded.")
    regularization: float | None = Field(
        None, gt=0, description="Added to each variance. Default: a millionth of that within clusters."
    )
    tolerance: float = Field(1e-3, ge=0, description="Stop when a pass gains less log-likelihood per key.")
    restarts: Restarts = None
    iterations: Iterations = 300

    @model_validator(mode="after")
    def _euclidean(self) -> Self:
        self._refuse_manhattan("--method gmm")
        return self


class CutSettings(CountSettings):
    threshold: float | None = Field(None, ge=0, description="Instead of -k: cut the tree at this distance.")

    @model_validator(mode="after")
    def _one_cut(self) -> Self:
        if self.threshold is not None and (self.k != "auto" or self.max_k):
            raise ValueError(f"Give {'--max-k' if self.max_k else '-k'} or --threshold, not both")
        return self


class AgglomerativeSettings(ClusterSettings, CutSettings):
    linkage: Literal["ward", "single", "complete", "average", "centroid"] = Field(
        "ward", description="The distance between two clusters."
    )
    first_stage: int | None = Field(
        None, ge=2, description="Link this many k-means clusters. Default: the keys themselves, if they fit."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.linkage in ("ward", "centroid"):
            self._refuse_manhattan(f"--linkage {self.linkage}")
        if self.first_stage and self.k != "auto" and self.k > self.first_stage:
            raise ValueError(f"-k cannot be more than --first-stage, which is {self.first_stage}")
        return self


class SpectralSettings(ClusterSettings):
    graph: Literal["knn", "mutual", "epsilon", "gaussian"] = Field(
        "knn", description="Which keys are joined: neighbours, mutual ones, those within --epsilon, or all."
    )
    neighbours: int | None = Field(None, ge=1, le=1000, description="Neighbours of each key. Default: 10.")
    epsilon: float | None = Field(
        None, gt=0, description="The radius of the epsilon graph. Default: from the data."
    )
    sigma: Sigma = None
    laplacian: Literal["random-walk", "unnormalized"] = Field(
        "random-walk", description="Balance clusters by their edges (random-walk) or by their keys."
    )

    @model_validator(mode="after")
    def _one_graph(self) -> Self:
        own = {"epsilon": "epsilon", "gaussian": "sigma"}.get(self.graph, "neighbours")
        others = [name for name in ("neighbours", "epsilon", "sigma") if name != own]
        _refuse_unused(self, f"--graph {self.graph}", *others)
        return self


class ClusterMethod(Protocol):
    """Each has `fit(points, settings) -> Fit`. Without `assign`, a new point joins its nearest key."""

    def assign(
        self, model: Mapping[str, np.ndarray], points: np.ndarray, settings: Settings
    ) -> np.ndarray: ...
    def memberships(
        self, model: Mapping[str, np.ndarray], points: np.ndarray, settings: Settings
    ) -> np.ndarray: ...


METHODS = Methods[ClusterMethod](
    {
        "kmeans": Method(KMeansSettings, "x2vec.analysis.clustering.kmeans", ("assign",)),
        "gmm": Method(GmmSettings, "x2vec.analysis.clustering.gmm", ("assign", "memberships")),
        "agglomerative": Method(AgglomerativeSettings, "x2vec.analysis.clustering.agglomerative", ("tree",)),
        "spectral": Method(SpectralSettings, "x2vec.analysis.clustering.spectral"),
        "kernel-kmeans": Method(KernelKMeansSettings, "x2vec.analysis.clustering.kernel_kmeans", ("assign",)),
    }
)


def check_plot(kind: str, method: str, has_curve: bool) -> None:
    """Refuse a picture that a clustering cannot give."""
    if kind not in ("map", "curve", "tree"):
        raise UsageError(f"A plot cannot be of the kind {quoted(kind)}. Choose from map, curve, tree.")
    if kind == "tree" and "tree" not in METHODS[method].abilities:
        raise UsageError(f"{method} makes no tree to draw. Use --method agglomerative.")
    if kind == "curve" and not has_curve:
        raise UsageError(
            "There is no curve to draw, since no values of k were compared. It comes with -k auto."
        )
