"""Listening, in one process or several, until a signal ends it."""

import gc
import logging
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp
from threadpoolctl import threadpool_limits
from uvicorn.supervisors import Multiprocess

from x2vec.api.store import Store
from x2vec.core import progress
from x2vec.core.errors import X2VecError
from x2vec.server.app import create_app
from x2vec.server.connection import Connection
from x2vec.server.jobs import Jobs, JobsManager
from x2vec.server.metrics import SHARED_FOLDER
from x2vec.server.settings import ServeSettings

_DRAIN_SECONDS = 25  # a little under the 30 that Kubernetes allows


def _worker(store: Path, settings: ServeSettings, jobs: Jobs) -> ASGIApp:
    # The event loop gives up the interpreter at each search and each write to a socket. While a thread
    # works on a slow request, it waits this long every time; Python's default is 5 ms.
    sys.setswitchinterval(0.0002)
    threadpool_limits(1, "blas")  # requests bring their own threads, and BLAS's would spin against them
    logging.getLogger("x2vec").setLevel(logging.ERROR)  # notices are for the client who caused them
    app = create_app(Store(store, verify=True), settings, jobs)
    gc.freeze()  # so that collecting a retired version is brief
    return app


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "there is no such host"
        raise X2VecError(f"Cannot listen on {host}:{port}: {reason}. Try another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(store: Store, settings: ServeSettings, announce: Callable[[str], None]) -> None:
    """Serve until SIGINT or SIGTERM, and finish the requests under way. `announce` gets the address."""
    with ExitStack() as stack:
        stack.enter_context(progress.reporting(*progress.DEFAULT))
        listener = stack.enter_context(_listen(settings.host, settings.port))
        if settings.workers == 1:
            jobs = Jobs(store.path, settings.write)
        else:
            os.environ[SHARED_FOLDER] = stack.enter_context(tempfile.TemporaryDirectory(prefix="x2vec-"))
            jobs = stack.enter_context(JobsManager()).Jobs(store.path, settings.write)
        config = uvicorn.Config(
            partial(_worker, store.path, settings, jobs),
            factory=True,
            workers=settings.workers,
            http=Connection,
            ws="none",
            lifespan="on",
            log_level="warning",
            access_log=False,  # a query may name a customer
            proxy_headers=False,
            server_header=False,
            headers=[("x-content-type-options", "nosniff")],
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        server = uvicorn.Server(config)
        # uvicorn raises a signal again once it has drained. With its handler in place, that ends cleanly.
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, server.handle_exit)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        announce(f"http://{host}:{listener.getsockname()[1]}")
        try:
            if settings.workers == 1:
                server.run([listener])
            else:
                Multiprocess(config, [listener]).run()
        finally:
            with suppress(OSError, EOFError):  # a signal to the whole group ends the manager first
                jobs.cancel()
