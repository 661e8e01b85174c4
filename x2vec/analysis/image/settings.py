"""The options for one image. Light: `--help` loads this module."""

from pydantic import Field

from x2vec.core.settings import Settings
from x2vec.embedding.settings import MethodSettings


class RankSettings(Settings):
    rank: int = Field(20, ge=1, description="Singular values to keep, in each channel.")


class SegmentSettings(MethodSettings):
    k: int = Field(4, ge=2, le=200, description="How many regions.")
    sigma: float = Field(
        0.15,
        ge=0,
        le=100,
        description="The change of colour that is an edge, as a share of the image's spread.",
    )
    pixels: int = Field(10_000, ge=16, le=250_000, description="Cluster a copy of at most this many pixels.")
