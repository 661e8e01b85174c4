"""The options of each method. Light: `--help` loads this module."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from x2vec.core import durations
from x2vec.core.limits import MAX_DIM
from x2vec.core.settings import Settings
from x2vec.core.sizes import size_in_bytes

Dim = Annotated[int, Field(ge=1, le=MAX_DIM, description="Length of the vectors.")]
Window = Annotated[int, Field(ge=1, le=10_000, description="How far to each side a key's neighbours reach.")]
Threads = Annotated[
    int | None, Field(ge=1, le=1024, description="Threads to use. Default: all usable cores.")
]
LearningRate = Annotated[float, Field(gt=0, description="First step size; it falls linearly to near zero.")]


def _size(memory: str | None) -> str | None:
    if memory is not None:
        size_in_bytes(memory)
    return memory


Memory = Annotated[
    str | None,
    AfterValidator(_size),
    Field(description="Working memory, such as 2GB; the rest goes to disk. Default: 1/4 of what is free."),
]


class MethodSettings(Settings):
    seed: int = Field(
        0, ge=0, description="Seed of all random choices. One thread and a seed repeat exactly."
    )
    threads: Threads = None


class Limits(Settings):
    """What a run may use of its machine."""

    threads: Threads = None
    memory: Memory = None


class SequenceSettings(MethodSettings):
    dim: Dim = 100
    min_count: int = Field(5, ge=1, description="Leave out keys that occur fewer times.")


class Word2VecSettings(SequenceSettings):
    window: Window = 5
    negative: int = Field(5, ge=1, le=1000, description="Noise keys that each example is set against.")
    epochs: int | None = Field(None, ge=1, description="Passes over the data. Default: more for less data.")
    subsample: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Thin out keys more frequent than this share; 0 keeps all. Default: lower for more data.",
    )
    learning_rate: LearningRate = 0.05
    noise_exponent: float = Field(
        0.75, ge=-2, le=2, description="Noise keys are drawn in proportion to their count to this power."
    )


class SvdSettings(SequenceSettings):
    window: Window = 5
    weighting: Literal["ppmi", "log", "raw"] = Field(
        "ppmi", description="What is factorised: positive mutual information, log(1 + count), or counts."
    )
    smoothing: float = Field(0.75, gt=0, le=1, description="Power of the context counts in PPMI.")
    power: float = Field(0.5, ge=0, le=1, description="Vectors are scaled by singular values to this power.")
    memory: Memory = None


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


class TuneSettings(Settings):
    budget: str = Field(
        "5m", description="How long to search: 90s, 5m, 1h. Training the winner comes on top."
    )
    trials: int = Field(200, ge=1, description="Stop after this many trials, even with time left.")
    benchmark: Path | None = Field(
        None, description="For words: score on this file of analogies or word pairs, not on held-out text."
    )

    @field_validator("budget")
    @classmethod
    def _duration(cls, budget: str) -> str:
        durations.seconds(budget)
        return budget


class UpdateSettings(MethodSettings):
    epochs: int | None = Field(None, ge=1, description="Passes over the data. Default: much as in training.")
    learning_rate: float | None = Field(
        None,
        gt=0,
        description="First step size. Default: as in training; for words, less for little new text.",
    )
