"""The words and the tags behind a space of documents."""

from functools import cached_property

import numpy as np

from x2vec.core.errors import DataError, UsageError, quoted
from x2vec.core.metric import unit
from x2vec.core.options import flag
from x2vec.core.results import Hit, Hits
from x2vec.data.sequences import Sequences
from x2vec.embedding.texts.terms import terms, weighted_sums
from x2vec.indexing.selecting import largest
from x2vec.kinds.text.vocabulary import Encoded, Vocabulary
from x2vec.space.options import Recommend


def tag_id(tag: str) -> str:
    """`#Python` in a text and `python` in a column are one tag."""
    return tag.removeprefix("#").casefold()


class DocumentWords(Vocabulary):
    @cached_property
    def _word_places(self) -> dict[str, int]:
        words = self._loaded.version.model["words"]["word"].to_pylist()
        return {word: place for place, word in enumerate(words)}

    @cached_property
    def _tags(self) -> list[str]:
        model = self._loaded.version.model
        return model["tags"]["tag"].to_pylist() if "tags" in model else []

    @cached_property
    def _tag_places(self) -> dict[str, int]:
        return {tag_id(tag): place for place, tag in enumerate(self._tags)}

    @cached_property
    def has_spaced_keys(self) -> bool:
        return any(" " in word for word in self._word_places)

    def __contains__(self, word: object) -> bool:
        return word in self._word_places

    def vectors(self, texts: Sequences) -> tuple[np.ndarray, np.ndarray, list[str]]:
        places = np.array([self._word_places.get(word, -1) for word in texts.keys], np.int64)
        words = self._loaded.version.model["outputs"][places] * (places >= 0)[:, None]
        return unit(weighted_sums(terms(texts), words)), places >= 0, []

    def stand_in(self, key: str, notices: list[str]) -> np.ndarray | None:
        if (place := self._tag_places.get(tag_id(key))) is None:
            return None
        notices.append(f"{quoted(key)} is no document of {self._loaded.name}, and was taken as a tag.")
        return self._loaded.version.model["tag_vectors"][place]

    def suggest_tags(self, keys: list[object], options: Recommend) -> Hits:
        """For a new text, apart from its own hashtags, or for documents of the space. Scores sum to 1."""
        loaded, model = self._loaded, self._loaded.version.model
        for name in ("where", "user", "repeats", "explain"):
            if getattr(options, name) not in (None, False):
                raise UsageError(
                    f"Tags are suggested from --text or keys, with -k and --exclude; not {flag(name)}."
                )
        if not self._tags:
            raise DataError(
                f"{loaded.name} has no tags to suggest. Train it on text with hashtags, or with --tags."
            )
        if (options.text is None) == (not keys):
            raise UsageError("Give --text or the keys of documents: one of the two.")
        if options.text is None:
            asked = Encoded(loaded.searcher.vectors([loaded.row(str(key)) for key in keys]), [], [])
        else:
            asked = self.query(options.text)
        odds = model["tag_weights"] @ unit(asked.vectors.sum(axis=0, keepdims=True))[0] + model["tag_biases"]
        barred = map(tag_id, [*options.exclude, *(word for word in asked.words if word.startswith("#"))])
        allowed = np.delete(
            np.arange(len(odds)), [self._tag_places[tag] for tag in barred if tag in self._tag_places]
        )
        scores = np.exp(odds[allowed] - odds[allowed].max(initial=-np.inf))
        best = largest(scores[None], options.k)[0]
        best = best[np.argsort(-odds[allowed[best]], kind="stable")]
        shares = (scores[best] / scores.sum()).tolist()
        hits = [
            Hit(self._tags[place], share) for place, share in zip(allowed[best].tolist(), shares, strict=True)
        ]
        return Hits(hits, loaded.name, loaded.manifest.version, asked.notices)
