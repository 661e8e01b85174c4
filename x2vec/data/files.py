"""Output files that appear whole or not at all."""

import errno
import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_ACL = "system.posix_acl_access"


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of names, to the disk."""
    if os.name == "nt" and path.is_dir():  # Windows cannot open a folder, and journals its names
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path, with the suffix of `path`, whose content goes to `path` if the block succeeds.

    A regular file is replaced by one rename, and keeps its permissions. A link is followed, and a pipe or
    a device is written into.
    """
    try:
        existing = path.stat()
    except FileNotFoundError:
        existing = None
    if existing and (not stat.S_ISREG(existing.st_mode) or _names_descriptor(path)):
        writing = _copied_into(path)
    else:
        writing = _renamed_to(path.resolve(), path.suffix, existing)
    with writing as scratch:
        yield scratch


def _names_descriptor(path: Path) -> bool:
    """As /dev/stdout does. The file behind it is already open, perhaps to be appended to."""
    if path.parent.resolve() == Path("/dev/fd").resolve():
        return True
    return path.is_symlink() and _names_descriptor(path.parent / path.readlink())


@contextmanager
def _copied_into(stream: Path) -> Iterator[Path]:
    """Some formats' writers seek, which a pipe cannot, so they still get a file."""
    with tempfile.TemporaryDirectory(prefix="x2vec-") as folder:
        scratch = Path(folder, f"output{stream.suffix}")
        yield scratch
        with (
            scratch.open("rb") as content,
            os.fdopen(os.open(stream, os.O_WRONLY | os.O_APPEND), "wb") as out,
        ):
            shutil.copyfileobj(content, out)


@contextmanager
def _renamed_to(target: Path, suffix: str, existing: os.stat_result | None) -> Iterator[Path]:
    scratch = target.with_name(f".{uuid.uuid4().hex}.partial{suffix}")
    try:
        if existing:
            scratch.touch(0o600, exist_ok=False)  # whoever opened it now could read it after a chmod too
        yield scratch
        sync(scratch)
        if existing and os.name == "posix":
            _copy_permissions(target, existing, scratch)
        scratch.replace(target)
        sync(target.parent)
    finally:
        scratch.unlink(missing_ok=True)


def _copy_permissions(target: Path, existing: os.stat_result, scratch: Path) -> None:
    """As far as this user and the file system allow. What they refuse leaves `scratch` the more private."""
    with suppress(OSError):
        os.chown(scratch, -1, existing.st_gid)
        os.chown(scratch, existing.st_uid, -1)
    mode = existing.st_mode & 0o777
    with suppress(OSError):
        if scratch.stat().st_gid == existing.st_gid:
            _copy_acl(target, scratch)
        else:  # the old group's rights must not pass to another group
            rights_of_others = mode & stat.S_IRWXO
            mode &= ~stat.S_IRWXG | rights_of_others << 3
        scratch.chmod(mode)


def _copy_acl(target: Path, scratch: Path) -> None:
    """With an access control list, the mode's group bits are the rights of the users that it names."""
    if acl := _acl(target):
        os.setxattr(scratch, _ACL, acl)
    elif _acl(scratch):  # inherited from the folder
        os.removexattr(scratch, _ACL)


def _acl(path: Path) -> bytes | None:
    if not hasattr(os, "getxattr"):  # only Linux has it
        return None
    try:
        return os.getxattr(path, _ACL)
    except OSError as error:
        if error.errno in (errno.ENODATA, errno.ENOTSUP):
            return None
        raise
