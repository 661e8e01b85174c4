"""DuckDB connections that download nothing and leave no files behind."""

import ctypes
import os
import uuid
from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet

import duckdb

from x2vec.compute.forking import ForkBarrier, at_fork

# Starting a database takes 10 ms, as long as the rest of a small edit. By process, as a fork has no threads.
_ahead: dict[int, Future[duckdb.DuckDBPyConnection]] = {}
_idle: defaultdict[int, deque[duckdb.DuckDBPyConnection]] = defaultdict(lambda: deque(maxlen=2))
_started: WeakSet[duckdb.DuckDBPyConnection] = WeakSet()
_inherited: list[duckdb.DuckDBPyConnection] = []


def _never_close_inherited() -> None:
    """Closing a database waits for its threads, which a forked child lacks. It can still be queried."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(list(_inherited)))  # outlasts the interpreter's exit too


at_fork(
    before=lambda: _inherited.extend(_started),  # so that the child collects none before its hook has run
    after_in_parent=_inherited.clear,
    after_in_child=_never_close_inherited,
)
# A child would find DuckDB's own locks held, and a file that was being written attached for ever.
fork_barrier = ForkBarrier()


def connect() -> duckdb.DuckDBPyConnection:
    """A private in-memory database. Threads must each use their own `.cursor()` of it."""
    started = _ahead.pop(os.getpid(), None)
    return started.result() if started else _start()


def connect_ahead() -> None:
    """Start the database of the next `connect` on another thread."""
    if os.getpid() not in _ahead:
        pool = ThreadPoolExecutor(1)
        _ahead[os.getpid()] = pool.submit(_start)
        pool.shutdown(wait=False)


@contextmanager
def borrowed(returned: bool = True) -> Iterator[duckdb.DuckDBPyConnection]:
    """A database for one user at a time. Unless it fails, it is `returned` for the next, settings and all."""
    idle = _idle[os.getpid()]
    try:
        connection = idle.pop()
    except IndexError:
        connection = _start()
    with fork_barrier.delaying(), ExitStack() as cleanup:
        cleanup.callback(connection.close)
        yield connection
        if returned:
            cleanup.pop_all()
            idle.append(connection)


@fork_barrier.delaying()
def _start() -> duckdb.DuckDBPyConnection:
    # Not `tempfile.gettempdir`, which fails where nothing can be written, though a query seldom needs to.
    scratch = os.environ.get("TMPDIR") or os.environ.get("TEMP") or "/tmp"
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "arrow_large_buffer_size": True,  # or a column's text could not be joined past 2 GiB
            "python_enable_replacements": False,  # or a query could name any Python variable
            "temp_directory": str(Path(scratch, f"x2vec-{uuid.uuid4().hex}")),
        }
    )
    # In a notebook without ipywidgets the bar is already off, and DuckDB refuses to set it either way.
    with suppress(duckdb.InvalidInputException):
        connection.execute("SET enable_progress_bar = false")
    _started.add(connection)
    return connection


class Stream:
    """An Arrow table for `register`. Given the table itself, DuckDB would import pandas."""

    def __init__(self, table: Any, batch_rows: int = 122_880) -> None:
        self._table, self._batch_rows = table, batch_rows

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.to_reader(self._batch_rows).__arrow_c_stream__(requested_schema)


def seal(connection: duckdb.DuckDBPyConnection) -> None:
    """Cut a connection off from every file not yet attached, for good. Do this before users' SQL."""
    connection.execute("SET enable_external_access = false; SET lock_configuration = true")


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    """Text as a SQL constant. Bound parameters would do, but make DuckDB import pandas."""
    quoted = "'" + str(text).encode(errors="replace").decode().replace("'", "''") + "'"
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in quoted else quoted
