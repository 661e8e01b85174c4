"""The options of an index."""

from typing import Literal

from pydantic import Field

from x2vec.core.settings import Settings


class IndexSettings(Settings):
    kind: Literal["auto", "flat", "ivf", "lsh", "hnsw", "kdtree"] = Field(
        "auto", description="auto is exact for a small space, and otherwise IVF."
    )
    recall: float = Field(
        0.99, ge=0.1, le=1, description="Share of the true 10 nearest keys that a search finds."
    )
