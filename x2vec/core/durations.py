"""Lengths of time as people type them."""

import re

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION = re.compile(rf"(\d+(?:\.\d+)?) *({'|'.join(_SECONDS)})")


def seconds(duration: str) -> float:
    """The seconds in "90s", "30m", "2h" or "1d". The `ValueError` is worded for a settings validator."""
    if not (match := _DURATION.fullmatch(duration.strip().lower())):
        raise ValueError("it should be a number and a unit, such as 90s, 30m, 2h or 1d")
    return float(match[1]) * _SECONDS[match[2]]
