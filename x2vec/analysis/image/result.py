"""One image, outside any store: its SVD of low rank, and its regions."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from x2vec.analysis.image import pixels as analysis
from x2vec.analysis.image.settings import RankSettings, SegmentSettings
from x2vec.analysis.plots import images as plots
from x2vec.core import progress
from x2vec.core.errors import UsageError, quoted
from x2vec.core.picture import Picture, drawn
from x2vec.core.types import Given, PathLike, Source
from x2vec.data.images.pixels import levels_of, write_image
from x2vec.data.images.read import read_image


def checked_png(path: PathLike) -> Path:
    path = Path(path)
    if path.suffix.lower() != ".png" or path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"{quoted(path)} should name a .png file in a folder that exists.")
    return path


@dataclass(frozen=True, eq=False, repr=False)
class _Result:
    original: np.ndarray  # (height, width, 1 or 3)
    image: np.ndarray  # what was made of it, as float32
    _levels: tuple[float, float]

    def save(self, path: PathLike) -> Path:
        """Write `image` as a PNG."""
        path = checked_png(path)
        write_image(path, self.image, *self._levels)
        return path


@dataclass(frozen=True, eq=False, repr=False)
class LowRank(_Result):
    singular_values: np.ndarray  # (channels, rank)

    @property
    def residual(self) -> np.ndarray:
        return self.original - self.image

    def summary(self) -> dict[str, Any]:
        """`error` is the residual's root mean square, and `relative_error` its norm over the image's."""
        (height, width, _), rank = self.image.shape, self.singular_values.shape[1]
        lost, whole = (
            float(np.square(each, dtype=np.float32).mean(dtype=float))
            for each in (self.residual, self.original)
        )
        return {
            "size": f"{width}x{height}",
            "rank": rank,
            "error": lost**0.5,
            "relative_error": (lost / whole) ** 0.5 if whole else 0.0,
            "compression": height * width / (rank * (height + width + 1)),
        }

    def __repr__(self) -> str:
        return "<LowRank of {size}: rank {rank}, error {error:.4g}, compression {compression:.3g}>".format(
            **self.summary()
        )

    def plot(self, path: PathLike | None = None) -> Path | Picture:
        """Draw the image, its approximation and the residual."""
        facts = self.summary()
        title = "SVD of rank {rank:,}: error {error:.3g}, compression {compression:,.1f}".format(**facts)
        images = self.original, self.image
        return drawn(path, lambda to: plots.draw_low_rank(to, *images, facts["rank"], self._levels, title))


@dataclass(frozen=True, eq=False, repr=False)
class Segments(_Result):
    """In `image`, each region has its mean colour."""

    labels: np.ndarray  # (height, width) int32, from 0 by falling size
    colours: np.ndarray  # (regions, channels)

    def rows(self) -> list[dict[str, Any]]:
        sizes, (low, high) = np.bincount(self.labels.ravel()).tolist(), self._levels
        colours = (
            np.broadcast_to((self.colours - low) * (255 / (high - low)), (len(sizes), 3))
            .round()
            .astype(np.uint8)
        )
        return [
            {
                "region": region,
                "pixels": size,
                "share": size / self.labels.size,
                "colour": "#" + colour.tobytes().hex(),
            }
            for region, (size, colour) in enumerate(zip(sizes, colours, strict=True))
        ]

    def __repr__(self) -> str:
        return f"<Segments of {self.labels.shape[1]}x{self.labels.shape[0]}: {len(self.colours)} regions>"

    def plot(self, path: PathLike | None = None) -> Path | Picture:
        """Draw the image and its regions."""
        title = f"{len(self.colours):,} regions, by spectral clustering"
        images = self.original, self.labels, self.image
        return drawn(path, lambda to: plots.draw_segments(to, *images, self._levels, title))


def image_svd(image: Source, rank: int | None = None) -> LowRank:
    """The nearest image of that rank (20) in each channel, to a path, an array or a Pillow image."""
    settings = RankSettings.parse({"rank": rank})
    pixels, white = read_image(image)
    most = min(pixels.shape[:2])
    if rank is not None and settings.rank > most:
        progress.notice(f"The image's rank is at most {most:,}, so that is used and not {settings.rank:,}.")
    rebuilt, values = analysis.low_rank(pixels, min(settings.rank, most))
    return LowRank(pixels, rebuilt, levels_of(pixels, white), values)


def segment(image: Source, options: Given) -> Segments:
    settings = SegmentSettings.parse(options)
    pixels, white = read_image(image)
    labels = analysis.segments(pixels, settings)
    sums = [np.bincount(labels.ravel(), pixels[..., channel].ravel()) for channel in range(pixels.shape[2])]
    colours = (np.column_stack(sums) / np.bincount(labels.ravel())[:, None]).astype(np.float32)
    return Segments(pixels, colours[labels], levels_of(pixels, white), labels, colours)
