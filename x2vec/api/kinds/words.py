"""Word vectors from text."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from x2vec.core.errors import NotFoundError, UsageError, quoted

if TYPE_CHECKING:
    from x2vec.api.training import Job
    from x2vec.data.sequences import Sequences
    from x2vec.data.vectors.vector_set import VectorSet
    from x2vec.embedding.settings import TuneSettings
    from x2vec.space.loaded import Loaded
    from x2vec.space.trained import Trained


_WORD2VEC_RANGES = {
    "dim": [50, 100, 200, 300],
    "window": (2, 15),
    "negative": [3, 5, 7, 15],
    "epochs": (3, 60),
    "subsample": (1e-5, 1e-2),
    "learning_rate": (0.015, 0.15),
    "noise_exponent": [0.5, 0.75, 1.0],
}
# The settings worth tuning, by method: a list of choices, or (low, high) on a log scale.
SEARCH_RANGES: dict[str, dict[str, Any]] = {
    "skipgram": _WORD2VEC_RANGES,
    "cbow": _WORD2VEC_RANGES,
    "subword": _WORD2VEC_RANGES,
    "svd": {
        "dim": [50, 100, 200, 300],
        "window": (1, 15),
        "smoothing": [0.5, 0.75, 1.0],
        "power": [0.0, 0.25, 0.5, 0.75],
    },
}


def read(job: Job) -> Sequences:
    from x2vec.data.text.read import read_text

    return read_text(job.sources, job.readers[0], job.settings.min_count, job.settings.threads)


def train(job: Job, sequences: Sequences | None = None) -> Trained:
    import pyarrow as pa

    from x2vec.api.kinds.word_sent import covered_updates
    from x2vec.api.training import rare_table
    from x2vec.compute.arrow import from_numpy, from_texts
    from x2vec.space.trained import Trained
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
        aligned=True,
        covered_updates=covered_updates(job.previous.version, sequences, tokens) if job.previous else (),
    )


def embed(loaded: Loaded, sources: Any, options: Mapping[str, Any]) -> VectorSet:
    from x2vec.api.kinds.documents import embed

    return embed(loaded, sources, options)


def update(loaded: Loaded, sources: Any, options: Mapping[str, Any]) -> Trained:
    from x2vec.api.kinds.word_update import update

    return update(loaded, sources, options)


def scorer(job: Job, sequences: Sequences, settings: TuneSettings) -> Callable[[Job], float | None]:
    """How `tune` scores settings: on passages held out of the text, or on the user's benchmark."""
    from x2vec.core.metric import Metric
    from x2vec.data.text.tokens import normalize_key
    from x2vec.data.word_benchmarks import read_word_benchmark
    from x2vec.query.benchmarks import score_benchmark
    from x2vec.query.cloze import cloze_score, hold_out
    from x2vec.query.settings import WordEvaluationSettings

    if settings.benchmark is None:
        rest, questions = hold_out(sequences, job.settings.seed)
        return lambda trial: cloze_score(trial.fit(rest).vectors, questions)
    scoring, stored = WordEvaluationSettings.parse({}), job.stored_settings({})
    benchmark = read_word_benchmark(settings.benchmark, scoring.encoding)
    places = {key: place for place, key in enumerate(sequences.keys)}

    def place(word: str) -> int:
        return places.get(word, places.get(normalize_key(word, stored), places.get(word.lower(), -1)))

    return lambda trial: score_benchmark(
        benchmark, place, trial.fit(sequences).vectors, Metric.COSINE, scoring
    )[-1]["score"]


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
    places = np.full(loaded.version.row_count, -1)
    places[loaded.live_rows] = np.arange(len(loaded.live_rows))

    def place(word: str) -> int:
        for spelling in (word, word.lower()):  # benchmarks are cased, and many vocabularies are not
            with suppress(NotFoundError):  # a label that several keys share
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
