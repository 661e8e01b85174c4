"""The migration from store format 1, which kept no record of the user's edits.

They are read off the difference between a version and the first one of its training. A version is written in
the current format by the first change that builds on it; until then it is read as it lies.
Kinds are named here as format 1 had them, whatever their classes have become since.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from x2vec.compute import digests
from x2vec.compute.arrow import contiguous, places_in, take, to_numpy
from x2vec.core.errors import DamagedError
from x2vec.space.parts import delta_part, edits_part, with_parts
from x2vec.storage.checksums import damaged_roles
from x2vec.storage.contents import Contents, joined
from x2vec.storage.edits import LABEL, Edits, State, columns_of, read_edits
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.json_files import FORMAT
from x2vec.storage.manifest import Manifest, is_derived
from x2vec.storage.version import Version
from x2vec.storage.writer import Writer


def edits_of(folder: SpaceFolder, manifest: Manifest) -> Edits:
    """The edits of a version of any format."""
    if manifest.format > 1:
        return read_edits(folder, manifest)
    try:
        return _inferred(_open(folder, manifest))
    except DamagedError:
        if manifest.version == manifest.training and manifest.method is None:  # an import kept nothing
            return Edits.none()
        raise


def upgraded(writer: Writer, manifest: Manifest) -> Manifest:
    """A kept version's manifest in the current format."""
    if manifest.format == FORMAT:
        return manifest
    written = {"edits": edits_part(writer, edits_of(writer.folder, manifest))}
    if "delta" in manifest.parts:
        version = _open(writer.folder, manifest)
        delta = version.stored(delta=True)
        written["delta"] = delta_part(writer, delta, len(version.base), version.tombstones, Edits.none())
    return replace(with_parts(manifest, written), format=FORMAT)


def _open(folder: SpaceFolder, manifest: Manifest) -> Version:
    return Version(folder, with_parts(manifest, dict.fromkeys(damaged_roles(folder, manifest, is_derived))))


def _first_rows(version: Version) -> tuple[Contents, bool]:
    """The rows of the training's oldest sound version, and whether they are as it published them."""
    training = version.manifest.training
    for manifest in version.folder.manifests(skip_damaged=True):
        if manifest.training == training and manifest.version < version.manifest.version:
            with suppress(DamagedError):
                return _open(version.folder, manifest).stored(truth=True), manifest.version == training
    return version.stored(truth=True), version.manifest.version == training


def _trained_keys(version: Version, first: Contents) -> pa.Array:
    """Updates of words and items kept added and removed keys, so for those the model must tell."""
    model = version.model
    if version.manifest.kind == "items":
        return contiguous(model["keys"]["key"])[: len(model["bias"])]
    keys = first.keys
    if first.statistics is not None:  # which an added key lacks, or has as a count of 0
        column = first.statistics.column(0)
        is_counted = (
            to_numpy(column, 0) > 0 if version.manifest.kind == "words" else to_numpy(column.is_valid())
        )
        keys = take(keys, np.flatnonzero(is_counted))
    if version.manifest.kind == "words":
        known = contiguous(model["keys"]["key"])
        keys = joined(keys, take(known, np.flatnonzero(places_in(known, first.keys) < 0)))
    return keys


def _input_columns(version: Version, first: Contents) -> set[str]:
    kind, model = version.manifest.kind, version.model
    if kind in ("words", "graph"):
        return set()
    if kind == "items":
        return {LABEL}
    if "input_columns" in model:
        return {LABEL, *map(str.lower, model["input_columns"]["name"].to_pylist())}
    return set(columns_of(first))


def _inferred(version: Version) -> Edits:
    now, (first, is_as_published) = version.contents(), _first_rows(version)
    trained = _trained_keys(version, first)
    places, is_trained = places_in(now.keys, first.keys), places_in(now.keys, trained) >= 0
    trained_places = np.where(is_trained, places, -1)
    shown = {name: take(column, trained_places) for name, column in columns_of(first).items()}
    brought = _input_columns(version, first)
    spelt = {name.lower(): name for name in ([] if now.attributes is None else now.attributes.column_names)}
    values = {spelt.get(name, name): contiguous(column) for name, column in columns_of(now).items()}
    catalogue = {name: column for name, column in shown.items() if name not in brought}
    shown = {name: column for name, column in shown.items() if name in brought}
    if version.manifest.method is None and not is_as_published:
        # Nothing tells a set column from an imported one. All are kept, until an import changes a value.
        edits = Edits.none().of(now.keys).with_values(values, {})
        columns = {
            name: c._replace(input_values=c.values, of_input=True) for name, c in edits.columns.items()
        }
        edits = replace(edits, columns=columns)
    else:
        edits = Edits.none().of(now.keys).with_values(values, shown)
    if version.manifest.kind == "items":  # what its training began with is what the last catalogue had
        columns = {
            name: c._replace(input_values=catalogue.get(name, c.input_values))
            for name, c in edits.columns.items()
        }
        edits = replace(edits, columns=columns)

    before = np.append(digests.of_matrix(first.vectors), np.uint64(0))[places]
    is_added = ~is_trained | (before != digests.of_matrix(now.vectors))
    edits = replace(
        edits,
        states=np.where(is_added, State.ADDED, State.UNCHANGED).astype(np.int8),
        replaced=np.where(is_added & is_trained, before, np.uint64(0)),
    )
    removed = Edits.none().of(take(trained, np.flatnonzero(places_in(trained, now.keys) < 0)))
    removed = replace(removed, states=np.full(len(removed), State.REMOVED, np.int8))
    return edits.take(np.flatnonzero(edits.has_values | is_added)).then(removed)
