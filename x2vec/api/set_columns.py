"""Keeping the columns that the user has set, through a retraining; see `Trained.keep`."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.api.training import Trained
from x2vec.compute.arrow import from_numpy, from_texts, to_numpy
from x2vec.core import progress
from x2vec.core.errors import listed
from x2vec.storage.contents import Contents, same_type
from x2vec.storage.version import Version

_INPUT = "input_columns"  # the model's table of the attributes that came with the input


def keep_all(trained: Trained, current: Version) -> Contents:
    """For a kind whose input has no columns: each key's label and attributes."""
    contents = trained.contents
    if current.base.labels is None and not current.manifest.parts.keys() & {"attributes", "delta"}:
        return contents
    old = current.contents()
    places = pc.index_in(contents.keys, old.keys)
    labels, attributes = (
        None if part is None else part.take(places) for part in (old.labels, old.attributes)
    )
    return replace(contents, labels=labels, attributes=attributes)


def with_set_columns(trained: Trained, numbered: bool) -> Trained:
    """`trained`, keeping those of the current attributes that neither its input nor the last one brought.

    `numbered` keys are places in the input, and so may now stand for something else.
    """
    brought = trained.contents.attributes
    own = [] if brought is None else brought.column_names

    def keep(trained: Trained, current: Version) -> Contents:
        if (kept := _set_columns(current, trained, own, numbered)) is None:
            return trained.contents
        columns = [*([] if brought is None else brought.columns), *kept.columns]
        return replace(trained.contents, attributes=pa.table(columns, [*own, *kept.column_names]))

    return replace(trained, model={**trained.model, _INPUT: pa.table([from_texts(own)], ["name"])}, keep=keep)


def _set_columns(current: Version, trained: Trained, own: list[str], numbered: bool) -> pa.Table | None:
    contents = trained.contents
    earlier = current.model[_INPUT]["name"].to_pylist() if _INPUT in current.model else []
    brought = {name.lower() for name in (*own, *earlier)}
    if not (names := [name for name in current.view.attributes if name.lower() not in brought]):
        return None
    places = pc.index_in(contents.keys, current.table([current.view.names["key"]]).column(0))
    if not numbered:
        return current.table(names).take(places)
    witnesses = _witnesses(current, contents, earlier)
    stored = current.table([*names, *witnesses])
    old = stored.take(places)
    if witnesses:
        same = reduce(np.logical_and, (_same(old[name], now) for name, now in witnesses.items()))
        kept = old.select(names).take(from_numpy(np.arange(len(old)), same))
        if lost := [name for name in names if pc.count(kept[name]) != pc.count(stored[name])]:
            progress.notice(
                f"Some rows have moved or changed, and their values of {listed(lost)} stay with version "
                f"{current.manifest.version}. Set them again."
            )
        if not same.any():
            return None
        # A table's witnesses are its whole row. Elsewhere, values that rows share do not tell them apart.
        if current.manifest.kind == "table" or any(map(_is_distinct, witnesses.values())):
            return kept
        old = kept
    if current.manifest.report.get("rows") != trained.report["rows"]:
        progress.notice(f"The keys are row numbers and the input has changed, so set {listed(names)} again.")
        return None
    progress.notice(f"Kept by row number, which is right if the input is as it was: {listed(names)}.")
    return old


def _witnesses(current: Version, contents: Contents, earlier: list[str]) -> dict[str, pa.ChunkedArray]:
    """What tells whether a number means what it did: the label, and the columns that both inputs brought."""
    found = {} if contents.labels is None else {current.view.names["label"]: contents.labels}
    if contents.attributes is not None:
        shared = set(earlier) & set(current.view.attributes) & set(contents.attributes.column_names)
        found |= {name: contents.attributes[name] for name in shared}
    return found


def _is_distinct(column: pa.ChunkedArray) -> bool:
    return pc.count_distinct(column).as_py() == len(column)


def _same(old: pa.ChunkedArray, new: pa.ChunkedArray) -> np.ndarray:
    old, new = same_type(old, new)
    return to_numpy(pc.equal(old, new), False) | (to_numpy(old.is_null()) & to_numpy(new.is_null()))
