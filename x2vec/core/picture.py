"""Pictures that go to a notebook where no file is named."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Picture:
    png: bytes = field(repr=False)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.png, {"width": 760}


def or_shown(plot: Callable[..., Path]) -> Callable[..., Path | Picture]:
    """Let a method that draws to `path` be called without one, to return the picture itself."""

    @wraps(plot)
    def draw(
        self: Any, path: str | os.PathLike[str] | None = None, *more: Any, **look: Any
    ) -> Path | Picture:
        if path is not None:
            return plot(self, path, *more, **look)
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            return Picture(plot(self, Path(folder, "picture.png"), *more, **look).read_bytes())

    return draw
