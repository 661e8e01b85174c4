"""The base of the kinds that take free text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from x2vec.core.types import Given, Source
from x2vec.kinds.base import Kind

if TYPE_CHECKING:
    from collections.abc import Iterable

    import numpy as np

    from x2vec.core.tabular import Report
    from x2vec.data.vectors.vector_set import VectorSet
    from x2vec.kinds.text.vocabulary import Vocabulary
    from x2vec.space.loaded import Loaded


class TextKind(Kind):
    key_option = "key"

    def vocabulary(self, loaded: Loaded) -> Vocabulary:
        raise NotImplementedError

    def embed(self, loaded: Loaded, sources: Source, options: Given) -> VectorSet:
        return self.vocabulary(loaded).embed(sources, options)

    def embed_texts(self, loaded: Loaded, texts: Iterable[str]) -> VectorSet:
        return self.vocabulary(loaded).embed_texts(texts)

    def text_query(self, loaded: Loaded, text: str, notices: list[str]) -> tuple[list[int], np.ndarray]:
        found = self.vocabulary(loaded).query(text)
        notices += found.notices
        rows = loaded.rows_of_keys(found.words if self.holds_words else ())
        return rows[rows >= 0].tolist(), found.vectors

    def stand_in(self, loaded: Loaded, key: str, notices: list[str]) -> np.ndarray:
        if (vector := self.vocabulary(loaded).stand_in(key, notices)) is None:
            raise loaded.unknown(key)
        return vector


class WordVectorKind(TextKind):
    """Trained or imported. A text is the weighted mean of its words."""

    holds_words = True

    def vocabulary(self, loaded: Loaded) -> Vocabulary:
        from x2vec.kinds.text.vocabulary import WordVectors

        return loaded.derived(WordVectors)

    def evaluate(self, loaded: Loaded, sources: Source, options: Given) -> Report:
        from x2vec.kinds.text.benchmarks import evaluate

        return evaluate(loaded, sources, options)
