"""Copying a space to another store, while both are in use.

Parts never change, so a copy is consistent if it has all that one manifest names. It is published like any
version: parts first, under the target's lock, and no file that a server may have mapped is overwritten.
"""

import shutil
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from x2vec.core import progress
from x2vec.core.errors import DamagedError, DataError, NotFoundError, UsageError, quoted
from x2vec.space import parts
from x2vec.space.kind_rules import rules_of
from x2vec.space.losses import Losses
from x2vec.storage.checksums import damage, is_sound
from x2vec.storage.folder import SpaceFolder, StoreFolder
from x2vec.storage.forgotten import Forgotten
from x2vec.storage.json_files import read_json, write_json
from x2vec.storage.manifest import Manifest, Part
from x2vec.storage.version import Version, open_version
from x2vec.storage.writer import Writer, writing

_RECORD = "backup.json"


class _Record(NamedTuple):
    """What earlier backups wrote to a space's folder."""

    version: int  # the highest that was copied
    models: dict[str, Part]  # by the source's file: that model without its events


def backup(
    source: StoreFolder, names: list[str], path: Path, without_events: bool, force: bool
) -> list[dict[str, str | int]]:
    """A row for each space. One that cannot be copied keeps none of the others from it."""
    target = StoreFolder(path)
    if target.path.resolve().is_relative_to(source.path.resolve()):
        raise UsageError(f"{quoted(path, 300)} lies in the store itself. Name a folder outside it.")
    if not names:
        raise NotFoundError(f"{source.path} has no spaces to back up. Name the store with --store.")
    folders = [SpaceFolder(source, name) for name in names]
    for folder in folders:
        if not folder.versions():
            raise folder.missing()
    # The copy is no more readable than its source.
    target.path.mkdir(source.path.stat().st_mode & 0o777 | 0o700, parents=True, exist_ok=True)
    rows, failures = [], []
    for folder in folders:
        try:
            rows.append(_backup_space(folder, target, without_events, force))
        except (DamagedError, DataError) as error:
            failures.append(error)
    if failures:
        raise type(failures[0])(" ".join(failure.message for failure in failures))
    return rows


def _backup_space(
    source: SpaceFolder, store: StoreFolder, without_events: bool, force: bool
) -> dict[str, str | int]:
    """Make the space of that name in `store` hold the kept versions of `source`, and no others."""
    target = SpaceFolder(store, source.name)
    latest = source.manifest()
    with writing(target, create=True) as writer:
        record = _read_record(target)
        _refuse_to_overwrite(source, latest, target, record, force)
        if (forgotten := Forgotten.read(source).joined(Forgotten.read(target))) is None:
            where = f"{target.name} in {store.path}"
            raise DataError(
                f"{where} has erased customers of its own, whom a copy could bring back. Drop it first."
            )
        copier = _Copier(source, writer, record.models, without_events)
        # If a writer retires the version meanwhile, the next one shares nearly all that has been copied.
        copies = [open_version(source, None, copier.copy)]
        for manifest in source.manifests(skip_damaged=True):
            if manifest.version < copies[0].version:
                try:
                    copies.append(open_version(source, manifest.version, copier.copy))
                except NotFoundError:
                    continue
                except DamagedError:
                    progress.notice(
                        f"Version {manifest.version} of {source.name} is damaged, and was left out."
                    )

        if not without_events:
            copies = _obeying_erasures(writer, source, copies, forgotten)
        files = set().union(*(manifest.files for manifest in copies))
        models = {name: vars(part) for name, part in copier.models.items() if part.file in files}
        write_json(target.path / _RECORD, {"version": copies[0].version, "models": models})
        for manifest in copies:  # the current one first, so that a server loads no other
            if not _holds(target, manifest):
                writer.commit(manifest)
        writer.retire(set(target.versions()) - {manifest.version for manifest in copies})
    return {"space": source.name, "version": copies[0].version, "files": copier.files, "bytes": copier.bytes}


def _obeying_erasures(
    writer: Writer, source: SpaceFolder, copies: list[Manifest], forgotten: Forgotten
) -> list[Manifest]:
    """A backup that is restored over its store must not bring back whom the store has erased since."""
    forgotten = Forgotten.read(source).joined(forgotten) or forgotten  # the source's may have grown meanwhile
    if forgotten:
        forgotten.write(writer.folder)
    return [rules_of(manifest.kind).erased(writer, manifest) for manifest in copies]


def _read_record(target: SpaceFolder) -> _Record:
    with suppress(FileNotFoundError, DamagedError):
        content = read_json(target.path / _RECORD)
        return _Record(content["version"], {name: Part(**part) for name, part in content["models"].items()})
    return _Record(0, {})


def _holds(folder: SpaceFolder, manifest: Manifest) -> bool:
    with suppress(NotFoundError, DamagedError):
        return folder.manifest(manifest.version) == manifest
    return False


def _refuse_to_overwrite(
    source: SpaceFolder, latest: Manifest, target: SpaceFolder, record: _Record, force: bool
) -> None:
    """The target may hold only what earlier backups of the same space put there."""
    losses = Losses(f"{target.name} in {target.store.path}", force)
    held = target.manifests(skip_damaged=True)
    if held and not _holds(source, held[-1]):
        own = [
            m.version for m in held if m.version > record.version and m.action not in ("repair", "compact")
        ]
        if own:
            losses.add(f"versions that are no copies ({own[0]} to {own[-1]})", "Name another folder.")
        elif held[-1].origin not in ("", latest.origin) or record.version > latest.version:
            losses.add(
                "its copy of another space of that name, or of a later version", "Name another folder."
            )
    losses.settle()


class _Copier:
    def __init__(
        self, source: SpaceFolder, writer: Writer, models: dict[str, Part], without_events: bool
    ) -> None:
        self._source, self._writer, self._without_events = source, writer, without_events
        self.models = dict(models)
        self.files = self.bytes = 0

    def copy(self, manifest: Manifest) -> Manifest:
        """Bring all that a version needs into the target, and return its manifest there."""
        wanted = dict(manifest.parts)
        if self._without_events and rules_of(manifest.kind).keeps_events:
            model = self._model_without_events(manifest, wanted.pop("model"))
            # A filter on the input, or a notice about it, may name a customer.
            settings = manifest.settings | {"rows": None}
            manifest = replace(manifest, settings=settings, notices=[], updates={}, forgotten=0)
            manifest = parts.with_parts(manifest, {"model": model})
        for role, part in wanted.items():
            if not is_sound(self._writer.folder, part):
                self._copy_part(role, part)
        return manifest

    def _copy_part(self, role: str, part: Part) -> None:
        if not is_sound(self._source, part):
            raise damage(self._source, [role])
        self._writer.folder.part_path(part).unlink(missing_ok=True)
        try:
            with progress.task(f"Copying the {role} of {self._source.name}"):
                copy = self._writer.write_file(
                    part.file, partial(shutil.copyfile, self._source.part_path(part))
                )
        except FileNotFoundError:
            copy = None
        if copy != part:
            raise damage(self._source, [role])
        self._count(part)

    def _model_without_events(self, manifest: Manifest, whole: Part) -> Part:
        if whole.file not in self.models or not is_sound(self._writer.folder, self.models[whole.file]):
            model = rules_of(manifest.kind).without_events(Version(self._source, manifest).model)
            self.models[whole.file] = parts.model_part(self._writer, model)
            self._count(self.models[whole.file])
        return self.models[whole.file]

    def _count(self, part: Part) -> None:
        self.files += 1
        self.bytes += part.size
