"""An imported fastText model's n-grams. They may take gigabytes, so a query fetches only its own."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_matrix, to_numpy
from x2vec.data.vectors.vector_set import Subwords
from x2vec.storage.version import Version

BUCKETS = "fasttext_buckets"
_LONGEST_WORD = 100  # characters that count


def stored_subwords(subwords: Subwords) -> dict[str, np.ndarray | pa.Table]:
    buckets, shortest, longest = subwords
    table = pa.table({"bucket": np.arange(len(buckets), dtype=np.int32), "vector": from_matrix(buckets)})
    return {BUCKETS: table, "fasttext_sizes": np.array([shortest, longest, len(buckets)])}


def composed(version: Version, words: Sequence[str]) -> np.ndarray:
    """(words, dim) float32: the mean of each word's n-grams, as fastText gives for one that it never saw."""
    from gensim.models.fasttext import ft_ngram_hashes

    sizes = version.model["fasttext_sizes"].tolist()
    hashes = [ft_ngram_hashes(word[:_LONGEST_WORD], *sizes) for word in words]
    wanted = sorted({each for own in hashes for each in own})
    found = version.fetch(
        f"SELECT vector FROM model.{BUCKETS} WHERE bucket IN {wanted or [-1]} ORDER BY bucket"
    )
    rows, vectors = to_numpy(found["vector"]), np.zeros((len(words), version.manifest.dim), np.float32)
    known = np.array(wanted)
    for vector, own in zip(vectors, hashes, strict=True):
        if own:
            vector[:] = rows[known.searchsorted(own)].mean(axis=0)
    return vectors
