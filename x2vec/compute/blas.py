"""Limiting the threads of BLAS and OpenMP, in a way that holds when limits overlap on several threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from x2vec.compute.forking import ForkSafeLock
from x2vec.compute.libraries import loaded_libraries

_lock = ForkSafeLock()
_limits: list[int] = []
_before: dict[str, tuple[Any, int]] = {}  # by path: each limited BLAS, and the threads that it had


def _apply() -> None:
    for library, threads in _before.values():
        library.set_num_threads(min(_limits, default=threads))
    if not _limits:
        _before.clear()


@contextmanager
def blas_threads(threads: int | None) -> Iterator[None]:
    """Hold the enclosed work to `threads`, if given.

    OpenMP's limit belongs to a thread. BLAS's is the whole process's, so the lowest that is in force applies.
    """
    if not threads:
        yield
        return
    libraries = loaded_libraries()
    with libraries.select(user_api="openmp").limit(limits=threads):
        with _lock:
            for library in libraries.select(user_api="blas").lib_controllers:
                if getattr(library, "threading_layer", None) != "openmp":
                    _before.setdefault(library.filepath, (library, library.num_threads))
            _limits.append(threads)
            _apply()
        try:
            yield
        finally:
            with _lock:
                _limits.remove(threads)
                _apply()
