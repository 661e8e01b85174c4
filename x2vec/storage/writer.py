"""Publishing: write new parts, flush them, then let one rename make them the current version.

A part is deleted only if a writer has marked it, before making it or on retiring its version, and no manifest
names it. Any other file may be somebody's data, as it is while a store is being copied or restored.
"""

import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout

from x2vec.core import progress
from x2vec.core.errors import DamagedError, StoreError, UsageError, quoted
from x2vec.data.files import sync
from x2vec.sql.connection import connect_ahead
from x2vec.storage.checksums import checksum
from x2vec.storage.folder import MARK, SpaceFolder, names_in
from x2vec.storage.manifest import Manifest, Part

KEPT_TRAININGS = 3
KEPT_RECENT = 10

_PART_NAME = re.compile(rb"[\w-]+-[0-9a-f]{32}\.[a-z]+")


def kept_versions(manifests: list[Manifest]) -> set[int]:
    """Of the last few trainings: the first and last version of each, and their most recent versions."""
    trainings = list(dict.fromkeys(manifest.training for manifest in reversed(manifests)))[:KEPT_TRAININGS]
    kept = {manifest.version for manifest in manifests[-KEPT_RECENT:] if manifest.training in trainings}
    for training in trainings:
        versions = [manifest.version for manifest in manifests if manifest.training == training]
        kept |= {versions[0], versions[-1]}
    return kept


class Writer:
    """Holds one space's writer lock. Get one from `writing`."""

    def __init__(self, folder: SpaceFolder) -> None:
        self.folder = folder
        self._parts = folder.path / "parts"
        self._marked: set[str] = set()

    def _mark(self, files: Iterable[str]) -> None:
        for file in files:
            self._marked.add(file)
            with suppress(OSError):  # a full disk must not keep us from deleting
                (self._parts / f"{MARK}{file}").touch()

    def write_part(self, role: str, suffix: str, write: Callable[[Path], object]) -> Part:
        """Let `write` fill a new file. No name is ever reused: DuckDB would serve the old file's data."""
        return self.write_file(f"{role}-{uuid.uuid4().hex}{suffix}", write)

    def write_file(self, file: str, write: Callable[[Path], object]) -> Part:
        path = self._parts / file
        self._parts.mkdir(parents=True, exist_ok=True)
        self._mark([file])
        write(path)
        sync(path)
        if os.name == "posix":  # a DuckDB shell that opened it for writing would lock readers out
            path.chmod(path.stat().st_mode & 0o444)
        return Part(file, path.stat().st_size, checksum(path))

    def as_next(self, manifest: Manifest, action: str) -> Manifest:
        """`manifest` numbered as the next version. One that descends from no training starts its own."""
        version = self.folder.next_version()
        return replace(
            manifest,
            version=version,
            training=manifest.training or version,
            action=action,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            origin=manifest.origin or uuid.uuid4().hex,
        ).as_read()

    def commit(self, manifest: Manifest) -> None:
        """Put a manifest in place under its number, once all that it names is on the disk."""
        path = self.folder.manifest_path(manifest.version)
        path.parent.mkdir(exist_ok=True)
        self.folder.store.raise_format()
        if path.exists():
            self._mark(self._files_of(manifest.version) - manifest.files)
        for folder in (self._parts, self.folder.path, self.folder.path.parent):
            sync(folder)
        manifest.write(path)

    def _files_of(self, version: int) -> set[str]:
        try:
            return self.folder.manifest(version).files
        except DamagedError:  # most of its names can still be read
            return set(map(bytes.decode, _PART_NAME.findall(self.folder.manifest_path(version).read_bytes())))

    def retire(self, versions: set[int]) -> None:
        if not versions:
            return
        files = {version: self._files_of(version) for version in self.folder.versions()}
        kept = set().union(*(named for version, named in files.items() if version not in versions))
        self._mark(set().union(*map(files.__getitem__, versions)) - kept)
        for version in sorted(versions):
            self.folder.manifest_path(version).unlink()
        sync(self.folder.path / "versions")  # so that no crash leaves a version without its parts

    def retire_old(self) -> None:
        """Keep only `kept_versions`. While a manifest is damaged, any version may be needed."""
        with suppress(StoreError, OSError):
            manifests = self.folder.manifests()
            self.retire({manifest.version for manifest in manifests} - kept_versions(manifests))

    def drop(self) -> None:
        """One rename takes every version away; the sweep then deletes the parts."""
        self._mark(name for name in names_in(self._parts) if not name.startswith(MARK))
        with suppress(FileNotFoundError):
            (self.folder.path / "versions").rename(self.folder.path / f"dropped-{uuid.uuid4().hex}")
        sync(self.folder.path)
        for path in self.folder.path.glob("*.json"):
            path.unlink()

    def sweep(self) -> None:
        """Delete the marked parts that no version names, whether we marked them or a writer that crashed."""
        folder = self.folder
        named = set().union(*(manifest.files for manifest in folder.manifests()))
        marks = (name.removeprefix(MARK) for name in names_in(self._parts) if name.startswith(MARK))
        for file in self._marked.union(marks):
            with suppress(OSError):  # Windows keeps a file that a reader has open; a later sweep gets it
                for name in () if file in named else (file, f"{file}.wal"):
                    (self._parts / name).unlink(missing_ok=True)
                (self._parts / f"{MARK}{file}").unlink()
        self._marked.clear()
        for path in (*folder.path.glob("*/.*.partial.*"), *folder.path.glob(".*.partial.*")):
            path.unlink()
        for path in folder.path.glob("dropped-*"):
            shutil.rmtree(path, ignore_errors=True)
        for path in () if named else (folder.path / "versions", self._parts, folder.path):
            with suppress(OSError):  # it is not empty
                path.rmdir()


def _lock(folder: SpaceFolder) -> AbstractContextManager[object]:
    lock = FileLock(folder.store.path / "locks" / f"{folder.name.casefold()}.lock")
    with suppress(Timeout):
        return lock.acquire(blocking=False)
    with progress.task(f"Waiting for another writer of {folder.name}"):
        return lock.acquire()


@contextmanager
def writing(folder: SpaceFolder, create: bool = False) -> Iterator[Writer]:
    """Wait for the space's writer lock. However the block ends, only published versions remain."""
    if not create and not folder.path.exists():
        raise folder.missing()
    try:
        folder.store.create()
        with _lock(folder):
            for other in folder.store.names():
                if other != folder.name and other.casefold() == folder.name.casefold():
                    raise UsageError(
                        f"{quoted(folder.name)} differs only by case from the space {quoted(other)}."
                    )
            writer = Writer(folder)
            connect_ahead()  # for reading what will have been published
            try:
                yield writer
            finally:
                # A manifest that cannot be read may name any part, so then nothing is deleted.
                with suppress(StoreError, OSError):
                    writer.sweep()
    except duckdb.OutOfMemoryException as error:
        raise MemoryError(str(error).splitlines()[0]) from error
    except (OSError, duckdb.OperationalError, duckdb.TransactionException, duckdb.FatalException) as error:
        reason = str(error).splitlines()[0]
        raise StoreError(f"Could not write {folder.name} to {folder.store.path}: {reason}") from error
