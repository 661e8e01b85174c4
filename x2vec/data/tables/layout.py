"""Finding the delimiter and the header row from the first rows of a file."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

from x2vec.core.errors import DataError, quoted
from x2vec.core.progress import notice
from x2vec.data.tables.batch import column_names
from x2vec.data.tables.numbers import MISSING
from x2vec.data.tables.settings import TableSettings

Row = tuple[int, list[str]]  # the line that it starts on, and its cells

DELIMITERS = "\t;,|"  # of those that fit equally, the least likely to occur in text comes first
_NUMBER = re.compile(r"[-+]?(\d+|\d*[.,]\d+)([eE][-+]?\d+)?")
_RULE = re.compile(r":?[-–—=]+:?")
_UNIT = re.compile(r"\(\D.*\)|\[\D.*\]|[^\d\s]\S{0,5}")


@dataclass(frozen=True)
class Layout:
    names: list[str]
    data: list[Row]  # the sampled rows below the header that are not empty
    first_line: int  # where the data starts
    header: Row | None = None  # if it can be told from a row of data, should joined files repeat it


def filled(cells: Iterable[str]) -> bool:
    return any(map(str.strip, cells))


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells (of equals, the larger), and the rows that have it."""
    return max(Counter(len(cells) for _, cells in rows).items(), key=lambda pair: pair[::-1], default=(0, 0))


def find_delimiter(split: Callable[[str], list[Row]]) -> str | None:
    """The delimiter under which rows of one width begin soonest, and make up most of the sample."""
    starts = {}
    for delimiter in DELIMITERS:
        rows = [row for row in split(delimiter) if filled(row[1])]
        width, count = _usual_width([row for row in rows if len(row[1]) > 1])
        fitting = [len(cells) == width for _, cells in rows]
        # A title may hold a comma, so the table starts where three rows running agree.
        start = next((at for at in range(len(rows)) if all(fitting[at : at + 3])), None)
        if start is not None and 2 * count > len(rows) - start and (count > 1 or start == 0):
            starts[delimiter] = rows[start][0]
    return min(starts, key=starts.__getitem__, default=None)


def find_layout(sample: list[Row], settings: TableSettings, origin: str) -> Layout:
    rows = [row for row in sample if filled(row[1]) and row[0] >= (settings.header_row or 1)]
    if not rows:
        below = f" from line {settings.header_row:,} on" if settings.header_row else ""
        raise DataError(f"{origin} is empty{below}.")
    at = 0 if settings.header_row or not settings.header else _skip_titles(rows, sample)
    (line, cells), data = rows[at], rows[at + 1 :]
    has_header = settings.header
    if has_header and not settings.header_row and _is_data(cells, data):
        if at or not all(_NUMBER.fullmatch(cell.strip()) for cell in cells) or _rising(cells):
            raise DataError(
                f"Line {line:,} of {origin} looks like data, not column names "
                f"({quoted(', '.join(cells), 40)}). "
                f"Add --no-header, or --header-row {line} if it does name the columns."
            )
        notice(f"{origin} has no header, so its columns are named column1, column2 and so on.")
        has_header = False
    if not has_header:
        cells, data = [""] * len(cells), rows
    elif at:
        notice(f"The header of {origin} is on line {line:,}; the lines above it were skipped.")
    names = column_names(cells, origin)
    header = None
    if has_header:
        if _names_all(cells, 2) and any(_NUMBER.fullmatch(c.strip()) for _, row in data[:5] for c in row):
            header = line, [cell.strip() for cell in cells]
        if len(data) > 1 and _is_units(data[0][1], data[1:]):
            (line, cells), data = data[0], data[1:]
            notice(f"Line {line:,} of {origin} holds units or a rule below the header, and was skipped.")
        line = next((later for later, _ in sample if later > line), line + 1 + "".join(cells).count("\n"))
    return Layout(names, data, line, header)


def _skip_titles(rows: list[Row], sample: list[Row]) -> int:
    """The header's place in `rows`, below any title, comments, export details and row of group names."""
    width, _ = _usual_width(rows)
    reach = max(_reach(cells) for _, cells in rows if len(cells) == width)
    blank = {line for line, cells in sample if not filled(cells)}
    short = 0  # leading rows too short to be sure that they are the header
    while short < len(rows) - 1 and _is_short(rows[short][1], width, reach):
        short += 1
    # Two cells may be "Exported, today" or name a table whose last columns have no name: a gap tells.
    gap = max((at + 1 for at in range(short) if rows[at][0] + 1 in blank), default=0)
    for at in range(gap, short):
        cells = rows[at][1]
        if _reach(cells) > 1 and len(cells) >= reach and not _names_all(rows[short][1], reach):
            return at
    if short + 2 < len(rows) and _names_all(rows[short + 1][1], reach):
        upper, below = rows[short][1], rows[short + 2][1]
        named = [cell for cell in upper if cell.strip()]
        names_groups = reach > 3 and len(set(named)) <= (reach + 1) // 2
        if names_groups and any(_NUMBER.fullmatch(cell.strip()) for cell in below):
            return short + 1
    return short


def _is_units(cells: list[str], below: list[Row]) -> bool:
    """Whether a row has only dashes and, over columns of numbers, words such as kg or (mm)."""
    given = {at: cell.strip() for at, cell in enumerate(cells) if cell.strip()}
    words = {at: cell for at, cell in given.items() if not _RULE.fullmatch(cell)}
    return len(given) > 1 and all(
        _UNIT.fullmatch(word)
        and not _is_value(word)
        and any(_NUMBER.fullmatch(row[at].strip()) for _, row in below if at < len(row))
        and all(_is_value(row[at].strip()) for _, row in below if at < len(row))
        for at, word in words.items()
    )


def _is_value(cell: str) -> bool:
    return cell.lower() in MISSING or bool(re.match(r"\W{0,2}\d", cell))


def _reach(cells: list[str]) -> int:
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def _is_short(cells: list[str], width: int, reach: int) -> bool:
    if len(cells) != width and cells[0].startswith("#"):
        return True
    return _reach(cells) < reach and (_reach(cells) <= 2 or 2 * _reach(cells) <= reach)


def _names_all(cells: list[str], reach: int) -> bool:
    names = {cell.strip() for cell in cells if cell.strip() and not _NUMBER.fullmatch(cell.strip())}
    return len(names) >= reach


def _rising(cells: list[str]) -> bool:
    return all(float(a.replace(",", ".")) < float(b.replace(",", ".")) for a, b in pairwise(cells))


def _is_data(cells: list[str], below: list[Row]) -> bool:
    """Whether a would-be header has a number over every column of numbers, and not years or 0, 1, 2."""
    if not below:
        return False
    pairs = [(cell.strip(), under.strip()) for cell, under in zip(cells, below[0][1], strict=False)]
    over = [cell for cell, under in pairs if cell and _NUMBER.fullmatch(under)]
    if not over or not all(map(_NUMBER.fullmatch, over)):
        return False
    if all(cell.isdecimal() and len(cell) < 10 for cell in over):
        steps = {int(b) - int(a) for a, b in pairwise(over)}
        years = all(1800 <= int(cell) <= 2200 for cell in over) and min(steps, default=0) > 0
        return not (years or (len(over) > 2 and steps == {1} and int(over[0]) <= 1))
    return True
