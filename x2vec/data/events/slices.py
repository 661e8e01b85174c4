"""A table of any length as slices that can be interpreted one at a time.

What a column means can rest on any of its rows: one 13/01/2024 says that the day comes first. So each slice
ends with a sample of the whole table. The slices are the same whatever the memory, and so are the results.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.compute.spill import budget
from x2vec.compute.threads import spans
from x2vec.core.errors import DataError
from x2vec.core.progress import silent, task
from x2vec.data.events.pieces import MOST_ROWS
from x2vec.data.events.settings import EventSettings
from x2vec.data.first_rows import fill_batches
from x2vec.data.tables.batch import Batch, folded
from x2vec.data.tables.cell_store import CellStore
from x2vec.data.tables.column import simplified
from x2vec.data.tables.read import join_batches, names_files, read_batches, without_total
from x2vec.data.tables.table import Table

SLICE_ROWS = 2**17
_SAMPLE_ROWS = 2048
_MOST_CELLS = 2**26  # bytes that stay in memory
_QUANTITY = re.compile(
    r"(line ?|line ?item ?|item ?|order(ed)? ?|product ?|sales? ?|net ?)?"
    r"(quantity|qty|units|menge|anzahl|aantal|quantit[éeà]|quantidade|cantidad|количество|数量)"
    r"( ?(ordered|sold|purchased))?"
)


@dataclass(frozen=True)
class Slices:
    parts: list[list[Batch]]
    sample: list[Batch]
    settings: EventSettings
    origin: str
    rows_read: int
    quantities: list[str]  # the columns in which a negative number marks a return
    first_row_columns: list[str]  # those that have been filled

    def table(self, part: list[Batch]) -> tuple[Table | None, int]:
        """The rows of a part and the sample that pass `--rows`, if any do, and how many are the part's."""
        with silent():  # the sample alone has given the notices
            table = join_batches(part + self.sample, self.settings)
        if self.settings.rows is not None:
            from x2vec.data.tables.rows import NoRowsError, passing_rows

            try:
                table = table.select(passing_rows(table, self.settings.rows))
            except NoRowsError:
                if self.sample:
                    return None, 0
                raise
        return table, int(table.row_numbers.searchsorted(_rows(part)))


def read_slices(sources: Any, settings: EventSettings, first_row_columns: Collection[str] = ()) -> Slices:
    """`first_row_columns` are those that an earlier export filled on each group's first row only."""
    cell_store, batches = CellStore(min(budget() / 8, _MOST_CELLS)), list[Batch]()
    named = settings.model_dump(include={"item", settings.group, "user", "label", "time"}, exclude_none=True)
    is_quantity = partial(_is_quantity, settings)
    read = read_batches(sources, settings, list(named.values()), is_also_wanted=is_quantity)
    for _, file in groupby(_cut(read, cell_store), lambda batch: batch.origin):
        own = list(file)
        batches += without_total([each for each in own if len(each.cells)] or own[:1], settings, cell_store)
    names = {folded(name): name for batch in batches[::-1] for name in batch.cells.column_names}
    quantities = list(filter(is_quantity, names.values()))
    group = names[folded(getattr(settings, settings.group))]
    of_lines = {folded(name or "") for name in (group, settings.item, settings.label, *quantities)}
    others = [name for plain, name in names.items() if plain not in of_lines]
    filled: list[str] = []
    if settings.fill:
        batches, filled = fill_batches(batches, group, others, first_row_columns, cell_store)
    parts: list[list[Batch]] = [[]]
    for batch in batches:
        if _rows(parts[-1]) >= SLICE_ROWS:
            parts.append([])
        parts[-1].append(batch)
    sample = _sample(batches) if len(parts) > 1 else []
    origin = join_batches(sample or batches, settings).origin
    if not _rows(batches):
        raise DataError(f"{origin} has no rows{' below its header' * names_files(sources)}.")
    if sample and settings.rows is not None:
        with silent():
            sample = _with_exceptions(sample, batches, settings)
    return Slices(parts, sample, settings, origin, _rows(batches), quantities, filled)


def _is_quantity(settings: EventSettings, name: str) -> bool:
    return not settings.keep_returns and bool(
        _QUANTITY.fullmatch(re.sub(r"[\W_]+", " ", folded(name)).strip())
    )


def _rows(batches: list[Batch]) -> int:
    return sum(len(batch.cells) for batch in batches)


def _cut(batches: Iterable[Batch], cell_store: CellStore) -> Iterator[Batch]:
    """The same rows, in batches no longer than a slice."""
    rows = 0
    with task("Reading", unit="rows") as stage:
        for batch in batches:
            if (rows := rows + len(batch.cells)) > MOST_ROWS:
                raise DataError(f"{batch.origin} brings the rows past the limit of {MOST_ROWS:,}.")
            for span in spans(len(batch.cells), SLICE_ROWS) or [slice(0)]:
                cells = pa.table(list(map(simplified, batch.cells[span].columns)), batch.cells.column_names)
                yield replace(batch, cells=cell_store.keep(cells), lines=batch.lines[span])
                stage.advance(len(cells))


def _sample(batches: list[Batch]) -> list[Batch]:
    """Evenly spread rows with each batch's first and last, in one batch for each file and set of types."""
    step, alike = _rows(batches) // _SAMPLE_ROWS + 1, dict[Any, list[Batch]]()
    for batch in batches:
        count = len(batch.cells)
        rows = np.unique([*range(0, count, step), *range(count)[-1:]]).astype(np.int64)
        lines = [batch.lines[row] for row in rows.tolist()]
        kind = batch.origin, batch.cells.schema, batch.marks
        alike.setdefault(kind, []).append(replace(batch, cells=batch.cells.take(rows), lines=lines))
    return [
        replace(
            same[0],
            cells=pa.concat_tables([batch.cells for batch in same]).combine_chunks(),
            lines=[line for batch in same for line in batch.lines],
        )
        for same in alike.values()
    ]


def _with_exceptions(sample: list[Batch], batches: list[Batch], settings: EventSettings) -> list[Batch]:
    """Add the rare rows that decide the type of a column of `--rows`, as POST does among numbers."""
    from x2vec.sql.filter import compile_filter

    names = join_batches(sample, settings).names
    used = compile_filter(str(settings.rows), dict.fromkeys(names, "VARCHAR")).columns

    def types(*more: Batch) -> list[pa.DataType]:
        return join_batches([*sample, *more], settings).typed(used).schema.types

    def deciding(batch: Batch) -> Batch:
        middle = len(batch.cells) // 2
        halves = (_rows_of(batch, span) for span in (slice(middle), slice(middle, None)) if middle)
        return next((deciding(half) for half in halves if types(half) != known), batch)

    known = types()
    for batch in batches:
        while types(batch) != known:
            sample = [*sample, deciding(batch)]
            known = types()
    return sample


def _rows_of(batch: Batch, span: slice) -> Batch:
    return replace(batch, cells=batch.cells[span], lines=batch.lines[span])
