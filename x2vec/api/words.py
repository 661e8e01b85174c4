"""Word vectors from text."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from x2vec.core.errors import UsageError, quoted

if TYPE_CHECKING:
    from x2vec.api.loaded import Loaded
    from x2vec.api.training import Job, Trained
    from x2vec.data.sequences import Sequences


def read(job: Job) -> Sequences:
    from x2vec.data.text.read import read_text

    return read_text(job.sources, job.readers[0], job.settings.min_count, job.settings.threads)


def train(job: Job, sequences: Sequences | None = None) -> Trained:
    import pyarrow as pa

    from x2vec.api.training import Trained, rare_table
    from x2vec.compute.arrow import from_numpy, from_texts
    from x2vec.storage.contents import Contents

    sequences = read(job) if sequences is None else sequences
    embedding = job.aligned(job.fit(sequences), sequences.keys)
    keys, statistics = from_texts(sequences.keys), pa.table([from_numpy(sequences.counts)], ["count"])
    tokens = len(sequences.ids) + sum(sequences.rare.values())
    return Trained(
        Contents(keys, embedding.vectors, statistics=statistics),
        "cosine",
        job.stored_settings(embedding.resolved),
        {**embedding.model, "keys": pa.table([keys], ["key"]), "rare": rare_table(sequences.rare)},
        {"rows": tokens, "sequences": len(sequences), "rare_keys": len(sequences.rare), **embedding.report},
    )


def evaluate(loaded: Loaded, sources: Any, options: Mapping[str, Any]) -> list[dict[str, Any]]:
    """One row for each file of word pairs, and for each section and the whole of a file of analogies."""
    from x2vec.core.settings import split_options
    from x2vec.data.sources import expand_paths
    from x2vec.data.word_benchmarks import read_word_benchmark
    from x2vec.query.benchmarks import score_benchmark
    from x2vec.query.settings import WordEvaluationSettings

    (settings,) = split_options(options, WordEvaluationSettings)
    if not sources:
        raise UsageError(f"Name a file of analogies or of word pairs to evaluate {quoted(loaded.name)} on.")
    places = np.full(loaded.version.row_count + 1, -1)
    places[loaded.live_rows] = np.arange(len(loaded.live_rows))

    def place(word: str) -> int:
        for spelling in (word, word.lower()):  # benchmarks are cased, and many vocabularies are not
            if (row := loaded.lookup(spelling)) is not None:
                return int(places[row])
        return -1

    return [
        {"file": path.name, **row}
        for path in expand_paths(sources)
        for row in score_benchmark(
            read_word_benchmark(path, settings.encoding), place, loaded.vectors, loaded.metric, settings
        )
    ]
