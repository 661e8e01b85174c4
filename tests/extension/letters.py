"""A toy kind: a word's vector counts its letters."""

from pathlib import Path

import numpy as np
from pydantic import Field

from x2vec.compute.arrow import from_texts
from x2vec.core.methods import Method, Methods
from x2vec.core.settings import Settings
from x2vec.data.vectors.vector_set import VectorSet
from x2vec.embedding.result import Embedding
from x2vec.embedding.settings import MethodSettings
from x2vec.kinds.base import Kind, Training
from x2vec.space.trained import Trained
from x2vec.storage.contents import Contents


class Reading(Settings):
    min_length: int = Field(1, ge=1, description="Leave out shorter words.")


class Counting(MethodSettings):
    alphabet: str = Field("abc", description="The letters to count.")


def fit(words, settings):
    counts = [[word.count(letter) for letter in settings.alphabet] for word in words]
    return Embedding(np.array(counts, np.float32))


def read(sources):
    """Words, or files of them."""
    texts = (source.read_text() if isinstance(source, Path) else source for source in sources)
    return [word for text in texts for word in text.upper().split()]


class Letters(Kind):
    summary = "Count the letters of each word."
    abilities = ("train", "embed")

    def training(self):
        return Training(Reading, Methods({"count": Method(Counting, __name__)}))

    def train(self, job):
        words = [word for word in read(job.sources) if len(word) >= job.reading.min_length]
        vectors = job.fit([word.lower() for word in words]).vectors
        return Trained(Contents(from_texts(words), vectors), "euclidean", job.stored_settings({}))

    def embed(self, loaded, sources, options):
        words, settings = read(sources), Counting(alphabet=loaded.manifest.settings["alphabet"])
        return VectorSet(from_texts(words), fit([word.lower() for word in words], settings).vectors)

    def normalized(self, key, manifest):
        return key.upper()
