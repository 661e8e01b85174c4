"""The one sniffer: how delimited text is split, and where its rows begin below any titles."""

import re
from collections import Counter
from enum import Enum
from typing import NamedTuple, TextIO

from x2vec.core.errors import DataError
from x2vec.data.tables.records import BLOCK, MAX_RECORD, Dialect, Row, filled, split_rows
from x2vec.data.tables.settings import TableSettings

SAMPLE_ROWS = 200
NUMBER = re.compile(r"[-+]?(\d+|\d*[.,]\d+)([eE][-+]?\d+)?")
_DELIMITERS = "\t;,|"  # of those that fit equally, the least likely to occur in text comes first
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*[\r\n]', re.IGNORECASE)
_BEFORE_A_DECIMAL_COMMA = re.compile(r"\d+\s+\d+|\S+\s+\S+\s+-?\d+")  # as in `ann bob 0,5`
_MOST_TITLES = 6  # above rows that have no header


class Shape(Enum):
    TABLE = "rows of one width, under a header"
    RECORDS = "rows of one width, such as edges, often with no header and with spaces between the fields"
    LISTS = "rows of any length, such as baskets"


class Sample(NamedTuple):
    dialect: Dialect
    rows: list[Row]  # from any --header-row on, the empty ones too


def read_head(stream: TextIO, settings: TableSettings, origin: str) -> list[str]:
    """The first whole lines of `stream`: enough to sniff, past any long comment."""
    lines: list[str] = []
    counted, size = 1 - (settings.header_row or 1), 0
    least = 5 - counted
    while len(lines) < least or (counted < SAMPLE_ROWS and size < BLOCK // 64):
        if not (line := stream.readline(MAX_RECORD)):
            break
        if len(line) == MAX_RECORD:
            raise DataError(f"{origin} has a row of more than {MAX_RECORD >> 20} MB. It may not be a table.")
        lines.append(line)
        size += len(line)
        counted += not line.startswith(("#", "%"))
    return lines


def sniff(head: list[str], settings: TableSettings, origin: str, shape: Shape, suffix: str = "") -> Sample:
    """A `sep=` line is obeyed, and blanked in `head`."""
    named = _SEP_LINE.match(head[0]) if head else None
    if named:
        head[0] = "\n"
    first = settings.header_row or 1

    def sample(delimiter: str) -> Sample:
        dialect = Dialect(origin, delimiter, settings.quotes)
        return Sample(dialect, list(split_rows(head[first - 1 :], first, dialect, check=False)))

    if delimiter := settings.delimiter or (named and named[1]):
        return sample(delimiter)
    tried = {each: [row for row in sample(each).rows if filled(row.cells)] for each in _DELIMITERS}
    return sample(_delimiter(tried, shape, usual="\t" if suffix == ".tsv" else ","))


def _delimiter(tried: dict[str, list[Row]], shape: Shape, usual: str) -> str:
    """The one under which rows of one width begin soonest, or else the one that splits the most rows."""
    starts = {each: _even_from(rows) for each, rows in tried.items() if shape is not Shape.LISTS}
    if even := [each for each in starts if starts[each]]:
        if len(tried[usual]) == 1:  # no second row shows which is a part of the text
            return max(even, key=lambda each: len(tried[each][0].cells))
        best = min(even, key=starts.__getitem__)
        firsts = (cells[0].strip() for _, cells in tried[best] if len(cells) > 1)
        is_spaced = shape is Shape.RECORDS and all(map(_BEFORE_A_DECIMAL_COMMA.fullmatch, firsts))
        return " " if is_spaced else best
    if shape is Shape.RECORDS and not all(len(cells) > 2 for _, cells in tried["\t"] or [Row(0, [])]):
        return " "
    # Of a table that has one column, or no one width, only the header can be trusted.
    trusted = slice(1 if shape is Shape.TABLE else None)
    split = {each: sum(len(cells) > 1 for _, cells in rows[trusted]) for each, rows in tried.items()}
    if any(split.values()):
        return max(split, key=split.__getitem__)
    # Numbers between spaces are the format of the frequent-itemset collections.
    words = (word for _, cells in tried[usual] for word in cells[0].split())
    return " " if shape is Shape.LISTS and all(map(str.isdecimal, words)) else usual


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells; of equals, the larger."""
    counts = Counter(len(cells) for _, cells in rows)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _even_from(rows: list[Row]) -> int:
    """The line from which most rows have one width of several cells, or 0."""
    width = usual_width([row for row in rows if len(row.cells) > 1])
    fitting = [len(cells) == width for _, cells in rows]
    # A title may hold a comma, so the table starts where three rows running agree.
    start = next((at for at in range(len(rows)) if all(fitting[at : at + 3])), None)
    if start is None or 2 * sum(fitting) <= len(rows) - start or (sum(fitting) == 1 and start > 0):
        return 0
    return rows[start].line


def below_titles(sample: list[Row], shape: Shape) -> list[Row]:
    """The rows that are not empty, from the header or the first row of data on."""
    rows = [row for row in sample if filled(row.cells)]
    if len(rows) < 2:
        return rows
    width = usual_width(rows)
    used = max(_used(cells) for _, cells in rows if len(cells) == width)

    def is_short(cells: list[str]) -> bool:
        if shape is Shape.LISTS:
            return cells[0].lstrip().startswith("# ")
        if len(cells) != width and (shape is Shape.RECORDS or cells[0].startswith("#")):
            return True
        return _used(cells) < used and _used(cells) <= max(2, used / 2)

    short = next((at for at, row in enumerate(rows) if not is_short(row.cells)), len(rows) - 1)
    blank = {line for line, cells in sample if not filled(cells)}
    gaps = [at for at in range(1, len(rows)) if rows[at].line - 1 in blank]
    if shape is Shape.TABLE:
        return rows[_header(rows, short, max((at for at in gaps if at <= short), default=0), used) :]
    # Blank lines further down would show that they are no mark of a title.
    gap = gaps[-1] if gaps and gaps[-1] <= min(_MOST_TITLES, (len(rows) - 1) // 2) else 0
    for end in max(gap, short), short:
        above = [cells for _, cells in rows[:end] if not cells[0].startswith("# ")]
        is_wordy = not above or any(
            is_short(cells) or (shape is Shape.LISTS and _is_wordy(cells)) for cells in above
        )
        if is_wordy and not any(_could_be_data(cells, rows[end:], shape) for cells in above):
            return rows[end:]
    return rows


def _header(rows: list[Row], short: int, gap: int, used: int) -> int:
    """Its place, given how many rows are too short to be sure that they are it, and the last gap in those."""
    # Two cells may be "Exported, today" or name a table whose last columns have no name: a gap tells.
    for at in range(gap, short):
        cells = rows[at].cells
        if _used(cells) > 1 and len(cells) >= used and not names_all(rows[short].cells, used):
            return at
    if short + 2 < len(rows) and names_all(rows[short + 1].cells, used):
        named = {cell for cell in rows[short].cells if cell.strip()}
        names_groups = used > 3 and len(named) <= (used + 1) // 2
        if names_groups and any(NUMBER.fullmatch(cell.strip()) for cell in rows[short + 2].cells):
            return short + 1
    return short


def _is_wordy(cells: list[str]) -> bool:
    """Ids or a pair of names that happen to stand above a blank line are no title."""
    return any(" " in cell.strip() for cell in cells) or (_used(cells) == 1 and cells[0].strip().isalpha())


def _could_be_data(cells: list[str], below: list[Row], shape: Shape) -> bool:
    if shape is Shape.LISTS and _used(cells) > 2:
        return True
    firsts = {cell.strip() for cell in cells[:2]} - {""}
    recurs = any(cell.strip() in firsts for row in below for cell in row.cells)
    return recurs or all(map(str.isdecimal, firsts))


def _used(cells: list[str]) -> int:
    """How many cells there are up to the last that is not blank."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def names_all(cells: list[str], count: int) -> bool:
    """Whether a row has so many different names."""
    return (
        len({cell.strip() for cell in cells if cell.strip() and not NUMBER.fullmatch(cell.strip())}) >= count
    )
