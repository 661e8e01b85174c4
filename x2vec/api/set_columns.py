"""Keeping the columns that the user has set, through the retraining of a kind whose input has columns too."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.api.loaded import Loaded
from x2vec.api.training import Job, Trained
from x2vec.compute.arrow import from_numpy, from_texts, to_numpy
from x2vec.core import progress
from x2vec.core.errors import NotFoundError, StoreError, listed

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
    old = version.table([version.view.names["label"], *names])
    old = old.take(pc.index_in(contents.keys, current.key_column))
    if numbered and contents.labels is not None:  # a label tells whether a number means what it did
        same = pc.equal(old.column(0).cast(pa.large_string()), contents.labels)
        old = old.take(from_numpy(np.arange(len(old)), to_numpy(same, False)))
    elif numbered and current.manifest.report.get("rows") != trained.report["rows"]:
        progress.notice(f"The keys are row numbers and the input has changed, so set {listed(names)} again.")
        return None
    elif numbered:
        progress.notice(f"Kept by row number, which is right if the input is as it was: {listed(names)}.")
    return old.remove_column(0)
