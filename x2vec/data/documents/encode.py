"""Texts as `Sequences` of the words that a space already has. Queries import this: it loads no numba."""

import re
from collections.abc import Container, Iterable, Iterator
from functools import cache
from itertools import chain

import numpy as np

from x2vec.data.sequences import Sequences
from x2vec.data.text.tokens import Token, Tokenizer, join_phrases

_LONGEST_KEY = 12  # in words, punctuation marks or characters of Chinese or Thai


def encode(
    texts: Iterable[str | list[str]],
    known: Container[str],
    tokenizer: Tokenizer,
    phrases: bool = False,
    spaced_keys: bool = False,
) -> Sequences:
    """Every word of `texts`, spelt as in `known` where that has it, and numbered in order of appearance.

    Token lists and imported vectors have keys that no `tokenizer` gives, such as "Paris", "e-mail" and, with
    `spaced_keys`, "new york". So the longest key is matched first, and first as it is written.
    """
    exact = bool(tokenizer.separators)
    splitter = Tokenizer() if exact else tokenizer

    def spelling(token: str) -> str:
        return token if token in known else tokenizer.normalize(token)

    def longest_keys(tokens: list[Token]) -> Iterator[str]:
        at = 0
        while at < len(tokens):
            length, key, written = 1, spelling(tokens[at].text), tokens[at].text
            for end in range(at + 1, min(at + _LONGEST_KEY, len(tokens))):
                written += " " * tokens[end].after_space + tokens[end].text
                if (longer := spelling(written)) in known and tokens[end].text != "+":  # a+b does not hold a+
                    length, key = end + 1 - at, longer
            if any(token.is_word for token in tokens[at : at + length]):
                yield key
            at += length

    @cache
    def words(piece: str) -> list[str]:
        if (piece.isascii() and piece.isalpha()) or spelling(piece) in known:
            return [spelling(piece)]
        found = list(longest_keys(list(splitter.split(piece, tokenizer.segmented))))
        return [piece] if exact and piece.isascii() and len(found) != 1 else found  # a code is not its parts

    places: dict[str, int] = {}
    place = cache(lambda word: places.setdefault(word, len(places)))
    rows = []
    for text in texts:
        if not isinstance(text, str):
            tokens = list(map(spelling, filter(None, text)))
        else:
            pieces = re.findall(r"\S+", text, re.ASCII) if exact else [text] if spaced_keys else text.split()
            tokens = list(chain.from_iterable(map(words, pieces)))
        tokens = join_phrases(tokens, known) if phrases else tokens
        rows.append(np.fromiter(map(place, tokens), np.int32, len(tokens)))
    ids = np.concatenate([np.empty(0, np.int32), *rows])
    offsets = np.cumsum([0, *map(len, rows)])
    return Sequences(ids, offsets, list(places), np.bincount(ids, minlength=len(places)))
