"""Limiting the threads of BLAS and OpenMP, in a way that holds when limits overlap on several threads."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from x2vec.compute.forking import ForkSafeLock

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

_lock = ForkSafeLock()
_limits: list[int] = []
_before: dict[str, tuple[Any, int]] = {}  # by path: each limited BLAS, and the threads that it had


@lru_cache(1)
def _libraries(imported_modules: int) -> Any:
    """Finding them takes as long as a thousand queries, so it is done again only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def loaded_libraries() -> "ThreadpoolController":
    """The BLAS and OpenMP libraries in this process."""
    return _libraries(len(sys.modules))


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
