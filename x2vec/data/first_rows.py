"""Columns that an export fills on a group's first row only, as Shopify does an order's status.

A group is a run of rows with the same id. A value that stands on its first row alone holds for all of them.
"""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import to_numpy
from x2vec.core.errors import listed, quoted
from x2vec.core.progress import notice
from x2vec.data.tables.batch import Batch, find_column, folded
from x2vec.data.tables.cell_store import CellStore
from x2vec.data.tables.column import TEXT
from x2vec.data.tables.numbers import UNKNOWN, among
from x2vec.data.tables.table import Table

# The odds against a column of the lines having its values on first rows by chance. Lower odds will do where
# every group has a value, as a sparse column of the lines would leave some without.
_ODDS, _ODDS_IF_COMPLETE = 100, 10
_LEAST_BLANK_IDS = 0.25  # as a share of the rows; fewer are stray rows without an id
# What groups the variants of one thing. A category or a team does not: its first row may well be special.
_PARENT = re.compile(
    r"(url[ _-]?)?(handle|slug)|(parent|product|family|style|model|master|listing|order|item[ _-]?group)"
    r"[ _-]?(handle|id|no|number|code|sku|key|name)?"
)

Continues = Callable[[pa.ChunkedArray], np.ndarray]  # of ids: whether each row but the first stays in a group


def fill_batches(
    batches: list[Batch], group: str, names: Iterable[str], known: Collection[str], cell_store: CellStore
) -> tuple[list[Batch], list[str]]:
    """Fill those of `names` that are on first rows only, and list them. The column `group` may be one too.

    The `known` ones have been so in an earlier export, and need only not contradict that.
    """
    filled = []
    if _ids_head_their_groups(batches, group, group in known):
        batches, filled = _filled(batches, group, _lacks_id, [group], cell_store), [group]
    if found := _first_row_columns(batches, group, names, known):
        batches = _filled(batches, group, _repeats_id, found, cell_store)
    _announce(filled + found, group)
    return batches, filled + found


def fill_table(table: Table, key: str) -> Table:
    """For a row for each `key`, which another column may group: the variants of a product by its handle."""
    cells = pa.table([table.column(name).cells for name in table.names], table.names)
    whole = [name for name in table.names if not _is_blank(cells[name]).any()]
    omitted = table.left_out()  # a record that leaves a field out keeps the stored value
    gappy = [name for name in table.names if name not in (key, *whole) and name.lower() not in omitted]
    if not gappy:
        return table
    batches = unfilled = [Batch(cells, table.origin, range(len(cells)))]
    for group in [
        name for name in whole if _PARENT.fullmatch(folded(name)) and _repeats_id(cells[name]).any()
    ]:
        if found := _first_row_columns(batches, group, gappy, ()):
            batches = _filled(batches, group, _repeats_id, found, CellStore())
            gappy = [name for name in gappy if name not in found]
            _announce(found, group)
    if batches is unfilled:
        return table
    columns = dict(zip(table.names, batches[0].cells.columns, strict=True))
    return Table(columns, table.origin, table.settings, table.marks, table.place, table.rows_read)


def _announce(names: Sequence[str], group: str) -> None:
    if names:
        notice(f"Filled on the first row of each {quoted(group)} only, and taken for all: {listed(names)}.")


def _is_blank(cells: pa.ChunkedArray, words: Iterable[str] = UNKNOWN) -> np.ndarray:
    blank = to_numpy(pc.is_null(cells, nan_is_null=True))
    return blank | among(pc.utf8_trim_whitespace(cells), words) if cells.type == TEXT else blank


def _lacks_id(ids: pa.ChunkedArray) -> np.ndarray:
    return _is_blank(ids[1:], [""])


def _repeats_id(ids: pa.ChunkedArray) -> np.ndarray:
    return to_numpy(pc.equal(ids[1:], ids[:-1]), False) & ~_is_blank(ids[1:])


def _column(cells: pa.Table, name: str) -> str:
    return find_column(name, cells.column_names, "The table")


def _groups(batches: list[Batch], group: str, continues: Continues) -> Iterator[tuple[pa.Table, np.ndarray]]:
    """Each batch's cells, below the first row of the group that was open; and each row's first row."""
    first_row, origin = None, None
    for batch in batches:
        cells = batch.cells
        if first_row is not None and batch.origin == origin and first_row.schema.equals(cells.schema):
            cells = pa.concat_tables([first_row, cells])
        firsts = np.arange(len(cells))
        if len(cells):
            firsts[1:][continues(cells[_column(cells, group)])] = 0
            firsts = np.maximum.accumulate(firsts)
            first_row, origin = cells.slice(firsts[-1], 1), batch.origin
        yield cells, firsts


def _ids_head_their_groups(batches: list[Batch], group: str, is_known: bool) -> bool:
    """As where merged cells were saved as text: the first row has an id, none comes twice, many lack one."""
    blanks = rows = 0
    for batch in batches:
        ids = batch.cells[_column(batch.cells, group)]
        blank = _is_blank(ids, [""])
        given = ids.filter(pa.array(~blank))
        if (not rows and blank[:1].any()) or len(given.unique()) < len(given):
            return False
        blanks, rows = blanks + int(blank.sum()), rows + len(ids)
    return blanks > (0 if is_known else _LEAST_BLANK_IDS * rows)


def _first_row_columns(
    batches: list[Batch], group: str, names: Iterable[str], known: Collection[str]
) -> list[str]:
    values, groups, rows = dict.fromkeys(names, 0), 0, 0  # `values` counts the cells that are not blank
    for batch, (cells, firsts) in zip(batches, _groups(batches, group, _repeats_id), strict=True):
        carried = len(cells) - len(batch.cells)
        is_first = (firsts == np.arange(len(cells)))[carried:]
        groups, rows = groups + int(is_first.sum()), rows + len(is_first)
        for name in list(values):
            has_value = ~_is_blank(batch.cells[_column(cells, name)])
            values[name] += int(has_value.sum())
            if (has_value & ~is_first).any():
                del values[name]
        if not values:
            break
    return [name for name, count in values.items() if name in known or _is_no_chance(count, groups, rows)]


def _is_no_chance(values: int, groups: int, rows: int) -> bool:
    """That all `values` are on first rows. At random, C(groups, values) of C(rows, values) cases are so."""

    def log_choices(places: int) -> float:
        return math.lgamma(places + 1) - math.lgamma(places - values + 1)

    is_complete = values == groups and rows - groups > 1
    log_odds = log_choices(rows) - log_choices(groups)
    return values > 1 and log_odds > math.log(_ODDS_IF_COMPLETE if is_complete else _ODDS)


def _filled(
    batches: list[Batch], group: str, continues: Continues, names: list[str], cell_store: CellStore
) -> list[Batch]:
    filled = []
    for batch, (cells, firsts) in zip(batches, _groups(batches, group, continues), strict=True):
        own = batch.cells
        for name in (_column(own, name) for name in names):
            values = cell_store.keep(cells[name].take(firsts[len(cells) - len(own) :]))
            own = own.set_column(own.column_names.index(name), name, values)
        filled.append(replace(batch, cells=own))
    return filled
