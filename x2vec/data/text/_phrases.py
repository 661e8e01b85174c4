"""Collocations, scored as in Mikolov et al. 2013 and gensim's `Phrases`, on arrays of ids."""

from collections.abc import Iterable

import numpy as np

from x2vec.compute.spill import Spool
from x2vec.compute.threads import in_threads, spans
from x2vec.data.text import _kernels
from x2vec.data.text.tokens import PHRASE_JOINER

MIN_PAIR_COUNT = 5  # subtracted from each pair's count, so that chance meetings of rare words score nothing
_STEP = 1 << 22


def find_phrases(
    ids: np.ndarray, offsets: np.ndarray, counts: np.ndarray, threshold: float, threads: int | None
) -> np.ndarray:
    """The pairs that score above `threshold`, as sorted int64 `first << 32 | second`."""
    if len(ids) < 2:
        return np.empty(0, np.int64)
    # Ranges of first words that each start about _STEP pairs, so that no sort keeps Ctrl-C waiting.
    bounds = np.unique(np.searchsorted(np.cumsum(counts), np.arange(0, len(ids), _STEP), side="right"))

    def counted(span: slice) -> tuple[np.ndarray, np.ndarray]:
        pairs = ids[span].astype(np.int64) << 32
        pairs |= ids[span.start + 1 : span.stop + 1]
        low, high = np.searchsorted(offsets, [span.start, span.stop], side="right")
        pairs[offsets[low:high] - 1 - span.start] = -1  # across the end of a sequence
        pairs.sort()
        runs = _runs(pairs)
        return pairs[runs[:-1]], np.diff(runs).astype(np.int32)

    spools, cuts = (Spool(), Spool()), []  # for each span, where each range starts among the spooled pairs
    for pairs, times in in_threads(counted, spans(len(ids) - 1, _STEP), threads):
        cuts.append(spools[0].size // 8 + np.append(np.searchsorted(pairs, bounds << 32), len(pairs)))
        spools[0].write(pairs)
        spools[1].write(times)
    columns = spools[0].array(np.int64), spools[1].array(np.int32)

    def merged(number: int) -> tuple[int, np.ndarray, np.ndarray]:
        parts = [slice(cut[number], cut[number + 1]) for cut in cuts]
        pairs, times = (np.concatenate([column[part] for part in parts]) for column in columns)
        order = np.argsort(pairs, kind="stable")  # merges the sorted runs
        pairs = pairs[order]
        runs = _runs(pairs)
        times = np.diff(np.concatenate([[0], np.cumsum(times[order], dtype=np.int64)])[runs])
        frequent = times > MIN_PAIR_COUNT
        return len(times), pairs[runs[:-1][frequent]], times[frequent]

    distinct, found, seen = zip(*in_threads(merged, range(len(bounds)), threads), strict=True)
    pairs = np.concatenate(found)
    expected = counts[pairs >> 32].astype(np.float64) * counts[pairs & 0xFFFFFFFF]
    scores = (np.concatenate(seen) - MIN_PAIR_COUNT) / expected * (len(counts) + sum(distinct))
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
