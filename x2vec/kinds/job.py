"""What a kind's `train` is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts
from x2vec.core.methods import Method
from x2vec.core.settings import Settings
from x2vec.core.types import Source
from x2vec.data.tables.attributes import InputTypes
from x2vec.embedding.result import Embedding
from x2vec.embedding.rotation import rotate_onto
from x2vec.embedding.settings import MethodSettings
from x2vec.space.loaded import Loaded
from x2vec.space.trained import Trained
from x2vec.storage.folder import SpaceFolder

Reading = TypeVar("Reading", bound=Settings, covariant=True)
Fitting = TypeVar("Fitting", bound=MethodSettings, covariant=True)


@dataclass(frozen=True)
class Job(Generic[Reading, Fitting]):
    sources: Source
    reading: Reading  # the reader's settings
    method_name: str
    method: Method[object]
    settings: Fitting  # the method's
    folder: SpaceFolder
    previous: Loaded | None = None  # the version that this one will replace, if that is of the same kind
    types: InputTypes = field(default_factory=InputTypes)  # that the input's columns are to keep

    def fit(self, data: object, *more: object) -> Embedding:
        return self.method.fit(data, self.settings, *more)

    def stored_settings(self, resolved: Mapping[str, object]) -> dict[str, object]:
        """Every option as it was used, in one flat mapping."""
        return {**self.reading.model_dump(mode="json"), **self.settings.model_dump(mode="json"), **resolved}

    def aligned(self, embedding: Embedding, keys: Sequence[str]) -> Embedding:
        """Rotated onto the previous version, so that vectors used downstream stay comparable."""
        if self.previous is None or self.previous.manifest.dim != embedding.vectors.shape[1]:
            return embedding
        old_rows = self.previous.rows_of_keys(keys)
        if not len(shared := np.flatnonzero(old_rows >= 0)):
            return embedding
        return rotate_onto(embedding, shared, self.previous.searcher.vectors(old_rows[shared]))


class Tuner(NamedTuple):
    """For one input, which has been read once. Each takes the job with other settings."""

    score: Callable[[Job], float | None]  # on held-out data; None if there is too little
    train: Callable[[Job], Trained]


def rare_table(rare: Mapping[str, int]) -> pa.Table:
    counts = np.fromiter(rare.values(), np.int64, len(rare))
    return pa.table([from_texts(list(rare)), pa.array(counts)], ["key", "count"])
