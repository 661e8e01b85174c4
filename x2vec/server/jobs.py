"""Analyses in the background: one at a time, in a process of its own.

There it takes no time from the server's interpreter, can be stopped at any point, and gives its memory back.
The process stays a while for the next job, as its start takes longer than most small jobs do.
"""

import gc
import math
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.managers import BaseManager
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from x2vec.analysis.base import analysis_named
from x2vec.core import progress
from x2vec.server.replies import explain, log
from x2vec.server.results import Unstored, unstored
from x2vec.space.listing import store_folder
from x2vec.space.loaded import Loaded
from x2vec.storage.folder import SpaceFolder

_SPAWNING = multiprocessing.get_context("spawn")  # a fork would copy the locks of running threads
_IDLE_SECONDS = 60.0


@contextmanager
def _sending_progress(pipe: Connection, lock: threading.Lock, task: progress.Task) -> Iterator[None]:
    sent = -math.inf

    def send() -> None:
        nonlocal sent
        with lock:
            if time.monotonic() - sent > 0.1:
                sent = time.monotonic()
                pipe.send(
                    {"stage": task.title, "fraction": min(task.done / task.total, 1) if task.total else None}
                )

    task.on_advance = send
    send()
    yield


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
        # The result keeps its own notices.
        with progress.reporting(partial(_sending_progress, pipe, threading.Lock()), lambda notice: None):
            loaded = Loaded.open(SpaceFolder(store_folder(store, verify=True), job["space"]))
            made = analysis_named(job["analysis"]).run(loaded, job["method"], options)
            if write:
                made = made.published_in(made.publish(loaded.version.folder))
        kept = None if write else unstored(loaded, made)
        pipe.send({"state": "done", "fraction": 1.0, "result": made.describe(), "kept": kept})
    except Exception as error:
        status, message = explain(error)
        if status == 500:
            log.exception("The job failed.")
        pipe.send({"state": "failed", "error": "The space is gone." if status == 404 else message})


class Jobs:
    """With `write`, results are published. Otherwise the last of each analysis and space is kept here."""

    def __init__(self, store: Path, write: bool) -> None:
        self._store, self._write = store, write
        self._job: dict[str, Any] | None = None
        self._worker: tuple[BaseProcess, Connection] | None = None
        self._idle: threading.Timer | None = None
        self._kept: dict[tuple[str, str], Unstored] = {}
        self._lock = threading.Lock()

    def start(self, space: str, analysis: str, method: str, options: dict[str, Any]) -> dict[str, Any] | None:
        """The new job, or None while another runs."""
        with self._lock:
            if self._job is not None and self._job["state"] == "running":
                return None
            number = 1 if self._job is None else self._job["id"] + 1
            job: dict[str, Any] = {"id": number, "space": space, "analysis": analysis, "method": method}
            job |= {"state": "running", "stage": "Starting", "fraction": None, "error": None, "result": None}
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
        if kept := news.pop("kept", None):
            self._kept[job["space"], job["analysis"]] = kept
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

    def kept(self, space: str, analysis: str) -> Unstored | None:
        return self._kept.get((space, analysis))


class JobsManager(BaseManager):
    """Keeps one `Jobs` for several workers, so that it does not matter which of them is asked."""

    Jobs: type[Jobs]

    def __init__(self) -> None:
        super().__init__(ctx=_SPAWNING)


JobsManager.register("Jobs", Jobs)
