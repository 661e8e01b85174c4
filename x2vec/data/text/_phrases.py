"""Collocations, scored as in Mikolov et al. 2013 and gensim's `Phrases`, on arrays of ids."""

from collections.abc import Iterable

import numpy as np

from x2vec.compute.threads import in_threads, spans
from x2vec.data.text import _kernels
from x2vec.data.text.tokens import PHRASE_JOINER

MIN_PAIR_COUNT = 5  # subtracted from each pair's count, so that chance meetings of rare words score nothing
_STEP = 1 << 22


def find_phrases(
    ids: np.ndarray, offsets: np.ndarray, counts: np.ndarray, threshold: float, threads: int | None
) -> np.ndarray:
    """The pairs that score above `threshold`, as sorted int64 `first << 32 | second`."""
    ends = offsets[1:] - 1
    # Ranges of first words that each start about _STEP pairs, so that no sort keeps Ctrl-C waiting.
    bounds = np.unique(np.searchsorted(np.cumsum(counts), np.arange(0, len(ids), _STEP), side="right"))

    def sorted_pairs(span: slice) -> list[np.ndarray]:
        pairs = ids[span].astype(np.int64) << 32
        pairs |= ids[span.start + 1 : span.stop + 1]
        low, high = np.searchsorted(ends, [span.start, span.stop])
        pairs[ends[low:high] - span.start] = -1  # across the end of a sequence
        pairs.sort()
        return np.split(pairs, np.searchsorted(pairs, bounds << 32))[1:]

    def counted(span: slice) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(part[runs[:-1]], np.diff(runs)) for part in sorted_pairs(span) for runs in [_runs(part)]]

    def merged(parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> tuple[int, np.ndarray, np.ndarray]:
        pairs, times = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(pairs, kind="stable")  # merges the sorted runs
        pairs = pairs[order]
        runs = _runs(pairs)
        times = np.diff(np.concatenate([[0], np.cumsum(times[order])])[runs])
        frequent = times > MIN_PAIR_COUNT
        return len(times), pairs[runs[:-1][frequent]], times[frequent]

    if len(ids) < 2:
        return np.empty(0, np.int64)
    by_range = zip(*in_threads(counted, spans(len(ids) - 1, _STEP), threads), strict=True)
    distinct, found, times = zip(*in_threads(merged, by_range, threads), strict=True)
    pairs = np.concatenate(found)
    expected = counts[pairs >> 32].astype(np.float64) * counts[pairs & 0xFFFFFFFF]
    scores = (np.concatenate(times) - MIN_PAIR_COUNT) / expected * (len(counts) + sum(distinct))
    return pairs[scores > threshold]


def _runs(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts, and then the length."""
    changes = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:-1])
    return np.flatnonzero(changes)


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


def join_pairs(
    ids: np.ndarray, breaks: np.ndarray, words: list[str], pairs: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """Join `pairs` in place, moving `breaks`. Return the shorter ids, and the words with the phrases last."""
    firsts, seconds = pairs >> 32, (pairs & 0xFFFFFFFF).astype(np.int32)
    rows = np.searchsorted(firsts, np.arange(len(words) + 1))
    length = _kernels.join_pairs(ids, breaks, rows, seconds, len(words))
    names = zip(firsts.tolist(), seconds.tolist(), strict=True)
    return ids[:length], words + [words[first] + PHRASE_JOINER + words[second] for first, second in names]
