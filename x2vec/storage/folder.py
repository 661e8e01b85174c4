"""The store's directories: which spaces and versions exist."""

import os
import re
import shutil
import weakref
from contextlib import suppress
from pathlib import Path

from x2vec.core import progress
from x2vec.core.errors import NotFoundError, StoreError, UsageError, closest, did_you_mean, listed, quoted
from x2vec.storage.json_files import FORMAT, read_json, write_json
from x2vec.storage.manifest import Manifest, Part

MARK = ".unused-"  # an empty file of this name and a part's lets a sweep delete that part

_NAME = re.compile(r"\w([\w.-]{0,62}\w)?")
_MANIFEST = re.compile(r"[0-9]+\.json")


def names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))  # noqa: PTH208 (a server polls this; no Path is needed)
    except (FileNotFoundError, NotADirectoryError):
        return []


class StoreFolder:
    """Nothing is created until something is published. With `verify`, versions are checked as they open."""

    def __init__(self, path: Path, verify: bool = False) -> None:
        self.path, self.verify = path.absolute(), verify
        self._marker = self.path / "store.json"
        has_spaces = (self.path / "spaces").exists()  # asked first, as a writer makes the marker first
        if self._marker.exists():
            read_json(self._marker)
        elif has_spaces or self.path.is_file():
            raise StoreError(
                f"{path} is not an x2vec store: it has no store.json. Name another with --store."
            )

    def create(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        if not self._marker.exists():
            write_json(self._marker, {})
        for name in ("spaces", "locks"):
            (self.path / name).mkdir(exist_ok=True)

    def raise_format(self) -> None:
        """Make earlier releases refuse the store, before it gets a version that they cannot read."""
        if read_json(self._marker)["format"] < FORMAT:
            write_json(self._marker, {})

    def folders(self) -> list["SpaceFolder"]:
        """Every space's folder, even one whose first version was never published."""
        return [SpaceFolder(self, name) for name in names_in(self.path / "spaces") if _NAME.fullmatch(name)]

    def names(self) -> list[str]:
        return [folder.name for folder in self.folders() if folder.versions()]


class TemporaryStoreFolder(StoreFolder):
    """It is deleted once nothing uses it, or as the process that made it ends."""

    def __init__(self, verify: bool = False) -> None:
        import tempfile

        super().__init__(Path(tempfile.mkdtemp(prefix="x2vec-")), verify)
        weakref.finalize(self, _delete_if_own, self.path, os.getpid())

    def __deepcopy__(self, memo: object) -> "TemporaryStoreFolder":
        return self


def _delete_if_own(path: Path, process: int) -> None:
    if os.getpid() == process:  # and not a forked child
        shutil.rmtree(path, ignore_errors=True)


class SpaceFolder:
    """The current version is the manifest with the highest number."""

    def __init__(self, store: StoreFolder, name: str) -> None:
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise UsageError(
                f"{quoted(name)} cannot name a space. Use up to 64 letters, digits and underscores, "
                "with dots or hyphens between them."
            )
        self.store, self.name = store, name
        self.path = store.path / "spaces" / name

    def versions(self) -> list[int]:
        return sorted(
            int(name[:-5]) for name in names_in(self.path / "versions") if _MANIFEST.fullmatch(name)
        )

    def next_version(self) -> int:
        return max(self.versions(), default=0) + 1

    def strays(self) -> list[str]:
        """The parts that no version names and no writer has marked. Their manifests may be yet to come."""
        files = names_in(self.path / "parts")
        known = {name.removeprefix(MARK) for name in files if name.startswith(MARK)}
        known = known.union(*(manifest.files for manifest in self.manifests(skip_damaged=True)))
        return [name for name in files if name.removeprefix(MARK).removesuffix(".wal") not in known]

    def manifest_path(self, version: int) -> Path:
        return self.path / "versions" / f"{version:06}.json"

    def part_path(self, part: Part) -> Path:
        return self.path / "parts" / part.file

    def missing(self) -> NotFoundError:
        if not self.versions() and self.strays():
            return NotFoundError(
                f"{self.name} has parts but no manifest. If it is being restored, wait for that to finish."
            )
        names = self.store.names()
        close = closest(self.name, names)
        hint = did_you_mean(close) or (f" Its spaces are {listed(names)}." if names else " It has none yet.")
        return NotFoundError(f"There is no space {quoted(self.name)} in {self.store.path}.{hint}", close)

    def manifest(self, version: int | None = None) -> Manifest:
        """The manifest of `version`, or the current one."""
        tried = None
        while (versions := self.versions()) != tried:  # a writer may retire what was just listed
            if not versions:
                raise self.missing()
            with suppress(FileNotFoundError):
                return Manifest.read(self.manifest_path(versions[-1] if version is None else version))
            tried = versions
        raise NotFoundError(f"{self.name} has no version {version}. Those kept are {listed(versions)}.")

    def manifests(self, skip_damaged: bool = False) -> list[Manifest]:
        """Every kept version, oldest first."""
        kept = []
        for version in self.versions():
            try:
                with suppress(FileNotFoundError):
                    kept.append(Manifest.read(self.manifest_path(version)))
            except StoreError as error:
                if not skip_damaged:
                    raise
                progress.notice(error.message)
        return kept
