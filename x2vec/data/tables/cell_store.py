"""Holding a table's cells, and what is worked out from them: in memory while it lasts, then on disk."""

import math
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from x2vec.compute.spill import spilled_zeros
from x2vec.data.tables.batch import Batch

Kept = TypeVar("Kept")

_LEAST_FILE = 1 << 25
_ALIGNMENT = 64


class CellStore:
    """Holds `size` bytes in memory. What comes after them is copied to mapped files, from any thread."""

    def __init__(self, size: float = math.inf) -> None:
        self.size, self._left, self._spilled = size, size, 0
        self._free = np.empty(0, np.uint8)
        self._lock = threading.Lock()

    def keep(self, values: Kept) -> Kept:
        """A flat NumPy array, or an Arrow array or table: itself, or an equal one on disk."""
        if self._left == math.inf:
            return values
        held: Any = values
        size = held.nbytes if isinstance(held, np.ndarray) else held.get_total_buffer_size()
        with self._lock:
            if size <= self._left:
                self._left -= size
                return values
        if isinstance(held, np.ndarray):
            copy: Any = self._reserve(size).view(held.dtype)
            copy[:] = held
        elif isinstance(held, pa.Table):
            copy = self._on_disk(held)
        else:
            copy = self._on_disk(pa.table([held], [""])).column(0)
            copy = copy.chunk(0) if isinstance(held, pa.Array) and len(held) else copy
        return copy if len(held) else values

    def keep_batches(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """One file's batches. Those for the disk are joined first: each column of each takes memory too."""
        run: list[Batch] = []
        size = 0
        for batch in batches:
            is_full = not self._spilled or size >= min(self.size / 3, _LEAST_FILE)
            if run and (is_full or not batch.cells.schema.equals(run[0].cells.schema)):
                yield self._joined(run)
                run, size = [], 0
            run.append(batch)
            size += batch.cells.get_total_buffer_size()
        if run:
            yield self._joined(run)

    def _joined(self, run: list[Batch]) -> Batch:
        first, *more = [batch for batch in run if len(batch.cells)] or run[:1]
        if not more:
            return replace(first, cells=self.keep(first.cells))
        cells = pa.concat_tables([batch.cells for batch in (first, *more)]).combine_chunks()
        lines: Any = range(first.lines[0], more[-1].lines[-1] + 1)
        if len(lines) != len(cells):
            lines = np.concatenate([batch.lines for batch in (first, *more)])
        return replace(first, cells=self.keep(cells), lines=lines)

    def _on_disk(self, table: pa.Table) -> pa.Table:
        def write(sink: pa.NativeFile) -> pa.NativeFile:
            with pa.ipc.new_stream(sink, table.schema) as stream:
                stream.write_table(table)
            return sink

        buffer = pa.py_buffer(self._reserve(write(pa.MockOutputStream()).size()))
        write(pa.FixedSizeBufferWriter(buffer))
        return pa.ipc.open_stream(buffer).read_all()

    def _reserve(self, size: int) -> np.ndarray:
        with self._lock:
            if size > len(self._free):
                # Each map holds a file open, so many arrays share one, and the files grow with the total.
                length = max(size, _LEAST_FILE, self._spilled // 16)
                self._free = spilled_zeros(length, np.uint8, 0)
                self._spilled += length
            reserved, self._free = self._free[:size], self._free[size + -size % _ALIGNMENT :]
            return reserved
