"""What a prediction learns from: a column's known values, and vectors that do not give them away."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import contiguous
from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError, quoted
from x2vec.core.types import RowBlocks
from x2vec.data.features.encoding import Encoding, levels_of
from x2vec.embedding.features import pca
from x2vec.embedding.features.settings import PcaSettings
from x2vec.kinds.features.tables import TableModel, own_table
from x2vec.space.loaded import Loaded

_FEW_VALUES = 20  # whole numbers with no more values than this are categories
_CATEGORY_NAME = re.compile(
    r"(?i)(.*[ _.-])?(id|label|class|category|type|group|cluster|subject|person|code|folder)"
)


class Target(NamedTuple):
    known: np.ndarray  # (keys,) bool
    values: np.ndarray  # (keys,) float64 numbers, or int64 places in `levels`
    levels: pa.Array | None


def target(loaded: Loaded, name: str, values: str | None) -> Target:
    """Missing values and spellings are read as training reads them."""
    column = own_table(loaded, [name]).column(name)
    if column.is_time and values != "categories":
        raise UsageError(f"{quoted(name)} holds dates, which are not predicted. Use a column of numbers.")
    numeric = not column.is_text and column.cells.type != pa.bool_() and not column.is_time
    if values is None and numeric and name not in loaded.manifest.settings.get("categorical", ()):
        numbers = column.numbers()
        numbers = numbers[~np.isnan(numbers)]
        distinct = np.unique(numbers)
        are_few = len(distinct) <= min(_FEW_VALUES, max(len(numbers) // 2, 2))
        are_codes = not (distinct % 1).any() and (are_few or _CATEGORY_NAME.fullmatch(name))
        values = None if are_codes else "numbers"
    if values == "numbers":
        numbers = column.numbers()
        return Target(~np.isnan(numbers), numbers, None)
    codes, spellings = levels_of(column)
    firsts = np.unique(codes, return_index=True)[1]
    known = codes != (spellings.index("") if "" in spellings else -1)
    has_many_keys, is_nearly_unique = known.sum() > _FEW_VALUES, len(spellings) > 0.9 * known.sum()
    if has_many_keys and is_nearly_unique:
        raise DataError(f"{quoted(name)} has another value for nearly every key, so none predicts another.")
    return Target(known, codes.astype(np.int64), contiguous(column.cells.take(firsts)))


class WithoutColumn(TableModel):
    """The principal components of a table's other features. Vectors that hold the answer would score well on
    the keys that have it, and mislead for those that do not."""

    def __init__(self, loaded: Loaded, name: str) -> None:
        super().__init__(loaded)
        self.encoding = Encoding(
            [part for part in self.encoding.parts if part.column.lower() != name.lower()]
        )
        if not self.encoding.parts:
            raise DataError(
                f"The vectors of {loaded.name} are made of {quoted(name)} alone: nothing else predicts it."
            )
        features, self.has_features = self.own_features()
        dim = min(max(loaded.manifest.dim, pca.DEFAULT_DIM), *features.shape)
        with progress.silent():  # the rank of these features is nothing that the user asked about
            self.embedding = pca.fit(features, PcaSettings.parse({"dim": dim}))

    def vectors_of(self, features: RowBlocks) -> np.ndarray:
        return pca.embed(self.embedding.model, features)
