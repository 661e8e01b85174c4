"""The methods that predict a column, and their options. Light: `--help` loads this module."""

from typing import Literal, Self

from pydantic import Field, model_validator

from x2vec.embedding.settings import MethodSettings


class PredictSettings(MethodSettings):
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


# Each is a module here, with a `Method`: see `validation`.
METHODS: dict[str, type[PredictSettings]] = {
    "neighbours": NeighbourSettings,
    "ridge": LinearSettings,
    "logistic": LinearSettings,
}
