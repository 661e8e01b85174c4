"""The co-occurrence matrix of a text, for use outside a store."""

from typing import Any, NamedTuple

from scipy import sparse

from x2vec.compute import cluster
from x2vec.compute.spill import working_within
from x2vec.core.settings import split_options
from x2vec.data.text.read import read_text
from x2vec.data.text.settings import TextSettings
from x2vec.embedding.cooccurrence import count_pairs
from x2vec.embedding.settings import SvdSettings
from x2vec.embedding.svd import weigh


class Cooccurrence(NamedTuple):
    keys: list[str]  # by falling count
    matrix: sparse.csr_array  # (keys, keys) float32


def cooccurrence(
    sources: Any,
    window: int = 5,
    min_count: int = 1,
    weighting: str = "raw",
    scheduler: Any = None,
    **options: Any,
) -> Cooccurrence:
    """How often each pair of words lies within `window` in one sequence; or its "log" or "ppmi" weight.

    `sources` and the options are those of `Store.train_words`.
    """
    options |= {"window": window, "min_count": min_count, "weighting": weighting}
    reader, settings = split_options(options, TextSettings, SvdSettings)
    threads = settings.threads
    with working_within(settings.memory), cluster.using(scheduler, threads):
        sequences = read_text(sources, reader, settings.min_count, threads)
        counts = count_pairs(sequences, settings.window, threads=threads)
        matrix = weigh(counts, weighting, settings.smoothing, threads=threads)
    matrix.sort_indices()
    return Cooccurrence(sequences.keys, matrix)
