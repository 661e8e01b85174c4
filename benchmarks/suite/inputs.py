"""The sizes of the inputs, and the files and stores that are made of them when first asked for."""

import pickle
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from suite import planted

SPACE = "s"
SIZES = ("small", "large")


class Shape(NamedTuple):
    rows: int
    width: int
    dim: int = 2  # of the vectors that are learnt from it
    keys: int = 0  # distinct words or items


# What each input holds, and its small and large shape. The large ones are as large as their peers allow.
INPUTS: dict[str, tuple[str, Shape | None, Shape | None]] = {
    "text": ("{} tokens in lines of {}", Shape(200_000, 8, 300, 40**2), Shape(1_200_000, 1000, 32, 90**2)),
    "documents": ("{} documents of {}", Shape(800, 200, 300, 4000), Shape(20_000, 20, 32, 10_000)),
    "baskets": ("{} baskets of {}", Shape(2000, 30, 300, 1000), Shape(150_000, 4, 32, 8000)),
    "graph": ("{} nodes of degree {}", Shape(400, 20, 300), Shape(3000, 8, 32)),
    "table": ("{} x {}", Shape(1000, 600, 300), Shape(150_000, 48, 32)),
    "wide": ("{} x {}", None, Shape(3000, 2000, 300)),
    "roll": ("{} x {}", Shape(600, 300), Shape(2500, 32)),
    "images": ("{} PNGs of side {}", Shape(400, 64, 300), Shape(8000, 28, 32)),
    "picture": ("{} x {}", Shape(64, 64), Shape(1500, 1500)),
    "series": ("{} readings in windows of {}", Shape(1500, 100, 8), Shape(150_000, 64, 32)),
    "vectors": ("{} x {}", Shape(5000, 32), Shape(30_000, 300)),
    "many": ("{} x {}", Shape(2000, 300), Shape(150_000, 32)),
    "points": ("{} x {}", Shape(1000, 300), Shape(50_000, 32)),
    "some": ("{} x {}", Shape(1000, 300), Shape(10_000, 32)),
    "samples": ("the bundled samples", Shape(3, 1), None),
}
MAKERS: dict[str, Callable[["Data", Path], object]] = {}


class Data:
    """The inputs of one size, kept in a folder."""

    def __init__(self, folder: Path, size: str) -> None:
        self.folder, self.size = folder, size
        self.made = False  # whether this process had to make something, which spoils its timing

    def shape(self, name: str) -> Any:
        return INPUTS[name][1 + SIZES.index(self.size)]

    def describe(self, name: str) -> str:
        shape = self.shape(name)
        sizes = INPUTS[name][0].format(f"{shape.rows:,}", f"{shape.width:,}")
        return sizes + f", dim {shape.dim}" * (shape.dim > 2)

    def __getitem__(self, name: str) -> Path:
        if not (path := self.folder / self.size / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                MAKERS[name](self, Path(scratch, name))
                for file in Path(scratch).iterdir():
                    file.rename(path.with_name(file.name))
            self.made = True
        return path

    def load(self, name: str) -> Any:
        return np.load(self[name]) if name.endswith(".npy") else pickle.loads(self[name].read_bytes())

    def planted(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The rows of an input that is a matrix, and the truth about them."""
        rows, width = self.shape(name)[:2]
        if name in ("vectors", "many"):
            return planted.blobs(rows, width, 200, 32)
        if name == "roll":
            return planted.roll(rows, width)
        return planted.blobs(rows, width**2 if name == "images" else width)

    def side(self) -> int:
        """Of the square of words."""
        return round(self.shape("text").keys ** 0.5)

    def bags(self, name: str, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        shape = self.shape(name)
        return planted.bags(shape.rows // (10 if seed else 1), shape.width, shape.keys, seed)


def keep(name: str, make: Callable[[Data], Any]) -> None:
    """Register an object that a peer would have at hand, such as a fitted model."""
    MAKERS[name] = lambda data, path: path.write_bytes(pickle.dumps(make(data), pickle.HIGHEST_PROTOCOL))


def prepare(name: str, make: Callable[[Data, Any], object]) -> None:
    """Register a store, which `make(data, store)` fills."""
    MAKERS[f"{name}.store"] = lambda data, path: make(data, import_module("x2vec").open(path))


def numbered(count: int, prefix: str = "k") -> list[str]:
    return [f"{prefix}{row}" for row in range(count)]


def _lines(path: Path, rows: np.ndarray) -> None:
    path.write_text("".join(" ".join(row) + "\n" for row in rows.tolist()))


def _csv(path: Path, **columns: Any) -> None:
    import pyarrow as pa
    from pyarrow import csv

    csv.write_csv(pa.table(columns), path)


def _text(data: Data, path: Path, seed: int = 0) -> None:
    shape = data.shape("text")
    _lines(path, planted.text(shape.rows // (5 if seed else 1), data.side(), seed).reshape(-1, shape.width))


def _analogies(data: Data, path: Path) -> None:
    _lines(path, planted.analogies(data.side()))
    path.write_text(": planted\n" + path.read_text())


def _documents(data: Data, path: Path, seed: int = 0) -> None:
    _lines(path, planted.spellings(100).ravel()[data.bags("documents", seed)[0]])


def _baskets(data: Data, path: Path, seed: int = 0) -> None:
    items = data.bags("baskets", seed)[0]
    _csv(path, basket=np.arange(len(items)).repeat(items.shape[1]) + seed * 10**7, item=items.ravel())


def _table(name: str, data: Data, path: Path) -> None:
    columns = data.planted(name)[0].T.astype(float).round(4)
    _csv(path, **dict(zip(numbered(len(columns), "x"), columns, strict=True)))


def _images(data: Data, path: Path) -> None:
    from PIL import Image

    path.mkdir()
    points, side = data.planted("images")[0], data.shape("images").width
    for number, row in enumerate((128 + points * 35 / points.std()).clip(0, 255).astype(np.uint8)):
        Image.fromarray(row.reshape(side, side)).save(path / f"{number:05}.png", compress_level=1)


def _picture(data: Data, path: Path) -> None:
    from PIL import Image

    Image.fromarray(planted.scene(data.shape("picture").rows)[0]).save(path)


MAKERS |= {
    "text.txt": _text,
    "more-text.txt": partial(_text, seed=1),
    "analogies.txt": _analogies,
    "documents.txt": _documents,
    "more-documents.txt": partial(_documents, seed=1),
    "baskets.csv": _baskets,
    "more-baskets.csv": partial(_baskets, seed=1),
    "graph.txt": lambda data, path: _lines(path, planted.edges(*data.shape("graph")[:2]).astype(str)),
    "series.csv": lambda data, path: _csv(path, value=planted.series(data.shape("series").rows)[0].round(4)),
    "images": _images,
    "picture.png": _picture,
    **{f"{name}.csv": partial(_table, name) for name in ("table", "wide", "roll")},
    **{
        f"{name}.npy": lambda data, path, name=name: np.save(path, data.planted(name)[0])
        for name in ("vectors", "many", "points", "some", "roll", "table")
    },
}
