"""The options that methods share. Light: `--help` loads this module."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from x2vec.core import durations
from x2vec.core.limits import MAX_DIM
from x2vec.core.settings import Settings
from x2vec.core.sizes import size_in_bytes

Dim = Annotated[int, Field(ge=1, le=MAX_DIM, description="Length of the vectors.")]
Window = Annotated[int, Field(ge=1, le=10_000, description="How many keys to each side are its context.")]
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


class ItemSettings(SequenceSettings):
    mix: bool = Field(
        False,
        description="Sharpen recommendations with item-item weights and a re-ranker fitted on held-out "
        "sales. Default: on for basket.",
    )
    memory: Memory = None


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
