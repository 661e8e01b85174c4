"""The methods that make a map, and their options. Light: `--help` loads this module."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from x2vec.analysis.methods import parse_method
from x2vec.core.errors import UsageError
from x2vec.core.lazy import load
from x2vec.core.settings import flag
from x2vec.embedding.registry import METHODS, Method
from x2vec.embedding.settings import MethodSettings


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


# The first is the default. Every method for tables also makes a map, at a dim of 2.
MAP_METHODS = {
    "tsne": Method("analysis.maps.settings:TsneSettings", "analysis.maps.tsne:fit"),
    **METHODS["table"],
}
# Options of the methods for tables that mean nothing for a map.
TABLE_ONLY = ("dim", "variance", "dissimilarities", "weights")


def map_settings(method: str, options: Mapping[str, Any]) -> Any:
    """The settings of `method`. An option that it does not use is an error."""
    for name in TABLE_ONLY:
        if options.get(name) is not None:
            raise UsageError(f"A map does not use {flag(name)}. It is for `train table`.")
    models = {name: load(entry.settings) for name, entry in MAP_METHODS.items()}
    return parse_method(models, method, {**options, "dim": None if method == "tsne" else 2})
