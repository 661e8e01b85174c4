"""Where tokens begin and end. Queries run `scan` as Python, and the corpus reader compiles it."""

import unicodedata
from functools import cache
from typing import Any

PADDING = b" " * 8  # closes the last token, and lets kernels load a whole word anywhere in the text

# In this order: the scanner compares with <=.
LETTER = 0
DIGIT = 1
RUN = 2  # joins its own kind only: katakana, and the pairs that spell flags
UNSPACED = 3  # joins its own kind into a run of words, in scripts that are written without spaces
SINGLE = 4  # such a script's character as a token by itself
EMOJI = 5
MARK = 6  # belongs to the character before it
JOINER = 7  # inside a word when letters or digits are on both sides
COMMA = 8  # inside a number
POINT = 9  # inside a number, or ends a sentence
STOP = 10  # ends a sentence when a space follows
WIDE_STOP = 11  # ends a sentence at once
TAG = 12  # begins a hashtag or a mention
PUNCTUATION = 13
SPACE = 14
RECORD_END = 15  # NUL, which readers put after each line or row

_BY_CATEGORY = {
    **dict.fromkeys(["Lu", "Ll", "Lt", "Lm", "Lo", "Nl", "No", "Cn"], LETTER),
    **dict.fromkeys(["Mn", "Mc", "Me", "Cf"], MARK),
    **dict.fromkeys(["Pc", "Pd", "Ps", "Pe", "Pi", "Pf", "Po", "Sm", "Sc", "Sk", "So"], PUNCTUATION),
    **dict.fromkeys(["Zs", "Zl", "Zp", "Cc", "Cs", "Co"], SPACE),
    "Nd": DIGIT,
}

# First and last code point, and what characters of one class are instead within them.
_RANGES = [
    (0x0E00, 0x0EFF, LETTER, SINGLE),  # Thai, Lao
    (0x1000, 0x109F, LETTER, SINGLE),  # Myanmar
    (0x1780, 0x17FF, LETTER, SINGLE),  # Khmer
    (0x3005, 0x309F, LETTER, SINGLE),  # hiragana
    (0x3400, 0x9FFF, LETTER, SINGLE),  # Han
    (0xF900, 0xFAFF, LETTER, SINGLE),
    (0x20000, 0x3FFFF, LETTER, SINGLE),
    (0x30A0, 0x30FF, LETTER, RUN),  # katakana
    (0xFF66, 0xFF9F, LETTER, RUN),
    (0x1F1E6, 0x1F1FF, PUNCTUATION, RUN),  # flags
    (0x1F3FB, 0x1F3FF, PUNCTUATION, MARK),  # skin tones
    (0xE0000, 0xE01EF, LETTER, MARK),  # tags and variation selectors
    (0x2600, 0x2767, PUNCTUATION, EMOJI),
    (0x2B50, 0x2B55, PUNCTUATION, EMOJI),
    (0x1F300, 0x1FAFF, PUNCTUATION, EMOJI),
    (0x1F300, 0x1FAFF, LETTER, EMOJI),  # those newer than this Python's Unicode tables
]

_CHARACTERS = {
    JOINER: "'’_",
    COMMA: ",",
    POINT: ".",
    STOP: "!?…؟۔։።",
    WIDE_STOP: "。！？।॥",
    TAG: "#@",
    SPACE: "\u200b\ufeff",
}

_CODE_POINTS = 0x110000
_LOOKED_UP = 0x20000  # the planes above hold only what _RANGES covers


@cache
def character_classes(separators: str, runs: bool, ascii_only: bool = False) -> bytes:
    """The class of each code point. If there are `separators`, all else is a letter.

    `runs` makes scripts without spaces UNSPACED. The table for ASCII alone saves a query 10 ms.
    """
    size = 128 if ascii_only else _CODE_POINTS
    classes = bytearray([LETTER]) * size
    if not separators:
        categories = map(unicodedata.category, map(chr, range(min(size, _LOOKED_UP))))
        classes[:_LOOKED_UP] = bytes(map(_BY_CATEGORY.__getitem__, categories))
        for first, last, old, new in _RANGES:
            kind = UNSPACED if runs and old == LETTER and new in (SINGLE, RUN) else new
            classes[first : last + 1] = classes[first : last + 1].replace(bytes([old]), bytes([kind]))
    for kind, members in ({SPACE: separators} if separators else _CHARACTERS).items():
        for code in map(ord, members):
            if code < size:
                classes[code] = kind
    classes[0] = RECORD_END
    return bytes(classes)


def scan(
    text: Any, classes: Any, options: tuple[bool, bool, bool], spans: Any, kinds: Any, breaks: Any
) -> tuple[int, int]:
    """Find the tokens in valid UTF-8 `text` that ends with PADDING; return the numbers of tokens and breaks.

    Token i is `text[spans[2 * i] : spans[2 * i + 1]]`, of the class `kinds[i]`. Where a sequence ends,
    `breaks` gets the number of tokens so far. Each needs room for a token in every byte.
    """
    punctuation, sentences, signs = options  # the signs are those of names such as C++, C#, A+ and .NET
    at = tokens = ended = 0
    start = end = -1  # the open token, if start >= 0
    last = gap = SPACE  # the class of its last character, and of one after it that may yet be joined
    code = 0
    word_end = -1  # where the last word ended, unless it was a tag
    tagged = stopped = False
    while at < len(text):
        here, before = at, code
        code, at = int(text[at]), at + 1
        if code >= 0x80:  # a leading byte, then six bits from each that continues it
            code &= 0x1F if code < 0xE0 else 0x0F if code < 0xF0 else 0x07
            while text[at] & 0xC0 == 0x80:
                code, at = code << 6 | text[at] & 0x3F, at + 1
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
            elif signs and last == LETTER and (code == 0x2B or (code == 0x23 and here == start + 1)):
                doubled = code == 0x2B and text[at] == 0x2B
                after = text[at + doubled]
                if code == 0x2B and not doubled:  # A+, but not a+b or x+1
                    joins = after < 0x80 and classes[after] > DIGIT
                else:  # C++ and C#, also before a version or another script
                    joins = after >= 0x80 or classes[after] != LETTER
                if joins:
                    at, kind = at + doubled, SINGLE
            else:
                joins = kind == last and (RUN <= kind <= UNSPACED or (kind == EMOJI and before == 0x200D))
            if not joins:
                if last <= EMOJI or punctuation:
                    spans[2 * tokens], spans[2 * tokens + 1] = start, end
                    kinds[tokens] = LETTER if tagged and last <= SINGLE else last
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
            if stopped or kind == RECORD_END:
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
                if kind == POINT and signs and before != 0x2E:
                    is_net = text[at] | 32 == 0x6E and text[at + 1] | 32 == 0x65 and text[at + 2] | 32 == 0x74
                    kind = LETTER if is_net and classes[min(text[at + 3], 0x7F)] != LETTER else kind
            if kind == LETTER:
                while text[at] < 0x80 and classes[text[at]] == LETTER:
                    at += 1
                if text[at] == 0x20 and classes[0x20] == SPACE and not sentences:  # the usual end, at once
                    spans[2 * tokens], spans[2 * tokens + 1], kinds[tokens] = start, at, LETTER
                    tokens, start, at, code = tokens + 1, -1, at + 1, 0x20
            end, last = at, kind
    return tokens, ended
