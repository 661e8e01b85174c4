"""The ids and times of a long table as arrays, worked out a slice at a time."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import to_numpy
from x2vec.compute.threads import in_threads
from x2vec.core.progress import task
from x2vec.data.events import pieces
from x2vec.data.events.ids import Coded, IdSpool, unfloated
from x2vec.data.events.slices import Slices
from x2vec.data.tables.batch import Batch
from x2vec.data.tables.column import Column


class Columns(NamedTuple):
    """Of the rows that pass `--rows`."""

    ids: dict[str, Coded]  # by option
    times: np.ndarray  # float64 seconds; empty without --time
    returns: np.ndarray  # bool; empty if no column gives quantities
    zone: str | None  # of the times


def coded_columns(slices: Slices, options: dict[str, str], zone: str | None, threads: int) -> Columns:
    """`options` names the columns of ids. Times that name no zone are in `zone`."""
    spools, times, returns = {option: IdSpool() for option in options}, pieces.spool(), pieces.spool()
    zones = []
    with task("Reading ids and times", len(slices.parts) + len(options)) as stage:
        for part in in_threads(partial(_interpret, slices, options, zone), slices.parts, threads):
            stage.advance()
            if part is not None:
                for option, words in part.ids.items():
                    spools[option].write(*words)
                times.write(part.times)
                returns.write(part.returns)
                zones.append(part.zone)
        ids = {}
        for option in options:
            ids[option] = unfloated(*spools.pop(option).codes(threads), slices.settings.missing)
            stage.advance()
    # A slice that has only winter's offset knows less than one that has a zone's name, which sorts higher.
    return Columns(ids, times.array(float), returns.array(bool), max(filter(None, zones), default=None))


def _interpret(
    slices: Slices, options: dict[str, str], zone: str | None, part: list[Batch]
) -> Columns | None:
    table, rows = slices.table(part)
    if table is None or not rows:
        return None
    ids = {}
    for option, name in options.items():
        codes, texts = table.column(name).words
        ids[option] = codes[:rows], texts[: int(codes[:rows].max()) + 1]  # the sample's own come last
        if option != "label":
            table.column(name).ids()  # refuses those that have been rounded
    times, returns, own_zone = np.empty(0), np.empty(0, bool), None
    if slices.settings.time is not None:
        column = table.column(slices.settings.time)
        times, own_zone = to_numpy(column.times_in(zone)[:rows].cast(pa.int64())) / 1e6, column.zone
    if slices.quantities:
        returns = np.any([_is_negative(table.column(name))[:rows] for name in slices.quantities], axis=0)
    return Columns(ids, times, returns, own_zone)


def _is_negative(column: Column) -> np.ndarray:
    """No option has named this column, so a value that is no number is no error."""
    return column.plain < 0 if column.plain is not None else (column.as_numbers.values < 0)[column.words[0]]
