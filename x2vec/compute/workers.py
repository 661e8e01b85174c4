"""Distributing work: over the workers of a Dask cluster if one is in use, and otherwise over threads."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from importlib.util import find_spec
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from x2vec.compute.threads import Result, in_threads
from x2vec.core import progress
from x2vec.core.errors import UsageError

if TYPE_CHECKING:
    from x2vec.compute._dask import DaskCluster

_current: ContextVar[DaskCluster | None] = ContextVar("cluster", default=None)


def connect(scheduler: Any, threads: int | None = None) -> AbstractContextManager[DaskCluster | None]:
    """The cluster of an address, of "local" or of a Dask `Client`; for None, none."""
    if scheduler is None:
        return nullcontext()
    if find_spec("distributed") is None:
        raise UsageError("--scheduler needs Dask. In x2vec's folder, run: pip install '.[cluster]'")
    from x2vec.compute._dask import DaskCluster

    return DaskCluster(scheduler, threads)


@contextmanager
def using(scheduler: Any, threads: int | None = None) -> Iterator[None]:
    """Let the enclosed work be `distribute`d over a cluster. With None, it stays on this machine."""
    with connect(scheduler, threads) as cluster:
        token = _current.set(cluster)
        try:
            yield
        finally:
            _current.reset(token)
        if cluster is not None and not cluster.used:
            progress.notice("With these options, no part of the work could run on --scheduler.")


def current() -> DaskCluster | None:
    return _current.get()


def distribute(
    work: Callable[..., Result],
    items: Iterable[Any],
    threads: int | None = None,
    shared: tuple[Any, ...] = (),
    together: int = 1,
    over: DaskCluster | None = None,
) -> Iterator[Result]:
    """`work(*shared, item)` for each item, in order, drawing only a few items ahead.

    On a cluster, `shared` travels to each worker once, and a worker's threads take so many items `together`,
    which should make a tenth of a second's work or more. `over` is for a generator, which cannot be `using`.
    """
    if (cluster := over or current()) is None:
        return in_threads(partial(work, *shared), items, threads)
    rest = iter(items)
    batches = iter(lambda: list(islice(rest, together)), [])
    return chain.from_iterable(cluster.map(_each, batches, (partial(work, *shared),)))


def _each(work: Callable[[Any], Result], items: list[Any]) -> list[Result]:
    return list(in_threads(work, items)) if len(items) > 1 else [work(items[0])]
