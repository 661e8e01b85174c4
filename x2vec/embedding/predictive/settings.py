"""The options of the methods that use negative sampling. Light: `--help` loads this module."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from x2vec.embedding.settings import (
    Dim,
    ItemSettings,
    LearningRate,
    MethodSettings,
    SequenceSettings,
    Window,
)

Negative = Annotated[int, Field(ge=1, le=1000, description="Negative samples for each example.")]
NoiseExponent = Annotated[
    float, Field(ge=-2, le=2, description="Negative samples are drawn by their count to this power.")
]
Epochs = Annotated[int | None, Field(ge=1, description="Passes over the data. Default: more for less data.")]


class Word2VecSettings(SequenceSettings):
    window: Window = 5
    negative: Negative = 5
    epochs: Epochs = None
    subsample: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Thin out keys more frequent than this share; 0 keeps all. Default: lower for more data.",
    )
    learning_rate: LearningRate = 0.05
    noise_exponent: NoiseExponent = 0.75


class SubwordSettings(Word2VecSettings):
    min_ngram: int = Field(3, ge=1, le=3, description="The fewest characters in a piece of a word.")
    max_ngram: int = Field(6, ge=1, le=12, description="The most characters in a piece of a word.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min_ngram > self.max_ngram:
            raise ValueError("--min-ngram cannot be above --max-ngram")
        return self


class BasketSettings(ItemSettings):
    mix: bool = Field(True, description=ItemSettings.model_fields["mix"].description)
    dim: Dim = 96
    negative: Negative = 24
    epochs: Epochs = None
    learning_rate: LearningRate = 0.1
    noise_exponent: NoiseExponent = 0.5
    regularization: float = Field(
        0.2, ge=0, le=10, description="How strongly vectors are drawn to zero, those of rare items most."
    )


class ItemSkipgramSettings(ItemSettings, Word2VecSettings):
    pass


class DeepWalkSettings(MethodSettings):
    dim: Dim = 128
    walks: int = Field(10, ge=1, le=100_000, description="Walks that start from each node.")
    walk_length: int = Field(80, ge=2, le=100_000, description="Nodes in a walk.")
    window: Window = 10
    negative: Negative = 5
    epochs: int | None = Field(
        None, ge=1, description="Passes over the walks. Default: more for small graphs."
    )
    subsample: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Thin out nodes that take more than this share of steps; 0 keeps all. Default: 0.001, or "
        "more where walks are short.",
    )
    learning_rate: LearningRate = 0.025


class Node2VecSettings(DeepWalkSettings):
    p: float = Field(1.0, ge=1e-6, le=1e6, description="A step straight back is 1/p times as likely.")
    q: float = Field(
        1.0,
        ge=1e-6,
        le=1e6,
        description="A step away from the last node's neighbours is 1/q times as likely.",
    )
