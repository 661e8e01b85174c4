"""Setting clusters against a column of the space."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.analysis.clustering.agreement import agreement
from x2vec.compute.arrow import contiguous, to_numpy
from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError
from x2vec.kinds.base import kind_of
from x2vec.space.loaded import Loaded


def compare(loaded: Loaded, assignments: np.ndarray, name: str) -> dict[str, Any]:
    """The agreement over the keys that have both a cluster and a value."""
    name = loaded.column(name)
    column = contiguous(loaded.version.table([name])[0])
    if pa.types.is_nested(column.type):
        raise UsageError(f"{name} holds several values for each key, so it makes no groups to compare with.")
    values = pc.unique(column).drop_null()
    groups = to_numpy(pc.index_in(column, values), -1)
    known = (groups >= 0) & (assignments >= 0)
    if not (count := int(known.sum())):
        raise DataError(f"No clustered key of {loaded.name} has a value in {name}.")
    if (model := kind_of(loaded).feature_model(loaded)) is not None and model.uses(name):
        advice = "Train with --ignore to keep it out."
        progress.notice(f"{name} went into the vectors, which flatters the agreement. {advice}")
    if len(values) > max(count // 2, 10):
        progress.notice(f"{name} has {len(values):,} values for {count:,} keys, so it hardly makes groups.")
    found = agreement(assignments[known], groups[known])
    commonest = [
        {"cluster": cluster, "value": values[group].cast(pa.large_string()).as_py(), "share": share}
        for cluster, (group, share) in sorted(found.commonest.items())
    ]
    return {"column": name, "keys": count, **found._asdict(), "commonest": commonest}
