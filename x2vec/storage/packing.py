"""Many columns of bytes, such as pixels, stored eight to a number behind a view that has the real columns.

DuckDB takes as long to write a byte as a number of eight, so this is several times as fast.
"""

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import to_numpy
from x2vec.sql.connection import identifier

_LEAST_COLUMNS = 64
# Each query must bind the view's columns. With fewer rows, that costs more than the writing saves.
_LEAST_ROWS = 30_000


class Packing:
    """The stored columns are named by number: first those that stay as they are, then the packed ones."""

    def __init__(self, table: pa.Table) -> None:
        self._names = table.column_names
        columns = table.columns if len(table) >= _LEAST_ROWS else []
        packed = [
            at for at, column in enumerate(columns) if column.type == pa.uint8() and not column.null_count
        ]
        self._groups = [packed[start : start + 8] for start in range(0, len(packed), 8)]
        self._others = sorted(set(range(len(columns))) - set(packed))
        self.is_worthwhile = len(packed) >= _LEAST_COLUMNS
        self.width = len(self._others) + len(self._groups) if self.is_worthwhile else table.num_columns

    def pack(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        arrays = [batch.column(at) for at in self._others]
        for group in self._groups:
            eights = np.zeros((len(batch), 8), np.uint8)
            for place, at in enumerate(group):
                eights[:, place] = to_numpy(batch.column(at))
            arrays.append(pa.array(eights.view("<u8").ravel().astype(np.uint64, copy=False)))
        return pa.RecordBatch.from_arrays(arrays, [f"c{number}" for number in range(len(arrays))])

    def view(self, stored: str) -> str:
        """A query of the table `stored` that gives the columns back."""
        shown = {at: f"c{number}" for number, at in enumerate(self._others)}
        for number, group in enumerate(self._groups, len(self._others)):
            shown |= {at: f"(c{number} >> {8 * place} & 255)::UTINYINT" for place, at in enumerate(group)}
        columns = (f"{shown[at]} AS {identifier(name)}" for at, name in enumerate(self._names))
        return f"SELECT {', '.join(columns)} FROM {identifier(stored)}"
