"""Arrays that go to disk when they are large, and are mapped, so that they take no private memory."""

import mmap
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from x2vec.compute.memory import memory_budget
from x2vec.core.errors import StoreError

# Unless its maker says otherwise, an array stays in memory up to so many bytes, and this share of the budget.
IN_MEMORY, _SHARE = 1 << 27, 1 / 8

_folder: ContextVar[Path | None] = ContextVar("spill folder", default=None)
_budget: ContextVar[float | None] = ContextVar("working memory", default=None)


@contextmanager
def working_within(memory: str | None) -> Iterator[None]:
    """Hold the enclosed work to `--memory`."""
    token = _budget.set(memory_budget(memory))
    try:
        yield
    finally:
        _budget.reset(token)


def budget() -> float:
    """The bytes that the current work may use."""
    return _budget.get() or memory_budget(None)


def _limit(in_memory: float | None) -> float:
    return min(IN_MEMORY, budget() * _SHARE) if in_memory is None else in_memory


@contextmanager
def spilling_to(folder: Path) -> Iterator[None]:
    """Spill on the disk of `folder`, which need not exist yet. The system's own folder is often memory."""
    token = _folder.set(next(path for path in (folder, *folder.parents) if path.is_dir()))
    try:
        yield
    finally:
        _folder.reset(token)


class Spool:
    """Bytes that are appended, and then read or changed as one array. Its file has no name to clean up."""

    closed = False  # with `write`, all that Arrow asks of a file

    def __init__(self, in_memory: float | None = None) -> None:
        self._limit, self._folder = _limit(in_memory), _folder.get()
        self._buffer = bytearray()
        self._file: IO[bytes] | None = None
        self.size = 0

    def write(self, data: bytes | memoryview | np.ndarray) -> int:
        """Append contiguous `data`. Writing, unlike filling a map, reports a full disk as an error."""
        view = memoryview(data.reshape(-1).view(np.uint8).data if isinstance(data, np.ndarray) else data)
        self.size += view.nbytes
        if self.size <= self._limit:
            self._buffer += view
            return view.nbytes
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115 (`array` closes it)
                self._file.write(self._buffer)
                self._buffer = bytearray()
            self._file.write(view)
            self._file.flush()
        except OSError as error:
            place = self._folder or tempfile.gettempdir()
            raise StoreError(f"Working data cannot be written to {place}: {error.strerror}.") from None
        return view.nbytes

    def array(self, dtype: DTypeLike = np.uint8) -> np.ndarray:
        """All that was written, flat and writable. Nothing can be appended afterwards."""
        if self._file is None:
            return np.frombuffer(self._buffer, dtype)
        with self._file:
            return np.frombuffer(mmap.mmap(self._file.fileno(), self.size), dtype)


def spilled_join(
    arrays: Iterable[np.ndarray], dtype: DTypeLike, in_memory: float | None = None
) -> np.ndarray:
    """`np.concatenate`, flat and writable, and on disk if it is large."""
    spool = Spool(in_memory)
    for array in arrays:
        spool.write(np.ascontiguousarray(array, dtype))
    return spool.array(dtype)


def spilled_zeros(length: int, dtype: DTypeLike, in_memory: float | None = None) -> np.ndarray:
    """`np.zeros`, on disk if it is large."""
    size = int(length) * np.dtype(dtype).itemsize
    if size <= _limit(in_memory):
        return np.zeros(length, dtype)
    spool, block = Spool(0), memoryview(bytes(1 << 22))
    while spool.size < size:
        spool.write(block[: size - spool.size])
    return spool.array(dtype)
