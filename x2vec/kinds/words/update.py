"""Teaching a space of words from more text."""

import math
from dataclasses import replace

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts, to_numpy
from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError
from x2vec.core.options import flag, given, several
from x2vec.core.types import Given, Source
from x2vec.data.sequences import Sequences
from x2vec.data.tables.settings import TableSettings
from x2vec.data.text.read import encode_text
from x2vec.data.text.tokens import Tokenizer
from x2vec.embedding.result import Embedding
from x2vec.kinds.base import Kind
from x2vec.kinds.job import Job, rare_table
from x2vec.kinds.words.sent import with_sample
from x2vec.space.loaded import Loaded
from x2vec.space.trained import Trained
from x2vec.storage.contents import Contents

# What a word is, and what its vector means, are settled by the training.
_FIXED = ("dim", "pretokenized", "language", "keep_case", "keep_punctuation", "phrases", "weighting", "power")
# These belong to one run or one file.
_NOT_INHERITED = ("threads", "encoding", "delimiter", "sheet", "header_row")


def _job(kind: Kind, loaded: Loaded, sources: Source, options: dict[str, object]) -> Job:
    """That of the training, with `options` changed."""
    manifest = loaded.manifest
    if manifest.method not in kind.training().methods.able_to("update"):
        raise UsageError(
            f"--method {manifest.method} cannot be updated. Train {loaded.name} anew on all the text."
        )
    for name in _FIXED:
        if name in options and options[name] != manifest.settings.get(name):
            raise UsageError(f"An update cannot change {flag(name)}. Train anew for that.")
    resolved = Tokenizer().resolved  # which are not all options
    settings = {name: value for name, value in manifest.settings.items() if name not in resolved}
    settings |= dict.fromkeys(_NOT_INHERITED)
    if several(options.get("text_column")) == [""]:  # plain text, for a space that was trained on a column
        settings |= dict.fromkeys(TableSettings.model_fields)
        options = options | {"text_column": None}
    return kind.job(loaded.version.folder, sources, manifest.method, settings | options)


def update(kind: Kind, loaded: Loaded, sources: Source, options: Given) -> Trained:
    job, manifest, model = _job(kind, loaded, sources, given(options)), loaded.manifest, loaded.version.model
    old, settings = loaded.version.contents(), job.settings
    assert old.statistics is not None
    trained_rows = {key: row for row, key in enumerate(model["keys"]["key"].to_pylist())}
    rare = dict(zip(*model["rare"].to_pydict().values(), strict=True))

    def admit(word: str, count: int) -> bool:  # a word that the user has removed stays out
        return word not in trained_rows and count + rare.get(word, 0) >= settings.min_count

    tokenizer = Tokenizer.of(manifest.settings)
    sequences = encode_text(sources, job.reading, loaded.keys, settings.threads, tokenizer, admit)
    if len(sequences.ids) == 0:
        raise DataError(f"The text has no word of {loaded.name}, and no new one that reaches --min-count.")
    keys, fresh = sequences.keys, len(sequences.keys) - len(old)
    rows = np.array([trained_rows.get(key, -1) for key in keys])
    outputs = np.where(rows[:, None] < 0, np.float32(0), model["outputs"][rows])
    start = Embedding(np.pad(old.vectors, ((0, fresh), (0, 0))), {"outputs": outputs})
    earlier = [rare.pop(key, 0) for key in keys]
    counts = sequences.counts + earlier + np.pad(to_numpy(old.statistics["count"], 0), (0, fresh))
    for word, count in sequences.rare.items():
        if word not in trained_rows:
            rare[word] = rare.get(word, 0) + count

    embedding = _continued(job, sequences, start, counts, options.get("learning_rate") is not None)
    contents = Contents(
        from_texts(keys), embedding.vectors, statistics=pa.table([pa.array(counts)], ["count"])
    )
    removed = [key for key in trained_rows if loaded.row_of_key(key) is None]
    outputs = np.pad(embedding.model["outputs"], ((0, len(removed)), (0, 0)))
    tokens = len(sequences.ids) + sum(sequences.rare.values())
    number = loaded.version.folder.next_version()
    report = {
        "rows": manifest.report["rows"] + tokens,
        "new_rows": tokens,
        "new_keys": fresh,
        "rare_keys": len(rare),
    }
    return Trained(
        # A key that was added, and is in no text, is still the user's.
        contents.take(np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]),
        manifest.metric,
        manifest.settings,
        {
            "outputs": outputs,
            "keys": pa.table([from_texts(keys + removed)], ["key"]),
            "rare": rare_table(rare),
            **with_sample(model, sequences, counts, number),
        },
        report | embedding.report,
        covered_updates=tuple(manifest.updates),
        updates=manifest.updates | {str(number): tokens},
    )


def _continued(
    job: Job, sequences: Sequences, start: Embedding, counts: np.ndarray, rate_given: bool
) -> Embedding:
    if job.method_name == "svd":
        from x2vec.embedding.counts.svd import fold_in

        progress.notice("An SVD places new words among the old, which do not move. Train anew to move them.")
        return fold_in(sequences, job.settings, start, counts)
    # At the full rate, a little new text would overwrite what much old text taught.
    share = len(sequences.ids) / counts.sum()
    rate = job.settings.learning_rate * (1 if rate_given else max(math.sqrt(share), 0.1))
    slower = replace(job, settings=job.settings.model_copy(update={"learning_rate": rate}))
    return slower.fit(sequences, start)
