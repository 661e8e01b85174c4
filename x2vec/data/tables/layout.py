"""A table's column names, from its first rows."""

import re
from dataclasses import dataclass
from itertools import pairwise

from x2vec.core.errors import DataError, quoted
from x2vec.core.progress import notice
from x2vec.data.tables.batch import column_names
from x2vec.data.tables.numbers import MISSING
from x2vec.data.tables.records import Row, filled
from x2vec.data.tables.settings import TableSettings
from x2vec.data.tables.sniffer import NUMBER, Shape, below_titles, names_all

_RULE = re.compile(r":?[-–—=]+:?")
_UNIT = re.compile(r"\(\D.*\)|\[\D.*\]|[^\d\s]\S{0,5}")


@dataclass(frozen=True)
class Layout:
    names: list[str]
    data: list[Row]  # the sampled rows below the header that are not empty
    first_line: int  # where the data starts
    header: Row | None = None  # if it can be told from a row of data, should joined files repeat it


def find_layout(sample: list[Row], settings: TableSettings, origin: str) -> Layout:
    rows = [row for row in sample if filled(row[1]) and row[0] >= (settings.header_row or 1)]
    if not rows:
        below = f" from line {settings.header_row:,} on" if settings.header_row else ""
        raise DataError(f"{origin} is empty{below}.")
    (line, cells), *data = (
        rows if settings.header_row or not settings.header else below_titles(sample, Shape.TABLE)
    )
    has_titles = line != rows[0].line
    has_header = settings.header
    if has_header and not settings.header_row and _is_data(cells, data):
        if has_titles or not all(NUMBER.fullmatch(cell.strip()) for cell in cells) or _rising(cells):
            raise DataError(
                f"Line {line:,} of {origin} looks like data, not column names "
                f"({quoted(', '.join(cells), 40)}). "
                f"Add --no-header, or --header-row {line} if it does name the columns."
            )
        notice(f"{origin} has no header, so its columns are named column1, column2 and so on.")
        has_header = False
    if not has_header:
        cells, data = [""] * len(cells), rows
    elif has_titles:
        notice(f"The header of {origin} is on line {line:,}; the lines above it were skipped.")
    names = column_names(cells, origin)
    header = None
    if has_header:
        if names_all(cells, 2) and any(NUMBER.fullmatch(c.strip()) for _, row in data[:5] for c in row):
            header = Row(line, [cell.strip() for cell in cells])
        if len(data) > 1 and is_units(data[0][1], data[1:]):
            (line, cells), data = data[0], data[1:]
            notice(f"Line {line:,} of {origin} holds units or a rule below the header, and was skipped.")
        line = next((later for later, _ in sample if later > line), line + 1 + "".join(cells).count("\n"))
    return Layout(names, data, line, header)


def is_units(cells: list[str], below: list[Row]) -> bool:
    """Whether a row has only dashes and, over columns of numbers, words such as kg or (mm)."""
    given = {at: cell.strip() for at, cell in enumerate(cells) if cell.strip()}
    words = {at: cell for at, cell in given.items() if not _RULE.fullmatch(cell)}
    return len(given) > 1 and all(
        _UNIT.fullmatch(word)
        and not _is_value(word)
        and any(NUMBER.fullmatch(row[at].strip()) for _, row in below if at < len(row))
        and all(_is_value(row[at].strip()) for _, row in below if at < len(row))
        for at, word in words.items()
    )


def _is_value(cell: str) -> bool:
    return cell.lower() in MISSING or bool(re.match(r"\W{0,2}\d", cell))


def _rising(cells: list[str]) -> bool:
    return all(float(a.replace(",", ".")) < float(b.replace(",", ".")) for a, b in pairwise(cells))


def _is_data(cells: list[str], below: list[Row]) -> bool:
    """Whether a would-be header has a number over every column of numbers, and not years or 0, 1, 2."""
    if not below:
        return False
    pairs = [(cell.strip(), under.strip()) for cell, under in zip(cells, below[0][1], strict=False)]
    over = [cell for cell, under in pairs if cell and NUMBER.fullmatch(under)]
    if not over or not all(map(NUMBER.fullmatch, over)):
        return False
    if all(cell.isdecimal() and len(cell) < 10 for cell in over):
        steps = {int(b) - int(a) for a, b in pairwise(over)}
        years = all(1800 <= int(cell) <= 2200 for cell in over) and min(steps, default=0) > 0
        return not (years or (len(over) > 2 and steps == {1} and int(over[0]) <= 1))
    return True
