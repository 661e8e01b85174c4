"""The methods that make a map, and their options. Light: `--help` loads this module."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from x2vec.core.errors import UsageError, listed, quoted
from x2vec.core.lazy import load
from x2vec.core.settings import flag, split_options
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
    if method not in MAP_METHODS:
        raise UsageError(f"--method cannot be {quoted(method)} for a map. Choose from {listed(MAP_METHODS)}.")
    models = {name: load(entry.settings) for name, entry in MAP_METHODS.items()}
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        if name in TABLE_ONLY:
            raise UsageError(f"A map does not use {flag(name)}. It is for `train table`.")
        users = [other for other, model in models.items() if name in model.model_fields]
        if users and method not in users:
            raise UsageError(f"--method {method} does not use {flag(name)}. It is for {listed(users)}.")
    return split_options(
        given | ({"dim": 2} if "dim" in models[method].model_fields else {}), models[method]
    )[0]
