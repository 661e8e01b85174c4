"""Keys, labels and vectors in a form that is mapped into memory: a DuckDB look-up takes milliseconds."""

from __future__ import annotations

import json
import mmap
from bisect import bisect_left
from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

import numpy as np

from x2vec.core.metric import Metric

if TYPE_CHECKING:
    import pyarrow as pa

_ALIGNMENT = 64
_RUN = 4096  # keys that are Python objects at once


def lookup_arrays(
    keys: pa.Array, labels: pa.Array | None, vectors: np.ndarray, metric: Metric
) -> dict[str, np.ndarray]:
    """The arrays behind a `Segment`."""
    from x2vec.compute.arrow import text_buffers

    arrays = {"vectors": vectors} | {f"summary.{name}": a for name, a in metric.summarise(vectors).items()}
    for name, column in (("keys", keys), ("labels", labels)):
        if column is not None:
            data, offsets = text_buffers(column)
            hashes = _hashes(data, offsets)
            order = hashes.argsort()
            found = {"data": data, "offsets": offsets, "hashes": hashes[order], "order": order}
            arrays |= {f"{name}.{field}": array for field, array in found.items()}
    return arrays


def _hashes(data: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    text, hashes = data.tobytes(), np.empty(len(offsets) - 1, np.uint32)
    for start in range(0, len(hashes), _RUN):
        ends = offsets[start : start + _RUN + 1].tolist()
        hashes[start : start + _RUN] = [crc32(text[a:b]) for a, b in pairwise(ends)]
    return hashes


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """One line of JSON that names each array's type and shape, then their bytes, each aligned."""
    with path.open("wb") as file:
        file.write(json.dumps({name: [a.dtype.str, a.shape] for name, a in arrays.items()}).encode() + b"\n")
        for array in arrays.values():
            file.write(bytes(-file.tell() % _ALIGNMENT))
            file.write(np.ascontiguousarray(array).ravel().data)


def map_arrays(path: Path) -> tuple[dict[str, np.ndarray], mmap.mmap]:
    """The arrays, and the whole file."""
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    try:
        layout, at, arrays = json.loads(mapped.readline()), mapped.tell(), {}
        for name, (dtype, shape) in layout.items():
            at += -at % _ALIGNMENT
            arrays[name] = np.ndarray(shape, dtype, mapped, at)
            at += arrays[name].nbytes
    except (ValueError, TypeError) as error:
        raise OSError(f"{path.name} cannot be read") from error
    return arrays, mapped


class Texts:
    """A column of text that is read by row, and searched through its sorted hashes."""

    def __init__(self, data: np.ndarray, offsets: np.ndarray, hashes: np.ndarray, order: np.ndarray) -> None:
        # A memoryview yields a Python value several times as fast as an array does.
        self._data, self._offsets, self._hashes, self._order = (
            data.data,
            offsets.data,
            hashes.data,
            order.data,
        )

    def __getitem__(self, row: int) -> str:
        return str(self._data[self._offsets[row] : self._offsets[row + 1]], "utf-8")

    def take(self, rows: np.ndarray) -> list[str]:
        offsets, data = np.asarray(self._offsets), self._data
        ends = zip(offsets[rows].tolist(), offsets[rows + 1].tolist(), strict=True)
        return [data[start:stop].tobytes().decode() for start, stop in ends]

    def find(self, text: str) -> list[int]:
        """The rows that hold exactly `text`."""
        hashes, code, rows = self._hashes, crc32(text.encode("utf-8", "replace")), []
        at = bisect_left(hashes, code)
        while at < len(hashes) and hashes[at] == code:
            if self[row := self._order[at]] == text:
                rows.append(row)
            at += 1
        return rows

    @cached_property
    def arrow(self) -> pa.Array:
        import pyarrow as pa

        buffers = [None, pa.py_buffer(self._offsets), pa.py_buffer(self._data)]
        return pa.Array.from_buffers(pa.large_string(), len(self._hashes), buffers)

    @cached_property
    def lowered(self) -> pa.Array:
        import pyarrow.compute as pc

        return pc.utf8_lower(self.arrow)


class Segment:
    """A run of rows: those of the `rows` part, or those of the delta. A missing label is empty text."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        def group(prefix: str) -> dict[str, np.ndarray]:
            return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}

        self.vectors = arrays["vectors"]
        self.summary = group("summary.")
        self.keys = Texts(**group("keys."))
        self.labels = Texts(**group("labels.")) if "labels.data" in arrays else None

    def __len__(self) -> int:
        return len(self.vectors)
