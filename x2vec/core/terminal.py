"""Progress and notices on standard error."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from x2vec.core.lazy import load
from x2vec.core.progress import Reporter, Task, reporting
from x2vec.core.text import in_notebook, printable

QUIET_SECONDS = 1.0


def _short(number: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= size:
            return f"{number / size:.1f}{suffix}"
    return f"{number:.0f}"


class Stage(Task):
    """A task that keeps count, for display."""

    def __init__(self, title: str, total: float | None, unit: str) -> None:
        self.title, self.total, self.unit = title, total, unit
        self.done, self.text = 0.0, ""
        self.started = self._printed = time.monotonic()
        self._lock = threading.Lock()

    def advance(self, amount: float = 1) -> None:
        with self._lock:
            self.done += amount

    def note(self, text: str) -> None:
        self.text = text
        if time.monotonic() - self._printed >= QUIET_SECONDS / 2:
            self._printed = time.monotonic()
            print(f"{self.title}: {self.status()}", file=sys.stderr)

    def status(self) -> str:
        seconds = max(time.monotonic() - self.started, 1e-9)
        facts = [self.text, f"{_short(self.done / seconds)} {self.unit}/s" if self.done > 100 else ""]
        if self.total and 0 < self.done < self.total:
            facts.append(f"{seconds * (self.total - self.done) / self.done:.0f} s left")
        else:
            facts.append(f"{seconds:.1f} s")
        return printable(", ".join(filter(None, facts)))

    def __rich__(self) -> Any:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        line = Table.grid(padding=(0, 1))
        line.add_row(
            Text(printable(self.title)), ProgressBar(self.total, self.done, width=24), Text(self.status())
        )
        return line


class TerminalReporter(Reporter):
    """Bars on a terminal; in a log, a line for each milestone and for each stage that took a while."""

    def __init__(self, bars: bool = True) -> None:
        self._bars = bars
        self.display = ExitStack()
        self._stages: list[Stage] = []

    @contextmanager
    def task(self, title: str, total: float | None, unit: str) -> Iterator[Task]:
        stage = Stage(title, total, unit)
        self._stages.append(stage)
        try:
            if self._bars and len(self._stages) == 1 and sys.stderr.isatty():
                from rich.console import Console, Group
                from rich.live import Live

                shown = {"get_renderable": lambda: Group(*self._stages), "console": Console(stderr=True)}
                live = Live(transient=True, redirect_stdout=False, **shown)  # type: ignore[arg-type]
                with self.display:
                    self.display.enter_context(live)
                    yield stage
            else:
                yield stage
        finally:
            self._stages.remove(stage)
        if time.monotonic() - stage._printed >= QUIET_SECONDS:
            print(f"{printable(title)}: {stage.status()}", file=sys.stderr)

    def notice(self, text: str) -> None:
        print(printable(text), file=sys.stderr)


@contextmanager
def show_progress(bars: bool = True) -> Iterator[None]:
    """Show progress bars and notices on standard error for the enclosed calls, as the CLI does."""
    reporter = (load("core.notebook:NotebookReporter") if bars and in_notebook() else TerminalReporter)(bars)
    with reporting(reporter), reporter.display:  # an error can leave a generator's stage open
        yield
