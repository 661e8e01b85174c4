"""The options of PCA, manifold learning and the autoencoder. Light: `--help` loads this module."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from x2vec.embedding.settings import Dim, Memory, MethodSettings

Landmarks = Annotated[
    int | None, Field(ge=3, description="Solve for this many rows, and place the others from them.")
]
Neighbours = Annotated[int, Field(ge=2, le=500, description="Nearest rows that each row is joined to.")]


class PcaSettings(MethodSettings):
    dim: Dim | None = Field(None, description="Length of the vectors.")
    variance: float | None = Field(
        None, gt=0, le=1, description="Instead of --dim: keep the components that explain this share."
    )
    memory: Memory = None

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if self.dim is not None and self.variance is not None:
            raise ValueError("Give --dim or --variance, not both")
        return self


class KernelPcaSettings(MethodSettings):
    dim: Dim | None = Field(None, description="Length of the vectors.")
    kernel: Literal["rbf", "polynomial", "linear"] = Field(
        "rbf", description="exp(-gamma |x - y|^2), (gamma x.y + 1)^degree, or x.y."
    )
    gamma: float | None = Field(
        None, gt=0, description="The kernel's scale. Default: from the data's spread."
    )
    degree: int = Field(3, ge=1, le=10, description="The power of the polynomial kernel.")
    landmarks: Landmarks = None

    @model_validator(mode="after")
    def _used(self) -> Self:
        if "degree" in self.model_fields_set and self.kernel != "polynomial":
            raise ValueError("--degree is for --kernel polynomial")
        if self.gamma is not None and self.kernel == "linear":
            raise ValueError("--kernel linear does not use --gamma")
        return self


class IsomapSettings(MethodSettings):
    dim: Dim = 2
    neighbours: Neighbours = 10
    landmarks: Landmarks = None


class LleSettings(MethodSettings):
    dim: Dim = 2
    neighbours: Neighbours = 10
    modified: bool = Field(
        True, description="Keep several sets of weights for each row, which distorts less."
    )
    landmarks: Landmarks = None


class MdsSettings(MethodSettings):
    dim: Dim = 2
    scaling: Literal["metric", "classical", "non-metric"] = Field(
        "metric", description="What is matched: the distances, their centred squares, or only their order."
    )
    dissimilarities: bool = Field(
        False, description="The table is a square matrix of dissimilarities, blank where one is unknown."
    )
    weights: Path | Any = Field(  # or a table in memory, which is why it is not stored with the settings
        None, exclude=True, description="A square table that says how much each pair of rows counts."
    )
    iterations: int = Field(300, ge=1, le=100_000, description="Steps of the optimiser.")
    landmarks: Landmarks = None

    @model_validator(mode="after")
    def _used(self) -> Self:
        if self.scaling == "classical" and (
            self.weights is not None or "iterations" in self.model_fields_set
        ):
            raise ValueError("--scaling classical takes neither --weights nor --iterations")
        return self


class AutoencoderSettings(MethodSettings):
    dim: Dim | None = Field(None, description="Length of the vectors.")
    variational: bool = Field(False, description="Keep the vectors close to a standard normal distribution.")
    hidden: int | None = Field(
        None, ge=1, le=4096, description="Units in each hidden layer. Default: 64 to 256, by the features."
    )
    layers: int = Field(2, ge=1, le=8, description="Hidden layers of the encoder, and of the decoder.")
    epochs: int | None = Field(None, ge=1, description="Passes over the rows. Default: more for fewer rows.")
    learning_rate: float = Field(
        0.003, gt=0, le=1, description="Largest step size; it falls linearly to zero."
    )
