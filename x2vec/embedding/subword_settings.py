"""The options of subword vectors. Light: `--help` loads this module."""

from typing import Self

from pydantic import Field, model_validator

from x2vec.embedding.settings import Word2VecSettings


class SubwordSettings(Word2VecSettings):
    min_ngram: int = Field(3, ge=1, le=3, description="The fewest characters in a piece of a word.")
    max_ngram: int = Field(6, ge=1, le=12, description="The most characters in a piece of a word.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min_ngram > self.max_ngram:
            raise ValueError("--min-ngram cannot be above --max-ngram")
        return self
