"""Ids that stand for the lack of one, and would make one giant basket or a best seller."""

from collections.abc import Collection, Iterable

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts, places_in
from x2vec.data.events import pieces
from x2vec.data.events.pieces import joined, pieces_of
from x2vec.data.tables.numbers import among, matches

_BRACKETED = ("(not set)", "(not provided)", "(none)", "(null)", "(blank)", "(empty)", "(unknown)")
_WORDS = (*_BRACKETED, "null", "undefined", "n/a", "#n/a", "<na>", "\\n", "?", "[object object]")
_PRINTED = ("nan", "NaN", "NaT", "None")  # in this case only: NAN is a brand, and Nat a name
_ZEROS = tuple("0" * width for width in range(1, 20))
DOUBTFUL = (*_ZEROS, "-1", "na", "nan", "nat", "none", "unknown", "guest", "anonymous", "-")
# A doubtful id is a placeholder if it has this many times the rows of any real one. A best seller may stand
# out further than a large order does, or a good customer.
_COMMONER = {"item": 10, "basket": 5, "session": 5, "user": 3}
_LEAST_ROWS = 10


def are_placeholders(ids: pa.Array, missing: Iterable[str] = ()) -> np.ndarray:
    """(len(ids),) bool: those that are beyond doubt."""
    return among(ids, [*_WORDS, *missing]) | (places_in(ids, from_texts(_PRINTED)) >= 0)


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
    words = [*_WORDS, *DOUBTFUL, *missing]
    is_suspect = joined((among(ids[span], words) for span in pieces_of(len(ids))), bool)
    texts = ids.take(suspects := pieces.marked(is_suspect))
    nobody = are_placeholders(texts, missing) | among(texts, known)
    if not nobody.all() and not is_suspect.all():
        counts = pieces.zeros(len(ids) + 1, np.int64)
        for span in pieces_of(len(codes)):
            np.add.at(counts, codes[span], 1)
        most = counts[:-1].max(where=~is_suspect, initial=0)
        stands_out = counts[suspects] >= max(_COMMONER[option] * most, _LEAST_ROWS)
        # Among numbers, a word names nobody. Products are spared, as POST may be one.
        if option != "item" and (is_word := ~nobody & ~matches(texts, r"-?\d+")).any():
            stands_out |= is_word & (is_suspect | matches(ids, r"\d+")).all()
        is_new = True if real is None else ~np.isin(np.arange(len(texts)), places_in(real, texts))
        nobody |= stands_out & is_new
    for span in pieces_of(len(codes)) if nobody.any() else ():
        codes[span][np.isin(codes[span], suspects[nobody])] = -1
    return texts.filter(nobody & ~among(texts, missing)).to_pylist()
