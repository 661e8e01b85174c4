"""Rows that are mostly whole numbers from 0 to 255, such as pixels, counts and ratings.

A few dozen operations on whole runs of bytes parse them three times as fast as Arrow does, a cell at a time.
"""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from x2vec.compute.threads import spans

_RUN = 1 << 18  # bytes that are worked on together, in the cache
_BEHIND = 3  # how far a byte looks back
_LEAD = np.full(_BEHIND + 1, 10, np.uint8)


def parse_small_numbers(
    data: bytes, rows: int, delimiter: str, narrow: Sequence[bool], wanted: Collection[int]
) -> list[pa.Array] | None:
    """The `wanted` columns of `rows` lines with no quotes: uint8 where `narrow`, and otherwise text.

    None unless every line is one full row, and every narrow cell is a plainly written number that fits.
    """
    data = data.replace(b"\r\n", b"\n") if b"\r" in data else data
    if b"\r" in data:
        return None
    text = np.frombuffer(data if data[-1] == 10 else data + b"\n", np.uint8)
    width, others = len(narrow), np.flatnonzero(np.logical_not(narrow))
    numbers, bounds = np.empty((width, rows), np.uint8), np.empty((len(others), rows, 2), np.int64)
    line_ends = np.concatenate(
        [run.start + np.flatnonzero(text[run] == 10) for run in spans(len(text), 4 * _RUN)]
    )
    if len(line_ends) != rows:
        return None
    for span in spans(rows, max(_RUN * rows // len(text), 1)):
        start, stop = line_ends[span.start - 1] + 1 if span.start else 0, line_ends[span.stop - 1] + 1
        lead = len(_LEAD)
        raw = text[start - lead : stop] if start >= lead else np.concatenate([_LEAD, text[start:stop]])
        values, ends, flaws = _scan(raw, ord(delimiter))
        if not np.array_equal(ends[width - 1 :: width] + start, line_ends[span]):
            return None
        if flaws.any() and np.asarray(narrow)[ends.searchsorted(np.flatnonzero(flaws)) % width].any():
            return None
        numbers[:, span] = values.take(ends, mode="wrap").reshape(-1, width).T
        cells = np.arange(0, len(ends), width) + others[:, None]
        bounds[:, span, 0] = start + np.where(cells, ends[cells - 1] + 1, 0)
        bounds[:, span, 1] = start + ends[cells]
    flat, texts = pa.array(numbers.ravel()), dict(zip(others.tolist(), bounds, strict=True))
    return [_texts(text, texts[at]) if at in texts else flat.slice(at * rows, rows) for at in wanted]


def _scan(raw: np.ndarray, delimiter: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For the bytes past the first four: the number that ends just before each, the places of those that end
    a cell, and whether each shows that its cell is not such a number."""

    def back(array: np.ndarray, by: int) -> np.ndarray:
        return array[_BEHIND + 1 - by : len(array) - by]

    digits = raw - 48
    is_digit, is_end = digits < 10, (raw == delimiter) | (raw == 10)
    digits *= is_digit.view(np.uint8)
    values = back(digits, 1) + back(digits, 2) * np.uint8(10)
    hundreds = back(digits, 3) * back(is_digit, 2).view(np.uint8)
    ending = back(is_end, 0)
    flaws = ending & (back(is_end, 1) | (hundreds + (values > 55).view(np.uint8) > 2))  # empty, or over 255
    flaws |= back(is_digit, 0) == ending  # neither a digit nor an end
    padded = (back(raw, 1) == 48) & back(is_end, 2)
    flaws |= back(is_digit, 0) & (padded | (back(is_digit, 1) & back(is_digit, 2) & back(is_digit, 3)))
    values += hundreds * np.uint8(100)
    return values, np.flatnonzero(ending), flaws


def _texts(text: np.ndarray, bounds: np.ndarray) -> pa.Array:
    """The cells between (rows, 2) `bounds`. As offsets, those give each cell and then what lies between."""
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(text)]
    pieces = pa.Array.from_buffers(pa.large_string(), bounds.size - 1, buffers)
    return pieces.take(np.arange(0, bounds.size, 2))
