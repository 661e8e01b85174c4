"""What a prediction learns from: a column's known values, and vectors that do not give them away."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.api.kinds import features as shared
from x2vec.api.kinds import tables
from x2vec.api.kinds.features import Inputs
from x2vec.compute.arrow import contiguous, from_numpy
from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError, quoted
from x2vec.data.features.encoding import Encoding, levels_of
from x2vec.data.tables.read import read_table
from x2vec.embedding import pca
from x2vec.embedding.settings import PcaSettings
from x2vec.space.loaded import Loaded

_FEW_VALUES = 20  # whole numbers with no more values than this are categories
_CATEGORY_NAME = re.compile(
    r"(?i)(.*[ _.-])?(id|label|class|category|type|group|cluster|subject|person|code|folder)"
)


class Target(NamedTuple):
    known: np.ndarray  # (keys,) bool
    values: np.ndarray  # (keys,) float64 numbers, or int64 places in `levels`
    levels: pa.Array | None


class Sight(NamedTuple):
    """The points by which the keys are compared, and the way from new inputs to such points."""

    points: np.ndarray
    usable: np.ndarray | bool  # which keys have a point
    of_new: Callable[[Any, Any, Mapping[str, Any]], Inputs]


def target(loaded: Loaded, name: str, values: str | None) -> Target:
    """Gaps and spellings are read as training reads them."""
    column = shared.own_table(loaded, [name]).column(name)
    if column.is_time and values != "categories":
        raise UsageError(f"{quoted(name)} holds dates, which are not predicted. Use a column of numbers.")
    numeric = not column.is_text and column.cells.type != pa.bool_() and not column.is_time
    if values is None and numeric and name not in loaded.manifest.settings.get("categorical", ()):
        numbers = column.numbers()
        distinct = np.unique(numbers := numbers[~np.isnan(numbers)])
        few = len(distinct) <= min(_FEW_VALUES, max(len(numbers) // 2, 2))
        values = "numbers" if (distinct % 1).any() or not (few or _CATEGORY_NAME.fullmatch(name)) else None
    if values == "numbers":
        numbers = column.numbers()
        return Target(~np.isnan(numbers), numbers, None)
    codes, spellings = levels_of(column)
    firsts = np.unique(codes, return_index=True)[1]
    known = codes != (spellings.index("") if "" in spellings else -1)
    if 10 * len(spellings) > 9 * known.sum() > 180:
        raise DataError(f"{quoted(name)} has another value for nearly every key, so none predicts another.")
    return Target(known, codes.astype(np.int64), contiguous(column.cells.take(from_numpy(firsts))))


def went_into_vectors(loaded: Loaded, name: str) -> bool:
    used = loaded.manifest.settings["columns"] if loaded.manifest.kind == "series" else []
    if loaded.manifest.kind == "table" and shared.has_features(loaded):
        used = tables.encoding(loaded).columns
    return name.lower() in {each.lower() for each in used}


def stored_vectors(loaded: Loaded) -> Sight:
    def of_new(sources: Any, vectors: Any, options: Mapping[str, Any]) -> Inputs:
        found = shared.new_inputs(loaded, sources, vectors, options)
        return found._replace(vectors=loaded.metric.prepare(found.vectors))

    return Sight(loaded.metric.prepare(loaded.vectors), True, of_new)


def without_column(loaded: Loaded, name: str) -> Sight:
    """The principal components of a table's other features. Vectors that hold the answer would score well on
    the keys that have it, and mislead for those that do not."""
    encoding = Encoding(
        [part for part in tables.encoding(loaded).parts if part.column.lower() != name.lower()]
    )
    if not encoding.parts:
        raise DataError(
            f"The vectors of {loaded.name} are made of {quoted(name)} alone: nothing else predicts it."
        )
    features, usable = shared.own_features(loaded, encoding)
    dim = min(max(loaded.manifest.dim, pca.DEFAULT_DIM), *features.shape)
    with progress.silent():  # the rank of these features is nothing that the user asked about
        embedding = pca.fit(features, PcaSettings.parse({"dim": dim}))

    def of_new(sources: Any, vectors: Any, options: Mapping[str, Any]) -> Inputs:
        if vectors is not None:
            raise UsageError(f"{quoted(name)} went into these vectors. Give the new rows themselves.")
        table = read_table(sources, tables.reading(loaded, options))
        keys, labels = tables.names_of(loaded, table)
        return Inputs(keys, pca.embed(embedding.model, encoding.apply(table)), labels)

    return Sight(embedding.vectors, usable, of_new)
