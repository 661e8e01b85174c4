"""Following rows from one input to the next, where their keys are only their places in it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute import digests
from x2vec.compute.arrow import contiguous, from_texts, places_in, take, to_numpy
from x2vec.space.trained import Trained
from x2vec.storage.contents import Contents
from x2vec.storage.edits import columns_of
from x2vec.storage.version import Version

DIGESTS = "digests"  # the table of a model whose keys are numbered: `key`, and the `digest` of its row
_ABSENT = "\0row "  # with a digest, the key under which edits wait for a row that the input lacks


class Digests(NamedTuple):
    keys: pa.Array
    values: pa.Array  # uint64, distinct

    def to_table(self) -> pa.Table:
        return pa.table(list(self), ["key", "digest"])

    @property
    def waiting_keys(self) -> pa.Array:
        prefix, separator = from_texts([_ABSENT, ""])
        return pc.binary_join_element_wise(prefix, self.values.cast(pa.large_string()), separator)


class Renumbering(NamedTuple):
    """The rows of an earlier version, and those of a training."""

    old: Digests
    new: Digests

    def new_keys(self, keys: pa.Array) -> tuple[pa.Array, np.ndarray]:
        """What earlier `keys` are called now, and which of them were rows that the new input lacks.

        A key that never was a row's, but now is, would stand for something else, and becomes null.
        """
        places = places_in(keys, self.old.keys)
        waiting = pc.coalesce(take(self.old.waiting_keys, places), keys)
        found = take(self.new.keys, places_in(waiting, self.new.waiting_keys))
        is_taken = places_in(waiting, self.new.keys) >= 0
        renamed = pc.coalesce(found, take(waiting, np.where(is_taken, -1, np.arange(len(keys)))))
        return renamed, to_numpy(found.is_null()) & ((places >= 0) | is_taken)

    @property
    def moves_rows(self) -> bool:
        places = places_in(self.old.values, self.new.values)
        return not self.old.keys.filter(places >= 0).equals(take(self.new.keys, places[places >= 0]))


def are_row_numbers(keys: pa.Array) -> bool:
    """Whether the keys are 0, 1, 2..., as those of a source without any are."""
    return keys[:1].to_pylist() == ["0"] and bool(keys.equals(pa.array(np.arange(len(keys))).cast(keys.type)))


def is_waiting(keys: pa.Array) -> np.ndarray:
    return to_numpy(pc.starts_with(keys, _ABSENT), False)


def stored_digests(model: Mapping[str, Any]) -> Digests | None:
    return Digests(*map(contiguous, model[DIGESTS].columns)) if DIGESTS in model else None


def digests_of(trained: Trained) -> Digests | None:
    if (stored := stored_digests(trained.model)) is not None or trained.digests is None:
        return stored
    return Digests(trained.contents.keys, pa.array(digests.made_distinct(trained.digests())))


def renumbering(current: Version, earlier: Contents, trained: Trained) -> Renumbering | None:
    """How the keys of `current`, whose training gave `earlier`, change; or None if they stay."""
    old = stored_digests(current.model)
    if old is not None and (new := digests_of(trained)) is not None:
        return Renumbering(old, new)
    if old is None and not trained.numbered:
        return None
    found = Renumbering(*_by_what_is_stored(earlier, trained.contents))
    # Whoever imports a matrix has given its rows their meaning, unless the same vectors lie elsewhere.
    all_found = current.manifest.method is None or (places_in(found.old.values, found.new.values) >= 0).all()
    return None if all_found and not found.moves_rows else found


def _by_what_is_stored(old: Contents, new: Contents) -> tuple[Digests, Digests]:
    """Without digests of the inputs: by the labels and columns that both have, or else by the vectors."""
    before, after = columns_of(old), columns_of(new)
    shared = [name for name in before if name in after]
    found = [
        digests.of_columns([columns[name] for name in shared], len(contents))
        for contents, columns in ((old, before), (new, after))
    ]
    values, counts = np.unique(found[0], return_counts=True)
    alike = values[counts > 1]  # rows that the columns do not tell apart
    found = [
        own + np.where(np.isin(own, alike), digests.of_matrix(contents.vectors), np.uint64(0))
        for own, contents in zip(found, (old, new), strict=True)
    ]
    return (
        Digests(old.keys, pa.array(digests.made_distinct(found[0]))),
        Digests(new.keys, pa.array(digests.made_distinct(found[1]))),
    )
