"""A vector for each sliding window of a time series."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

    from x2vec.api.kinds.features import Inputs
    from x2vec.api.training import Job
    from x2vec.data.series.plan import Plan
    from x2vec.data.series.windows import Windows
    from x2vec.data.vectors.vector_set import VectorSet
    from x2vec.space.loaded import Loaded
    from x2vec.space.trained import Trained

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def train(job: Job) -> Trained:
    import numpy as np
    import pyarrow as pa

    from x2vec.api.kinds.features import json_table, training_errors
    from x2vec.compute import digests
    from x2vec.compute.arrow import from_numpy
    from x2vec.core import progress
    from x2vec.core.errors import DataError
    from x2vec.data.series.plan import choose_plan
    from x2vec.data.series.windows import cut_whole
    from x2vec.data.tables.read import read_table
    from x2vec.space.trained import Trained
    from x2vec.storage.contents import Contents

    settings = job.readers[0]
    table = read_table(job.sources, settings)
    plan, grid = choose_plan(table, settings)
    windows = cut_whole(table, grid, plan)
    if len(windows.keys) < 2:
        raise DataError(f"{table.origin} fills only one window. Use a shorter --window or --stride.")
    if settings.window is None:
        progress.notice(
            f"Each window holds {plan.window:,} readings, {plan.clock.describe()} apart; see --window."
        )
    names = [f"{column}[{at}]" for column in plan.columns for at in range(plan.window)]
    embedding = job.fit(windows.matrix, names)
    ours = {
        **dict(zip(windows.when.column_names, windows.when.columns, strict=True)),
        **(_calendar(windows.when["start"]) if plan.clock.is_dated else {}),
        "position": from_numpy(windows.positions),
        **training_errors(job.kind, job.method, embedding, windows.matrix),
    }
    others = [name for name in table.names if name != plan.clock.column]
    attributes = table.typed(others).take(from_numpy(windows.rows))

    def readings() -> np.ndarray:
        return digests.of_columns(table.typed([*plan.columns, *filter(None, [plan.by])]).columns, len(table))

    used = {name: getattr(plan, name) for name in ("by", "columns", "window", "stride", "max_gap")}
    return Trained(
        Contents(
            windows.keys, embedding.vectors, None, attributes, pa.table(list(ours.values()), list(ours))
        ),
        "euclidean",
        job.stored_settings({**embedding.resolved, **used, "time": plan.clock.column}),
        {**embedding.model, "plan": json_table(plan._asdict())},
        {"rows": len(table), "step": plan.clock.describe(), "features": len(names), **embedding.report},
        numbered=plan.clock.column is None,
        digests=lambda: digests.of_runs(readings(), windows.rows, plan.window),
    )


def _calendar(starts: pa.Array) -> dict[str, pa.Array]:
    """A filter cannot call functions, so what it would ask of a time is a column."""
    import pyarrow.compute as pc

    from x2vec.compute.arrow import from_texts

    return {"weekday": from_texts(_WEEKDAYS).take(pc.day_of_week(starts)), "hour": pc.hour(starts)}


def plan_of(loaded: Loaded) -> Plan:
    from x2vec.api.kinds.features import stored_json
    from x2vec.data.series.plan import Plan

    return Plan.from_json(stored_json(loaded, "plan"))


def as_inputs(loaded: Loaded, windows: Windows) -> Inputs:
    from x2vec.analysis.outliers.overlap import Spans
    from x2vec.api.kinds.features import Inputs, embedded

    spans = Spans(windows.positions, loaded.manifest.settings["window"])
    return Inputs(windows.keys, embedded(loaded, windows.matrix), None, windows.matrix, windows.when, spans)


def inputs(loaded: Loaded, sources: Any, options: Mapping[str, Any]) -> Inputs:
    from x2vec.api.kinds.tables import reading
    from x2vec.data.series.windows import cut_whole
    from x2vec.data.tables.read import read_table

    plan = plan_of(loaded)
    table = read_table(sources, reading(loaded, options), plan.needs)
    return as_inputs(loaded, cut_whole(table, plan.grid(table), plan))


def embed(loaded: Loaded, sources: Any, options: Mapping[str, Any]) -> VectorSet:
    """The windows of new readings, on the step and scale of the training's."""
    return inputs(loaded, sources, options).vector_set(loaded)
