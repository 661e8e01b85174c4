"""How often each pair of keys occurs together."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from x2vec.compute import workers
from x2vec.compute.sparse import CsrParts, add_up, run_entries
from x2vec.compute.spill import budget, spilled_join
from x2vec.compute.threads import in_threads, row_spans, spans
from x2vec.core import progress
from x2vec.data.sequences import Sequences
from x2vec.embedding.counts._cooccurrence import count_rows, group_positions
from x2vec.embedding.predictive._sampling import shuffle_within

# Tokens counted at once, at most, and the share of the budget that each takes, in bytes.
_SHARD, _BYTES_A_TOKEN = 2**25, 40


class _Shard(NamedTuple):
    """Tokens with a window's margin to each side, and a -1 at each end of a sequence and of the whole."""

    text: np.ndarray
    start: int  # the pairs to count are those whose first key lies in `text[start:stop]`
    stop: int
    reach: int


def count_pairs(
    sequences: Sequences, window: int, seed: int = 0, threads: int | None = None
) -> sparse.csr_array:
    """The symmetric (keys, keys) float32 counts of keys at most `window` apart in one sequence.

    Baskets are shuffled first, so one of up to `window + 1` items gives all its pairs and a larger one a
    fair sample. The columns of a row are not sorted. Neither the budget nor a cluster changes the result.
    """
    ids, size = sequences.ids, len(sequences.keys)
    if not sequences.ordered:
        ids = spilled_join([ids], ids.dtype)
        shuffle_within(ids, sequences.offsets, seed)
    remote = workers.current()
    # A shard has a row for every key, and its counts are uint32.
    most = min(_SHARD, max(budget() // _BYTES_A_TOKEN, size), (2**31 - 1) // window)
    if remote:
        # Each worker's counts come back whole: up to 16 bytes for a token and a step of the window, twice.
        count = len(remote.workers())
        most = min(most, math.ceil(len(ids) / count), max(budget() // (32 * window * count), size))
    cuts = spans(len(ids), max(int(most), 1))
    shards = (_cut(ids, sequences.offsets, span, window) for span in cuts)

    def terms() -> Iterator[CsrParts]:
        counted: Iterator[Iterable[CsrParts]]
        if remote:
            counted = remote.map(_count_whole, shards, (size,), depth=1)
        else:
            counted = (_count(size, shard, threads) for shard in shards)
        for span, runs in zip(cuts, counted, strict=True):
            for run in runs:
                yield run
                task.advance((span.stop - span.start) * len(run[0]) / size)

    with progress.task("Counting pairs", len(ids), "tokens") as task:
        return add_up(terms(), (size, size), np.uint32, threads)


def _cut(ids: np.ndarray, offsets: np.ndarray, span: slice, window: int) -> _Shard:
    low, high = max(span.start - window, 0), min(span.stop + window, len(ids))
    breaks = np.concatenate([[low], offsets[offsets.searchsorted(low) : offsets.searchsorted(high)], [high]])
    start, last = (int(at - low + breaks.searchsorted(at, "right")) for at in (span.start, span.stop - 1))
    text = np.insert(ids[low:high], breaks - low, -1)
    return _Shard(text, start, last + 1, min(window, int(np.diff(breaks).max())))


def _count(size: int, shard: _Shard, threads: int | None = None) -> Iterator[CsrParts]:
    text, reach = np.require(shard.text, requirements="W"), shard.reach
    groups, positions = group_positions(text, shard.start, shard.stop, size)

    def work(rows: slice) -> CsrParts:
        own = groups[rows.start : rows.stop + 1]
        most = int(np.minimum(np.diff(own) * 2 * reach, size).sum()) + 1
        indptr, indices, counts = np.zeros(len(own), np.int32), np.empty(most, np.int32), np.empty(most, "u4")
        count_rows(text, positions, own, reach, np.zeros(size, np.uint32), indptr, indices, counts)
        return np.diff(indptr), indices[: indptr[-1]], counts[: indptr[-1]]

    return in_threads(work, row_spans(groups, max(run_entries(threads) // reach, 1)), threads)


def _count_whole(size: int, shard: _Shard) -> list[CsrParts]:
    return list(_count(size, shard))
