"""Files in which each line is a list of any length, such as a basket."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import from_numpy, from_texts, to_numpy
from x2vec.compute.threads import in_threads
from x2vec.core.errors import DataError, UsageError
from x2vec.data.sources import Source, display_name, expand_paths, open_text, plain_suffix
from x2vec.data.tables.column import TEXT, Column
from x2vec.data.tables.delimited import read_head
from x2vec.data.tables.layout import DELIMITERS
from x2vec.data.tables.records import Dialect, blocks, split_lines, split_rows
from x2vec.data.tables.settings import TableSettings


def read_ragged(sources: Source | Iterable[Source], settings: TableSettings) -> pa.Array:
    """A list of dictionary-encoded texts for each line that is not empty. There is no header.

    Values are cleaned as by `Table.text`, and blank ones are left out.
    """
    if settings.rows is not None:
        raise UsageError("--rows needs named columns, so it cannot be used with --per-line.")
    chunks = []
    lengths: list[np.ndarray] = []
    paths = expand_paths(sources)
    for path in paths:
        origin = display_name(path)
        with open_text(path, settings.encoding, newline="") as stream:
            lines, delimiter = read_head(stream, settings, origin)
            line = (settings.header_row or 0) + 1
            lines = lines[line - 1 :]
            dialect = Dialect(origin, delimiter or _find_delimiter(lines, path, settings), settings.quotes)
            split = partial(_split_plainly, dialect=dialect)
            for block, rows in in_threads(split, blocks("".join(lines), stream, dialect)):
                if rows is None:
                    cells = [cells for _, cells in split_rows(split_lines(block), line, dialect)]
                    chunks.append(from_texts([cell for row in cells for cell in row]))
                    lengths.append(np.fromiter(map(len, cells), np.int64, len(cells)))
                else:
                    chunks.append(rows.flatten())
                    lengths.append(np.diff(to_numpy(rows.offsets)))
                line += block.count("\n") + block.count("\r") - block.count("\r\n")
    codes, texts = Column("", pa.chunked_array(chunks, TEXT), settings, "", str).codes()
    if not len(texts):
        raise DataError(f"{display_name(paths[0]) if len(paths) == 1 else 'The input'} is empty.")
    kept = codes >= 0
    ends = np.concatenate([[0], *lengths]).cumsum()
    ends -= np.flatnonzero(~kept).searchsorted(ends)
    values = pa.DictionaryArray.from_arrays(from_numpy(codes[kept]), texts, safe=False)
    return pa.LargeListArray.from_arrays(from_numpy(ends[np.diff(ends, prepend=-1) > 0]), values)


def _split_plainly(block: str, dialect: Dialect) -> tuple[str, pa.Array | None]:
    """The block, and the cells of its lines unless it has quotes, which take the careful reader."""
    if dialect.quotes and '"' in block:
        return block, None
    lines = pc.split_pattern(from_texts([block.replace("\r", "\n")]), "\n").flatten()
    return block, pc.split_pattern(lines, dialect.delimiter)


def _find_delimiter(lines: list[str], path: Path, settings: TableSettings) -> str:
    """The delimiter that splits the most lines. Rows have no common width to go by."""
    usual = "\t" if plain_suffix(path) == ".tsv" else ","

    def lines_split(delimiter: str) -> int:
        rows = split_rows(lines, 1, Dialect("", delimiter, settings.quotes), check=False)
        return sum(len(cells) > 1 for _, cells in rows)

    best = max((*DELIMITERS, usual), key=lines_split)
    if lines_split(best):
        return best
    # Numbers between spaces are the format of the frequent-itemset collections.
    return " " if all(word.isdecimal() for line in lines for word in line.split()) else usual
