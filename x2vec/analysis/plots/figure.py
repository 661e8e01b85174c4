"""What every picture shares: its style, and a file that appears whole or not at all."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from x2vec.compute.forking import at_fork
from x2vec.core import progress
from x2vec.core.errors import UsageError, listed, quoted
from x2vec.core.text import printable
from x2vec.data.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")
INK, MUTED, FAINT = "#1f2933", "#66727f", "#c8ced6"
# Neighbours in this order differ most; the first ten carry most pictures.
COLORS = (
    *("#2f6db5", "#f08a24", "#2e9e5b", "#d6383e", "#8a5fc2", "#8c5a44", "#e46fb5", "#b5b520", "#19b3c4"),
    *("#27335e", "#8fbfee", "#f7c56b", "#8fd67a", "#f59a92", "#c7aee8", "#0f6b63", "#8f1d5c", "#6b7313"),
    *("#7fdcc9", "#c9a27e"),
)
# Tried in turn for each character. Only the first comes with matplotlib.
_FONTS = (
    *("DejaVu Sans", "Noto Sans", "Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans Devanagari"),
    *("Noto Sans Thai", "PingFang SC", "Microsoft YaHei", "Arial Unicode MS"),
)
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # "$5 to $10" is a label, not a formula
    "font.size": 10,
    "figure.dpi": 160,
    "figure.titlesize": 13,
    "figure.constrained_layout.w_pad": 0.14,
    "figure.constrained_layout.h_pad": 0.14,
    "axes.titlesize": 13,
    "axes.titlelocation": "left",
    "axes.titlepad": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "x2vec",
    "pdf.fonttype": 42,
    **dict.fromkeys(("text.color", "axes.labelcolor"), INK),
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), MUTED),
}
_LOCK = threading.RLock()  # matplotlib's settings belong to the whole process
at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)


def shown(text: object, limit: int = 32) -> str:
    """User's text for a picture: on one line, and cut when long."""
    text = printable(str(text))
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def checked_path(path: str | os.PathLike[str], *also: str) -> Path:
    """Refuse a picture that could not be written. Call it before the long work that the picture will show."""
    path = Path(path)
    if path.suffix.lower() not in (suffixes := SUFFIXES + also):
        raise UsageError(
            f"A picture's name must end in one of {listed(suffixes)}, and {quoted(path)} does not."
        )
    if path.is_dir():
        raise UsageError(f"{quoted(path)} is a folder. Name a file for the picture.")
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder {quoted(path.parent)} to write {quoted(path.name)} in.")
    return path


@contextmanager
def drawing(path: str | os.PathLike[str], size: tuple[float, float] = (8, 5)) -> Iterator[Figure]:
    """An empty figure of `size` inches in our style, which is saved to `path` if the block succeeds."""
    path = checked_path(path)
    import matplotlib.style
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
    from matplotlib.font_manager import get_font_names
    from matplotlib.rcsetup import cycler

    installed = set(get_font_names())
    style = {"font.family": [f for f in _FONTS if f in installed], "axes.prop_cycle": cycler(color=COLORS)}
    with (
        _LOCK,
        matplotlib.style.context(["default", _STYLE, style]),
        warnings.catch_warnings(record=True) as seen,
    ):
        warnings.filterwarnings("always", "Glyph")
        figure = Figure(size, layout="constrained")
        FigureCanvasAgg(figure)
        yield figure
        with replacing(path) as scratch:
            figure.savefig(scratch)
    if path.suffix.lower() != ".svg" and any(str(warning.message).startswith("Glyph") for warning in seen):
        progress.notice(
            f"No font here has all the characters in {path.name}. An .svg uses the fonts of its viewer."
        )
