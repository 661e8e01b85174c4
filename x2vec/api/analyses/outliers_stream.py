"""Scoring rows as they arrive. A row that cannot be read is reported and passed over: the watch goes on."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from x2vec.api.analyses import outliers
from x2vec.api.analyses.outliers_result import Outliers
from x2vec.api.kinds import series, tables
from x2vec.api.kinds.features import has_features
from x2vec.compute.arrow import from_numpy
from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError
from x2vec.data.series.arriving import Arrivals, Record
from x2vec.data.series.windows import cut, recent_rows
from x2vec.space.loaded import Loaded


def can_watch(loaded: Loaded) -> bool:
    return loaded.manifest.kind != "images" and has_features(loaded)


class _Rows:
    def __init__(self, loaded: Loaded, stream: BinaryIO, settings: Any) -> None:
        self.loaded, self.encoding = loaded, tables.encoding(loaded)
        named = [name for use in ("key", "label") if (name := loaded.manifest.settings[use])]
        self.arrivals = Arrivals(stream, settings, self.encoding.columns, named)

    def score(self, records: list[Record]) -> Outliers | None:
        if not records:
            return None
        return outliers.of_inputs(
            self.loaded, tables.as_inputs(self.loaded, self.arrivals.table(records), self.encoding)
        )


class _Windows:
    """Keeps the readings that later windows need. Each window is scored once, when its last reading comes."""

    def __init__(self, loaded: Loaded, stream: BinaryIO, settings: Any) -> None:
        self.loaded, self.plan = loaded, series.plan_of(loaded)._replace(stride=1)
        self.arrivals = Arrivals(stream, settings, self.plan.needs)
        self.recent: list[Record] = []
        self.seen: set[str] = set()

    def score(self, records: list[Record]) -> Outliers | None:
        """With no records, the stream has ended."""
        if not (rows := self.recent + records):
            return None
        table = self.arrivals.table(rows)
        grid = self.plan.grid(table)
        windows = cut(table, grid, self.plan)
        # While readings are averaged into slots, the last slot may yet get more.
        ready = ~windows.latest | (not (records and self.plan.clock.binned))
        keys = windows.keys.to_pylist()
        fresh = np.flatnonzero(ready & np.array([key not in self.seen for key in keys], bool))
        found = None
        if len(fresh):
            found = outliers.of_inputs(self.loaded, series.as_inputs(self.loaded, windows))
            picks = from_numpy(fresh)
            found = replace(
                found,
                scores=found.scores[fresh],
                _keys=windows.keys.take(picks),
                _columns=windows.when.take(picks),
                _spans=found._spans and found._spans.take(fresh),
            )
        self.seen = {keys[at] for at in np.flatnonzero(ready)}
        self.recent = [rows[at] for at in recent_rows(grid, self.plan)]
        return found


def watch(
    loaded: Loaded, stream: BinaryIO, on_error: Callable[[DataError], None] | None, options: Mapping[str, Any]
) -> Iterator[Outliers]:
    if not can_watch(loaded):
        raise UsageError(f"Only rows of tables and series are scored as they arrive; {loaded.name} has none.")
    outliers.detector(loaded)
    scorer = (_Windows if loaded.manifest.kind == "series" else _Rows)(
        loaded, stream, tables.reading(loaded, options)
    )
    report = on_error or (lambda error: progress.notice(str(error)))

    def attempt(records: list[Record]) -> Iterator[Outliers]:
        try:
            found = scorer.score(records)
        except DataError as error:
            if len(records) > 1:
                yield from attempt(records[: len(records) // 2])
                yield from attempt(records[len(records) // 2 :])
            else:
                report(error)
            return
        if found is not None:
            yield found

    def scored() -> Iterator[Outliers]:
        for records in scorer.arrivals:
            yield from attempt(records)
        yield from attempt([])

    return scored()
