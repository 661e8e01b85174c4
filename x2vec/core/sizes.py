"""Amounts of memory as people type and read them."""

import re

_POWERS = {"k": 1, "m": 2, "g": 3, "t": 4}
_SIZE = re.compile(r"(\d+(?:\.\d+)?) *([kmgt])(i?)b?")
_LEAST = 1_000_000


def size_in_bytes(size: str) -> int:
    """The bytes in "500MB", "2G" or "1.5GiB". The `ValueError` is worded for a settings validator."""
    if not (match := _SIZE.fullmatch(size.strip().lower())):
        raise ValueError("it should be a number and a unit, such as 500MB or 4GB")
    if (count := int(float(match[1]) * (1024 if match[3] else 1000) ** _POWERS[match[2]])) < _LEAST:
        raise ValueError("it should be at least 1MB")
    return count


def size_text(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
