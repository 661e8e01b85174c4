"""Maps and clusterings in the background: one at a time, in a process of its own.

There it takes no time from the server's interpreter, can be stopped at any point, and gives its memory back.
The process stays a while for the next job, as its start takes longer than most small jobs do.
"""

import gc
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.managers import BaseManager
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from x2vec.api.served import Held, analyse
from x2vec.api.store import Store
from x2vec.core import progress
from x2vec.server.replies import explain, log

_SPAWNING = multiprocessing.get_context("spawn")  # a fork would copy the locks of running threads
_IDLE_SECONDS = 60.0


class _Stage(progress.Task):
    def __init__(self, sender: "_Sender", title: str, total: float | None) -> None:
        self._sender, self._title, self._total = sender, title, total
        self._done, self._sent = 0.0, 0.0

    def advance(self, amount: float = 1) -> None:
        with self._sender.lock:
            self._done += amount
            if amount == 0 or time.monotonic() - self._sent > 0.1:
                self._sent = time.monotonic()
                fraction = min(self._done / self._total, 1) if self._total else None
                self._sender.pipe.send({"stage": self._title, "fraction": fraction})


class _Sender(progress.Reporter):
    def __init__(self, pipe: Connection) -> None:
        self.pipe, self.lock = pipe, threading.Lock()

    @contextmanager
    def task(self, title: str, total: float | None, unit: str) -> Iterator[progress.Task]:
        stage = _Stage(self, title, total)
        stage.advance(0)
        yield stage

    def notice(self, text: str) -> None:
        """The result keeps its own."""


def _serve(pipe: Connection, store: Path, write: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server ends this process
    if hasattr(os, "nice"):
        os.nice(10)
    with suppress(EOFError, OSError):  # the server has gone
        while True:
            job, options = pipe.recv()
            _work(pipe, store, job, options, write)
            gc.collect()  # or the version's files would stay open


def _work(pipe: Connection, store: Path, job: dict[str, Any], options: dict[str, Any], write: bool) -> None:
    try:
        with progress.reporting(_Sender(pipe)):
            held = analyse(
                Store(store, verify=True)[job["space"]], job["analysis"], job["method"], options, write
            )
        pipe.send({"state": "done", "fraction": 1.0, "held": held})
    except Exception as error:
        status, message = explain(error)
        if status == 500:
            log.exception("The job failed.")
        pipe.send({"state": "failed", "error": "The space is gone." if status == 404 else message})


class Jobs:
    """With `write`, results are published. Otherwise each space's last map and clusters are held here."""

    def __init__(self, store: Path, write: bool) -> None:
        self._store, self._write = store, write
        self._job: dict[str, Any] | None = None
        self._worker: tuple[BaseProcess, Connection] | None = None
        self._idle: threading.Timer | None = None
        self._held: dict[tuple[str, str], Held] = {}
        self._lock = threading.Lock()

    def start(self, space: str, analysis: str, method: str, options: dict[str, Any]) -> dict[str, Any] | None:
        """The new job, or None while another runs."""
        with self._lock:
            if self._job is not None and self._job["state"] == "running":
                return None
            number = 1 if self._job is None else self._job["id"] + 1
            job: dict[str, Any] = {"id": number, "space": space, "analysis": analysis, "method": method}
            job |= {"state": "running", "stage": "Starting", "fraction": None, "error": None}
            if self._idle is not None:
                self._idle.cancel()
            if self._worker is None or not self._worker[0].is_alive():
                ours, theirs = _SPAWNING.Pipe()
                process = _SPAWNING.Process(
                    target=_serve, args=(theirs, self._store, self._write), daemon=True
                )
                with theirs:
                    process.start()
                self._worker = process, ours
            self._job = job
            threading.Thread(target=self._follow, args=(*self._worker, job, options), daemon=True).start()
            return dict(job)

    def _follow(
        self, process: BaseProcess, pipe: Connection, job: dict[str, Any], options: dict[str, Any]
    ) -> None:
        try:
            pipe.send((job, options))
            while "state" not in (news := pipe.recv()):
                job.update(news)
        except (EOFError, OSError):
            process.join()
            with self._lock:
                if job["state"] == "running":
                    job.update(state="failed", error="The job was killed, perhaps for want of memory.")
            return
        if held := news.pop("held", None):
            self._held[job["space"], job["analysis"]] = held
        with self._lock:
            job.update(news)
            self._idle = threading.Timer(_IDLE_SECONDS, self._retire, (job,))
            self._idle.daemon = True
            self._idle.start()

    def _retire(self, job: dict[str, Any]) -> None:
        with self._lock:
            if self._job is job:
                self._stop()

    def _stop(self) -> None:
        if self._worker is not None:
            self._worker[0].kill()
            self._worker[0].join()
            self._worker = None

    def status(self) -> dict[str, Any] | None:
        """The running job, or the last one."""
        return None if self._job is None else dict(self._job)

    def cancel(self) -> dict[str, Any] | None:
        with self._lock:
            if self._job and self._job["state"] == "running":
                self._job["state"] = "cancelled"
                self._stop()
        return self.status()

    def held(self, space: str, analysis: str) -> Held | None:
        return self._held.get((space, analysis))


class JobsManager(BaseManager):
    """Keeps one `Jobs` for several workers, so that it does not matter which of them is asked."""

    Jobs: type[Jobs]

    def __init__(self) -> None:
        super().__init__(ctx=_SPAWNING)


JobsManager.register("Jobs", Jobs)
