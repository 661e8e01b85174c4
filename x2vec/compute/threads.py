"""Running GIL-free work on Python threads, so that progress and Ctrl-C keep working."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from pathlib import Path
from typing import ParamSpec, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_default: ContextVar[int] = ContextVar("threads", default=0)


@contextmanager
def default_threads(threads: int) -> Iterator[None]:
    """Make `threads` the default of the enclosed work, as on a worker that has a share of its machine."""
    token = _default.set(threads)
    try:
        yield
    finally:
        _default.reset(token)


def thread_count(threads: int | None = None) -> int:
    """`threads`, or else the cores that this process may use, given its affinity and container quota."""
    if threads := threads or _default.get():
        return threads
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if _CPU_QUOTA.exists():
        quota, period = _CPU_QUOTA.read_text().split()
        if quota != "max":
            return min(cores, math.ceil(int(quota) / int(period)))
    return cores


class Pool(ThreadPoolExecutor):
    """Its workers have their caller's context: the limits on memory and threads, and the reporter."""

    def submit(
        self, work: Callable[Arguments, Result], /, *arguments: Arguments.args, **named: Arguments.kwargs
    ) -> Future[Result]:
        context = copy_context()
        return super().submit(lambda: context.run(work, *arguments, **named))

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """An error waits for the running work alone, and Ctrl-C not even for that.

        Nor does an abandoned generator. The garbage collector may close it on any thread, under any lock.
        """
        self.shutdown(wait=kind not in (KeyboardInterrupt, GeneratorExit), cancel_futures=True)


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """`map(work, items)` on a pool, in order, drawing only a few items ahead. Each should be brief."""
    threads = thread_count(threads)
    pending: deque[Future[Result]] = deque()
    with Pool(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def spans(length: int, step: int) -> list[slice]:
    """Consecutive slices of at most `step` that cover `length`."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def row_spans(indptr: np.ndarray, entries: int) -> list[slice]:
    """Runs of whole CSR rows, or of whole sequences, that hold about `entries` each."""
    cuts = np.unique([0, *indptr.searchsorted(np.arange(entries, indptr[-1], entries)), len(indptr) - 1])
    return [slice(start, stop) for start, stop in zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True)]
