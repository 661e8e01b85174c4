"""The methods that predict a column, and their options. Light: `--help` loads this module."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, Protocol, Self

from pydantic import Field, model_validator

from x2vec.core.methods import Method, Methods
from x2vec.embedding.settings import MethodSettings

if TYPE_CHECKING:
    from x2vec.analysis.prediction.validation import Labelled, Trials


class PredictSettings(MethodSettings):
    column: str = Field(description="The column to fill in.")
    where: str | None = Field(None, description="Predict the keys that pass this filter, from the others.")
    values: Literal["categories", "numbers"] | None = Field(
        None, description="What the column holds. Default: by its values and its name."
    )


class NeighbourSettings(PredictSettings):
    neighbours: int | None = Field(
        None, ge=1, le=200, description="Neighbours to ask. Default: by validation."
    )
    weights: Literal["votes", "parzen"] | None = Field(
        None, description="Equal votes, or a Gaussian of the distance. Default: by validation."
    )
    bandwidth: float | None = Field(
        None, ge=1e-60, description="The width of that Gaussian. Default: by validation."
    )

    @model_validator(mode="after")
    def _used(self) -> Self:
        if self.weights == "votes" and self.bandwidth is not None:
            raise ValueError("--weights votes does not use --bandwidth")
        return self


class LinearSettings(PredictSettings):
    penalty: float | None = Field(None, gt=0, description="On the squared weights. Default: by validation.")


class Learner(Protocol):
    """Each has `fit(data, choice, settings) -> Predictor` too."""

    def trials(self, data: Labelled, settings: PredictSettings) -> Trials: ...


METHODS = Methods[Learner](
    {
        "neighbours": Method(NeighbourSettings, "x2vec.analysis.prediction.neighbours"),
        "ridge": Method(LinearSettings, "x2vec.analysis.prediction.ridge"),
        "logistic": Method(LinearSettings, "x2vec.analysis.prediction.logistic"),
    }
)
