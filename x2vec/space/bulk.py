"""Answering many queries at once, a block at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sized
from typing import TYPE_CHECKING

import numpy as np

from x2vec.compute import workers
from x2vec.compute.blas import blas_threads
from x2vec.compute.threads import spans, thread_count
from x2vec.core import progress
from x2vec.core.options import several
from x2vec.core.results import Neighbours
from x2vec.indexing.points import Found
from x2vec.indexing.selecting import STEADY_BATCH
from x2vec.space.loaded import Loaded
from x2vec.space.nearest import nearest
from x2vec.space.options import SimilarMany
from x2vec.space.queries import as_vectors
from x2vec.space.searcher import Searcher, Selection

if TYPE_CHECKING:
    import pyarrow as pa


Block = tuple[np.ndarray, np.ndarray, np.ndarray]  # the numbers of some queries, their rows and their scores


def similar_blocks(loaded: Loaded, queries: object, options: SimilarMany) -> Iterator[Block]:
    """`queries` is keys, a matrix, or None for every key. A key's number is its row; a vector's its place."""
    k, exact, threads, matrix = options.k, options.exact, options.threads, None
    selection = loaded.selection(options.where)
    if threads is not None:
        from x2vec.embedding.settings import Limits

        threads = Limits.parse({"threads": threads}).threads
    if queries is None:
        numbers = loaded.live_rows
    elif _is_matrix(queries):
        matrix = as_vectors(loaded, queries)
        numbers = np.arange(len(matrix))
    else:
        numbers = np.array([loaded.row(key) for key in several(queries)], np.int64)

    # BLAS's threads would share the multiplying of an exact search and not the selecting, so they get only
    # queries too few to share out. An index gains from large blocks, whose queries share the lists they scan.
    is_exact, sharing = exact or loaded.searcher.indexes[0].engine is None, thread_count(threads)
    if len(numbers) < (2 * STEADY_BATCH if is_exact else 8) * sharing:
        sharing = 1
    step = min(512 if is_exact else 2048, len(numbers) // sharing + 1, 2**20 // (k or 512) + 1)
    cuts = spans(len(numbers), step)
    asked = (numbers[span] if matrix is None else matrix[span] for span in cuts)
    search = loaded.searcher, selection, k, options.threshold, exact, 1 if sharing > 1 else threads
    connection = workers.connect(options.scheduler, threads)

    def blocks() -> Iterator[Block]:
        with connection as remote, progress.task("Searching", len(numbers), "queries") as task:
            answers = workers.distribute(_answer, asked, sharing, search, 1 if is_exact else 8, remote)
            for span, found in zip(cuts, answers, strict=True):
                task.advance(span.stop - span.start)
                yield numbers[span], *found

    return blocks()  # the arguments have been checked before any output is begun


def _answer(
    searcher: Searcher,
    selection: Selection,
    k: int | None,
    threshold: float | None,
    exact: bool,
    blas: int | None,
    block: np.ndarray,
) -> Found:
    """`block` holds rows, or else vectors."""
    far = block.ndim == 2
    own = np.empty((len(block), 0), np.int64) if far else block[:, None]
    prepared = searcher.metric.prepare(block) if far else searcher.prepared(block.tolist())
    with blas_threads(blas):
        return nearest(searcher, prepared, own, k, threshold, selection, far, exact)


def _is_matrix(queries: object) -> bool:
    if isinstance(queries, list | tuple):
        return len(queries) > 0 and np.ndim(queries[0]) == 1
    return getattr(queries, "ndim", 1) == 2


def similar_many(loaded: Loaded, queries: object, options: SimilarMany) -> Neighbours:
    if queries is not None and not _is_matrix(queries):
        queries = several(queries)  # it may be an iterator
    blocks = list(similar_blocks(loaded, queries, options))
    shape = (
        sum(len(numbers) for numbers, _, _ in blocks),
        max((rows.shape[1] for _, rows, _ in blocks), default=0),
    )
    all_rows, all_scores, at = np.full(shape, -1), np.empty(shape, np.float32), 0
    for _, rows, scores in blocks:
        place = slice(at, at + len(rows)), slice(rows.shape[1])
        all_rows[place], all_scores[place], at = rows, scores, at + len(rows)
    all_scores[all_rows < 0] = np.nan
    found = Neighbours(loaded.keys_at(all_rows), all_scores)
    found.key_type = loaded.manifest.key_type
    if not _is_matrix(queries):
        found.queries = loaded.keys if queries is None else several(queries)
    return found


def similar_batches(
    loaded: Loaded, queries: object, names: list[str] | None, options: SimilarMany
) -> pa.RecordBatchReader:
    """The answers as a stream of rows: query, rank, key, score, and label if the space has labels."""
    import pyarrow as pa

    from x2vec.compute.arrow import contiguous, from_texts

    segments, text = loaded.version.segments, pa.large_string()
    keys = contiguous(pa.chunked_array([segment.keys.arrow for segment in segments]))
    fields = {"query": text, "rank": pa.int32(), "key": text, "score": pa.float32()}
    labels = None
    if loaded.has_labels:
        columns = [pa.nulls(len(s), text) if s.labels is None else s.labels.arrow for s in segments]
        labels, fields["label"] = contiguous(pa.chunked_array(columns)), text

    asking, blocks = keys, similar_blocks(loaded, queries, options)
    if _is_matrix(queries) and isinstance(queries, Sized):
        asking = from_texts(names or list(map(str, range(len(queries)))))

    def batches() -> Iterator[pa.RecordBatch]:
        for numbers, rows, scores in blocks:
            which, rank = np.nonzero(rows >= 0)
            asked, found = pa.array(numbers[which]), pa.array(rows[which, rank])
            columns = [
                asking.take(asked),
                pa.array(rank.astype(np.int32) + 1),
                keys.take(found),
                pa.array(scores[which, rank]),
            ]
            yield pa.record_batch(
                columns + ([] if labels is None else [labels.take(found)]), names=list(fields)
            )

    return pa.RecordBatchReader.from_batches(pa.schema(fields), batches())
