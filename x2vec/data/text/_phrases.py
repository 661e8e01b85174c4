"""Collocations, scored as in Mikolov et al. 2013 and gensim's `Phrases`, on arrays of ids."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from x2vec.compute.jit import kernel
from x2vec.compute.spill import spilled_join
from x2vec.compute.threads import in_threads, spans
from x2vec.data.sequences import Sequences
from x2vec.data.text.tokens import PHRASE_JOINER

MIN_PAIR_COUNT = 5  # subtracted from each pair's count, so that chance meetings of rare words score nothing
_STEP = 1 << 22


def find_phrases(text: Sequences, threshold: float, threads: int | None) -> np.ndarray:
    """The pairs that score above `threshold`, as sorted int64 `first << 32 | second`."""
    ids, offsets, counts = text.ids, text.offsets, text.counts
    if len(ids) < 2:
        return np.empty(0, np.int64)

    def sorted_pairs(span: slice) -> np.ndarray:
        pairs = ids[span].astype(np.int64) << 32 | ids[span.start + 1 : span.stop + 1]
        low, high = np.searchsorted(offsets, [span.start, span.stop], side="right")
        pairs[offsets[low:high] - 1 - span.start] = -1  # across the end of a sequence
        return np.sort(pairs)

    def counted(bounds: tuple[int, int]) -> tuple[int, np.ndarray, np.ndarray]:
        parts = [runs[span][slice(*runs[span].searchsorted(bounds))] for span in pieces]
        pairs, times = np.unique(np.concatenate(parts), return_counts=True)
        return len(times), pairs[times > MIN_PAIR_COUNT], times[times > MIN_PAIR_COUNT]

    # An external sort: runs go to disk, and are merged in ranges of about _STEP pairs, found from a sample.
    pieces = list(spans(len(ids) - 1, _STEP))
    runs = spilled_join(in_threads(sorted_pairs, pieces, threads), np.int64)
    cuts = np.unique([0, *np.sort(runs[:: _STEP // 100])[::100].clip(0), len(counts) << 32])
    distinct, found, seen = zip(*in_threads(counted, pairwise(cuts), threads), strict=True)
    pairs = np.concatenate(found)
    expected = counts[pairs >> 32].astype(np.float64) * counts[pairs & 0xFFFFFFFF]
    scores = (np.concatenate(seen) - MIN_PAIR_COUNT) / expected * (len(counts) + sum(distinct))
    return pairs[scores > threshold]


def known_phrases(words: list[str], keys: Iterable[str]) -> np.ndarray:
    """The pairs of `words` that spell one of `keys`, in the form of `find_phrases`."""
    ids = {word: number for number, word in enumerate(words)}
    pairs = []
    for parts in (key.split(PHRASE_JOINER) for key in keys):
        for cut in range(1, len(parts)):
            first, second = PHRASE_JOINER.join(parts[:cut]), PHRASE_JOINER.join(parts[cut:])
            if first in ids and second in ids:
                pairs.append(ids[first] << 32 | ids[second])
    return np.sort(np.array(pairs, np.int64))


def join_pairs(text: Sequences, pairs: np.ndarray) -> tuple[np.ndarray, list[str], np.ndarray]:
    """Join `pairs` in place, moving the offsets. Return the ids, keys and counts, with the phrases last."""
    words, firsts, seconds = text.keys, pairs >> 32, (pairs & 0xFFFFFFFF).astype(np.int32)
    rows = np.searchsorted(firsts, np.arange(len(words) + 1))
    counts = np.zeros(len(words) + len(pairs), np.int64)
    length = _join(text.ids, text.offsets[1:], rows, seconds, counts)
    phrases = [words[a] + PHRASE_JOINER + words[b] for a, b in zip(firsts, seconds, strict=True)]
    return text.ids[:length], words + phrases, counts


@kernel
def _join(
    ids: np.ndarray, breaks: np.ndarray, rows: np.ndarray, seconds: np.ndarray, counts: np.ndarray
) -> int:
    """Replace pairs in place, from the left, move `breaks` and fill `counts`. Return the new length.

    Pair p is (a, seconds[p]) for p in rows[a]:rows[a + 1], sorted by `seconds`. Its id follows the words'.
    """
    token = at = 0
    for sequence in range(len(breaks)):
        stop = breaks[sequence]
        while token < stop:
            found = np.int64(ids[token])
            token += 1
            low, high = rows[found], rows[found + 1]
            if low < high and token < stop:
                pair = low + np.searchsorted(seconds[low:high], ids[token])
                if pair < high and seconds[pair] == ids[token]:
                    found = len(rows) - 1 + pair
                    token += 1
            ids[at] = found
            counts[found] += 1
            at += 1
        breaks[sequence] = at
    return at
