"""The errors that x2vec raises. Each message says what was wrong, where, and what to do."""

import difflib
import json
from collections.abc import Iterable, Sequence


class X2VecError(Exception):
    """Base of every error that is the user's to fix. The CLI prints it as one line."""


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

    def __str__(self) -> str:
        return str(self.args[0])


def quoted(text: object, limit: int = 80) -> str:
    """User's text for a message: in double quotes, on one line, and cut when long."""
    text = str(text)
    return json.dumps(text if len(text) <= limit else text[:limit] + "...", ensure_ascii=False)


def listed(names: Iterable[object], limit: int = 20) -> str:
    """Names for a message, with the tail of a long list counted instead of shown."""
    shown = [quoted(name)[1:-1] for name in names]
    more = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more


def closest(word: str, candidates: Iterable[str]) -> list[str]:
    """Up to three candidates that are spelt like `word`, best first."""
    return difflib.get_close_matches(word, list(candidates), n=3, cutoff=0.7)


def did_you_mean(suggestions: Sequence[str]) -> str:
    """A sentence to append to a message, or nothing."""
    return f" Did you mean {' or '.join(map(quoted, suggestions))}?" if suggestions else ""
