"""Training a space of documents: their words, their vectors, and their tags."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.compute import digests
from x2vec.compute.arrow import from_texts
from x2vec.compute.linalg import multiply
from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError, quoted
from x2vec.core.metric import unit
from x2vec.core.options import flag
from x2vec.data.documents.encode import encode
from x2vec.data.documents.read import Documents, read_documents
from x2vec.data.documents.settings import SPELLING, DocumentSettings
from x2vec.data.sequences import Sequences
from x2vec.data.text._inputs import stream_of
from x2vec.data.text.read import read_text
from x2vec.data.text.settings import TextSettings
from x2vec.data.text.tokens import Tokenizer
from x2vec.embedding.result import Embedding
from x2vec.embedding.texts.average import term_matrix
from x2vec.embedding.texts.settings import TfidfSettings
from x2vec.embedding.texts.tags import fit_tags
from x2vec.kinds.base import kind_of
from x2vec.kinds.documents.vocabulary import tag_id
from x2vec.kinds.job import Job
from x2vec.kinds.text.checks import check_kept
from x2vec.kinds.text.vocabulary import WordVectors, announce_empty
from x2vec.space.loaded import Loaded
from x2vec.space.trained import Trained
from x2vec.storage.contents import Contents
from x2vec.storage.folder import SpaceFolder

DocumentJob = Job[DocumentSettings, TfidfSettings]

# Of a borrowed vocabulary, queries can use the documents' own words and so many of its first.
_BORROWED_WORDS = 200_000
_MIN_COUNTS = (1e6, 1), (3e7, 2), (math.inf, 5)  # by the characters of the text
_HASHTAG = re.compile(r"#[^\W\d]")


def train(job: DocumentJob) -> Trained:
    name = getattr(job.settings, "words", None)
    word_space = None if name is None else _word_space(job, name)
    documents = read_documents(job.sources, job.reading, types=job.types)
    sequences, embedding = (
        _trained(job, documents) if word_space is None else _borrowed(job, documents, word_space)
    )
    if job.previous is not None:
        embedding = job.aligned(embedding, documents.keys.to_pylist())
    announce_empty(documents, embedding.vectors)
    tags = _tag_model(documents, sequences, embedding)
    report = {"rows": len(sequences), "words": len(sequences.keys), "tags": len(tags.get("tags", ()))}
    return Trained(
        Contents(documents.keys, embedding.vectors, documents.labels, documents.attributes),
        "cosine",
        job.stored_settings({"per": documents.per, **embedding.resolved}),
        {**embedding.model, **tags, "words": pa.table([from_texts(sequences.keys)], ["word"])},
        report | embedding.report,
        numbered=documents.numbered,
        digests=lambda: digests.of_texts(
            text if isinstance(text, str) else " ".join(text) for text in documents.texts
        ),
    )


def _trained(job: DocumentJob, documents: Documents) -> tuple[Sequences, Embedding]:
    spelling = TextSettings.parse(job.reading.model_dump(include=set(SPELLING)))
    stream = stream_of(documents.texts)
    size = sum(map(len, documents.texts)) * (6 if stream.tokenized else 1)  # characters to a token
    min_count = job.settings.min_count or next(count for most, count in _MIN_COUNTS if size < most)
    text = read_text(stream, spelling, min_count, job.settings.threads)
    check_kept(text, min_count)
    embedding = job.fit(text)
    resolved = {**embedding.resolved, **text.tokenizer.resolved, "min_count": min_count}
    return text, replace(embedding, resolved=resolved)


def _word_space(job: DocumentJob, name: str) -> Loaded:
    for option in job.reading.model_fields_set.intersection(SPELLING):
        raise UsageError(f"{flag(option)} cannot go with --words: the text is read as that of {name} was.")
    word_space = Loaded.open(SpaceFolder(job.folder.store, name)).verified()
    if not kind_of(word_space).holds_words:
        raise UsageError(
            f"--words needs word vectors, and {name} is of the kind {quoted(word_space.manifest.kind)}."
        )
    return word_space


def _borrowed(job: DocumentJob, documents: Documents, word_space: Loaded) -> tuple[Sequences, Embedding]:
    """The word vectors are copied, so the documents outlive any change to their space."""
    vocabulary, stored = WordVectors(word_space), word_space.manifest.settings
    with progress.task("Reading text"):
        found = vocabulary.sequences(documents.texts)
    keys = list(
        dict.fromkeys([*found.keys, *map(word_space.key, word_space.live_rows[:_BORROWED_WORDS].tolist())])
    )
    vectors, weights, _ = vocabulary.weighted(keys)
    counts = np.append(found.counts, np.zeros(len(keys) - len(found.keys), np.int64))
    share = counts[weights > 0].sum() / max(counts.sum(), 1)
    if share < 0.1:
        raise DataError(
            f"{word_space.name} knows {counts[weights > 0].sum():,} of the documents' {counts.sum():,} "
            "tokens. Name word vectors of their language with --words, or leave it out."
        )
    if share < 0.9:
        progress.notice(
            f"{word_space.name} knows only {share:.0%} of the documents' words. The rest were left out."
        )
    kept = weights > 0
    known = kept[found.ids]
    sequences = Sequences(
        (np.cumsum(kept, dtype=np.int32) - 1)[found.ids[known]],
        np.append(0, np.cumsum(known))[found.offsets],
        [key for key, is_kept in zip(keys, kept.tolist(), strict=True) if is_kept],
        counts[kept],
    )
    embedding = job.fit(sequences, (vectors * weights[:, None])[kept])
    spelling = {name: stored[name] for name in SPELLING if name in stored} | vocabulary.tokenizer.resolved
    unused = dict.fromkeys(("window", "negative", "learning_rate", "noise_exponent"))
    return sequences, replace(embedding, resolved=embedding.resolved | spelling | unused)


def _pieces_with_hashes(text: str | Sequence[str]) -> str:
    if isinstance(text, str):
        text = text.split() if "#" in text else ()
    return " ".join(piece for piece in text if "#" in piece)


def _hashtags(documents: Documents, tokenizer: Tokenizer) -> Iterator[tuple[str, int]]:
    """Each hashtag and its document, whether or not it is a word of the vocabulary."""
    pieces = (_pieces_with_hashes(text) for text in documents.texts)
    marked = {row: text for row, text in enumerate(pieces) if text}
    found = encode(marked.values(), (), tokenizer)
    rows = np.repeat(list(marked), np.diff(found.offsets))
    words = map(found.keys.__getitem__, found.ids.tolist())
    return ((word, row) for word, row in zip(words, rows.tolist(), strict=True) if _HASHTAG.match(word))


def _tag_model(documents: Documents, sequences: Sequences, embedding: Embedding) -> dict[str, Any]:
    names: dict[str, tuple[int, str]] = {}
    language = embedding.resolved["language"]
    given = ((tag, row) for row, tags in enumerate(documents.tags or ()) for tag in tags)
    found = chain(given, _hashtags(documents, Tokenizer(language=language)))
    numbered = [(names.setdefault(tag_id(tag), (len(names), tag))[0], row) for tag, row in found]
    if not names:
        return {}
    vectors, is_plain = embedding.vectors, np.array([not _HASHTAG.match(word) for word in sequences.keys])
    if not is_plain.all():
        # A text that wants a tag lacks it, so tags are learnt from what their documents are without them.
        plain = embedding.model["outputs"] * is_plain[:, None]
        vectors = unit(np.ascontiguousarray(multiply(term_matrix(sequences)[0], plain)))
    shape = len(names), len(sequences)
    tags, rows = np.unravel_index(np.unique(np.ravel_multi_index(tuple(np.array(numbered).T), shape)), shape)
    columns = [from_texts([tag for _, tag in names.values()]), pa.array(np.bincount(tags))]
    return {"tags": pa.table(columns, ["tag", "count"]), **fit_tags(vectors, tags, rows)}
