"""The options of document vectors. Light: `--help` loads this module."""

from typing import Self

from pydantic import Field, model_validator

from x2vec.core.settings import flag
from x2vec.embedding.settings import Dim, LearningRate, MethodSettings, Window


class TfidfSettings(MethodSettings):
    dim: Dim = 100
    min_count: int | None = Field(
        None,
        ge=1,
        description="Leave out words that occur fewer times. Default: 1, 2 or 5, by the text's size.",
    )


class AverageSettings(TfidfSettings):
    words: str | None = Field(
        None, description="Take word vectors from this space, instead of training them."
    )
    window: Window = Field(15, description="How many of a document's words a word is set beside, at most.")
    negative: int = Field(5, ge=1, le=1000, description="Noise keys that each example is set against.")
    epochs: int | None = Field(None, ge=1, description="Passes over the data. Default: more for less data.")
    subsample: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Thin out words more frequent than this share. Default: lower for more data.",
    )
    learning_rate: LearningRate = 0.08

    @model_validator(mode="after")
    def _all_used(self) -> Self:
        unused = self.model_fields_set - {"words", *MethodSettings.model_fields}
        if self.words is not None and unused:
            raise ValueError(
                f"{flag(min(unused))} is for training word vectors, and --words has them already"
            )
        return self
