"""Edge lists in text. Unlike other tables they have comments, runs of spaces, and often no header."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import dropwhile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import from_texts, to_numpy
from x2vec.compute.threads import in_threads
from x2vec.core.errors import DataError, quoted
from x2vec.core.progress import notice
from x2vec.data.graphs.settings import GraphSettings
from x2vec.data.sources import display_name, open_text
from x2vec.data.tables.batch import Batch, column_names
from x2vec.data.tables.delimited import read_head
from x2vec.data.tables.layout import Row, filled, find_delimiter
from x2vec.data.tables.numbers import marks_shown
from x2vec.data.tables.records import Dialect, blocks, split_lines, split_rows

_COMMENT = re.compile(r"^[ \t]*[#%].*", re.MULTILINE)
_TIGHT_COMMENT = re.compile(r"^#\w", re.MULTILINE)  # which might be an edge
_COMMENT_AMONG_TAGS = re.compile(r"^[ \t]*(?:%|#(?!\w)).*", re.MULTILINE)
_TAG_AS_TARGET = re.compile(r'^#?\w[^\s,;|]*[\s,;|]+"?#\w+"?(?:[\s,;|]+[\d.]+)?[ \t]*$', re.MULTILINE)
# NetworkX ends each line with the edge's attributes: {} or {'weight': 2}.
_ATTRIBUTES = re.compile(r"\{(?:\}|(?:'.*?)??'weight': (?:np\.\w+\()?([^,})]+).*|'.*\})[ \t]*$", re.MULTILINE)


def read_lines(path: Path, settings: GraphSettings) -> Iterator[Batch]:
    """The rows of `path` as text, under the names column1, column2 and so on. A header is their first row."""
    origin = display_name(path)
    with open_text(path, settings.encoding) as stream:
        head, delimiter = read_head(stream, settings, origin)
        while settings.comments and sum(not _COMMENT.match(line) for line in head[-200:]) < 5:
            if not (more := stream.readlines(1 << 16)) or _names_tags(head):  # past a long licence
                head += more
                break
            head += more
        skipped = (settings.header_row or 1) - 1
        comment = None
        if settings.comments:
            comment = _COMMENT_AMONG_TAGS if _names_tags(head) else _COMMENT
        is_matrix = bool(head) and head[0].startswith("%%MatrixMarket")
        head[:skipped] = ["\n"] * len(head[:skipped])
        sample = split_lines(_cleaned("".join(head), comment))

        def split(delimiter: str) -> list[Row]:
            lines = [line.strip() + "\n" for line in sample] if delimiter == " " else sample
            lines = [line.replace("\t", " ") for line in lines] if delimiter == " " else lines
            return list(split_rows(lines, 1, Dialect(origin, delimiter, settings.quotes), check=False))

        dialect = Dialect(origin, delimiter or _find_delimiter(split), settings.quotes)
        rows = [row for row in split(dialect.delimiter) if filled(row[1])][is_matrix:]  # that line is a size
        if not rows:
            raise DataError(f"{origin} has no edges.")
        width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
        if width < 2:
            raise DataError(f"An edge joins two nodes, but the lines of {origin} have one field each.")
        first = rows[0][0] if settings.header_row else _first_edge(rows, width, origin)
        marks = marks_shown(cell for _, cells in rows for cell in cells[2:]) or "?" * (
            dialect.delimiter == ";"
        )

        def numbered() -> Iterator[tuple[str, int]]:
            line, is_unsaid = first, comment is _COMMENT
            for block in blocks("".join(head[first - 1 :]), stream, dialect):
                if is_unsaid and "#" in block and (found := _TIGHT_COMMENT.search(block)):
                    at, is_unsaid = line + block.count("\n", 0, found.start()), False
                    notice(f"Line {at:,} of {origin} and any like it count as comments: see --no-comments.")
                yield block, line
                line += block.count("\n")

        def parse(job: tuple[str, int]) -> Batch:
            cells, lines = _split(_cleaned(job[0], comment), job[1], dialect)
            return Batch(_columns(cells, lines, width, origin), origin, lines, marks=marks)

        yield from in_threads(parse, numbered())


def _names_tags(head: list[str]) -> bool:
    """Whether nodes are hashtags, so that a line may begin with one."""
    tagged = sum(bool(re.match(r"#[^\W\d]\w*[\s,;|]+\S", line)) for line in head)
    return 2 * tagged > len(head) > 2 or bool(_TAG_AS_TARGET.search("".join(head)))


def _cleaned(text: str, comment: re.Pattern[str] | None) -> str:
    if comment and ("#" in text or "%" in text):
        text = comment.sub("", text)
    return _ATTRIBUTES.sub(lambda found: found[1] or "1", text) if "{" in text else text


def _find_delimiter(split: Callable[[str], list[Row]]) -> str:
    """Spaces, unless another delimiter splits the lines evenly and the fields do not begin like `1 2 0,5`."""
    delimiter = find_delimiter(split) or " "
    firsts = [cells[0] for _, cells in split(delimiter) if len(cells) > 1]
    return " " if all(re.fullmatch(r"\d+\s+\d+(\s+\d+)?", cell.strip()) for cell in firsts) else delimiter


def _first_edge(rows: list[Row], width: int, origin: str) -> int:
    """The line of the header or the first edge, below any title."""

    def is_title(row: Row) -> bool:
        return len(row[1]) != width or sum(map(bool, map(str.strip, row[1]))) < 2

    blank_below = [at + 1 for at, (line, _) in enumerate(rows[:5][:-1]) if rows[at + 1][0] > line + 1]
    start = max((at for at in blank_below if any(map(is_title, rows[:at]))), default=0)
    line, _ = next(dropwhile(is_title, rows[start:]), rows[0])
    if line != rows[0][0]:
        ends, nodes = rows[0][1][:2], {cell for _, cells in rows[1:] for cell in cells[:2]}
        if nodes.intersection(filter(None, ends)) or all(cell.isdecimal() for cell in ends):
            return rows[0][0]  # an edge of the wrong width, which is an error
        notice(f"The edges of {origin} begin on line {line:,}; the lines above it were skipped.")
    return line


def _split(text: str, first: int, dialect: Dialect) -> tuple[pa.Array, np.ndarray]:
    """A list of fields for each line that has any, and the numbers of those lines."""
    spaces = dialect.delimiter == " "
    if dialect.quotes and '"' in text:
        lines = split_lines(text)
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines] if spaces else lines
        rows = [row for row in split_rows(lines, first, dialect) if filled(row[1])]
        offsets = pa.array(np.cumsum([0, *(len(cells) for _, cells in rows)]))
        values = from_texts([cell for _, cells in rows for cell in cells])
        return pa.LargeListArray.from_arrays(offsets, values), np.array([line for line, _ in rows], np.int64)
    column = pc.split_pattern(from_texts([text]), "\n").values
    bare = pc.ascii_trim(column, " \t" + dialect.delimiter)
    kept = to_numpy(pc.binary_length(bare)) > 0
    column = (bare if spaces else column).filter(kept)
    fields = pc.ascii_split_whitespace(column) if spaces else pc.split_pattern(column, dialect.delimiter)
    return fields, np.flatnonzero(kept) + first


def _columns(fields: pa.Array, lines: np.ndarray, width: int, origin: str) -> pa.Table:
    offsets = to_numpy(fields.offsets)
    for row in np.flatnonzero(np.diff(offsets) != width).tolist():
        cells = fields[row].as_py()
        if len(cells) < width or (filled(cells[width:]) and not cells[width].startswith("#")):
            raise DataError(
                f"Line {lines[row]:,} of {origin} has {len(cells):,} field{'s' * (len(cells) > 1)} "
                f"({quoted(' '.join(cells), 40)}), but the other edges have {width:,}. "
                "Mend the line, or check --delimiter."
            )
    columns = [fields.values.take(offsets[:-1] + place) for place in range(width)]
    return pa.table(columns, column_names([""] * width, origin))
