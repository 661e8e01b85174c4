"""Keeping the columns that the user has set, through the retraining of a kind whose input has columns too."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.api.loaded import Loaded
from x2vec.api.training import Job, Trained
from x2vec.compute.arrow import from_numpy, from_texts, to_numpy
from x2vec.core import progress
from x2vec.core.errors import NotFoundError, StoreError, listed
from x2vec.storage.contents import Contents, same_type

_INPUT = "input_columns"  # the model's table of the attributes that came with the input


def with_set_columns(job: Job, trained: Trained, numbered: bool) -> Trained:
    """`trained` with those of the current attributes that neither its input nor the last one brought.

    `numbered` keys are places in the input, and so may now stand for something else.
    """
    contents = trained.contents
    own = [] if contents.attributes is None else contents.attributes.column_names
    trained = replace(trained, model={**trained.model, _INPUT: pa.table([from_texts(own)], ["name"])})
    if job.previous is None:
        return trained
    try:
        current = Loaded.open(job.previous.version.folder)  # columns may have been set during the training
        kept = _set_columns(current, trained, own, numbered) if current.manifest.kind == job.kind else None
    except (NotFoundError, StoreError):  # a damaged space can still be trained anew
        return trained
    if kept is None:
        return trained
    columns = [] if contents.attributes is None else contents.attributes.columns
    attributes = pa.table([*columns, *kept.columns], [*own, *kept.column_names])
    return replace(trained, contents=replace(contents, attributes=attributes))


def _set_columns(current: Loaded, trained: Trained, own: list[str], numbered: bool) -> pa.Table | None:
    version, contents = current.version, trained.contents
    earlier = version.model[_INPUT]["name"].to_pylist() if _INPUT in version.model else []
    brought = {name.lower() for name in (*own, *earlier)}
    if not (names := [name for name in version.view.attributes if name.lower() not in brought]):
        return None
    if not numbered:
        return version.table(names).take(pc.index_in(contents.keys, current.key_column))
    witnesses = _witnesses(current, contents, earlier)
    stored = version.table([*names, *witnesses])
    old = stored.take(pc.index_in(contents.keys, current.key_column))
    if witnesses:
        same = reduce(np.logical_and, (_same(old[name], now) for name, now in witnesses.items()))
        kept = old.select(names).take(from_numpy(np.arange(len(old)), same))
        if lost := [name for name in names if pc.count(kept[name]) != pc.count(stored[name])]:
            progress.notice(
                f"Some rows have moved or changed, and their values of {listed(lost)} stay with version "
                f"{current.manifest.version}. Set them again."
            )
        return kept if same.any() else None
    if current.manifest.report.get("rows") != trained.report["rows"]:
        progress.notice(f"The keys are row numbers and the input has changed, so set {listed(names)} again.")
        return None
    progress.notice(f"Kept by row number, which is right if the input is as it was: {listed(names)}.")
    return old


def _witnesses(current: Loaded, contents: Contents, earlier: list[str]) -> dict[str, pa.ChunkedArray]:
    """What tells whether a number means what it did: the label, and the columns that both inputs brought."""
    found = {} if contents.labels is None else {current.version.view.names["label"]: contents.labels}
    if contents.attributes is not None:
        shared = set(earlier) & set(current.version.view.attributes) & set(contents.attributes.column_names)
        found |= {name: contents.attributes[name] for name in shared}
    return found


def _same(old: pa.ChunkedArray, new: pa.ChunkedArray) -> np.ndarray:
    old, new = same_type(old, new)
    return to_numpy(pc.equal(old, new), False) | (to_numpy(old.is_null()) & to_numpy(new.is_null()))
