"""The options of evaluating word vectors."""

from typing import Literal

from pydantic import Field

from x2vec.data.settings import SourceSettings


class WordEvaluationSettings(SourceSettings):
    vocabulary: int = Field(
        30_000, ge=4, description="Analogies use only this many of the first (most frequent) keys."
    )
    rule: Literal["add", "mul"] = Field("add", description="Solve analogies by 3CosAdd or by 3CosMul.")
