"""The methods that score outliers, and their options. Light: `--help` loads this module."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal, Protocol, Self

from pydantic import Field, model_validator

from x2vec.analysis.clustering.settings import Covariance
from x2vec.core.methods import Method, Methods
from x2vec.core.settings import Settings
from x2vec.embedding.settings import MethodSettings

if TYPE_CHECKING:
    import numpy as np

Sample = Annotated[
    int | None, Field(ge=2, description="Compare with so many random keys. Default: by method.")
]


class OutlierSettings(MethodSettings):
    share: float = Field(0.01, ge=0, lt=1, description="Set the threshold to flag this share of the keys.")
    threshold: float | None = Field(None, description="Instead of --share: flag the scores above this.")

    @model_validator(mode="after")
    def _one_cut(self) -> Self:
        if self.threshold is not None and "share" in self.model_fields_set:
            raise ValueError("Give --share or --threshold, not both")
        return self


class NeighbourSettings(OutlierSettings):
    neighbours: int | None = Field(
        None,
        ge=1,
        le=1000,
        description="Score by the distance to this neighbour. Default: near and far ones.",
    )
    sample: Sample = None


class DensitySettings(OutlierSettings):
    kernel: Literal["gaussian", "box"] = Field("gaussian", description="box counts the keys within a radius.")
    bandwidth: Annotated[float, Field(ge=1e-60, le=1e60)] | Literal["silverman", "cv"] = Field(
        "silverman", description="A number, silverman for the rule of thumb, or cv to cross-validate."
    )
    sample: Sample = None


class MixtureSettings(OutlierSettings):
    components: int | None = Field(None, ge=1, le=1000, description="Gaussians to fit. Default: by BIC.")
    covariance: Covariance = Field("full", description="The shape of each component.")
    sample: Sample = None


class Detector(Protocol):
    """Each has `fit(points, extents, settings) -> Detected` too."""

    def score(
        self, model: Mapping[str, np.ndarray], points: np.ndarray, settings: Settings
    ) -> np.ndarray: ...


METHODS = Methods[Detector](
    {
        "neighbours": Method(NeighbourSettings, "x2vec.analysis.outliers.neighbours", ("score",)),
        "kde": Method(DensitySettings, "x2vec.analysis.outliers.kde", ("score",)),
        "gmm": Method(MixtureSettings, "x2vec.analysis.outliers.gmm", ("score",)),
        # It scores inputs, and not points, so it has no model of its own.
        "reconstruction": Method(OutlierSettings, "x2vec.analysis.outliers.detection"),
    }
)
