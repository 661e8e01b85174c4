"""Texts as `Sequences` of the words that a space already has. Queries import this: it loads no numba."""

import re
from collections.abc import Container, Iterable, Mapping
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from x2vec.data.sequences import Sequences
from x2vec.data.text.tokens import join_phrases, normalize, tokenize

_ASCII_PIECE = re.compile(r"[^ \t\v\f\n\r\0]+")


def encode(texts: Iterable[str | list[str]], known: Container[str], stored: Mapping[str, Any]) -> Sequences:
    """Every word of `texts`, spelt as in `known` where that has it, and numbered in order of appearance.

    `stored` holds the text settings of the vocabulary. They cannot be trusted alone: token lists and imported
    vectors have keys such as "Paris" and "c++" whatever they say. So a word is first tried as it is written.
    """
    exact, keep_case = bool(stored.get("pretokenized")), bool(stored.get("keep_case"))
    cased = {**stored, "keep_case": True}

    def spelling(token: str) -> str:
        return token if exact or token in known else normalize(token, keep_case)

    @cache
    def words(piece: str) -> list[str]:
        whole = exact or (piece.isascii() and piece.isalpha()) or piece in known
        if not whole and normalize(piece, keep_case) not in known:
            return list(map(spelling, tokenize(piece, cased)))
        return [spelling(piece)]

    places: dict[str, int] = {}
    place = cache(lambda word: places.setdefault(word, len(places)))
    rows = []
    for text in texts:
        if isinstance(text, str):
            tokens = list(
                chain.from_iterable(map(words, _ASCII_PIECE.findall(text) if exact else text.split()))
            )
        else:
            tokens = list(map(spelling, text))
        tokens = join_phrases(tokens, known) if stored.get("phrases") else tokens
        rows.append(np.fromiter(map(place, tokens), np.int32, len(tokens)))
    ids = np.concatenate([np.empty(0, np.int32), *rows])
    offsets = np.cumsum([0, *map(len, rows)])
    return Sequences(ids, offsets, list(places), np.bincount(ids, minlength=len(places)))
