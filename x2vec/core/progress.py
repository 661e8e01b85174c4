"""How long jobs report progress and notices without knowing who listens."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from x2vec.core.lazy import load
from x2vec.core.text import in_notebook


class Task:
    """One stage of a job. `advance` may be called from any thread."""

    def advance(self, amount: float = 1) -> None:
        """Count `amount` more units as done."""

    def note(self, text: str) -> None:
        """Record a milestone, such as an epoch's loss."""


class Reporter:
    """The default listener: progress only in a notebook, and notices go to the `x2vec` logger."""

    def task(self, title: str, total: float | None, unit: str) -> AbstractContextManager[Task]:
        if in_notebook():
            return load("core.notebook:DEFAULT").task(title, total, unit)
        return nullcontext(Task())

    def notice(self, text: str) -> None:
        logging.getLogger("x2vec").warning("%s", text)


_reporter = ContextVar("reporter", default=Reporter())  # noqa: B039 (it holds no state)
_records: ContextVar[tuple[list[str], ...]] = ContextVar("records", default=())


def task(title: str, total: float | None = None, unit: str = "") -> AbstractContextManager[Task]:
    """Open a stage of `total` units, or of unknown length."""
    return _reporter.get().task(title, total, unit)


def notice(text: str) -> None:
    """Tell the user of an adjustment or a finding, in one sentence."""
    for record in _records.get():
        record.append(text)
    _reporter.get().notice(text)


@contextmanager
def reporting(reporter: Reporter, record: bool = True) -> Iterator[None]:
    """Send the progress and notices of the enclosed work to `reporter`; without `record`, only to it."""
    token, records = _reporter.set(reporter), _records.set(_records.get() if record else ())
    try:
        yield
    finally:
        _reporter.reset(token)
        _records.reset(records)


class _Silent(Reporter, Task):
    def __init__(self, check: Callable[[], None]) -> None:
        self._check = check

    def task(self, title: str, total: float | None, unit: str) -> AbstractContextManager[Task]:
        return nullcontext(self)

    def notice(self, text: str) -> None:
        pass

    def advance(self, amount: float = 1) -> None:
        self._check()


def silent(check: Callable[[], None] = lambda: None) -> AbstractContextManager[None]:
    """Hide the enclosed work's progress and notices. `check` runs at each advance, and may end it."""
    return reporting(_Silent(check), record=False)


@contextmanager
def recorded_notices() -> Iterator[list[str]]:
    """Collect the notices of the enclosed work, which are still reported."""
    record: list[str] = []
    token = _records.set((*_records.get(), record))
    try:
        yield record
    finally:
        _records.reset(token)
