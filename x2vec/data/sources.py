"""From what the user names (files, folders, globs, archives, stdin) to streams of bytes or text.

A file in a zip of several has a path below the archive: `glove.zip/glove.50d.txt`.
"""

import bz2
import errno
import glob
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, TextIO

from x2vec.compute.forking import at_fork
from x2vec.core.errors import DataError, UsageError, listed, quoted
from x2vec.data.open_databases import DATABASE_SUFFIXES, open_descriptor

STDIN = Path("-")
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".zip")
# What file managers, Spark and Dask leave beside the data.
_BOOKKEEPING = re.compile(
    r"__MACOSX|Thumbs\.db|desktop\.ini|_SUCCESS|_(common_|spark_)?metadata|_(started|committed)_.*|_temporary"
)

Source = str | os.PathLike[str]


def display_name(path: Path) -> str:
    """What messages call a source."""
    return "standard input" if path == STDIN else quoted(path, limit=300)[1:-1]


def expand_paths(sources: Source | Iterable[Source]) -> list[Path]:
    """The files that `sources` name, in the order given, each once. Folders and globs are sorted."""
    named = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    if not named:
        raise UsageError("No input file was given.")
    files: dict[str, Path] = {}
    for source in named:
        for path in _expand(os.fspath(source)):
            files.setdefault(os.path.abspath(path), path)  # noqa: PTH100 (resolving would merge pipes)
    return list(files.values())


def _expand(source: str) -> list[Path]:
    if not source:
        raise UsageError("An input file's name is empty.")
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path raises on a name such as ~draft.txt)
    with _named_errors(path):
        if path == STDIN or _archive_of(path):
            return [path]
        found = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        if not found:
            raise DataError(f"There is no file or folder {quoted(source, limit=300)}.")
        files = [file for match in found for file in _files_under(match)]
    if not files:
        raise DataError(f"{display_name(path)} holds no files.")
    return files


def _hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or bool(_BOOKKEEPING.fullmatch(name))


def _files_under(path: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    if path.is_dir():
        if (real := path.resolve()) in above:  # a link back to a folder that is being listed
            return []
        if (path / "_delta_log").is_dir():
            raise DataError(
                f"{display_name(path)} is a Delta table, whose files may hold deleted rows. Export it."
            )
        children = (path / name for name in sorted(os.listdir(path)) if not _hidden(name))  # noqa: PTH208
        return [file for child in children for file in _files_under(child, (*above, real))]
    if path.suffix.lower() != ".zip":
        return [path]
    with _named_errors(path):
        members = _members(path)
    return [path] if len(members) == 1 else [path / member for member in members]


@lru_cache(maxsize=1)
def _open_archive(path: Path, state: tuple[int, ...]) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
    archive = zipfile.ZipFile(path)
    files = [
        (PurePosixPath(info.filename.lstrip("/")), info) for info in archive.infolist() if not info.is_dir()
    ]
    return archive, {str(name): info for name, info in files if not any(map(_hidden, name.parts))}


at_fork(after_in_child=_open_archive.cache_clear)  # or the processes would share one position in the file


def _archive(path: Path) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
    """A zip, and its files by relative name. The last stays open, so as not to be listed for each file."""
    status = path.stat()
    return _open_archive(path.resolve(), (status.st_ino, status.st_mtime_ns, status.st_size))


def _members(path: Path) -> list[str]:
    return sorted(_archive(path)[1])


def _archive_of(path: Path) -> Path | None:
    return next((above for above in path.parents if above.suffix.lower() == ".zip" and above.is_file()), None)


def _zipped(path: Path) -> tuple[Path, str] | None:
    """The archive and the name in it, for a path that leads into a zip."""
    if archive := _archive_of(path):
        member = path.relative_to(archive).as_posix()
        if member not in _archive(archive)[1]:
            holds = listed(_members(archive))
            raise DataError(f"{display_name(archive)} has no file {quoted(member)}. It holds {holds}.")
        return archive, member
    if path.suffix.lower() != ".zip":
        return None
    members = _members(path)
    if len(members) != 1:
        raise DataError(f"{display_name(path)} should hold one file, but holds {listed(members) or 'none'}.")
    return path, members[0]


def plain_suffix(path: Path) -> str:
    """The lower-case suffix under any compression: ".csv" for `a.CSV.gz`, and for a zip of one CSV."""
    with _named_errors(path):
        zipped = _zipped(path) if path.is_file() else None
    name = Path(zipped[1] if zipped else path.name)
    return (Path(name.stem) if name.suffix.lower() in COMPRESSIONS else name).suffix.lower()


def is_plain_file(path: Path) -> bool:
    """Whether a library may open `path` itself: a regular file, not compressed and not an open database."""
    is_regular = path != STDIN and path.suffix.lower() not in COMPRESSIONS and path.is_file()
    return is_regular and open_descriptor(path) is None


@contextmanager
def _named_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        code = getattr(error, "errno", None)
        if code in (errno.ENOSPC, errno.EDQUOT, errno.EPIPE):  # of something written meanwhile
            raise
        if code:
            raise DataError(f"Cannot read {display_name(path)}: {os.strerror(code).lower()}.") from None
        reason = str(error).rstrip(".")
        raise DataError(f"{display_name(path)} is truncated or damaged ({reason}).") from None


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """The content of `path`, decompressed as its suffix says. Read it forwards: it may not seek."""
    with _named_errors(path), ExitStack() as opened:
        stream: Any
        suffix = path.suffix.lower()
        if path == STDIN:
            stream = sys.stdin.buffer
        elif zipped := _zipped(path):
            suffix = Path(zipped[1]).suffix.lower()
            archive, members = _archive(zipped[0])
            try:
                stream = opened.enter_context(archive.open(members[zipped[1]]))
            except RuntimeError as error:  # a password, or a compression that Python lacks
                raise DataError(f"Cannot read {display_name(path)} ({error}). Unpack it first.") from None
        elif open_descriptor(path) is not None:
            raise DataError(
                f"{display_name(path)} is a DuckDB file, which can be read only as a table. Leave it out, or "
                f"give it where a table is expected, under a name that ends in {listed(DATABASE_SUFFIXES)}."
            )
        else:
            stream = opened.enter_context(path.open("rb"))
        if suffix == ".zst":
            import pyarrow as pa

            stream = opened.enter_context(io.BufferedReader(pa.CompressedInputStream(stream, "zstd")))
        elif codec := {".gz": gzip, ".bz2": bz2, ".xz": lzma}.get(suffix):
            stream = opened.enter_context(codec.open(stream))
        yield stream


def seekable(path: Path) -> BinaryIO:
    if is_plain_file(path):
        return path.open("rb")
    with open_bytes(path) as stream:
        return io.BytesIO(stream.read())


@contextmanager
def decoding(path: Path, encoding: str) -> Iterator[None]:
    """Report bytes of `path` that the enclosed work cannot decode."""
    try:
        yield
    except UnicodeError as error:
        name = "UTF-8" if encoding == "utf-8-sig" else encoding
        where = ""
        if isinstance(error, UnicodeDecodeError):
            near = error.object[max(error.start - 20, 0) : error.end + 20].decode("utf-8", "replace")
            where = f" (byte 0x{error.object[error.start]:02x} in {quoted(near)})"
        raise DataError(
            f"{display_name(path)} is not {name} text{where}. "
            "Name its encoding with --encoding, such as cp1252 or utf-16."
        ) from None


@contextmanager
def open_text(path: Path, encoding: str, newline: str | None = None) -> Iterator[TextIO]:
    """`open_bytes`, decoded. `newline` is as for `open`: by default every kind of line end is "\\n"."""
    with open_bytes(path) as stream, decoding(path, encoding):
        text = io.TextIOWrapper(stream, encoding, newline=newline)
        try:
            yield text
        finally:
            text.detach()  # closing the wrapper would close stdin
