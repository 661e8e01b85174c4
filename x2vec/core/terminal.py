"""Progress and notices on standard error."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from x2vec.core.tasks import Task
from x2vec.core.text import printable

if TYPE_CHECKING:
    from rich.live import Live
    from rich.table import Table

QUIET_SECONDS = 1.0


def _live_bars(tasks: list[Task]) -> Live:
    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def bar(task: Task) -> Table:
        line = Table.grid(padding=(0, 1))
        line.add_row(
            Text(printable(task.title)), ProgressBar(task.total, task.done, width=24), Text(task.status())
        )
        return line

    return Live(
        get_renderable=lambda: Group(*map(bar, list(tasks))),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )


class Terminal:
    """Bars on a terminal; in a log, a line for each milestone and for each stage that took a while."""

    def __init__(self, bars: bool) -> None:
        self._bars = bars
        self._tasks: list[Task] = []
        self.display = ExitStack()

    @contextmanager
    def show(self, task: Task) -> Iterator[None]:
        printed = task.started

        def print_after(seconds: float) -> None:
            nonlocal printed
            if time.monotonic() - printed >= seconds:
                printed = time.monotonic()
                print(task, file=sys.stderr)

        task.on_note = lambda: print_after(QUIET_SECONDS / 2)
        self._tasks.append(task)
        draws = self._bars and len(self._tasks) == 1 and sys.stderr.isatty()
        try:
            if draws:
                self.display.enter_context(_live_bars(self._tasks))
            yield
        finally:
            if draws:
                self.display.close()
            self._tasks.remove(task)
        print_after(QUIET_SECONDS)

    def tell(self, text: str) -> None:
        print(printable(text), file=sys.stderr)
