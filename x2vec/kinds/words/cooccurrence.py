"""The co-occurrence matrix of a text, for use outside a store."""

from typing import NamedTuple

from scipy import sparse

from x2vec.compute import workers
from x2vec.compute.spill import working_within
from x2vec.core.types import Source
from x2vec.data.text.read import read_text
from x2vec.data.text.settings import TextSettings
from x2vec.embedding.counts.cooccurrence import count_pairs
from x2vec.embedding.counts.settings import SvdSettings
from x2vec.embedding.counts.svd import weigh


class Cooccurrence(NamedTuple):
    keys: list[str]  # by falling count
    matrix: sparse.csr_array  # (keys, keys) float32


def count(sources: Source, options: dict[str, object], scheduler: object) -> Cooccurrence:
    reader, settings = TextSettings.take(options), SvdSettings.parse(options)
    threads = settings.threads
    with working_within(settings.memory), workers.using(scheduler, threads):
        sequences = read_text(sources, reader, settings.min_count, threads)
        counts = count_pairs(sequences, settings.window, threads=threads)
        matrix = weigh(counts, settings.weighting, settings.smoothing, threads=threads)
    matrix.sort_indices()
    return Cooccurrence(sequences.keys, matrix)
