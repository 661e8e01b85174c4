"""The methods that make a map, and their options. Light: `--help` loads this module."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from pydantic import Field

from x2vec.core.errors import UsageError
from x2vec.core.methods import Method, Methods
from x2vec.embedding.registry import TABLE_METHODS, FeatureMethod
from x2vec.embedding.settings import MethodSettings

if TYPE_CHECKING:
    import numpy as np


class TsneSettings(MethodSettings):
    perplexity: float = Field(
        30,
        ge=1,
        le=1000,
        description="About how many neighbours each key keeps close; less in a small space.",
    )
    iterations: int = Field(750, ge=3, le=100_000, description="Steps of the optimiser.")
    exaggeration: float = Field(
        1, ge=1, le=12, description="Above 1, clusters are tighter and further apart."
    )


class MapMethod(FeatureMethod, Protocol):
    """One that has no model to `embed` with can `place` new points beside the others."""

    def place(self, features: np.ndarray, points: np.ndarray, new: np.ndarray) -> np.ndarray: ...


# Every method for tables also makes a map, at a dim of 2.
METHODS = Methods[MapMethod](
    {"tsne": Method(TsneSettings, "x2vec.analysis.maps.tsne", ("place",))}
    | {name: Method(method.settings, method.module) for name, method in TABLE_METHODS.items()},
    unused=("dim", "variance", "dissimilarities", "weights"),
)


def is_page(path: Path, show: Sequence[str], has_picture_options: bool) -> bool:
    """Whether a map goes to a page rather than a picture. Each refuses the options of the other."""
    to_page = path.suffix.lower() == ".html"
    if to_page and has_picture_options:
        raise UsageError("--labels and --place are for a .png, .svg or .pdf. A page names keys as one zooms.")
    if show and not to_page:
        raise UsageError("--show is for an .html page. A picture shows one column, with --color.")
    return to_page
