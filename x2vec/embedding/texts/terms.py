"""A document's vector is a weighted sum of word vectors, whatever the method. This needs NumPy alone."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from x2vec.data.sequences import Sequences


class Terms(NamedTuple):
    """A documents x words matrix in CSR form."""

    data: np.ndarray  # float32: 1 + log(occurrences), since a repeat says less than a first mention
    indices: np.ndarray  # int32
    indptr: np.ndarray  # int64


def terms(documents: Sequences) -> Terms:
    firsts = np.arange(len(documents) + 1) << 32
    pairs = np.repeat(firsts[:-1], np.diff(documents.offsets)) | documents.ids
    pairs.sort()
    starts = np.flatnonzero(np.diff(pairs, prepend=-1))
    counts, pairs = np.diff(starts, append=len(pairs)).astype(np.float32), pairs[starts]
    return Terms(1 + np.log(counts), pairs.astype(np.int32), pairs.searchsorted(firsts))


def weighted_sums(found: Terms, words: np.ndarray) -> np.ndarray:
    """(documents, dim) float32 sums of the rows of `words`."""
    sums = np.empty((len(found.indptr) - 1, words.shape[1]), np.float32)
    for row, (start, stop) in enumerate(pairwise(found.indptr.tolist())):
        sums[row] = found.data[start:stop] @ words.take(found.indices[start:stop], axis=0)
    return sums
