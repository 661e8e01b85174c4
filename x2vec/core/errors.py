"""The errors that x2vec raises. Each message says what was wrong, where, and what to do."""

import difflib
import json
import re
from collections.abc import Iterable, Sequence

_FLAG = r"(?<![^\s(])(?:--(?P<negated>no-)?(?P<long>[a-z]+(?:-[a-z]+)*)|-(?P<short>[kpq]))(?![\w-])"
# Users' text is in double quotes, and whole commands are in backticks. Neither is an option.
_TEXT_OR_FLAG = rf'"(?:[^"\\]|\\.)*"|`[^`]*`|{_FLAG}'


def _as_keyword(found: re.Match[str]) -> str:
    name = found["long"] or found["short"]
    if name is None:
        return found[0]
    return f"`{name.replace('-', '_')}{'=False' if found['negated'] else ''}`"


def with_keywords(text: str) -> str:
    """`text` with each flag spelt as Python and JSON do: --min-count as `min_count`."""
    return re.sub(_TEXT_OR_FLAG, _as_keyword, text)


class X2VecError(Exception):
    """Base of every error that is the user's to fix.

    Its `message` names options as flags, for the command line. `str` gives them their Python names.
    """

    def __init__(self, message: str = "") -> None:
        super().__init__(message)
        self.message = message

    def __str__(self) -> str:
        return with_keywords(self.message)


class UsageError(X2VecError, ValueError):
    """An option or argument is wrong, whatever the data."""


class DataError(X2VecError, ValueError):
    """The input cannot be read, or cannot give what was asked of it."""


class StoreError(X2VecError):
    """The store cannot be opened or written."""


class DamagedError(StoreError):
    """A file of the store is missing, or is not as it was written."""


class ClusterError(X2VecError):
    """The Dask cluster cannot be reached, or cannot do the work."""


class NotFoundError(X2VecError, KeyError):
    """A space, version or key does not exist."""

    def __init__(self, message: str, suggestions: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.suggestions = list(suggestions)


def quoted(text: object, limit: int = 80) -> str:
    """User's text for a message: in double quotes, on one line, and cut when long."""
    text = str(text)
    return whole_characters(
        json.dumps(text if len(text) <= limit else text[:limit] + "...", ensure_ascii=False)
    )


def whole_characters(text: str) -> str:
    """Half a surrogate pair, as an undecodable file name leaves, becomes an escape that can be encoded."""
    return text.encode(errors="backslashreplace").decode()


def listed(names: Iterable[object], limit: int = 20) -> str:
    """Names for a message, with the tail of a long list counted instead of shown."""
    shown = [text if re.search(_FLAG, text[1:-1]) else text[1:-1] for text in map(quoted, names)]
    more = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more


def closest(word: str, candidates: Iterable[str]) -> list[str]:
    """Up to three candidates that are spelt like `word`, best first."""
    return difflib.get_close_matches(word, list(candidates), n=3, cutoff=0.7)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def did_you_mean(suggestions: Sequence[str]) -> str:
    """A sentence to append to a message, or nothing."""
    return f" Did you mean {' or '.join(map(quoted, suggestions))}?" if suggestions else ""
