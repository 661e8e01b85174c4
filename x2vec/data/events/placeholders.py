"""Ids that stand for the lack of one, and would make one giant basket or a best seller."""

from collections.abc import Collection, Iterable

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts, places_in
from x2vec.data.events import pieces
from x2vec.data.events.pieces import joined, pieces_of
from x2vec.data.tables.numbers import among, matches

_WORDS = ("null", "undefined", "n/a", "#n/a", "<na>", "\\n", "?", "[object object]")
_BRACKETED = ("not set", "not provided", "none", "null", "blank", "empty", "unknown")
_PRINTED = ("nan", "NaN", "NaT", "None")  # in this case only: NAN is a brand, and Nat a name
DOUBTFUL = r"(?i)0+|-1|na|nan|nat|none|unknown|guest|anonymous|-"
# A doubtful id is a placeholder if it has this many times the rows of any real one. A best seller may stand
# out further than a large order does, or a good customer.
_COMMONER = {"item": 10, "basket": 5, "session": 5, "user": 3}
_LEAST_ROWS = 10


def are_placeholders(ids: pa.Array, missing: Iterable[str] = ()) -> np.ndarray:
    """(len(ids),) bool: those that are beyond doubt."""
    words, printed = [*_WORDS, *(f"({word})" for word in _BRACKETED), *missing], from_texts(_PRINTED)
    parts = (ids[span] for span in pieces_of(len(ids)))
    return joined((among(part, words) | (places_in(part, printed) >= 0) for part in parts), bool)


def blank_placeholders(
    codes: np.ndarray,
    ids: pa.Array,
    option: str,
    missing: Iterable[str],
    known: Collection[str] = (),
    real: pa.Array | None = None,
) -> list[str]:
    """Set the `codes` of placeholders to -1. List them, but for the `missing`, which may name people.

    An update's few rows tell little of a doubtful id: it stays a `known` placeholder, or one of the `real`.
    """
    nobody, is_doubtful = are_placeholders(ids, missing), matches(ids, DOUBTFUL)
    if len(doubtful := np.flatnonzero(is_doubtful & ~nobody)):
        counts = pieces.zeros(len(ids) + 1, np.int64)
        for span in pieces_of(len(codes)):
            np.add.at(counts, codes[span], 1)
        is_real, texts = ~nobody & ~is_doubtful, ids.take(doubtful)
        most = counts[:-1].max(where=is_real, initial=0)
        stands_out = (most > 0) & (counts[doubtful] >= max(_COMMONER[option] * most, _LEAST_ROWS))
        if option != "item" and (is_word := ~matches(texts, r"-?\d+")).any():
            # Among numbers, a word names nobody. Products are spared, as POST may be one.
            stands_out |= is_word & matches(ids, r"\d+")[is_real].all() & is_real.any()
        if real is not None:
            stands_out &= ~np.isin(np.arange(len(texts)), places_in(real, texts))
        nobody[doubtful] = stands_out | among(texts, known)
    if nobody.any():
        for span in pieces_of(len(codes)):
            codes[span][nobody[codes[span]]] = -1
    found = ids.filter(nobody)
    return found.filter(~among(found, missing)).to_pylist()
