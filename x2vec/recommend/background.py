"""Running a trial training beside the real one, unseen."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

from x2vec.compute.threads import thread_count
from x2vec.core.progress import Reporter, Task, reporting, task

Result = TypeVar("Result")


class _Unseen(Reporter, Task):
    """Shows nothing, and ends the work at its next sign of progress once nobody waits for it."""

    def __init__(self) -> None:
        self.abandoned = threading.Event()

    def task(self, title: str, total: float | None, unit: str) -> AbstractContextManager[Task]:
        return nullcontext(self)

    def notice(self, text: str) -> None:
        """The real training makes its own adjustments, and says so."""

    def advance(self, amount: float = 1) -> None:
        if self.abandoned.is_set():
            raise CancelledError


@contextmanager
def beside(title: str, work: Callable[[], Result], threads: int | None) -> Iterator[Callable[[], Result]]:
    """Start `work` on a thread, and give the function that waits for its result. One thread runs it then."""
    unseen = _Unseen()

    def run() -> Result:
        with reporting(unseen, record=False):
            return work()

    pool = ThreadPoolExecutor(1)
    started = pool.submit(run) if thread_count(threads) > 1 else None

    def result() -> Result:
        with task(title):
            return started.result() if started else run()

    try:
        yield result
    finally:
        unseen.abandoned.set()
        pool.shutdown(wait=False)
