"""Progress in a notebook, as one output that is redrawn in place. It needs no widgets."""

import html
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context

from x2vec.core.progress import Task
from x2vec.core.tabular import html_output
from x2vec.core.terminal import QUIET_SECONDS, Stage, TerminalReporter
from x2vec.core.text import printable

_REDRAW_SECONDS = 0.25


class _Bar(Stage):
    def note(self, text: str) -> None:
        self.text = text


def _line(stage: Stage) -> str:
    amount = f' value="{stage.done:.0f}" max="{stage.total:.0f}"' if stage.total else ""
    text = html.escape(f"{printable(stage.title)}: {stage.status()}")
    return f"<div><progress{amount}></progress> {text}</div>"


class NotebookReporter(TerminalReporter):
    """A bar for each open stage, once the outermost has taken a while. Nothing is left when it ends."""

    @contextmanager
    def task(self, title: str, total: float | None, unit: str) -> Iterator[Task]:
        stage, ended = _Bar(title, total, unit), threading.Event()
        # A kernel knows by the context which cell an output belongs to.
        drawing = threading.Thread(target=copy_context().run, args=(self._draw, ended), daemon=True)
        self._stages.append(stage)
        if outermost := len(self._stages) == 1:
            drawing.start()
        try:
            yield stage
        finally:
            self._stages.remove(stage)
            if outermost:
                ended.set()
                drawing.join()

    def _draw(self, ended: threading.Event) -> None:
        if ended.wait(QUIET_SECONDS):
            return
        from IPython.display import display

        def bars() -> dict[str, str]:
            return {"text/html": html_output("".join(map(_line, list(self._stages))))}

        output = display(bars(), raw=True, display_id=True)
        while not ended.wait(_REDRAW_SECONDS):
            output.update(bars(), raw=True)
        output.update({"text/html": ""}, raw=True)


DEFAULT = NotebookReporter()  # draws the bars of calls outside `show_progress`
