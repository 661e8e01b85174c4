"""A vector for each document, and tags for new ones. Queries load this module, so it is light."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from x2vec.api.kinds import free_text
from x2vec.core.errors import DataError, UsageError
from x2vec.core.lazy import load
from x2vec.core.metric import unit
from x2vec.core.results import Hit, Hits
from x2vec.indexing.selecting import largest
from x2vec.space.queries import DEFAULT_K, checked_k, several

if TYPE_CHECKING:
    from x2vec.api.training import Job
    from x2vec.data.vectors.vector_set import VectorSet
    from x2vec.space.loaded import Loaded
    from x2vec.space.trained import Trained


def train(job: Job) -> Trained:
    return load("api.kinds.documents_training:train")(job)


def embed(loaded: Loaded, sources: Any, options: Mapping[str, Any]) -> VectorSet:
    """New texts, laid out as in training unless they are plain text or options say otherwise.

    Spaces of words embed through this too, each line as the weighted mean of its words.
    """
    from x2vec.core.settings import flag, split_options
    from x2vec.data.documents.read import is_table, read_documents
    from x2vec.data.documents.settings import SPELLING, DocumentSettings
    from x2vec.space.column_types import attribute_types

    stored, given = loaded.manifest.settings, {name: v for name, v in options.items() if v is not None}
    for name in given.keys() & {*SPELLING, "tags"}:
        raise UsageError(f"{flag(name)} is for training: new text is read as that of {loaded.name} was.")
    if "text_column" in given or ("per" not in given and is_table(sources)):
        inherited = {name: stored.get(name) for name in ("text_column", "header")}
    else:
        inherited = {"per": stored.get("per")}
    (settings,) = split_options(inherited | given, DocumentSettings)
    texts = {name: kind for name, kind in attribute_types(loaded.version).items() if kind == "VARCHAR"}
    return free_text.embed_documents(loaded, read_documents(sources, settings, stored, texts))


def tag_id(tag: str) -> str:
    """`#Python` in a text and `python` in a column are one tag."""
    return tag.removeprefix("#").casefold()


def _tags(loaded: Loaded) -> tuple[list[str], dict[str, int]]:
    if (found := loaded.cache.get("tags")) is None:
        model = loaded.version.model
        names = model["tags"]["tag"].to_pylist() if "tags" in model else []
        found = loaded.cache["tags"] = names, {tag_id(name): place for place, name in enumerate(names)}
    return found


def tag_vector(loaded: Loaded, tag: str) -> np.ndarray | None:
    place = _tags(loaded)[1].get(tag_id(tag))
    return None if place is None else loaded.version.model["tag_vectors"][place]


def recommend(
    loaded: Loaded, keys: Any, k: int, text: str | None = None, exclude: Any = (), **others: Any
) -> Hits:
    """Tags for a new text, apart from its own hashtags, or for documents of the space. Scores sum to 1."""
    for name in (name for name, value in others.items() if value not in (None, False)):
        raise UsageError(f"Tags are suggested from --text or keys, with -k and --exclude; not --{name}.")
    count, (names, places), keys = checked_k(k) or DEFAULT_K, _tags(loaded), _several(keys)
    if not names:
        raise DataError(
            f"{loaded.name} has no tags to suggest. Train it on text with hashtags, or with --tags."
        )
    if (text is None) == (not keys):
        raise UsageError("Give --text or the keys of documents: one of the two.")
    if text is None:
        asked = free_text.Encoded(loaded.searcher.vectors(list(map(loaded.row, keys))), [], [])
    else:
        asked = free_text.text_query(loaded, text)
    vectors, words, notices = asked
    model = loaded.version.model
    odds = model["tag_weights"] @ unit(vectors.sum(axis=0, keepdims=True))[0] + model["tag_biases"]
    barred = map(tag_id, [*_several(exclude), *(word for word in words if word.startswith("#"))])
    allowed = np.delete(np.arange(len(names)), [places[tag] for tag in barred if tag in places])
    scores = np.exp(odds[allowed] - odds[allowed].max(initial=-np.inf))
    best = largest(scores[None], count)[0]
    best = best[np.argsort(-odds[allowed[best]], kind="stable")]
    shares = (scores[best] / scores.sum()).tolist()
    hits = [Hit(names[place], share) for place, share in zip(allowed[best].tolist(), shares, strict=True)]
    return Hits(hits, loaded.name, loaded.manifest.version, notices)


def _several(keys: Any) -> list[str]:
    return [] if keys is None else list(map(str, several(keys)))
