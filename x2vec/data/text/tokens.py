"""How text becomes keys. Queries import this module, so it loads no numeric library."""

import re
import unicodedata
from collections.abc import Container, Iterator, Mapping
from typing import Any, NamedTuple, Self

from x2vec.data.text._scanner import EMOJI, PADDING, UNSPACED, character_classes, scan
from x2vec.data.text._segmenter import words_of

# Version 1 made a token of each character of Chinese or Thai, dropped the signs of C++, folded fewer forms,
# and lower-cased İ to i with a further dot. A space keeps the version that it was trained with.
VERSION = 2
PHRASE_JOINER = "_"
SPACES = " \t\v\f\n\r"


def _compatible(*ranges: range) -> dict[int, str]:
    return {code: unicodedata.normalize("NFKC", chr(code)).replace(" ", "") for r in ranges for code in r}


# Differences of typesetting alone: curly apostrophes, ligatures, full-width letters and invisible hints.
_TYPESET = range(0xFB00, 0xFB07), range(0xFF10, 0xFF1A), range(0xFF21, 0xFF3B), range(0xFF41, 0xFF5B)
_INVISIBLE = [0xAD, 0x61C, 0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2060, 0x206A), 0xFE0E, 0xFE0F]
_PLAIN = {1: {0x2019: "'"} | _compatible(*_TYPESET) | dict.fromkeys(_INVISIBLE, "")}
# Presentation forms, as of Arabic; half-width katakana and Hangul; and the tatweel, which stretches a word.
_PLAIN[2] = _PLAIN[1] | _compatible(range(0xFB13, 0xFE00), range(0xFE70, 0xFEFD), range(0xFF66, 0xFFDD))
_PLAIN[2][0x640] = ""
# Without one of these a query would be another word, as it would not be without its quotes or commas.
_SIGN = re.compile(r"""[^\w\s.,;:!?¿¡'"‘“”„«»()\[\]…–—。，、！？「」（）-]|^[.-]""")


class Token(NamedTuple):
    text: str  # as it is written
    is_word: bool  # and not a punctuation mark
    after_space: bool


class Tokenizer(NamedTuple):
    version: int = VERSION
    separators: str = ""  # if any, text is split at these and not changed
    keep_case: bool = False
    keep_punctuation: bool = False
    language: str | None = None
    segmented: bool = False  # whether the corpus's words were found by ICU's dictionaries

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        """That of a space's settings."""
        switches = {name: bool(stored.get(name)) for name in ("keep_case", "keep_punctuation", "segmented")}
        separators = SPACES if stored.get("pretokenized") else ""
        return cls(stored.get("tokenizer", 1), separators, language=stored.get("language"), **switches)

    @property
    def resolved(self) -> dict[str, Any]:
        """What `of` needs beside the user's options."""
        return {"tokenizer": self.version, "language": self.language, "segmented": self.segmented}

    def normalize(self, token: str) -> str:
        """The key for a token."""
        if self.separators:
            return token
        if not token.isascii():
            token = unicodedata.normalize("NFC", token.translate(_PLAIN[self.version])) or token
        if self.keep_case:
            return token
        token = (token.replace("I", "ı") if self.language in ("tr", "az") else token).lower()
        if token.isascii():
            return token
        return unicodedata.normalize("NFC", token.replace("i\u0307", "i") if self.version > 1 else token)

    def split(self, text: str, runs: bool) -> Iterator[Token]:
        """Words and punctuation marks. Without `runs`, each character of Chinese or Thai is a word."""
        data = text.encode(errors="replace") + PADDING
        spans, kinds, breaks = [0] * (2 * len(data)), [0] * len(data), [0] * len(data)
        classes = character_classes(self.separators, runs, text.isascii())
        count, _ = scan(data, classes, (True, False, self.version > 1), spans, kinds, breaks)
        for at in range(count):
            token = data[spans[2 * at] : spans[2 * at + 1]].decode()
            words = words_of(self.normalize(token)) if self.segmented and kinds[at] == UNSPACED else [token]
            after_space = at > 0 and spans[2 * at - 1] < spans[2 * at]
            for place, word in enumerate(words):
                yield Token(word, kinds[at] <= EMOJI or self.keep_punctuation, after_space and place == 0)

    def tokenize(self, text: str) -> list[str]:
        """The tokens of `text`, as the corpus has them before phrases."""
        return [self.normalize(token.text) for token in self.split(text, self.version > 1) if token.is_word]

    def key(self, text: str) -> str:
        """The key that `text` has in the corpus: "New York" gives "new_york", but "$5" does not give "5"."""
        key, written = PHRASE_JOINER.join(self.tokenize(text)), self.normalize(text.strip())
        return key if key and _SIGN.findall(key) == _SIGN.findall(written) else written


def join_phrases(tokens: list[str], keys: Container[str]) -> list[str]:
    """`tokens` with each pair that is one of `keys` joined, from the left, as `--phrases` does."""
    joined: list[str] = []
    free = False
    for token in tokens:
        if free and (phrase := joined[-1] + PHRASE_JOINER + token) in keys:
            joined[-1], free = phrase, False
        else:
            joined.append(token)
            free = True
    return joined
