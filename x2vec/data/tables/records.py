"""Delimited text as records, and as blocks of whole records that threads can parse apart."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TextIO

from x2vec.core.errors import DataError

BLOCK = 8 << 20  # characters
MAX_RECORD = 64 << 20
_PIECE = 1 << 18

csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD))


class Row(NamedTuple):
    line: int  # that it starts on
    cells: list[str]


class Block(NamedTuple):
    text: str
    lines: range


class Dialect(NamedTuple):
    origin: str
    delimiter: str  # a space stands for any run of spaces and tabs
    quotes: bool
    comments: bool = False  # whether a row may end in a further field that starts with #

    def reader(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        if self.delimiter == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        quoting: Any = csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE
        return csv.reader(
            lines, delimiter=self.delimiter, quoting=quoting, skipinitialspace=True, strict=strict
        )


def filled(cells: Iterable[str]) -> bool:
    return any(map(str.strip, cells))


def split_lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def split_rows(lines: list[str], first_line: int, dialect: Dialect, check: bool = True) -> Iterator[Row]:
    """The records of `lines`. With `check`, a stray quote that swallows the next line is an error."""
    reader: Any = dialect.reader([*lines, ""])  # an open quote runs on into the extra line
    start = 0
    for cells in reader:
        if start == len(lines):
            return
        if check and reader.line_num > start + 1:
            try:
                next(dialect.reader(lines[start : reader.line_num], strict=True))
            except csv.Error:
                raise DataError(
                    f"Line {first_line + start:,} of {dialect.origin} opens a quote that is not closed. "
                    "If quotes are ordinary text in this file, add --no-quotes."
                ) from None
        yield Row(first_line + start, cells)
        start = reader.line_num


def blocks(
    head: list[str], first_line: int, stream: TextIO, dialect: Dialect, scale: float = 1
) -> Iterator[Block]:
    """`head` from `first_line` on, then `stream`, each block of about `scale` times `BLOCK` characters."""
    for text in _whole_records("".join(head[first_line - 1 :]), stream, dialect, int(BLOCK * scale)):
        count = text.count("\n") + (text[-1] not in "\r\n")
        if "\r" in text:
            count += text.count("\r") - text.count("\r\n")
        yield Block(text, range(first_line, first_line + count))
        first_line += count


def _whole_records(text: str, stream: TextIO, dialect: Dialect, size: int) -> Iterator[str]:
    while more := list(_pieces(stream, max(size, len(text)))):
        text = "".join([text, *more, stream.readline(MAX_RECORD)])  # most blocks are then whole as they are
        if end := _last_record_end(text, dialect):
            yield text[:end]
        elif len(text) > MAX_RECORD:
            raise DataError(
                f"{dialect.origin} has a row of more than {MAX_RECORD >> 20} MB. It may not be a table, "
                "or a quote may be left open (see --no-quotes)."
            )
        text = text[end:]
    if text:
        yield text


def _pieces(stream: TextIO, size: int) -> Iterator[str]:
    """The next `size` characters. Decoding copies them several times, which is cheap within the cache."""
    while size > 0 and (piece := stream.read(min(size, _PIECE))):
        size -= len(piece)
        yield piece


def _last_record_end(text: str, dialect: Dialect) -> int:
    stop = len(text) - text.endswith("\r")  # a last "\r" may be half of a line end
    while stop > 0:
        newline = text.rfind("\n", 0, stop)
        end = max(newline, text.rfind("\r", newline + 1, stop)) + 1
        end += text[max(end - 1, 0) : end + 1] == "\r\n"
        stop = _open_quote(text, end, dialect.delimiter) if dialect.quotes else -1
        if stop < 0:
            return end
    return 0


def _open_quote(text: str, end: int, delimiter: str) -> int:
    """Where the quoted field that is still open at `end` starts, or -1.

    An even run of quotes changes nothing. An odd run inside a field leaves the text unquoted, whether it
    closes the field or is an inch mark. So only the odd runs at the start of a field since then count.
    """
    openings = []
    while (last := text.rfind('"', 0, end)) >= 0:
        end = last
        while end and text[end - 1] == '"':
            end -= 1
        if (last - end) % 2 == 0:
            before = end
            while before and text[before - 1] == " " != delimiter:
                before -= 1
            if before and text[before - 1] not in (delimiter, "\r", "\n"):
                break
            openings.append(end)
    return openings[0] if len(openings) % 2 else -1
