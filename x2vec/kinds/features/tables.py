"""The model of a table, whose columns the store keeps."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import to_numpy
from x2vec.compute.blas import blas_threads
from x2vec.compute.threads import in_threads, spans
from x2vec.core.types import Given, RowBlocks, Source
from x2vec.data.features.encoding import Encoding
from x2vec.data.features.matrix import naming_columns
from x2vec.data.series.arriving import Arrivals
from x2vec.data.tables.batch import typed_batch
from x2vec.data.tables.keys import row_keys
from x2vec.data.tables.read import join_batches, read_table
from x2vec.data.tables.settings import TableSettings
from x2vec.data.tables.table import Table
from x2vec.kinds.features.model import Arriving, FeatureModel, reading, stored_json
from x2vec.kinds.inputs import Inputs
from x2vec.space.loaded import Loaded

_CACHED_CELLS = 1 << 17


def own_table(loaded: Loaded, columns: Sequence[str]) -> Table:
    """Stored columns of the live keys, to be read as a file's would be."""
    settings = TableSettings.parse({"missing": loaded.manifest.settings.get("missing", ())})
    return join_batches([typed_batch(loaded.version.table(list(columns)), loaded.name)], settings)


class TableModel(FeatureModel):
    can_watch = True

    def __init__(self, loaded: Loaded) -> None:
        super().__init__(loaded)
        self.encoding = Encoding.from_json(stored_json(loaded, "encoding"))

    @property
    def columns(self) -> Sequence[str]:
        return self.encoding.columns

    def read(self, sources: Source, options: Given) -> Inputs:
        return self._inputs(read_table(sources, reading(self.loaded, options)))

    def _inputs(self, table: Table) -> Inputs:
        """They are named by the training's columns if they have them, or else by row numbers."""
        features = self.encoding.apply(table)
        key, label = naming_columns(table, self.loaded.manifest.settings)
        return Inputs(
            row_keys(table, key), self.vectors_of(features), table.text(label) if label else None, features
        )

    def arriving(self, stream: BinaryIO, options: Given) -> Arriving:
        names = [name for use in ("key", "label") if (name := self.loaded.manifest.settings[use])]
        arrivals = Arrivals(stream, reading(self.loaded, options), self.encoding.columns, names)
        return Arriving(arrivals, lambda records: self._inputs(arrivals.table(records)) if records else None)

    def own_features(self) -> tuple[RowBlocks, np.ndarray]:
        table, known = own_table(self.loaded, self.columns), np.zeros(self.loaded.manifest.size, bool)
        for name in self.columns:
            known |= to_numpy(table.column(name).cells.is_valid())
            if known.all():
                break
        return self.encoding.apply(table), known

    def rebuilt(self, vectors: np.ndarray) -> pa.Table:
        by_column = np.empty((self.width, len(vectors)), np.float32)

        def fill(span: slice) -> None:
            by_column[:, span] = self.features_of(vectors[span]).T

        with blas_threads(1):
            list(in_threads(fill, spans(len(vectors), max(_CACHED_CELLS // self.width, 256))))
        return self.encoding.invert(by_column.T)
