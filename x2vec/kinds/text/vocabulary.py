"""Vectors for text that is no key: a query, a new document, or a word that training never saw.

Only `embed` takes a string as a path, and nothing loads the training stack.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from x2vec.compute.arrow import text_buffers, to_numpy
from x2vec.core import progress
from x2vec.core.errors import DataError, NotFoundError, UsageError, listed, quoted
from x2vec.core.options import flag, given, several
from x2vec.core.types import Given, Source
from x2vec.data.documents.encode import encode
from x2vec.data.sequences import Sequences
from x2vec.data.text.tokens import Tokenizer
from x2vec.data.vectors.vector_set import VectorSet
from x2vec.embedding.predictive.subword_model import compose
from x2vec.embedding.texts.terms import terms, weighted_sums
from x2vec.space import imported_subwords
from x2vec.space.loaded import Loaded

if TYPE_CHECKING:
    from x2vec.data.documents.read import Documents

# A word with this share of a corpus counts half in a text's mean (Arora, Liang and Ma 2017).
_HALF_WEIGHT = 1e-3
_SAMPLED_KEYS = 200
# A number or an id (but not a word such as h2o or b12), a path, a file's name or the end of a sentence.
_NOT_IN_A_WORD = re.compile(r"^\d|[\W_]\d|[^\W\d]{2}\d|\d{5}|\w/\w|\w\.[a-z]{2,4}$|\w\w[.?!。？！]$")


class Encoded(NamedTuple):
    vectors: np.ndarray  # (texts, dim) float32; zero for a text with no known word
    words: list[str]  # all the distinct words of the texts
    notices: list[str]


class Vocabulary:
    """The words by which a version gives vectors to texts."""

    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded
        is_imported = loaded.manifest.method is None
        self.tokenizer = Tokenizer() if is_imported else Tokenizer.of(loaded.manifest.settings)

    @cached_property
    def has_spaced_keys(self) -> bool:
        raise NotImplementedError

    def __contains__(self, word: object) -> bool:
        raise NotImplementedError

    def vectors(self, texts: Sequences) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """The texts' vectors, whether each of their words is known, and those that were composed."""
        raise NotImplementedError

    def stand_in(self, key: str, notices: list[str]) -> np.ndarray | None:
        """A vector for what is no key."""
        raise NotImplementedError

    def sequences(self, texts: Iterable[str | list[str]]) -> Sequences:
        phrases = bool(self._loaded.manifest.settings.get("phrases"))
        return encode(texts, self, self.tokenizer, phrases, self.has_spaced_keys)

    def encode(self, texts: Iterable[str | list[str]]) -> Encoded:
        sequences = self.sequences(texts)
        vectors, known, composed = self.vectors(sequences)
        notices = [self._composed(composed)] if composed else []
        if unknown := [sequences.keys[at] for at in np.flatnonzero(~known)]:
            notices.append(
                f"Words that {self._loaded.name} does not know were left out: {listed(unknown, 8)}."
            )
        return Encoded(vectors, sequences.keys, notices)

    def _composed(self, words: list[str]) -> str:
        return f"Not in {self._loaded.name}, so composed from pieces of other words: {listed(words, 8)}."

    def query(self, text: object) -> Encoded:
        """One text, which must have a known word."""
        found = self.encode([_checked(text)])
        if not found.words:
            raise UsageError(f"The text {quoted(text)} has no words.")
        if not found.vectors.any():
            raise NotFoundError(f"{self._loaded.name} knows none of the words in {quoted(text)}.")
        return found

    def embed(self, sources: Source, options: Given) -> VectorSet:
        """New texts, laid out as in training unless they are plain text or options say otherwise."""
        from x2vec.data.documents.read import is_table, read_documents
        from x2vec.data.documents.settings import SPELLING, DocumentSettings
        from x2vec.space.column_types import attribute_types

        loaded, options = self._loaded, given(options)
        stored = loaded.manifest.settings | self.tokenizer.resolved
        for name in options.keys() & {*SPELLING, "tags"}:
            raise UsageError(f"{flag(name)} is for training: new text is read as that of {loaded.name} was.")
        has_columns = "text_column" in options or ("per" not in options and is_table(sources, True))
        inherited = {
            name: stored.get(name) for name in (("text_column", "header") if has_columns else ("per",))
        }
        texts = {name: sql for name, sql in attribute_types(loaded.version).items() if sql == "VARCHAR"}
        return self._embedded(
            read_documents(sources, DocumentSettings.parse(inherited | options), stored, texts)
        )

    def embed_texts(self, texts: Iterable[str]) -> VectorSet:
        """A row for each string, keyed by its place."""
        from x2vec.data.documents.read import numbered

        if not isinstance(texts, Iterable):
            raise DataError(
                f"Expected a list of texts, but {quoted(texts)} is of type {type(texts).__name__}."
            )
        return self._embedded(numbered(list(map(_checked, several(texts)))))

    def _embedded(self, documents: Documents) -> VectorSet:
        vectors, _, notices = self.encode(documents.texts)
        for text in notices:
            progress.notice(text)
        announce_empty(documents, vectors)
        return VectorSet(
            documents.keys, vectors, documents.labels, documents.attributes, self._loaded.manifest.metric
        )


class WordVectors(Vocabulary):
    def __contains__(self, word: object) -> bool:
        return self._loaded.row_of_key(str(word)) is not None

    @cached_property
    def has_spaced_keys(self) -> bool:
        return bool((text_buffers(self._loaded.key_column)[0] == ord(" ")).any())

    @cached_property
    def _compose(self) -> Callable[[list[str]], np.ndarray] | None:
        """What gives vectors to unseen words, if the space has character n-grams."""
        version = self._loaded.version
        if imported_subwords.BUCKETS in version.model:
            return partial(imported_subwords.composed, version)
        return partial(compose, version.model) if version.manifest.method == "subword" else None

    @cached_property
    def _other_keys(self) -> list[str]:
        """Some keys of an import that are not words, if most are not."""
        if self._loaded.manifest.method is not None or self._compose is not None:
            return []
        rows = self._loaded.live_rows
        keys = [self._loaded.key(row) for row in rows[:: 1 + len(rows) // _SAMPLED_KEYS].tolist()]
        others = [key for key in keys if not _is_word(key)]
        return others if 2 * len(others) > len(keys) else []

    def sequences(self, texts: Iterable[str | list[str]]) -> Sequences:
        if self._other_keys:
            raise UsageError(
                f"Free text needs word vectors, and {self._loaded.name} has keys such as "
                f"{quoted(self._other_keys[0], limit=40)}. Ask with a key, or with the text's vector from "
                "the model that made these. `x2vec find` looks up keys by their text."
            )
        return super().sequences(texts)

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
        if self._compose is not None and len(new):
            vectors[new] = self._compose([words[at] for at in new])
        weights = np.asarray(vectors.any(axis=1), np.float32)
        if len(rows) > 1:
            weights[rows >= 0] *= self._weights[rows[rows >= 0]]
        return vectors, weights, [words[at] for at in new if weights[at]]

    def vectors(self, texts: Sequences) -> tuple[np.ndarray, np.ndarray, list[str]]:
        vectors, weights, composed = self.weighted(texts.keys)
        sums = weighted_sums(
            terms(texts), np.hstack([vectors, np.ones_like(weights[:, None])]) * weights[:, None]
        )
        return sums[:, :-1] / np.maximum(sums[:, -1:], 1e-30), weights > 0, composed

    def stand_in(self, key: str, notices: list[str]) -> np.ndarray | None:
        if self._compose is None:
            return None
        found = self.encode([_checked(key)])
        if not found.vectors.any():
            return None
        notices += found.notices or [self._composed([key])]
        return found.vectors[0]


def _is_word(key: str) -> bool:
    """Or two, such as "New York"."""
    return not _NOT_IN_A_WORD.search(key) and len(Tokenizer(segmented=True).tokenize(key[:100])) <= 2


def _checked(text: object) -> str:
    if not isinstance(text, str):
        raise UsageError(f"Free text is a string, and {quoted(text)} is of type {type(text).__name__}.")
    return text.encode(errors="replace").decode()  # half a surrogate pair is no character


def announce_empty(documents: Documents, vectors: np.ndarray) -> None:
    if len(empty := np.flatnonzero(~vectors.any(axis=1))):
        keys = documents.keys.to_pylist()
        progress.notice(
            f"Texts with no known word have a vector of zeros: {listed((keys[at] for at in empty), 8)}."
        )
