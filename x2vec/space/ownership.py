"""Who owns what: the one place where the user's changes are carried over to new vectors.

A training owns the vectors, the model, the statistics and the columns of its input. The user owns what
`Edits` records, and it outlasts a training or is named among the `Losses`.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from x2vec.compute import digests
from x2vec.compute.arrow import places_in, take, to_numpy
from x2vec.core import progress
from x2vec.core.errors import DamagedError, counted, listed
from x2vec.space.column_types import fitted
from x2vec.space.format_1 import edits_of
from x2vec.space.losses import Losses
from x2vec.space.numbered_rows import Renumbering, is_waiting, renumbering
from x2vec.space.parts import with_parts
from x2vec.space.trained import KeyedColumns, Trained
from x2vec.storage.checksums import damaged_roles
from x2vec.storage.contents import Contents, concatenate, same_values
from x2vec.storage.edits import LABEL, Cells, Edits, State, chosen, columns_of
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.manifest import Manifest
from x2vec.storage.version import Version

# Vectors that were not rotated onto the earlier ones still share their coordinates if the rows that both
# have lie this near to where they were: in squared distance, as a share of their variance.
_NEAR = 0.05
_ALIGNED = 0.85  # those that were rotated do if a further rotation would gain no more than this leaves
_COMPARED_ROWS = 10_000


def without_damage(folder: SpaceFolder, manifest: Manifest) -> Version | None:
    """None if the vectors are among the damaged parts."""
    if {"rows", "delta"} & set(damaged := damaged_roles(folder, manifest)):
        return None
    return Version(folder, with_parts(manifest, dict.fromkeys(damaged)))


@dataclass(frozen=True)
class Owned:
    """What the user has in a space's current version, as far as that can be read."""

    manifest: Manifest
    edits: Edits
    version: Version | None  # without its damaged parts; None if the vectors are among them

    @classmethod
    def read(cls, folder: SpaceFolder, manifest: Manifest, losses: Losses) -> Self:
        try:
            edits = edits_of(folder, manifest)
        except DamagedError:
            edits = Edits.none()
            losses.add("your columns and edits, which are damaged", "An earlier version may have them.")
        return cls(manifest, edits, without_damage(folder, manifest) if len(edits) else None)

    @cached_property
    def contents(self) -> Contents | None:
        return None if self.version is None else self.version.contents()

    @cached_property
    def trained(self) -> Contents | None:
        """The rows as their training gave them, less those that the user has removed or replaced."""
        return None if self.contents is None else without_edits(self.contents, self.edits, State.ADDED)


def without_edits(contents: Contents, edits: Edits, *states: State) -> Contents:
    """`contents` without the user's values, and without the keys in these `states`."""
    return edits.taken_off(contents).without(np.isin(edits.of(contents.keys).states, states))


def carry_over(
    owned: Owned, trained: Trained, losses: Losses, is_newer: bool = True
) -> tuple[Contents, Edits]:
    """The training's rows with the user's changes, and the record of those.

    Unless it `is_newer` than the changes, as it is not in a rollback, a training supersedes none of them.
    """
    edits, contents, renumbered = owned.edits, trained.contents, None
    earlier_keys = edits.keys
    if owned.version is not None and owned.trained is not None:
        renumbered = renumbering(owned.version, owned.trained, trained)
    elif trained.numbered and owned.manifest.method is not None and len(edits):
        losses.add(f"your changes to {counted(len(edits), 'row')}, whose vectors are damaged")
        edits, earlier_keys = edits.take(np.empty(0, np.int64)), earlier_keys[:0]
    if renumbered is not None:
        edits, earlier_keys = _renumbered(edits, renumbered, losses)
    if is_newer and len(edits):
        edits = _superseded(edits, contents)
    if trained.catalogue is not None:
        edits = _with_catalogue(edits, trained.catalogue)

    is_trained = places_in(edits.keys, contents.keys) >= 0
    needs_vector = (edits.states == State.ADDED) | ((edits.states == State.LEARNT) & ~is_trained)
    if needs_vector.any():
        wanted = np.flatnonzero(needs_vector)
        contents, is_lost = _with_earlier_rows(owned, trained, renumbered, earlier_keys, edits, wanted)
        # A vector that a training had learnt was the training's to replace.
        if len(lost := wanted[is_lost & (edits.states[wanted] == State.ADDED)]):
            keys = listed(take(earlier_keys, lost).to_pylist(), 3)
            losses.add(
                f"{counted(len(lost), 'key')} that you added ({keys}), whose vectors do not fit the new ones",
                "Put those keys in the input.",
            )
        states = edits.states.copy()
        states[wanted[is_lost]] = State.UNCHANGED
        edits = replace(edits, states=states)

    if len(edits) or edits.columns:
        is_removed = edits.of(contents.keys).states == State.REMOVED
        if is_removed.any():
            removed = listed(contents.keys.filter(is_removed).to_pylist(), 3)
            progress.notice(f"Left out, as you had removed them: {removed}.")
        contents = edits.shown_on(contents.without(is_removed))
    return contents, edits.take(np.flatnonzero(edits.has_values | (edits.states != State.UNCHANGED)))


def _renumbered(edits: Edits, renumbered: Renumbering, losses: Losses) -> tuple[Edits, pa.Array]:
    """The edits under the keys that their rows have now, and the key that each had."""
    keys, is_unmatched = renumbered.new_keys(edits.keys)
    is_nameless = to_numpy(keys.is_null())
    is_lost = is_nameless | (is_unmatched & (edits.changes_values | (edits.states == State.ADDED)))
    if is_lost.any():
        losses.add(
            f"your changes to {counted(int(is_lost.sum()), 'row')} that the input no longer has as they were "
            f"({listed(edits.keys.filter(is_lost).to_pylist(), 3)})",
            "Keys that are row numbers follow a row only while its content stays the same; "
            "keys of your own, as from --key, follow it always.",
        )
    kept = np.flatnonzero(~is_lost & ~(is_waiting(keys) & (edits.states != State.REMOVED)))
    return replace(edits, keys=keys).take(kept), take(edits.keys, kept)


def _superseded(edits: Edits, contents: Contents) -> Edits:
    """What the user wrote over an input's vector or value stands until the input brings another."""
    places = places_in(edits.keys, contents.keys)
    states, added = edits.states.copy(), np.flatnonzero((edits.states == State.ADDED) & (places >= 0))
    learnt = added[digests.of_matrix(contents.vectors[places[added]]) != edits.replaced[added]]
    states[learnt] = State.LEARNT
    if len(learnt):
        progress.notice(f"The input brings new vectors for {counted(len(learnt), 'key')} that you had added.")

    columns, brought = dict(edits.columns), columns_of(contents)
    for name, cells in edits.columns.items():
        if name not in brought:
            continue
        new, title = take(brought[name], places), "the labels" if name == LABEL else cells.name
        is_brought = cells.given & to_numpy(new.is_valid())
        if cells.of_input:
            changed = (
                is_brought & to_numpy(cells.input_values.is_valid()) & ~same_values(cells.input_values, new)
            )
            if count := int((changed & ~same_values(cells.values, new)).sum()):
                progress.notice(
                    f"In {title}, the input has newer values for {counted(count, 'key')} than you had set."
                )
            cells = cells._replace(input_values=chosen(is_brought, new, cells.input_values)).without(changed)
        if count := int((is_brought & cells.given & ~same_values(cells.values, new)).sum()):
            progress.notice(f"In {title}, what you set stands over the input for {counted(count, 'key')}.")
        columns[name] = cells
        if cells.of_input and not cells.given.any():
            del columns[name]
    return replace(edits, states=states, columns=columns)


def _with_catalogue(edits: Edits, catalogue: KeyedColumns) -> Edits:
    """A value that the last catalogue had too is no news, and does not undo what was set since."""
    rows = edits.of(catalogue.keys)
    columns = dict(rows.columns)
    for name, new in zip(catalogue.columns.column_names, catalogue.columns.columns, strict=True):
        cells = columns.get(name.lower(), Cells.blank(name, new.type, len(rows), of_input=False))
        if name.lower() in edits.columns:
            stored = [edits.columns[name.lower()].values]
            new = fitted(name, new, cells.values.type, stored.copy)
        is_news = ~cells.given | ~same_values(cells.input_values, new)
        columns[name.lower()] = Cells(
            cells.name, chosen(is_news, new, cells.values), np.ones(len(rows), bool), new, of_input=False
        )
    later = edits.then(replace(rows, columns=columns))
    # The rows stay in their order, with the new ones last.
    earlier = places_in(edits.keys, later.keys)
    return later.take(np.append(earlier, np.setdiff1d(np.arange(len(later)), earlier)))


def _with_earlier_rows(
    owned: Owned,
    trained: Trained,
    renumbered: Renumbering | None,
    earlier_keys: pa.Array,
    edits: Edits,
    wanted: np.ndarray,
) -> tuple[Contents, np.ndarray]:
    """The training's rows with the current vectors of the `wanted` edits, and which cannot be had."""
    contents = trained.contents
    if owned.contents is None or not _share_coordinates(owned, trained, renumbered):
        return contents, np.ones(len(wanted), bool)
    rows = places_in(take(earlier_keys, wanted), owned.contents.keys)
    keys, vectors = take(edits.keys, wanted[rows >= 0]), owned.contents.vectors[rows[rows >= 0]]
    places = places_in(keys, contents.keys)
    if (places >= 0).any():
        contents = replace(contents, vectors=contents.vectors.copy())
        contents.vectors[places[places >= 0]] = vectors[places >= 0]
    if (places < 0).any():
        contents = concatenate(contents, Contents(keys, vectors).without(places >= 0))
    return contents, rows < 0


def _share_coordinates(owned: Owned, trained: Trained, renumbered: Renumbering | None) -> bool:
    """Whether a vector of the current version means the same among the training's."""
    old, new = owned.trained, trained.contents
    if old is None or old.vectors.shape[1] != new.vectors.shape[1]:
        return False
    places = places_in(old.keys if renumbered is None else renumbered.new_keys(old.keys)[0], new.keys)
    shared = np.flatnonzero(places >= 0)
    if not len(shared):
        return not len(old) and owned.manifest.method is None
    shared = shared[:: len(shared) // _COMPARED_ROWS + 1]
    before, after = old.vectors[shared].astype(float), new.vectors[places[shared]].astype(float)
    if trained.aligned and (renumbered is None or not renumbered.moves_rows):
        # The trace is how well the two agree as they lie, and the nuclear norm after the best rotation.
        products = after.T @ before
        if products.trace() >= _ALIGNED * np.linalg.norm(products, "nuc"):
            return True
    return bool(np.square(after - before).sum() <= _NEAR * np.square(before - before.mean(axis=0)).sum())
