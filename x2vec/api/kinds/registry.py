"""The kinds of data that can be trained on. Light: `--help` loads this module."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from x2vec.core.errors import UsageError, listed, quoted
from x2vec.core.lazy import load


class Kind(NamedTuple):
    """`module` has `train(job) -> Trained`, and whichever of `update`, `embed`, `recommend`, `evaluate`
    and `scorer` the kind supports. Queries import it, so it must import the training stack lazily."""

    module: str
    readers: tuple[str, ...]  # the `Settings` classes of its input
    summary: str


KINDS = {
    "words": Kind("api.kinds.words", ("data.text.settings:TextSettings",), "Learn word vectors from text."),
    "items": Kind(
        "api.kinds.items",
        ("data.events.settings:EventSettings", "data.tables.settings:TableSettings"),
        "Learn product vectors and recommendations from baskets or sessions.",
    ),
    "table": Kind(
        "api.kinds.tables",
        ("data.features.settings:FeatureSettings",),
        "Learn a vector for each row of a table.",
    ),
    "documents": Kind(
        "api.kinds.documents",
        ("data.documents.settings:DocumentSettings",),
        "Learn a vector for each line, row or file of text.",
    ),
    "graph": Kind(
        "api.kinds.graph",
        ("data.graphs.settings:GraphSettings",),
        "Learn a vector for each node of an edge list.",
    ),
    "images": Kind(
        "api.kinds.images", ("data.images.settings:ImageSettings",), "Learn a vector for each image."
    ),
    "series": Kind(
        "api.kinds.series",
        ("data.series.settings:SeriesSettings",),
        "Learn a vector for each sliding window of a time series.",
    ),
}


def ability(kind: str, name: str, space: str) -> Callable[..., Any]:
    """The function `name` of a kind's module, or an error that says which kinds have one."""
    if kind in KINDS and hasattr(module := load(KINDS[kind].module), name):
        return getattr(module, name)
    able = [other for other, entry in KINDS.items() if hasattr(load(entry.module), name)]
    raise UsageError(
        f"{name} works on spaces trained on {listed(able)}; {space} is of the kind {quoted(kind)}."
    )


def parse_training(kind: str, method: str, options: Mapping[str, Any]) -> list[Any]:
    """The settings of each of the kind's readers, and last the method's."""
    from x2vec.core.settings import flag, split_options
    from x2vec.embedding.registry import METHODS

    models = [load(name) for name in (*KINDS[kind].readers, METHODS[kind][method].settings)]
    foreign = options.keys() - {name for model in models for name in model.model_fields}
    for name in sorted(foreign):
        if users := [m for m, entry in METHODS[kind].items() if name in load(entry.settings).model_fields]:
            if options[name] is not None:
                raise UsageError(f"--method {method} does not use {flag(name)}. It is for {listed(users)}.")
            options = {other: value for other, value in options.items() if other != name}
    return split_options(options, *models)
