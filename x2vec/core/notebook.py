"""Progress in a notebook, as one output that is redrawn in place. It needs no widgets."""

import html
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context

from x2vec.core.tabular import html_output
from x2vec.core.tasks import Task
from x2vec.core.terminal import QUIET_SECONDS

_REDRAW_SECONDS = 0.25
_open_tasks: list[Task] = []


@contextmanager
def show(task: Task) -> Iterator[None]:
    """A bar for each open task, once the outermost has taken a while. Nothing is left when it ends."""
    ended = threading.Event()
    # A kernel knows by the context which cell an output belongs to.
    drawing = threading.Thread(target=copy_context().run, args=(_draw, ended), daemon=True)
    _open_tasks.append(task)
    if outermost := len(_open_tasks) == 1:
        drawing.start()
    try:
        yield
    finally:
        _open_tasks.remove(task)
        if outermost:
            ended.set()
            drawing.join()


def _bar(task: Task) -> str:
    amount = f' value="{task.done:.0f}" max="{task.total:.0f}"' if task.total else ""
    return f"<div><progress{amount}></progress> {html.escape(str(task))}</div>"


def _draw(ended: threading.Event) -> None:
    if ended.wait(QUIET_SECONDS):
        return
    from IPython.display import display

    def bars() -> dict[str, str]:
        return {"text/html": html_output("".join(map(_bar, list(_open_tasks))))}

    output = display(bars(), raw=True, display_id=True)
    while not ended.wait(_REDRAW_SECONDS):
        output.update(bars(), raw=True)
    output.update({"text/html": ""}, raw=True)
