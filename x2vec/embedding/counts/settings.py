"""The options of factorising counts. Light: `--help` loads this module."""

from typing import Literal

from pydantic import Field

from x2vec.embedding.settings import ItemSettings, Memory, SequenceSettings, Window


class SvdSettings(SequenceSettings):
    window: Window = 5
    weighting: Literal["ppmi", "log", "raw"] = Field(
        "ppmi", description="What is factorised: positive mutual information, log(1 + count), or counts."
    )
    smoothing: float = Field(0.75, gt=0, le=1, description="Power of the context counts in PPMI.")
    power: float = Field(0.5, ge=0, le=1, description="Vectors are scaled by singular values to this power.")
    memory: Memory = None


class ItemSvdSettings(ItemSettings, SvdSettings):
    matrix: Literal["pairs", "baskets", "users"] = Field(
        "pairs",
        description="What is factorised: counts of pairs, or which basket or customer has which item.",
    )
