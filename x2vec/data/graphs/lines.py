"""Edge lists in text. Unlike other tables they have comments, runs of spaces, and often no header."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from x2vec.compute.threads import in_threads
from x2vec.core.errors import DataError
from x2vec.core.progress import notice
from x2vec.data.graphs.settings import GraphSettings
from x2vec.data.sources import display_name, open_text
from x2vec.data.tables.batch import Batch, column_names
from x2vec.data.tables.numbers import marks_shown
from x2vec.data.tables.parser import TableParser
from x2vec.data.tables.records import Block, blocks, filled, split_lines
from x2vec.data.tables.sniffer import Shape, below_titles, read_head, sniff, usual_width

_COMMENT = re.compile(r"^[ \t]*[#%].*", re.MULTILINE)
_TIGHT_COMMENT = re.compile(r"^#\w", re.MULTILINE)  # which might be an edge
_COMMENT_AMONG_TAGS = re.compile(r"^[ \t]*(?:%|#(?!\w)).*", re.MULTILINE)
_TAG_AS_TARGET = re.compile(r'^#?\w[^\s,;|]*[\s,;|]+"?#\w+"?(?:[\s,;|]+[\d.]+)?[ \t]*$', re.MULTILINE)
# NetworkX ends each line with the edge's attributes: {} or {'weight': 2}.
_ATTRIBUTES = re.compile(r"\{(?:\}|(?:'.*?)??'weight': (?:np\.\w+\()?([^,})]+).*|'.*\})[ \t]*$", re.MULTILINE)


def read_lines(path: Path, settings: GraphSettings) -> Iterator[Batch]:
    """The rows of `path` as text, under the names column1, column2 and so on. A header is their first row."""
    origin, comment = display_name(path), None
    with open_text(path, settings.encoding) as stream:
        head = read_head(stream, settings, origin)
        if settings.comments:
            comment = _COMMENT_AMONG_TAGS if _names_tags(head) else _COMMENT
        dialect, sample = sniff(
            split_lines(_cleaned("".join(head), comment)), settings, origin, Shape.RECORDS
        )
        rows = [row for row in sample if filled(row.cells)]
        if head and head[0].startswith("%%MatrixMarket"):
            rows = rows[1:]  # that line is the matrix's size
        elif not settings.header_row and (edges := below_titles(sample, Shape.RECORDS)) != rows:
            notice(f"The edges of {origin} begin on line {edges[0].line:,}; the lines above it were skipped.")
            rows = edges
        if not rows:
            raise DataError(f"{origin} has no edges.")
        if (width := usual_width(rows)) < 2:
            raise DataError(f"An edge joins two nodes, but the lines of {origin} have one field each.")
        names = column_names([""] * width, origin)
        parser = TableParser(dialect._replace(comments=True), names, names, sample=[])
        marks = marks_shown((cell for row in rows for cell in row.cells[2:]), dialect.delimiter)

        def cleaned() -> Iterator[Block]:
            is_unsaid = comment is _COMMENT
            for text, lines in blocks(head, rows[0].line, stream, dialect):
                if is_unsaid and "#" in text and (found := _TIGHT_COMMENT.search(text)):
                    at, is_unsaid = lines[text.count("\n", 0, found.start())], False
                    notice(f"Line {at:,} of {origin} and any like it count as comments: see --no-comments.")
                yield Block(_cleaned(text, comment), lines)

        for batch in in_threads(parser.parse, cleaned()):
            yield replace(batch, marks=marks)


def _names_tags(head: list[str]) -> bool:
    """Whether nodes are hashtags, so that a line may begin with one."""
    tagged = sum(bool(re.match(r"#[^\W\d]\w*[\s,;|]+\S", line)) for line in head)
    return 2 * tagged > len(head) > 2 or bool(_TAG_AS_TARGET.search("".join(head)))


def _cleaned(text: str, comment: re.Pattern[str] | None) -> str:
    if comment and ("#" in text or "%" in text):
        text = comment.sub("", text)
    return _ATTRIBUTES.sub(lambda found: found[1] or "1", text) if "{" in text else text
