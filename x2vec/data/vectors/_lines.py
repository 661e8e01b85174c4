"""Vectors as lines of numbers: word2vec's text format, fastText's .vec, GloVe and Projector."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, takewhile
from statistics import median, mode
from typing import NoReturn, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import from_texts, to_numpy
from x2vec.compute.threads import in_threads
from x2vec.core.errors import DataError, quoted
from x2vec.core.limits import MAX_DIM
from x2vec.core.progress import notice, task
from x2vec.data.vectors._checks import MAX_KEY_BYTES, check_shape, row_numbers, stacked
from x2vec.data.vectors.settings import ImportSettings
from x2vec.data.vectors.vector_set import VectorSet

HEADER = re.compile(r"\s*(\d{1,30})[ \t]+(\d{1,30})\s*", re.ASCII)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*(e[-+]?\d+)?|\.\d+(e[-+]?\d+)?|nan|inf|infinity)", re.I | re.ASCII)
_MAX_LINE = MAX_KEY_BYTES + 64 * MAX_DIM
_BLOCK = 1 << 19


def _fields(line: str) -> list[str]:
    return re.findall(r"\S+", line, re.ASCII)  # other spaces, such as the no-break one, occur in keys


def trailing_numbers(line: str, keyed: bool = True) -> int:
    """How many numbers end `line`, its first field aside if that is a key."""
    return len(list(takewhile(_NUMBER.fullmatch, reversed(_fields(line)[keyed:]))))


def read_lines(name: str, text: TextIO, settings: ImportSettings, keyed: bool = True) -> VectorSet:
    """Read a key and its numbers from each line. Without `keyed`, lines hold numbers alone."""
    blocks = _blocks(name, text)
    number, block = next(blocks, (1, ""))
    first, _, rest = block.lstrip("\n").partition("\n")
    header = HEADER.fullmatch(first) if keyed and settings.file_format != "glove" else None
    if header:
        rows, dim = map(int, header.groups())
        check_shape(name, rows, dim)
        number, block = number + block.count("\n") - rest.count("\n"), rest
    elif settings.file_format == "word2vec":
        raise DataError(
            f"{name} does not begin with its numbers of vectors and values. Is it GloVe's format?"
        )
    else:
        counts = [trailing_numbers(line, keyed) for line in block.split("\n", 20)[:20] if line.strip()]
        if not counts:
            raise DataError(f"{name} holds no vectors.")
        if (dim := mode(counts)) == 0:
            raise DataError(
                f"{name} is in no known format of vectors: it begins {quoted(first, limit=40)}. "
                "If it is a table, use --file-format csv."
            )
        check_shape(name, 1, dim)

    keys, parts, found = [], [], 0
    parse = partial(_parse, name, dim, keyed, settings.numbers_in_keys)
    with task("Reading vectors", rows if header else None, "vectors") as progress:
        for some_keys, vectors, left_out in in_threads(parse, chain([(number, block)], blocks)):
            keys.append(some_keys)
            parts.append(vectors)
            found += len(vectors) + left_out
            progress.advance(len(vectors))
            if settings.limit and found >= settings.limit:
                break
        else:
            if header and found != rows:
                fault = "is truncated" if found < rows else "has a wrong header"
                raise DataError(f"{name} {fault}: it claims {rows:,} vectors and holds {found:,}.")
    return VectorSet(pa.concat_arrays(keys) if keyed else row_numbers(found), stacked(parts))


def _blocks(name: str, text: TextIO) -> Iterator[tuple[int, str]]:
    """Whole lines, each block with the number of its first."""
    number = 1
    while block := text.read(_BLOCK):
        block += (rest := text.readline(_MAX_LINE))
        if len(rest) == _MAX_LINE:
            raise DataError(f"{name} has a line of more than {_MAX_LINE:,} characters, which is no vector.")
        if not block.endswith("\n"):
            *others, last = map(_decimals, _fields(block.rpartition("\n")[2])[-20:][1:] or [""])
            if len(others) >= 8 and last < min(others) and not block[-1].isspace():
                raise DataError(f"{name} is truncated in its last number. If it is whole, end its last line.")
            block += "\n"
        yield number, block
        number += block.count("\n")


def _decimals(number: str) -> int:
    return len(number.partition(".")[2])


def _parse(
    name: str, dim: int, keyed: bool, numbers_in_keys: bool, block: tuple[int, str]
) -> tuple[pa.Array, np.ndarray, int]:
    """The keys and vectors of a block, and how many vectors were left out."""
    written = pc.split_pattern(from_texts([block[1]]), "\n").flatten()
    lines = pc.ascii_trim_whitespace(written)
    filled = to_numpy(pc.binary_length(lines)) > 0
    indented = np.flatnonzero(filled & to_numpy(pc.starts_with(written, " ")) & keyed)
    blank = indented[to_numpy(pc.ascii_split_whitespace(lines.take(indented)).value_lengths()) == dim]
    for row in blank.tolist():
        notice(f"The key on line {block[0] + row:,} of {name} is blank, so its vector was left out.")
    filled[blank] = False
    lines = lines.filter(filled)

    def refuse(row: int) -> NoReturn:
        number, line = block[0] + np.flatnonzero(filled)[row], lines[int(row)].as_py()
        raise DataError(f"{name}, line {number:,}: {_fault(line, dim, keyed)}")

    # Splitting from the right leaves a key its spaces.
    rows = pc.ascii_split_whitespace(lines, max_splits=dim, reverse=True)
    if (ragged := to_numpy(pc.list_value_length(rows)) != dim + keyed).any():
        refuse(int(ragged.argmax()))
    fields = rows.flatten()
    is_key = np.zeros(len(fields), bool)
    is_key[:: dim + keyed] = keyed
    keys = fields.filter(is_key)
    try:
        values = fields.filter(~is_key).cast(pa.float32())
    except pa.ArrowInvalid:
        texts = enumerate(lines.to_pylist())
        refuse(next((row for row, line in texts if trailing_numbers(line, keyed) < dim), 0))
    if not numbers_in_keys:
        for row in np.flatnonzero(to_numpy(pc.match_substring_regex(keys, r"\s[-+]?\.?\d[-+.\deE]*$"))):
            if _looks_like_a_value(_fields(lines[int(row)].as_py())[-dim - 1 :]):
                refuse(int(row))
    return keys, to_numpy(values).reshape(len(rows), dim), len(blank)


def _looks_like_a_value(numbers: list[str]) -> bool:
    """Whether the first is spelt like the rest: the end of "route 66" is not, among decimals."""
    first, *rest = map(_decimals, numbers)
    is_only_whole_one = first == 0 and min(rest) > 0
    is_much_shorter = first + 2 < median(rest)
    return bool(_NUMBER.fullmatch(numbers[0])) and not (is_only_whole_one or is_much_shorter)


def _fault(line: str, dim: int, keyed: bool) -> str:
    fields, found = _fields(line), trailing_numbers(line, keyed)
    if found < dim and len(fields) >= dim + keyed:
        return f"expected {dim:,} numbers, but {quoted(fields[-found - 1])} is not one."
    start = f"the row of {quoted(fields[0])}" if keyed else "the row"
    count = found if found > dim else len(fields) - keyed
    if found > dim:
        hint = " If the key itself ends in a number, use --numbers-in-keys." if keyed else ""
        return f"{start} is ragged, with {count:,} values instead of {dim:,}.{hint}"
    return f"{start} is ragged or truncated, with {count:,} values instead of {dim:,}."
