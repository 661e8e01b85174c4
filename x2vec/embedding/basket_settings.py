"""The options of the methods for items, and the constants that their training and queries share."""

from typing import Annotated, Literal

from pydantic import Field

from x2vec.embedding.settings import (
    Dim,
    LearningRate,
    Memory,
    SequenceSettings,
    SvdSettings,
    Word2VecSettings,
)

CONTEXT = 16  # the most items that an example's context holds
CONTEXT_POWER = 0.75  # a context of m items is their sum times m ** -0.75: more items, more certainty
SESSION_DECAY = 0.8  # an item's weight in a session, against the one after it

Mix = Annotated[
    bool,
    Field(
        description="Sharpen recommendations with item-to-item links and a mix fitted on held-out sales. "
        "Default: on for basket."
    ),
]


class BasketSettings(SequenceSettings):
    mix: Mix = True
    dim: Dim = 96
    negative: int = Field(24, ge=1, le=1000, description="Noise keys that each example is set against.")
    epochs: int | None = Field(None, ge=1, description="Passes over the data. Default: more for less data.")
    learning_rate: LearningRate = 0.1
    noise_exponent: float = Field(
        0.5, ge=-2, le=2, description="Noise keys are drawn in proportion to their count to this power."
    )
    regularization: float = Field(
        0.2, ge=0, le=10, description="How strongly vectors are drawn to zero, those of rare items most."
    )
    memory: Memory = None


class ItemSkipgramSettings(Word2VecSettings):
    mix: Mix = False
    memory: Memory = None


class ItemSvdSettings(SvdSettings):
    mix: Mix = False
    matrix: Literal["pairs", "baskets", "users"] = Field(
        "pairs",
        description="What is factorised: counts of pairs, or which basket or customer has which item.",
    )
