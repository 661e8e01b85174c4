"""Values as text for people, in a terminal, a notebook or a picture."""

import re
import sys
from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

# Control characters, and those that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def in_notebook() -> bool:
    return type(sys.stderr).__module__.startswith("ipykernel")


def printable(text: str) -> str:
    """Users' text in which an escape code or a line break is shown, not obeyed."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def cell(value: Any) -> str:
    """Any value on one line, with its numbers rounded."""
    if isinstance(value, float):
        return f"{value:.4f}" if 1e-3 <= abs(value) < 1e7 or value == 0 else f"{value:.4g}"
    if isinstance(value, Mapping):
        return ", ".join(f"{printable(str(name))} {cell(each)}" for name, each in value.items())
    if isinstance(value, list | tuple):
        return ("; " if value and isinstance(value[0], Mapping) else ", ").join(map(cell, value))
    return "" if value is None else printable(str(value))


def column_names(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def filled_columns(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    return [name for name in column_names(rows) if any(row.get(name) is not None for row in rows)]


def is_numeric(rows: Sequence[Mapping[str, Any]], name: str) -> bool:
    return all(isinstance(row.get(name), Number | None) for row in rows)
