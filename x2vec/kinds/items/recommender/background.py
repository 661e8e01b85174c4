"""Running a trial training beside the real one, unseen."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import TypeVar

from x2vec.compute.threads import Pool, thread_count
from x2vec.core.progress import silent, task

Result = TypeVar("Result")


@contextmanager
def beside(title: str, work: Callable[[], Result], threads: int | None) -> Iterator[Callable[[], Result]]:
    """Start `work` on a thread, and give the function that waits for its result. One thread runs it then."""
    abandoned = threading.Event()

    def check() -> None:
        if abandoned.is_set():
            raise CancelledError

    def run() -> Result:
        with silent(check):  # the real training makes its own adjustments, and says so
            return work()

    pool = Pool(1)
    started = pool.submit(run) if thread_count(threads) > 1 else None

    def result() -> Result:
        with task(title):
            return started.result() if started else run()

    try:
        yield result
    finally:
        abandoned.set()
        pool.shutdown(wait=False)
