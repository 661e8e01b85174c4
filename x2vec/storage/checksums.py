"""Telling a damaged part from a sound one, and damage from other failures to read."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import duckdb

from x2vec.core.errors import DamagedError, StoreError
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.manifest import Manifest, Part


def checksum(path: Path) -> str:
    """The SHA-256 of a file, which a process reads again only if it has been touched."""
    status = path.stat()
    return _checksum(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(4096)
def _checksum(path: Path, state: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def distrust_checksums() -> None:
    """Read every file again: a failing disk changes bytes without touching a file's times."""
    _checksum.cache_clear()


def is_sound(folder: SpaceFolder, part: Part) -> bool:
    try:
        return checksum(folder.part_path(part)) == part.sha256
    except FileNotFoundError:
        return False


def damaged_roles(
    folder: SpaceFolder, manifest: Manifest, among: Callable[[str], bool] = lambda role: True
) -> list[str]:
    """The roles of the parts that are missing or altered."""
    return [role for role, part in manifest.parts.items() if among(role) and not is_sound(folder, part)]


def damage(folder: SpaceFolder, roles: list[str]) -> DamagedError:
    return DamagedError(
        f"{folder.name} is damaged: its {', '.join(roles)} cannot be read. Run `x2vec check`."
    )


@contextmanager
def reading_parts(folder: SpaceFolder, manifest: Manifest) -> Iterator[None]:
    """Explain a failure of the enclosed reading. It is called damage only if a checksum proves that."""
    try:
        yield
    except (OSError, duckdb.Error) as error:
        reason = str(error).splitlines()[0].rstrip(".")
        if isinstance(error, duckdb.OutOfMemoryException):
            raise MemoryError(reason) from error
        try:
            roles = damaged_roles(folder, manifest)
        except OSError as second:  # such as too many open files
            roles, reason = [], second.strerror or reason
        if roles:
            raise damage(folder, roles) from error
        raise StoreError(f"Cannot read {folder.name}: {reason}.") from error
