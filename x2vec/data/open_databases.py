"""DuckDB files that this process already has open, as a notebook's own connection does.

DuckDB keeps other writers out with a POSIX lock, and a process loses its locks on a file when it closes
any descriptor of that file. So such a file is never opened again: it is read through the descriptor that
is there.
"""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from x2vec.core.errors import DataError

DATABASE_SUFFIXES = (".duckdb", ".ddb", ".db")

_DESCRIPTORS = Path("/dev/fd")
_MAGIC, _MAGIC_OFFSET = b"DUCK", 8
_PAGE = 4096
_HEADERS = 3 * _PAGE  # each checkpoint ends by rewriting one of them
_LOGS = (".wal", ".wal.checkpoint")  # the second takes the commits that are made during a checkpoint
_CHUNK = 1 << 22
_ATTEMPTS = 10


def open_descriptor(path: Path) -> int | None:
    """The descriptor by which this process has `path` open, if it has and that is a DuckDB file."""
    try:
        status = path.stat()
        # A database is whole pages, which spares nearly every other file the search.
        if not stat.S_ISREG(status.st_mode) or status.st_size % _PAGE:
            return None
        descriptors = [int(entry.name) for entry in _DESCRIPTORS.iterdir()]
    except OSError:  # the reader will report a missing file; Windows has no /dev/fd, and no such locks
        return None
    for descriptor in descriptors:
        with suppress(OSError):  # closed since it was listed
            is_same_file = os.path.samestat(os.fstat(descriptor), status)
            if is_same_file and os.pread(descriptor, len(_MAGIC), _MAGIC_OFFSET) == _MAGIC:
                return descriptor
    return None


@contextmanager
def attachable(path: Path, origin: str) -> Iterator[Path]:
    """`path`, or if this process has it open, a private copy that holds all that has been committed."""
    path = path.resolve()
    if open_descriptor(path) is None:
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="x2vec-") as folder:
        copy = Path(folder, path.name)
        try:
            is_copied = any(_copy_between_checkpoints(path, copy) for _ in range(_ATTEMPTS))
        except OSError as error:
            raise DataError(
                f"{origin} is open in this process, so it is read from a copy, and copying it to "
                f"{copy.parent.parent} failed: {error.strerror}. Close its connections, or set TMPDIR."
            ) from None
        if not is_copied:
            raise DataError(
                f"{origin} kept changing while it was read. Pause the writing to it, or pass the result "
                "of a query, such as connection.sql(query).to_arrow_table()."
            )
        yield copy


def _copy_between_checkpoints(path: Path, copy: Path) -> bool:
    """Whether the copy is sound. Between checkpoints, DuckDB only fills free blocks and appends to logs."""
    descriptor = open_descriptor(path)
    if descriptor is None:  # its connection has just been closed
        return False
    for stale in copy.parent.iterdir():
        stale.unlink()
    headers, logs = os.pread(descriptor, _HEADERS, 0), _log_inodes(path)
    # The logs come first, as they may refer to blocks that were written to the file just before.
    for suffix in logs:
        try:
            shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
        except FileNotFoundError:
            return False
    with copy.open("wb") as out:
        while chunk := os.pread(descriptor, _CHUNK, out.tell()):
            out.write(chunk)
    return os.pread(descriptor, _HEADERS, 0) == headers and _log_inodes(path) == logs


def _log_inodes(path: Path) -> dict[str, int]:
    inodes = {}
    for suffix in _LOGS:
        with suppress(FileNotFoundError):
            inodes[suffix] = Path(f"{path}{suffix}").stat().st_ino
    return inodes
