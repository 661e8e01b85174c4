"""Files of analogies (four words a line, under `: section` lines) and of word pairs with a score."""

import math
from pathlib import Path
from typing import NamedTuple

from x2vec.core import progress
from x2vec.core.errors import DataError, quoted
from x2vec.data.sources import display_name, open_text
from x2vec.data.tables.settings import TableSettings
from x2vec.data.tables.sniffer import SAMPLE_ROWS, Shape, sniff

_PADDING = '\t;|, "'
_MOST_HEADINGS = 3
_LONGEST_LINE = 10_000


class WordBenchmark(NamedTuple):
    questions: list[list[str]]  # four words for an analogy, two for a pair
    sections: list[str]  # of each analogy
    ratings: list[float]  # of each pair


def _rating(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def _ratings(fields: list[str]) -> list[float]:
    return [rating for rating in map(_rating, fields) if math.isfinite(rating)]


def read_word_benchmark(path: Path, encoding: str) -> WordBenchmark:
    """Lines that start with # are comments. Pairs may have a header, row numbers and further columns."""
    lines, section, name = [], "", display_name(path)
    with open_text(path, encoding) as text:
        for number, line in enumerate(map(str.strip, text), 1):
            if (bare := line.strip(_PADDING)).startswith(":"):
                section = bare[1:].strip()
            elif bare and not bare.startswith("#"):
                lines.append((number, line, section))
    texts = [line[:_LONGEST_LINE] + "\n" for _, line, _ in lines]
    dialect, _ = sniff(texts[:SAMPLE_ROWS], TableSettings.parse({}), name, Shape.RECORDS)
    rows = [[cell.strip() for cell in next(dialect.reader([text])) if cell.strip()] for text in texts]
    pairs = 2 * sum(bool(_ratings(row)) for row in rows if len(row) > 2) > sum(len(row) > 2 for row in rows)
    # A leading number is the row's if another follows the words, and otherwise the rating.
    if pairs and all(_ratings(row[:1]) for row in rows if len(row) > 2 and _ratings(row)):
        rows = [
            row[1:] if row and row[0].isdigit() and _ratings(row[3:]) else row[1:] + row[:1] for row in rows
        ]
    found = WordBenchmark([], [], [])
    for at, ((number, line, section), row) in enumerate(zip(lines, rows, strict=True)):
        if pairs and (ratings := _ratings(row[2:])):
            if len(ratings) > 1 and not found.questions:
                progress.notice(f"{name} has several numbers on a line. The first is taken as the rating.")
            found.questions.append(row[:2])
            found.ratings.append(ratings[0])
        elif not pairs and len(row) == 4:
            found.questions.append(row)
            found.sections.append(section)
        elif found.questions or at >= _MOST_HEADINGS:
            raise DataError(
                f"Line {number:,} of {name} is {quoted(line)}. Every line should be an analogy of four "
                "words, or every line two words and a score."
            )
        elif at:
            progress.notice(f"Line {number:,} of {name}, {quoted(line)}, is taken as a heading.")
    if not found.questions:
        raise DataError(f"{name} has no analogies and no word pairs.")
    return found
