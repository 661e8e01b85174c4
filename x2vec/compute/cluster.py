"""One way to spread work: over the workers of a Dask cluster if one is in use, and otherwise over threads."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from x2vec.compute.threads import Result, in_threads
from x2vec.core.errors import UsageError
from x2vec.core.lazy import load

if TYPE_CHECKING:
    from x2vec.compute._dask import Cluster

_current: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


def connect(scheduler: Any, threads: int | None = None) -> Cluster:
    """A context manager for an address, "local", or a Dask `Client`."""
    if find_spec("distributed") is None:
        raise UsageError("--scheduler needs Dask. In x2vec's folder, run: pip install '.[cluster]'")
    return load("compute._dask:Cluster")(scheduler, threads)


@contextmanager
def using(scheduler: Any, threads: int | None = None) -> Iterator[None]:
    """Let the enclosed work `spread` over a cluster. With None, it stays on this machine."""
    with _connected(scheduler, threads) as cluster:
        token = _current.set(cluster)
        try:
            yield
        finally:
            _current.reset(token)


@contextmanager
def _connected(scheduler: Any, threads: int | None) -> Iterator[Cluster | None]:
    if scheduler is None:
        yield None
    else:
        with connect(scheduler, threads) as cluster:
            yield cluster


def current() -> Cluster | None:
    return _current.get()


def spread(
    work: Callable[..., Result],
    items: Iterable[Any],
    threads: int | None = None,
    shared: tuple[Any, ...] = (),
) -> Iterator[Result]:
    """`work(*shared, item)` for each item, in order, drawing only a few items ahead.

    On a cluster `work` must pickle by name, `shared` travels to each worker once, and each call has a
    worker's threads as its default, so an item should be a tenth of a second's work or more.
    """
    if (cluster := current()) is not None:
        return cluster.map(work, items, shared)
    return in_threads(partial(work, *shared), items, threads)
