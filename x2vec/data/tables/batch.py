"""What the reader of every format yields, and the rules for column names that they share."""

import json
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts
from x2vec.core.errors import DataError, UsageError, listed, quoted

MAX_COLUMNS = 100_000

# Given a source's name and columns, the columns to read.
Chooser = Callable[[str, list[str]], list[str]]


class Index(NamedTuple):
    """A data frame's, unless it only counts the rows from 0."""

    values: pa.Array  # the levels of one that has several are joined by "/"
    columns: list[str]  # those that hold it too; none for unnamed integers, which are places in some input


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of one source. A column is text as it was written, or already typed."""

    cells: pa.Table
    origin: str
    lines: Sequence[int] | np.ndarray  # where each row starts in its source
    unit: str = "line"
    marks: str = ""  # the decimal marks that the source shows or suggests: see `numbers.parse_numbers`
    has_types: bool = False  # whether the source tells text from numbers, as JSON does and CSV does not
    left_out: Mapping[str, Sequence[int]] = field(default_factory=dict)  # by column: records without it
    index: Index | None = None


def typed_batch(cells: pa.Table, origin: str, first_row: int = 1) -> Batch:
    return Batch(cells, origin, range(first_row, first_row + len(cells)), "row", has_types=True)


@contextmanager
def readable(origin: str, kind: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (DataError, UsageError):
        raise
    except errors as error:
        raise DataError(f"Cannot read {origin} as {kind}: {quoted(error, 200)[1:-1].rstrip('.')}.") from None


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()


def find_column(name: str, names: Sequence[str], origin: str) -> str:
    """The one of `names` that `name` spells, in any case and with any padding."""
    wanted = folded(name)
    found = name if name in names else next((known for known in names if folded(known) == wanted), None)
    if found is None:
        raise DataError(f"{origin} has no column {quoted(name)}. Its columns are {listed(names)}.")
    return found


def check_width(width: int, origin: str) -> None:
    if width > MAX_COLUMNS:
        raise DataError(f"{origin} has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")


def column_names(header: Sequence[str], origin: str) -> list[str]:
    """Trimmed names that differ in more than case: a blank one is `column3`, and a repeat `name_2`."""
    check_width(len(header), origin)
    if unprintable := [name for name in header if "\0" in name]:
        raise DataError(
            f"{origin} cannot have a column named {quoted(unprintable[0], 30)}. Check --encoding."
        )
    written = [" ".join(unicodedata.normalize("NFC", name).split()) for name in header]
    reserved = {name.casefold() for name in written}
    repeats: dict[str, int] = {}
    names = []
    for position, given in enumerate(written, 1):
        name = stem = given or f"column{position}"
        while name.casefold() in repeats or (name != given and name.casefold() in reserved):
            repeats[stem.casefold()] = repeats.get(stem.casefold(), 1) + 1
            name = f"{stem}_{repeats[stem.casefold()]}"
        repeats[name.casefold()] = 1
        names.append(name)
    return names


def cell_text(value: object) -> str:
    """A Python value as a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | np.floating):
        if value.is_integer() and abs(float(value)) < 1e20:
            return str(int(value))
        return "" if np.isnan(value) else str(value)
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def text_cells(names: Sequence[str], columns: Iterable[Sequence[str]]) -> pa.Table:
    empty = from_texts([])
    return pa.Table.from_arrays([from_texts(column) if column else empty for column in columns], list(names))
