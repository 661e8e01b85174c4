"""A vector for each document, and tags for new ones."""

from __future__ import annotations

from typing import TYPE_CHECKING

from x2vec.kinds.base import Training
from x2vec.kinds.text.kind import TextKind

if TYPE_CHECKING:
    from x2vec.core.results import Hits
    from x2vec.kinds.documents.vocabulary import DocumentWords
    from x2vec.kinds.job import Job
    from x2vec.space.loaded import Loaded
    from x2vec.space.options import Recommend
    from x2vec.space.trained import Trained


class Documents(TextKind):
    summary = "Learn a vector for each line, row or file of text."
    abilities = ("train", "recommend", "embed", "text")
    is_aligned = True

    def abilities_of(self, loaded: Loaded) -> tuple[str, ...]:
        has_tags = "tags" in loaded.version.model
        return tuple(ability for ability in self.abilities if has_tags or ability != "recommend")

    def training(self) -> Training:
        from x2vec.data.documents.settings import DocumentSettings
        from x2vec.embedding.registry import DOCUMENT_METHODS

        return Training(DocumentSettings, DOCUMENT_METHODS)

    def train(self, job: Job) -> Trained:
        from x2vec.kinds.documents.training import train

        return train(job)

    def vocabulary(self, loaded: Loaded) -> DocumentWords:
        from x2vec.kinds.documents.vocabulary import DocumentWords

        return loaded.derived(DocumentWords)

    def recommend(self, loaded: Loaded, keys: list[object], options: Recommend) -> Hits:
        return self.vocabulary(loaded).suggest_tags(keys, options)
