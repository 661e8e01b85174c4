"""Training and tuning a space of words."""

from collections.abc import Callable

import pyarrow as pa

from x2vec.compute.arrow import from_texts
from x2vec.core.metric import Metric
from x2vec.data.text.read import Text, read_text
from x2vec.data.text.settings import TextSettings
from x2vec.data.word_benchmarks import read_word_benchmark
from x2vec.embedding.settings import SequenceSettings, TuneSettings
from x2vec.kinds.job import Job, Tuner, rare_table
from x2vec.kinds.text.benchmarks import score_benchmark
from x2vec.kinds.text.checks import check_contexts, check_kept, check_learnt
from x2vec.kinds.text.settings import WordEvaluationSettings
from x2vec.kinds.words.cloze import cloze_score, hold_out
from x2vec.kinds.words.sent import covered_updates
from x2vec.space.trained import Trained
from x2vec.storage.contents import Contents

WordJob = Job[TextSettings, SequenceSettings]


def read(job: WordJob) -> Text:
    text = read_text(job.sources, job.reading, job.settings.min_count, job.settings.threads)
    check_kept(text, job.settings.min_count)
    check_contexts(text)
    return text


def train(job: WordJob, sequences: Text) -> Trained:
    embedding = job.aligned(job.fit(sequences), sequences.keys)
    check_learnt(sequences, embedding)
    keys, statistics = from_texts(sequences.keys), pa.table([pa.array(sequences.counts)], ["count"])
    tokens = len(sequences.ids) + sum(sequences.rare.values())
    return Trained(
        Contents(keys, embedding.vectors, statistics=statistics),
        "cosine",
        job.stored_settings({**embedding.resolved, **sequences.tokenizer.resolved}),
        {**embedding.model, "keys": pa.table([keys], ["key"]), "rare": rare_table(sequences.rare)},
        {"rows": tokens, "sequences": len(sequences), "rare_keys": len(sequences.rare), **embedding.report},
        covered_updates=covered_updates(job.previous.version, sequences, tokens) if job.previous else (),
    )


def tuner(job: WordJob, settings: TuneSettings) -> Tuner:
    sequences = read(job)
    return Tuner(_scorer(job, sequences, settings), lambda winner: train(winner, sequences))


def _scorer(job: WordJob, sequences: Text, settings: TuneSettings) -> Callable[[Job], float | None]:
    """How `tune` scores settings: on passages held out of the text, or on the user's benchmark."""
    if settings.benchmark is None:
        rest, queries = hold_out(sequences, job.settings.seed)
        return lambda trial: cloze_score(trial.fit(rest).vectors, queries)
    scoring = WordEvaluationSettings.parse({})
    benchmark = read_word_benchmark(settings.benchmark, scoring.encoding)
    places = {key: place for place, key in enumerate(sequences.keys)}

    def place(word: str) -> int:
        return places.get(word, places.get(sequences.tokenizer.key(word), places.get(word.lower(), -1)))

    return lambda trial: score_benchmark(
        benchmark, place, trial.fit(sequences).vectors, Metric.COSINE, scoring
    )[-1]["score"]
