"""Keeping a forked child working. It inherits every lock and pool, but only the thread that forked."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

from x2vec.compute.libraries import loaded_libraries

_OMP_PAUSE_SOFT = 1


def at_fork(**hooks: Callable[[], object]) -> None:
    """`os.register_at_fork`, which Windows lacks. The `before` hook that was registered last runs first."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**hooks)


class ForkSafeLock:
    """A lock between threads that a forked child finds free, whoever held it in the parent."""

    def __init__(self) -> None:
        self._by_process: dict[int, threading.Lock] = {}

    def __enter__(self) -> None:
        lock = self._by_process.setdefault(os.getpid(), threading.Lock())
        lock.acquire()
        self._held = lock

    def __exit__(self, *error: object) -> None:
        self._held.release()


class ForkBarrier:
    """Makes a fork wait for work on other threads that the child could neither finish nor undo."""

    def __init__(self) -> None:
        self._reset()
        at_fork(before=self._close, after_in_parent=self._open, after_in_child=self._reset)

    @contextmanager
    def delaying(self) -> Iterator[None]:
        """Any number of threads may be inside at once."""
        thread, inside, changed = threading.get_ident(), self._inside, self._changed
        with changed:
            inside.append(thread)
        try:
            yield
        finally:
            with changed:
                inside.remove(thread)
                changed.notify_all()

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._inside: list[int] = []

    def _close(self) -> None:
        self._changed.acquire()
        self._changed.wait_for(lambda: set(self._inside) <= {threading.get_ident()})

    def _open(self) -> None:
        self._changed.release()


def _stop_openmp_threads() -> None:
    """GNU OpenMP would wait in the child for this thread's pool. Once stopped, it is started anew on use."""
    if "faiss" not in sys.modules and "sklearn" not in sys.modules:
        return
    for library in loaded_libraries().select(prefix="libgomp").lib_controllers:
        library.dynlib.omp_pause_resource_all(_OMP_PAUSE_SOFT)


def _unlock_cached_properties() -> None:
    """Before Python 3.12, each has one lock for all instances, which is held while a value is computed."""
    modules = [module for name, module in sys.modules.items() if name.startswith("x2vec.")]
    classes = {value for module in modules for value in vars(module).values() if isinstance(value, type)}
    for owner in classes:
        for attribute in vars(owner).values():
            if isinstance(attribute, cached_property):
                vars(attribute)["lock"] = threading.RLock()


def prepare_for_forks() -> None:
    """Register the hooks that belong to no one module."""
    at_fork(before=_stop_openmp_threads)
    if sys.version_info < (3, 12):
        at_fork(after_in_child=_unlock_cached_properties)
