"""How long jobs report progress and notices without knowing who listens."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import NamedTuple

from x2vec.core import notebook
from x2vec.core.errors import whole_characters
from x2vec.core.tasks import Task
from x2vec.core.terminal import Terminal
from x2vec.core.text import in_notebook

Show = Callable[[Task], AbstractContextManager[object]]


class Reporter(NamedTuple):
    show: Show  # is entered for as long as a task runs
    tell: Callable[[str], None]  # is given each notice


DEFAULT = Reporter(
    lambda task: notebook.show(task) if in_notebook() else nullcontext(),
    lambda text: logging.getLogger("x2vec").warning("%s", text),
)
_reporter = ContextVar("reporter", default=DEFAULT)


@contextmanager
def task(title: str, total: float | None = None, unit: str = "") -> Iterator[Task]:
    """Open a stage of `total` units, or of unknown length."""
    stage = Task(title, total, unit)
    with _reporter.get().show(stage):
        yield stage


def notice(text: str) -> None:
    """Tell the user of an adjustment or a finding, in one sentence."""
    _reporter.get().tell(whole_characters(text))


@contextmanager
def reporting(show: Show | None = None, tell: Callable[[str], None] | None = None) -> Iterator[None]:
    """Send the enclosed work's tasks, its notices or both elsewhere."""
    outer = _reporter.get()
    token = _reporter.set(Reporter(show or outer.show, tell or outer.tell))
    try:
        yield
    finally:
        _reporter.reset(token)


def silent(on_advance: Callable[[], None] = lambda: None) -> AbstractContextManager[None]:
    """Hide the enclosed work's progress and notices. `on_advance` may end that work by raising."""

    def show(stage: Task) -> AbstractContextManager[None]:
        stage.on_advance = on_advance
        return nullcontext()

    return reporting(show, lambda text: None)


@contextmanager
def recorded_notices() -> Iterator[list[str]]:
    """Collect the notices of the enclosed work, which are still reported."""
    record: list[str] = []
    outer = _reporter.get()

    def tell(text: str) -> None:
        record.append(text)
        outer.tell(text)

    with reporting(tell=tell):
        yield record


@contextmanager
def show_progress(bars: bool = True) -> Iterator[None]:
    """Show progress bars and notices on standard error for the enclosed calls, as the CLI does."""
    terminal = Terminal(bars)
    show = notebook.show if bars and in_notebook() else terminal.show
    with reporting(show, terminal.tell), terminal.display:  # an error can leave a generator's stage open
        yield
