"""What a token is. Queries import this module, so it loads no numeric library.

`scan` is the only tokeniser: queries run it as Python, and the corpus reader compiles it.
"""

import unicodedata
from collections.abc import Container, Mapping
from typing import Any

from x2vec.data.text._characters import (
    COMMA,
    DIGIT,
    EMOJI,
    JOINER,
    LETTER,
    LINE_END,
    MARK,
    POINT,
    RECORD_END,
    RUN,
    SINGLE,
    SPACE,
    STOP,
    TAG,
    WIDE_STOP,
    character_classes,
)

PHRASE_JOINER = "_"
PADDING = b" " * 8  # closes the last token, and lets kernels load a whole word anywhere in the text

# Differences of typesetting alone: curly apostrophes, ligatures, full-width letters and invisible hints.
_TYPESET = [*range(0xFB00, 0xFB07), *range(0xFF10, 0xFF1A), *range(0xFF21, 0xFF3B), *range(0xFF41, 0xFF5B)]
_INVISIBLE = [0xAD, 0x61C, 0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2060, 0x206A), 0xFE0E, 0xFE0F]
_PLAIN = {
    0x2019: "'",
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in _TYPESET},
    **dict.fromkeys(_INVISIBLE, ""),
}


def scan(
    text: Any, classes: Any, punctuation: bool, sentences: bool, lines: bool, spans: Any, breaks: Any
) -> tuple[int, int]:
    """Find the tokens in valid UTF-8 `text` that ends with PADDING; return the numbers of tokens and breaks.

    Token i is `text[spans[2 * i] : spans[2 * i + 1]]`. Where a sequence ends, `breaks` gets the number of
    tokens so far. `spans` needs room for twice the length of `text`, and `breaks` for its length.
    """
    size = len(text)
    at = tokens = ended = 0
    start = end = -1  # the open token, if start >= 0
    last = gap = SPACE  # the class of its last character, and of one after it that may yet be joined
    code = 0
    word_end = -1  # where the last word ended, unless it was a tag
    tagged = stopped = False
    while at < size:
        here, before = at, code
        code = int(text[at])
        if code < 0x80:
            at += 1
        elif code < 0xE0:
            code = (code & 0x1F) << 6 | text[at + 1] & 0x3F
            at += 2
        elif code < 0xF0:
            code = (code & 0x0F) << 12 | (text[at + 1] & 0x3F) << 6 | text[at + 2] & 0x3F
            at += 3
        else:
            code = (code & 0x07) << 18 | (text[at + 1] & 0x3F) << 12 | (text[at + 2] & 0x3F) << 6
            code |= text[at + 3] & 0x3F
            at += 4
        kind = int(classes[code])

        if start >= 0:
            if end < here:
                joins = kind == DIGIT or (kind == LETTER and gap == JOINER)
            elif kind >= SPACE:
                joins = False
            elif kind <= SINGLE and tagged:
                joins = last != TAG or kind != DIGIT
            elif kind <= DIGIT:
                joins = last <= DIGIT
            elif kind == MARK:
                end = at
                continue
            elif (kind == JOINER and last <= DIGIT) or (last == DIGIT and COMMA <= kind <= POINT):
                gap = kind
                continue
            else:
                joins = kind == last and (kind == RUN or (kind == EMOJI and before == 0x200D))
            if not joins:
                if last <= EMOJI or punctuation:
                    spans[2 * tokens], spans[2 * tokens + 1] = start, end
                    tokens += 1
                if last <= DIGIT and not tagged:
                    word_end = end
                if sentences:
                    stopped = POINT <= last <= STOP or (stopped and last > SINGLE)
                    if last == WIDE_STOP:
                        breaks[ended] = tokens
                        ended += 1
                start = -1
                if end < here:  # the character that was held back stands alone after all
                    at = end
                    continue

        if kind >= SPACE:
            line_ends = lines and kind == LINE_END and not (code == 0x0D and text[at] == 0x0A)
            if line_ends or stopped or kind == RECORD_END:
                breaks[ended] = tokens
                ended += 1
                stopped = False
            if code == 0x1B and text[at] == 0x5B:  # a terminal's colour code: ESC [ digits m
                at += 1
                while 0x30 <= text[at] <= 0x3B:
                    at += 1
                if 0x40 <= text[at] <= 0x7E:
                    at += 1
        elif kind != MARK:
            if start < 0:
                start = here
                tagged = kind == TAG and here != word_end
            if kind == LETTER:
                while text[at] < 0x80 and classes[text[at]] == LETTER:
                    at += 1
            end, last = at, kind
    return tokens, ended


def normalize(token: str, keep_case: bool) -> str:
    """The key for a token of raw text."""
    token = token if keep_case else token.lower()
    return token if token.isascii() else unicodedata.normalize("NFC", token.translate(_PLAIN))


def tokenize(text: str, stored: Mapping[str, Any]) -> list[str]:
    """The tokens of `text`, as a corpus read with the `stored` text settings has them before phrases."""
    data = text.encode(errors="replace") + PADDING
    pretokenized = bool(stored.get("pretokenized"))
    classes = character_classes(pretokenized, text.isascii())
    spans, breaks = [0] * (2 * len(data)), [0] * len(data)
    count, _ = scan(data, classes, bool(stored.get("keep_punctuation")), False, False, spans, breaks)
    tokens = [data[spans[2 * i] : spans[2 * i + 1]].decode() for i in range(count)]
    return tokens if pretokenized else [normalize(token, bool(stored.get("keep_case"))) for token in tokens]


def normalize_key(text: str, stored: Mapping[str, Any]) -> str:
    """The key that `text` has in a corpus read with the `stored` settings: "New York" gives "new_york"."""
    return PHRASE_JOINER.join(tokenize(text, stored)) or text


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
