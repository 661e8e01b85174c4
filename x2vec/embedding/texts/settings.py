"""The options of document vectors. Light: `--help` loads this module."""

from typing import Self

from pydantic import Field, model_validator

from x2vec.core.options import flag
from x2vec.embedding.predictive.settings import Word2VecSettings
from x2vec.embedding.settings import Dim, LearningRate, MethodSettings, Window


class TfidfSettings(MethodSettings):
    dim: Dim = 100
    min_count: int | None = Field(
        None,
        ge=1,
        description="Leave out words that occur fewer times. Default: 1, 2 or 5, by the text's size.",
    )


class AverageSettings(TfidfSettings, Word2VecSettings):  # type: ignore[misc]  # min_count may be None
    words: str | None = Field(
        None, description="Take word vectors from this space, instead of training them."
    )
    window: Window = Field(15, description="Words of context to each side, in a shuffled document.")
    learning_rate: LearningRate = 0.1

    @model_validator(mode="after")
    def _all_used(self) -> Self:
        unused = self.model_fields_set - {"words", *MethodSettings.model_fields}
        if self.words is not None and unused:
            raise ValueError(
                f"{flag(min(unused))} is for training word vectors, and --words has them already"
            )
        return self
