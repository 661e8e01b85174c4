"""A stage of a long job."""

import threading
import time
from collections.abc import Callable

from x2vec.core.text import printable


def _short(number: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= size:
            return f"{number / size:.1f}{suffix}"
    return f"{number:.0f}"


class Task:
    """It may be advanced from any thread. Whoever shows it may set `on_advance` and `on_note`."""

    def __init__(self, title: str = "", total: float | None = None, unit: str = "") -> None:
        self.title, self.total, self.unit = title, total, unit
        self.done, self.text = 0.0, ""
        self.started = time.monotonic()
        self.on_advance: Callable[[], None] = lambda: None
        self.on_note: Callable[[], None] = lambda: None
        self._lock = threading.Lock()

    def advance(self, amount: float = 1) -> None:
        """Count `amount` more units as done."""
        with self._lock:
            self.done += amount
        self.on_advance()

    def note(self, text: str) -> None:
        """Record a milestone, such as an epoch's loss."""
        self.text = text
        self.on_note()

    def status(self) -> str:
        seconds = max(time.monotonic() - self.started, 1e-9)
        facts = [self.text, f"{_short(self.done / seconds)} {self.unit}/s" if self.done > 100 else ""]
        if self.total and 0 < self.done < self.total:
            facts.append(f"{seconds * (self.total - self.done) / self.done:.0f} s left")
        else:
            facts.append(f"{seconds:.1f} s")
        return printable(", ".join(filter(None, facts)))

    def __str__(self) -> str:
        return f"{printable(self.title)}: {self.status()}"
