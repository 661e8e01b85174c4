"""Publishing: write new parts, flush them, then let one rename make them the current version."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout

from x2vec.core import progress
from x2vec.core.errors import StoreError, UsageError, quoted
from x2vec.data.files import replacing, sync
from x2vec.sql.connection import connect_ahead
from x2vec.storage.folder import SpaceFolder, names_in
from x2vec.storage.manifest import Manifest, Part

KEPT_TRAININGS = 3
KEPT_RECENT = 10


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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

    def write_part(self, role: str, suffix: str, write: Callable[[Path], None]) -> Part:
        """Let `write` fill a new file. No name is ever reused: DuckDB would serve the old file's data."""
        path = self.folder.path / "parts" / f"{role}-{uuid.uuid4().hex}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        write(path)
        sync(path)
        if os.name == "posix":  # a DuckDB shell that opened it for writing would lock readers out
            path.chmod(path.stat().st_mode & 0o444)
        return Part(path.name, path.stat().st_size, checksum(path))

    def publish(self, manifest: Manifest, action: str) -> Manifest:
        """Make `manifest` the next version. One that descends from no training starts its own."""
        version = max(self.folder.versions(), default=0) + 1
        created = datetime.now(UTC).isoformat(timespec="seconds")
        training = manifest.training or version
        manifest = replace(manifest, version=version, training=training, action=action, created=created)
        path = self.folder.manifest_path(version)
        path.parent.mkdir(exist_ok=True)
        for folder in (self.folder.path / "parts", self.folder.path, self.folder.path.parent):
            sync(folder)
        with replacing(path) as scratch:
            scratch.write_text(manifest.to_json())
        return manifest

    def drop(self) -> None:
        """One rename takes every version away; the sweep then deletes the parts."""
        (self.folder.path / "versions").rename(self.folder.path / f"dropped-{uuid.uuid4().hex}")
        sync(self.folder.path)

    def retire(self, versions: set[int]) -> None:
        for version in sorted(versions):
            self.folder.manifest_path(version).unlink()
        if versions:  # before their parts go, so that no crash leaves a version without them
            sync(self.folder.path / "versions")

    def sweep(self) -> None:
        """Retire old versions, then delete whatever no version names, the leftovers of crashes included."""
        folder, manifests = self.folder, self.folder.manifests()
        if not manifests:
            shutil.rmtree(folder.path, ignore_errors=True)
            return
        kept = kept_versions(manifests)
        self.retire({manifest.version for manifest in manifests} - kept)
        named = {
            part.file
            for manifest in manifests
            if manifest.version in kept
            for part in manifest.parts.values()
        }
        strays = [
            folder.path / "parts" / name for name in names_in(folder.path / "parts") if name not in named
        ]
        for path in (*strays, *folder.path.glob("versions/.*.partial.json")):
            with suppress(OSError):  # Windows keeps a file that a reader has open; a later sweep gets it
                path.unlink()
        for path in folder.path.glob("dropped-*"):
            shutil.rmtree(path, ignore_errors=True)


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
    except (OSError, duckdb.OperationalError, duckdb.TransactionException, duckdb.FatalException) as error:
        reason = str(error).splitlines()[0]
        raise StoreError(f"Could not write {folder.name} to {folder.store.path}: {reason}") from error
