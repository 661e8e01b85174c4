"""Word vectors from text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from x2vec.core.types import Given, Source
from x2vec.kinds.base import Range, Training
from x2vec.kinds.text.kind import WordVectorKind

if TYPE_CHECKING:
    from x2vec.embedding.settings import TuneSettings
    from x2vec.kinds.job import Job, Tuner
    from x2vec.space.loaded import Loaded
    from x2vec.space.trained import Trained
    from x2vec.storage.manifest import Manifest

_WORD2VEC_RANGES: dict[str, Range] = {
    "dim": [50, 100, 200, 300],
    "window": (2, 15),
    "negative": [3, 5, 7, 15],
    "epochs": (3, 60),
    "subsample": (1e-5, 1e-2),
    "learning_rate": (0.015, 0.15),
    "noise_exponent": [0.5, 0.75, 1.0],
}
_RANGES: dict[str, dict[str, Range]] = {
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


class Words(WordVectorKind):
    summary = "Learn word vectors from text."
    abilities = ("train", "tune", "update", "embed", "text", "evaluate")
    search_ranges = _RANGES
    is_aligned = is_ordered_by_count = True

    def training(self) -> Training:
        from x2vec.data.text.settings import TextSettings
        from x2vec.embedding.registry import WORD_METHODS

        return Training(TextSettings, WORD_METHODS)

    def train(self, job: Job) -> Trained:
        from x2vec.kinds.words.training import read, train

        return train(job, read(job))

    def tune(self, job: Job, settings: TuneSettings) -> Tuner:
        from x2vec.kinds.words.training import tuner

        return tuner(job, settings)

    def update(self, loaded: Loaded, sources: Source, options: Given) -> Trained:
        from x2vec.kinds.words.update import update

        return update(self, loaded, sources, options)

    def normalized(self, key: str, manifest: Manifest) -> str:
        from x2vec.data.text.tokens import Tokenizer

        return Tokenizer.of(manifest.settings).key(key)

    def advice_on_unknown(self, key: str, manifest: Manifest) -> str:
        from x2vec.data.text.tokens import Tokenizer

        if len(Tokenizer.of(manifest.settings).tokenize(key)) < 2:
            return ""
        learn = "" if manifest.settings.get("phrases") else ", or train with --phrases"
        return f" For several words, use `similar --text`{learn}."
