"""Teaching a space of words from more text."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.api.kinds.registry import parse_training
from x2vec.api.kinds.word_sent import with_sample
from x2vec.api.training import Job, rare_table
from x2vec.compute.arrow import from_numpy, from_texts, to_numpy
from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError
from x2vec.core.settings import flag
from x2vec.data.sequences import Sequences
from x2vec.data.tables.settings import TableSettings
from x2vec.data.text.read import encode_text
from x2vec.embedding.result import Embedding
from x2vec.space.loaded import Loaded
from x2vec.space.trained import Trained
from x2vec.storage.contents import Contents

# What a word is, and what its vector means, are settled by the training.
_FIXED = ("dim", "pretokenized", "keep_case", "keep_punctuation", "phrases", "weighting", "power")
# These belong to one run or one file.
_NOT_INHERITED = ("threads", "encoding", "delimiter", "sheet", "header_row")


def update(loaded: Loaded, sources: Any, options: Mapping[str, Any]) -> Trained:
    manifest, model = loaded.manifest, loaded.version.model
    if manifest.method not in ("skipgram", "cbow", "svd"):
        raise UsageError(
            f"--method {manifest.method} cannot be updated. Train {loaded.name} anew on all the text."
        )
    given = {name: value for name, value in options.items() if value is not None}
    for name in _FIXED:
        if name in given and given[name] != manifest.settings.get(name):
            raise UsageError(f"An update cannot change {flag(name)}. Train anew for that.")
    inherited = {name: value for name, value in manifest.settings.items() if name not in _NOT_INHERITED}
    if given.get("text_column") == "":  # plain text, for a space that was trained on a column
        inherited = {
            name: value for name, value in inherited.items() if name not in TableSettings.model_fields
        }
        given["text_column"] = None
    *readers, settings = parse_training("words", str(manifest.method), inherited | given)
    job = Job("words", str(manifest.method), sources, readers, settings)

    old, trained_rows = (
        loaded.version.contents(),
        {key: row for row, key in enumerate(model["keys"]["key"].to_pylist())},
    )
    rare = dict(zip(*model["rare"].to_pydict().values(), strict=True))

    def admit(word: str, count: int) -> bool:  # a word that the user has removed stays out
        return word not in trained_rows and count + rare.get(word, 0) >= settings.min_count

    sequences = encode_text(sources, readers[0], loaded.keys, settings.threads, admit=admit)
    if len(sequences.ids) == 0:
        raise DataError(f"The text has no word of {loaded.name}, and no new one that reaches --min-count.")
    keys, fresh = sequences.keys, len(sequences.keys) - len(old)
    rows = np.array([trained_rows.get(key, -1) for key in keys])
    outputs = np.where(rows[:, None] < 0, np.float32(0), model["outputs"][rows])
    start = Embedding(np.pad(old.vectors, ((0, fresh), (0, 0))), {"outputs": outputs})
    earlier = [rare.pop(key, 0) for key in keys]
    counts = sequences.counts + earlier + np.pad(to_numpy(old.statistics["count"], 0), (0, fresh))  # type: ignore[index]
    for word, count in sequences.rare.items():
        if word not in trained_rows:
            rare[word] = rare.get(word, 0) + count

    embedding = _continued(job, sequences, start, counts, "learning_rate" in given)
    contents = Contents(
        from_texts(keys), embedding.vectors, statistics=pa.table([from_numpy(counts)], ["count"])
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
        contents.take(np.argsort(-counts, kind="stable")),
        manifest.metric,
        manifest.settings,
        {
            "outputs": outputs,
            "keys": pa.table([from_texts(keys + removed)], ["key"]),
            "rare": rare_table(rare),
            **with_sample(model, sequences, counts, number),
        },
        report | embedding.report,
        aligned=True,
        covered_updates=tuple(manifest.updates),
        updates=manifest.updates | {str(number): tokens},
    )


def _continued(
    job: Job, sequences: Sequences, start: Embedding, counts: np.ndarray, rate_given: bool
) -> Embedding:
    if job.method == "svd":
        from x2vec.embedding.svd import fold_in

        progress.notice("An SVD places new words among the old, which do not move. Train anew to move them.")
        return fold_in(sequences, job.settings, start, counts)
    # At the full rate, a little new text would overwrite what much old text taught.
    share = len(sequences.ids) / counts.sum()
    rate = job.settings.learning_rate * (1 if rate_given else max(math.sqrt(share), 0.1))
    return replace(job, settings=job.settings.model_copy(update={"learning_rate": rate})).fit(
        sequences, start
    )
