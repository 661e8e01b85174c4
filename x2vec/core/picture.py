"""Pictures that go to a notebook where no file is named."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from x2vec.core.types import PathLike


@dataclass(frozen=True)
class Picture:
    png: bytes = field(repr=False)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.png, {"width": 760}


def drawn(path: PathLike | None, draw: Callable[[PathLike], Path]) -> Path | Picture:
    """`draw(path)`; or without a path, the picture itself."""
    if path is not None:
        return draw(path)
    with tempfile.TemporaryDirectory() as folder:
        return Picture(draw(Path(folder, "picture.png")).read_bytes())
