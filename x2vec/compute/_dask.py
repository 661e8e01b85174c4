"""Running calls on Dask distributed.

Every argument goes through the scheduler as part of a task, and never by `scatter`. So whatever a lost
worker held or was doing, Dask can have another do again, and no retry logic of ours is needed.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Self

import cloudpickle
import dask.config
from distributed import Client, Future, KilledWorker, LocalCluster, get_worker, wait

from x2vec.compute.blas import blas_threads
from x2vec.compute.memory import require_memory
from x2vec.compute.threads import Result, default_threads, thread_count
from x2vec.core.errors import ClusterError, UsageError, quoted

PATIENCE = 30.0  # seconds to wait for a scheduler to answer, or for a worker to join
_COPIES = 3  # of a task's data that a client and its scheduler hold at once
_MOST_LOCAL_WORKERS = 4


class _Sealed:
    """Keeps Dask from searching an argument for tasks, which is slow and may misread users' text as keys."""

    def __init__(self, *values: Any) -> None:
        self.values = values


def _same(value: _Sealed) -> _Sealed:
    return value


def _call(shared: _Sealed, own: _Sealed) -> Any:
    (work, *arguments), threads = shared.values, get_worker().state.nthreads
    with default_threads(threads), blas_threads(threads):
        return work(*arguments, *own.values)


class DaskCluster:
    def __init__(self, scheduler: Any, threads: int | None) -> None:
        if not isinstance(scheduler, str | Client):
            raise UsageError(
                f"--scheduler cannot be {quoted(scheduler)}: it should be an address, local, or a Client."
            )
        self._scheduler, self._threads, self.used = scheduler, threads, False

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}))
            self._client = self._connect(stack)
            self._check_workers()
            self._open = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def _connect(self, stack: ExitStack) -> Client:
        if isinstance(self._scheduler, Client):
            return self._scheduler
        address = self._scheduler
        if address == "local":
            try:
                address = stack.enter_context(local_cluster(thread_count(self._threads)))
            except RuntimeError as error:
                raise ClusterError(
                    "The local workers did not start. Each imports your script, so its work must be under "
                    '`if __name__ == "__main__":`.'
                ) from error
        try:
            return stack.enter_context(Client(address, timeout=PATIENCE, set_as_default=False))
        except OSError:
            raise ClusterError(f"No Dask scheduler answers at {quoted(address)}.") from None
        except ValueError:
            raise UsageError(
                f"--scheduler cannot be {quoted(address)}: it should be local, or like tcp://host:8786."
            ) from None

    def _check_workers(self) -> None:
        self.workers()
        ours = version("x2vec")
        for worker, theirs in self._client.run(version, "x2vec", on_error="return").items():
            if isinstance(theirs, PackageNotFoundError) or (isinstance(theirs, str) and theirs != ours):
                has = theirs if isinstance(theirs, str) else "none"
                raise ClusterError(f"Each worker needs x2vec {ours}, and {worker} has {has}.")

    def workers(self) -> list[str]:
        """The addresses of the workers that are there now: at least one."""
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                if found := sorted(self._client.nthreads()):
                    return found
            except (OSError, AttributeError):  # a client that has lost its scheduler has None for it
                raise ClusterError("The connection to the Dask scheduler was lost.") from None
            if time.monotonic() > deadline:
                raise ClusterError(f"The Dask cluster has had no workers for {PATIENCE:g} seconds.")
            time.sleep(0.1)

    def require_room(self, value: Any, what: str, alternative: str) -> None:
        """Refuse to send `value` if it is too large. Its arrays are copied into memory, even mapped ones."""
        buffers: list[Any] = []
        size = len(cloudpickle.dumps(value, 5, buffers.append)) + sum(b.raw().nbytes for b in buffers)
        require_memory(_COPIES * size, what, alternative)

    def map(
        self,
        work: Callable[..., Result],
        items: Iterable[Any],
        shared: tuple[Any, ...] = (),
        depth: int = 2,
        ordered: bool = True,
    ) -> Iterator[Result]:
        """`work(*shared, item)` for each item, with at most `depth` items for each worker.

        Unless `ordered`, results come as they are ready.
        """
        common = self._client.submit(_same, _Sealed(work, *shared), pure=False)
        pending: dict[Future, str] = {}
        self.used = True
        try:
            for item in items:
                workers, busy = self.workers(), Counter(pending.values())
                # Left to itself, Dask would put all the calls on the worker that holds `common`.
                worker = min(workers, key=busy.__getitem__)
                placing = {"workers": [worker], "allow_other_workers": True}
                pending[self._client.submit(_call, common, _Sealed(item), pure=False, **placing)] = worker
                while len(pending) >= depth * len(workers):
                    yield self._take(pending, ordered)
            while pending:
                yield self._take(pending, ordered)
        finally:
            for future in (common, *pending):
                future.release()

    def _take(self, pending: dict[Future, str], ordered: bool) -> Any:
        wanted = list(pending)[: 1 if ordered else None]
        try:
            while True:
                try:
                    with self._client.as_current():
                        future = wait(wanted, timeout=1, return_when="FIRST_COMPLETED").done.pop()
                    result = future.result()
                    del pending[future]
                    return result
                except TimeoutError:
                    self.workers()  # with none left, Dask would wait for ever
        except KilledWorker:
            raise ClusterError("Several workers died on the same task. They may need more memory.") from None
        except (CancelledError, ConnectionError):
            raise ClusterError("The connection to the Dask scheduler was lost.") from None


def local_cluster(threads: int, workers: int | None = None) -> LocalCluster:
    """Worker processes on loopback. One-time TLS keys keep other users from running code through them."""
    workers = workers or min(threads, _MOST_LOCAL_WORKERS)
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=max(threads // workers, 1),
        processes=True,
        host="127.0.0.1",
        security=True,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=None,
        # Ctrl-C reaches the whole process group, and it is for the parent to end the workers.
        preload=["import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"],
        silence_logs=logging.CRITICAL,
    )
