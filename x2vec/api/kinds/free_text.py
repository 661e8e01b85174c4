"""Vectors for text that is no key: a query, a new document, or a word that training never saw.

Nothing here takes a string as a path, and nothing loads the training stack.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from x2vec.compute.arrow import to_numpy
from x2vec.core import progress
from x2vec.core.errors import DataError, NotFoundError, UsageError, listed, quoted
from x2vec.core.metric import unit
from x2vec.data.documents.encode import encode
from x2vec.data.sequences import Sequences
from x2vec.embedding.documents_model import terms, weighted_sums
from x2vec.embedding.subword_model import compose
from x2vec.space.loaded import Loaded

if TYPE_CHECKING:
    from x2vec.data.documents.read import Documents
    from x2vec.data.vectors.vector_set import VectorSet

# A word with this share of a corpus counts half in a text's mean (Arora, Liang and Ma 2017).
_HALF_WEIGHT = 1e-3


class Encoded(NamedTuple):
    vectors: np.ndarray  # (texts, dim) float32; zero for a text with no known word
    words: list[str]  # all the distinct words of the texts
    notices: list[str]


class Words:
    """The word vectors of a space of words, trained or imported."""

    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded

    def __contains__(self, word: object) -> bool:
        return self._loaded.row_of_key(str(word)) is not None

    @cached_property
    def _weights(self) -> np.ndarray:
        version = self._loaded.version
        counts = np.zeros(version.row_count)
        if (statistics := version.stored().statistics) is not None and "count" in statistics.column_names:
            counts[: len(statistics)] = to_numpy(statistics["count"], 0)
        return (_HALF_WEIGHT / (_HALF_WEIGHT + counts / max(counts.sum(), 1))).astype(np.float32)

    def weighted(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """Each word's vector and weight, both zero if it is unknown; and the words that were composed."""
        loaded = self._loaded
        rows = loaded.rows_of_keys(words)
        vectors = np.zeros((len(rows), loaded.manifest.dim), np.float32)
        new = np.flatnonzero(rows < 0).tolist()
        vectors[rows >= 0] = loaded.searcher.vectors(rows[rows >= 0])
        if loaded.manifest.method == "subword" and len(new):
            vectors[new] = compose(loaded.version.model, [words[at] for at in new])
        weights = np.asarray(vectors.any(axis=1), np.float32)
        if len(rows) > 1:
            weights[rows >= 0] *= self._weights[rows[rows >= 0]]
        return vectors, weights, [words[at] for at in new if weights[at]]

    def vectors(self, texts: Sequences) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """The texts' vectors, whether each of their words is known, and those that were composed."""
        vectors, weights, composed = self.weighted(texts.keys)
        sums = weighted_sums(
            terms(texts), np.hstack([vectors, np.ones_like(weights[:, None])]) * weights[:, None]
        )
        return sums[:, :-1] / np.maximum(sums[:, -1:], 1e-30), weights > 0, composed


class DocumentWords:
    """The words behind a space of documents."""

    def __init__(self, loaded: Loaded) -> None:
        model = loaded.version.model
        self._words = model["outputs"]
        self._places = {word: place for place, word in enumerate(model["words"]["word"].to_pylist())}

    def __contains__(self, word: object) -> bool:
        return word in self._places

    def vectors(self, texts: Sequences) -> tuple[np.ndarray, np.ndarray, list[str]]:
        places = np.array([self._places.get(word, -1) for word in texts.keys], np.int64)
        known = places >= 0
        return unit(weighted_sums(terms(texts), self._words[places] * known[:, None])), known, []


def _vocabulary(loaded: Loaded) -> Words | DocumentWords:
    if (found := loaded.cache.get("vocabulary")) is None:
        kind = loaded.manifest.kind
        if kind not in ("words", "imported", "documents"):
            raise UsageError(
                f"Free text works on words and documents; {loaded.name} is of the kind {quoted(kind)}. "
                "`x2vec find` looks up keys by their text."
            )
        found = loaded.cache["vocabulary"] = (DocumentWords if kind == "documents" else Words)(loaded)
    return found


def encode_texts(loaded: Loaded, texts: Iterable[str | list[str]]) -> Encoded:
    vocabulary = _vocabulary(loaded)
    sequences = encode(texts, vocabulary, loaded.manifest.settings)
    vectors, known, composed = vocabulary.vectors(sequences)
    notices = [_composed(loaded, composed)] if composed else []
    if unknown := [sequences.keys[at] for at in np.flatnonzero(~known)]:
        notices.append(f"Words that {loaded.name} does not know were left out: {listed(unknown, 8)}.")
    return Encoded(vectors, sequences.keys, notices)


def _composed(loaded: Loaded, words: list[str]) -> str:
    return f"Not in {loaded.name}, so composed from pieces of other words: {listed(words, 8)}."


def _checked(text: Any) -> str:
    if not isinstance(text, str):
        raise UsageError(f"Free text is a string, and {quoted(text)} is of type {type(text).__name__}.")
    return text.encode(errors="replace").decode()  # half a surrogate pair is no character


def text_query(loaded: Loaded, text: Any) -> Encoded:
    """One text, which must have a known word."""
    found = encode_texts(loaded, [_checked(text)])
    if not found.words:
        raise UsageError(f"The text {quoted(text)} has no words.")
    if not found.vectors.any():
        raise NotFoundError(f"{loaded.name} knows none of the words in {quoted(text)}.")
    return found


def text_terms(loaded: Loaded, text: Any, notices: list[str]) -> tuple[list[int], np.ndarray]:
    """The rows that a text asks about, and its (1, dim) vector."""
    found = text_query(loaded, text)
    notices += found.notices
    words = () if loaded.manifest.kind == "documents" else found.words
    return [row for row in map(loaded.row_of_key, words) if row is not None], found.vectors


def stand_in(loaded: Loaded, key: str, notices: list[str]) -> np.ndarray:
    """A vector for what is no key: a tag of documents, or a word under subwords. Else the usual error."""
    if loaded.manifest.kind == "documents":
        from x2vec.api.kinds.documents import tag_vector

        if (vector := tag_vector(loaded, key)) is not None:
            notices.append(f"{quoted(key)} is no document of {loaded.name}, and was taken as a tag.")
            return vector
    elif loaded.manifest.method == "subword":
        found = encode_texts(loaded, [_checked(key)])
        if found.vectors.any():
            notices += found.notices or [_composed(loaded, [key])]
            return found.vectors[0]
    raise loaded.unknown(key)


def embed_documents(loaded: Loaded, documents: Documents) -> VectorSet:
    from x2vec.data.vectors.vector_set import VectorSet

    vectors, _, notices = encode_texts(loaded, documents.texts)
    for text in notices:
        progress.notice(text)
    announce_empty(documents, vectors)
    return VectorSet(documents.keys, vectors, documents.labels, documents.attributes, loaded.manifest.metric)


def announce_empty(documents: Documents, vectors: np.ndarray) -> None:
    if len(empty := np.flatnonzero(~vectors.any(axis=1))):
        keys = documents.keys.to_pylist()
        progress.notice(
            f"Texts with no known word have a vector of zeros: {listed((keys[at] for at in empty), 8)}."
        )


def embed_texts(loaded: Loaded, texts: Iterable[str]) -> VectorSet:
    """A row for each string, keyed by its place. No string is ever taken as a path."""
    from x2vec.data.documents.read import numbered

    if not isinstance(texts, Iterable):
        raise DataError(f"Expected a list of texts, but {quoted(texts)} is of type {type(texts).__name__}.")
    return embed_documents(
        loaded, numbered([_checked(t) for t in ([texts] if isinstance(texts, str) else texts)])
    )
