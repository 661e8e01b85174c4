"""The options for one image. Light: `--help` loads this module."""

from typing import Annotated, Literal

from pydantic import Field

from x2vec.core.settings import Settings
from x2vec.embedding.settings import MethodSettings


class RankSettings(Settings):
    rank: int = Field(20, ge=1, description="Singular values to keep, in each channel.")


class SegmentSettings(MethodSettings):
    k: Annotated[int, Field(ge=1, le=200)] | Literal["auto"] = Field(
        "auto", description="How many regions, or auto to choose."
    )
    compactness: float = Field(
        5,
        ge=0,
        le=1e6,
        description="How much place counts against colour. At 0, a region is a range of colours.",
    )
    pixels: int = Field(10_000, ge=16, le=250_000, description="Cluster a copy of at most this many pixels.")
