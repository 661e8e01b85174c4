"""How often each pair of keys occurs together."""

import numpy as np
from scipy import sparse

from x2vec.compute.threads import in_threads, row_spans, spans
from x2vec.core import progress
from x2vec.data.sequences import Sequences
from x2vec.embedding._cooccurrence import count_rows, group_positions
from x2vec.embedding._sampling import shuffle_within

# Tokens counted at once. Working memory is 8 bytes for each.
_SHARD = 2**25
_PAIRS_PER_CALL = 4_000_000


def count_pairs(
    sequences: Sequences, window: int, seed: int = 0, threads: int | None = None
) -> sparse.csr_array:
    """The symmetric (keys, keys) float32 counts of keys at most `window` apart in one sequence.

    Baskets are shuffled first, so one of up to `window + 1` items gives all its pairs and a larger one a
    fair sample. The columns of a row are in no order.
    """
    ids, size = sequences.ids, len(sequences.keys)
    if not sequences.ordered:
        ids = ids.copy()
        shuffle_within(ids, sequences.offsets, seed)
    total = sparse.csr_array((size, size), dtype=np.float32)
    with progress.task("Counting pairs", len(ids), "tokens") as task:
        for span in spans(len(ids), _SHARD):
            counts = _count_shard(ids, sequences.offsets, span, size, window, threads, task)
            total = total + counts if total.nnz else counts
    return total


def _count_shard(
    ids: np.ndarray,
    offsets: np.ndarray,
    span: slice,
    size: int,
    window: int,
    threads: int | None,
    task: progress.Task,
) -> sparse.csr_array:
    """The pairs whose first key lies in `span`."""
    low, high = max(span.start - window, 0), min(span.stop + window, len(ids))
    breaks = np.concatenate([[low], offsets[offsets.searchsorted(low) : offsets.searchsorted(high)], [high]])
    text = np.insert(ids[low:high], breaks - low, -1)
    start, last = (int(at - low + breaks.searchsorted(at, "right")) for at in (span.start, span.stop - 1))
    groups = np.concatenate([[0], np.bincount(ids[span], minlength=size).cumsum()])
    positions = np.empty(groups[-1], np.int32)
    group_positions(text, start, last + 1, groups[:-1].copy(), positions)
    reach = min(window, int(np.diff(breaks).max()))

    def work(rows: slice) -> sparse.csr_array:
        own = groups[rows.start : rows.stop + 1]
        most = int(np.minimum(np.diff(own) * 2 * reach, size).sum()) + 1
        indptr, indices, counts = np.zeros(len(own), np.int32), np.empty(most, np.int32), np.empty(most, "f4")
        count_rows(text, positions, own, reach, np.zeros(size, np.uint32), indptr, indices, counts)
        task.advance(own[-1] - own[0])
        return sparse.csr_array((counts[: indptr[-1]], indices[: indptr[-1]], indptr), (len(own) - 1, size))

    parts = in_threads(work, row_spans(groups, max(_PAIRS_PER_CALL // (2 * reach), 1)), threads)
    return sparse.vstack(list(parts), format="csr")
