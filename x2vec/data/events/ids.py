"""Numbering a column's ids in order of first appearance, though there be too many for a table in memory."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import text_buffers, to_numpy
from x2vec.compute.threads import in_threads
from x2vec.data.events import pieces
from x2vec.data.events._kernels import hash_texts
from x2vec.data.events.pieces import TextSpool, joined, looked_up, pieces_of, text_codes
from x2vec.data.events.placeholders import DOUBTFUL, are_placeholders
from x2vec.data.tables.numbers import matches

Coded = tuple[np.ndarray, pa.Array]  # each row's int32 position among distinct texts, or -1, and those texts


class IdSpool:
    """Ids that come in slices. An entry is one distinct text of one slice."""

    def __init__(self) -> None:
        self._entries, self._rows, self._slices = TextSpool(), pieces.spool(), 0

    def write(self, codes: np.ndarray, texts: pa.Array) -> None:
        """A slice's `Column.words`."""
        self._rows.write((codes + self._entries.count).astype(np.int32, copy=False))
        self._entries.write(texts)
        self._slices += 1

    def codes(self, threads: int = 1) -> Coded:
        entries = self._entries.array()
        firsts = _first_equals(entries, threads) if self._slices > 1 else np.arange(len(entries))
        numbers, distinct = pieces.zeros(len(entries), np.int32), TextSpool()
        for span in pieces_of(len(entries)):
            new = firsts[span] == np.arange(span.start, span.stop)
            new &= to_numpy(pc.binary_length(entries[span])) > 0
            numbers[span] = np.where(new, distinct.count + new.cumsum() - 1, -1)
            numbers[span] = numbers.take(firsts[span])
            distinct.write(entries[span].filter(new))
        return looked_up(numbers, self._rows.array(np.int32)), distinct.array()


def numbered(columns: Iterable[pa.Array]) -> Coded:
    """`IdSpool.codes` of the `columns`, end to end."""
    ids = IdSpool()
    for column in columns:
        for span in pieces_of(len(column)):
            ids.write(*text_codes(pc.coalesce(column[span], pa.scalar("", pa.large_string()))))
    return ids.codes()


def unfloated(codes: np.ndarray, ids: pa.Array, missing: Iterable[str] = ()) -> Coded:
    """Among whole numbers, 17850.0 is 17850: a data frame writes that where its column lacks some ids."""
    if not any(pc.any(pc.ends_with(ids, end)).as_py() for end in (".0", ",0")):
        return codes, ids
    others = ids.filter(~matches(ids, r"-?(?:0|[1-9]\d*)(?:[.,]0)?"))
    if not (are_placeholders(others, [*DOUBTFUL, *missing])).all():
        return codes, ids
    parts = (ids[span] for span in pieces_of(len(ids)))
    numbers, bare = numbered(pc.replace_substring_regex(part, r"[.,]0$", "") for part in parts)
    return looked_up(np.append(numbers, np.int32(-1)), codes), bare


def _first_equals(texts: pa.Array, threads: int) -> np.ndarray:
    """For each text, the first that equals it. A sort by hash brings equal texts into one piece."""

    def hashed(span: slice) -> np.ndarray:
        hashes = np.empty(span.stop - span.start, np.int32)
        hash_texts(*text_buffers(texts[span]), hashes)
        return hashes

    def paired(places: np.ndarray) -> np.ndarray:
        codes = text_codes(texts.take(places))[0]
        new = np.diff(np.maximum.accumulate(codes), prepend=-1) > 0
        return places << 32 | places[new][codes]

    by_hash = pieces.by_key(joined(map(hashed, pieces_of(len(texts))), np.int32))
    pairs = joined(in_threads(paired, (places for _, places in by_hash), threads), "<i8")
    pairs.sort()
    return pairs.view("<i4")[::2]
