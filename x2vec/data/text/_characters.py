"""The part that each Unicode character plays in a token."""

import unicodedata
from functools import cache

# In this order: the scanner compares with <=.
LETTER = 0
DIGIT = 1
RUN = 2  # joins its own kind only: katakana, and the pairs that spell flags
SINGLE = 3  # a token by itself, in scripts that are written without spaces
EMOJI = 4
MARK = 5  # belongs to the character before it
JOINER = 6  # inside a word when letters or digits are on both sides
COMMA = 7  # inside a number
POINT = 8  # inside a number, or ends a sentence
STOP = 9  # ends a sentence when a space follows
WIDE_STOP = 10  # ends a sentence at once
TAG = 11  # begins a hashtag or a mention
PUNCTUATION = 12
SPACE = 13
LINE_END = 14
RECORD_END = 15  # NUL, which readers put after each row or file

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
    LINE_END: "\n\r",
    RECORD_END: "\0",
}

_CODE_POINTS = 0x110000
_LOOKED_UP = 0x20000  # the planes above hold only what _RANGES covers


@cache
def character_classes(pretokenized: bool, ascii_only: bool = False) -> bytes:
    """The class of each code point. The table for ASCII alone saves a query 10 ms."""
    size = 128 if ascii_only else _CODE_POINTS
    classes = bytearray([LETTER]) * size
    if pretokenized:
        special = {SPACE: " \t\v\f", LINE_END: "\n\r", RECORD_END: "\0"}
    else:
        special = _CHARACTERS
        categories = map(unicodedata.category, map(chr, range(min(size, _LOOKED_UP))))
        classes[:_LOOKED_UP] = bytes(map(_BY_CATEGORY.__getitem__, categories))
        for first, last, old, new in _RANGES:
            classes[first : last + 1] = classes[first : last + 1].replace(bytes([old]), bytes([new]))
    for kind, members in special.items():
        for code in map(ord, members):
            if code < size:
                classes[code] = kind
    return bytes(classes)
