"""The ids and times of a long table as arrays, worked out a slice at a time."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import to_numpy
from x2vec.compute.threads import in_threads
from x2vec.core.progress import task
from x2vec.data.events import pieces
from x2vec.data.events.ids import IdSpool, unfloated
from x2vec.data.events.slices import Slices
from x2vec.data.tables.batch import Batch

Coded = tuple[np.ndarray, pa.Array]  # each row's position among distinct texts, and those texts


class _Slice(NamedTuple):
    words: dict[str, Coded]  # by option
    times: np.ndarray | None
    files: np.ndarray  # each row's


def coded_columns(
    slices: Slices, options: dict[str, str], time: str | None, threads: int
) -> tuple[dict[str, Coded], np.ndarray | None]:
    """Of the rows that pass `--rows`: `Table.codes` for the column of each of `options`, and the times."""
    spools, times = {option: IdSpool() for option in options}, pieces.spool()
    file_starts, file, rows = list[int](), -1, 0
    with task("Reading ids and times", len(slices.parts) + len(options)) as stage:
        for part in in_threads(partial(_interpret, slices, options, time), slices.parts, threads):
            stage.advance()
            if part is None:
                continue
            for option, words in part.words.items():
                spools[option].write(*words)
            if part.times is not None:
                times.write(part.times)
            file_starts += (rows + np.flatnonzero(np.diff(part.files, prepend=file))).tolist()
            file, rows = part.files[-1], rows + len(part.files)
        coded = {}
        for option in options:
            coded[option] = unfloated(*spools.pop(option).codes(threads), slices.settings, file_starts)
            stage.advance()
    return coded, None if time is None else times.array(float)


def _interpret(slices: Slices, options: dict[str, str], time: str | None, part: list[Batch]) -> _Slice | None:
    table, rows = slices.table(part)
    if table is None or not rows:
        return None
    words = {}
    for option, name in options.items():
        codes, texts = table.column(name).words
        words[option] = codes[:rows], texts[: int(codes[:rows].max()) + 1]  # the sample's own come last
        if option != "label":
            table.column(name).ids()  # refuses those that have been rounded
    times = None if time is None else to_numpy(table.times(time)[:rows].cast(pa.int64())) / 1e6
    return _Slice(words, times, table.place.sources()[:rows])
