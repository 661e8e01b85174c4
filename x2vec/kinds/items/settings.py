"""The options of evaluating recommendations."""

from pydantic import Field

from x2vec.core.settings import Settings


class ItemEvaluationSettings(Settings):
    k: int = Field(10, ge=1, le=1000, description="How many suggestions each test query gets.")
