"""A vector for each sliding window of a time series."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute import digests
from x2vec.compute.arrow import from_matrix, from_texts, take
from x2vec.core import progress
from x2vec.core.errors import DataError
from x2vec.core.types import Given, Source
from x2vec.data.series.arriving import Arrivals, Record
from x2vec.data.series.plan import Plan, choose_plan
from x2vec.data.series.settings import SeriesSettings
from x2vec.data.series.windows import Windows, cut, cut_whole, recent_rows
from x2vec.data.tables.attributes import as_before
from x2vec.data.tables.read import read_table
from x2vec.embedding.settings import MethodSettings
from x2vec.kinds.extents import Extents
from x2vec.kinds.features.model import (
    Arriving,
    FeatureModel,
    json_table,
    reading,
    stored_json,
    training_errors,
)
from x2vec.kinds.inputs import Inputs
from x2vec.kinds.job import Job
from x2vec.space.loaded import Loaded
from x2vec.space.trained import Trained
from x2vec.storage.contents import Contents

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def train(job: Job[SeriesSettings, MethodSettings]) -> Trained:
    settings = job.reading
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
        "position": pa.array(windows.positions),
        **training_errors(job.method_name, embedding, windows.matrix),
    }
    others = [name for name in table.names if name != plan.clock.column]
    attributes = as_before(table, table.typed(others), job.types).take(windows.rows)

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
    starts = pc.local_timestamp(starts)
    return {"weekday": from_texts(_WEEKDAYS).take(pc.day_of_week(starts)), "hour": pc.hour(starts)}


class SeriesModel(FeatureModel):
    can_watch = True

    def __init__(self, loaded: Loaded) -> None:
        super().__init__(loaded)
        self.plan = Plan.from_json(stored_json(loaded, "plan"))

    @property
    def columns(self) -> Sequence[str]:
        return self.plan.columns

    def read(self, sources: Source, options: Given) -> Inputs:
        table = read_table(sources, reading(self.loaded, options), self.plan.needs)
        plan = self.plan.for_table(table)
        return self._inputs(cut_whole(table, plan.grid(table), plan))

    def _inputs(self, windows: Windows, rows: np.ndarray | None = None) -> Inputs:
        keys, features, when, positions = windows.keys, windows.matrix, windows.when, windows.positions
        if rows is not None:
            keys, features, when, positions = (
                take(keys, rows),
                features[:][rows],
                take(when, rows),
                positions[rows],
            )
        return Inputs(
            keys, self.vectors_of(features), None, features, when, Extents(positions, self.plan.window)
        )

    def arriving(self, stream: BinaryIO, options: Given) -> Arriving:
        """Each window is given once, when its last reading comes."""
        plan = self.plan._replace(stride=1)
        arrivals = Arrivals(stream, reading(self.loaded, options), plan.needs)
        recent: list[Record] = []  # the readings that later windows need
        seen: set[str] = set()

        def read(records: list[Record]) -> Inputs | None:
            nonlocal recent, seen
            if not (rows := recent + records):
                return None
            table = arrivals.table(rows)
            grid = plan.grid(table)
            windows = cut(table, grid, plan)
            # While readings are averaged into slots, the last slot may yet get more.
            ready = ~windows.latest | (not (records and plan.clock.binned))
            keys = windows.keys.to_pylist()
            fresh = np.flatnonzero(ready & np.array([key not in seen for key in keys], bool))
            found = self._inputs(windows, fresh) if len(fresh) else None
            seen = {keys[at] for at in np.flatnonzero(ready)}
            recent = [rows[at] for at in recent_rows(grid, plan)]
            return found

        return Arriving(arrivals, read)

    def extents(self) -> Extents:
        """A key that was added as a vector overlaps no other."""
        positions = self.own_column("position", -1)
        apart = positions.max(initial=0) + self.plan.window * np.arange(1, len(positions) + 1)
        return Extents(np.where(positions < 0, apart, positions), self.plan.window)

    def rebuilt(self, vectors: np.ndarray) -> pa.Table:
        """A list of readings in each column."""
        plan = self.plan
        windows = self.features_of(vectors).reshape(len(vectors), len(plan.columns), plan.window)
        if not plan.shape_only:
            windows = windows * np.array(plan.scales)[:, None] + np.array(plan.means)[:, None]
        return pa.table(list(map(from_matrix, windows.transpose(1, 0, 2))), plan.columns)
