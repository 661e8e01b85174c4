"""Files of analogies (four words a line, under `: section` lines) and of word pairs with a score."""

import csv
import math
from pathlib import Path
from typing import NamedTuple

from x2vec.core.errors import DataError, quoted
from x2vec.data.sources import display_name, open_text


class WordBenchmark(NamedTuple):
    questions: list[list[str]]  # four words for an analogy, two for a pair
    sections: list[str]  # of each analogy
    ratings: list[float]  # of each pair


def _rating(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def _fields(line: str) -> list[str]:
    delimiter = next((mark for mark in "\t;|" if mark in line), None)
    if delimiter is None and len(line.split()) in (3, 4) and ", " not in line and '"' not in line:
        return line.split()
    fields = next(csv.reader([line], delimiter=delimiter or ",", skipinitialspace=True))
    return [field.strip() for field in fields if field.strip()]


def read_word_benchmark(path: Path, encoding: str) -> WordBenchmark:
    """Lines that start with # are comments, and a file of pairs may have a header."""
    found, section, strays = WordBenchmark([], [], []), "", 0
    with open_text(path, encoding) as lines:
        for number, line in enumerate(map(str.strip, lines), 1):
            if line.startswith(":"):
                section = line[1:].strip()
            if line.startswith((":", "#")) or not (fields := _fields(line[:10_000])):
                continue
            if len(fields) == 4 and not found.ratings:
                found.questions.append(fields)
                found.sections.append(section)
            elif len(fields) == 3 and not found.sections and math.isfinite(_rating(fields[2])):
                found.questions.append(fields[:2])
                found.ratings.append(_rating(fields[2]))
            elif found.questions or (strays := strays + 1) > 3:
                raise DataError(
                    f"Line {number:,} of {display_name(path)} is {quoted(line)}. Every line should be an "
                    "analogy of four words, or every line two words and a score."
                )
    if not found.questions:
        raise DataError(f"{display_name(path)} has no analogies and no word pairs.")
    return found
