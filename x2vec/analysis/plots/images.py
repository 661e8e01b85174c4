"""Pictures of images: components, reconstructions and regions. Images are (height, width, 1 or 3)."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from x2vec.analysis.plots.figure import COLORS, drawing, shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Target = str | os.PathLike[str]
Levels = Sequence[float]  # the values that are drawn black and white

_ACROSS = 8


def _size(image: np.ndarray, rows: int, columns: int, inches: float) -> tuple[float, float]:
    """For panels of about `inches` on their longer side, with room for their titles."""
    aspect = min(max(image.shape[0] / image.shape[1], 0.25), 2)
    width = inches / max(aspect, 1) ** 0.5
    return max(columns * width + 0.3, 5.5), rows * (width * aspect + 0.25) + 0.6


def _panels(figure: Figure, rows: int, columns: int, title: str) -> Any:
    figure.suptitle(shown(title, 100), x=0.01, ha="left")
    panels = figure.subplots(rows, columns, squeeze=False)
    for panel in panels.flat:
        panel.set(xticks=[], yticks=[], frame_on=False)
    return panels


def _show(panel: Axes, image: np.ndarray, levels: Levels, title: str = "") -> None:
    scaled = ((image.astype(np.float32) - levels[0]) / ((levels[1] - levels[0]) or 1)).clip(0, 1)
    panel.imshow(scaled[..., 0] if image.shape[2] == 1 else scaled, "gray", vmin=0, vmax=1)
    panel.set_title(title, fontsize=8, loc="center", pad=3)


def _around_zero(values: np.ndarray) -> Levels:
    reach = float(np.quantile(np.abs(values), 0.999)) or float(np.abs(values).max()) or 1
    return -reach, reach


def _tail(key: str, limit: int = 18) -> str:
    """The end of a path tells more than its start."""
    return shown(key if len(key) <= limit else "…" + key[1 - limit :])


def draw_components(
    path: Target, mean: np.ndarray, components: np.ndarray, shares: Sequence[float], levels: Levels, name: str
) -> Path:
    """Each component on its own scale, with zero as mid-grey."""
    rows = math.ceil((len(components) + 1) / _ACROSS)
    columns = math.ceil((len(components) + 1) / rows)
    with drawing(path, _size(mean, rows, columns, 1.35)) as figure:
        panels = _panels(
            figure, rows, columns, f"{name}: the mean, and components with their share of variance"
        ).flat
        _show(panels[0], mean, levels, "mean")
        for number, (component, share) in enumerate(zip(components, shares, strict=True), 1):
            _show(panels[number], component, _around_zero(component), f"{number}: {share:.1%}")
    return Path(path)


def draw_rebuilt(
    path: Target,
    keys: Sequence[str],
    originals: np.ndarray | None,
    rebuilt: np.ndarray,
    errors: np.ndarray,
    levels: Levels,
    title: str,
) -> Path:
    """A column for each image. The residual has the contrast of the images, with zero as mid-grey."""
    rows, half = {"rebuilt": (rebuilt, levels)}, (levels[1] - levels[0]) / 2
    if originals is not None:
        rows = {"original": (originals, levels), **rows, "residual": (originals - rebuilt, (-half, half))}
    with drawing(path, _size(rebuilt[0], len(rows), len(keys), 1.35)) as figure:
        panels = _panels(figure, len(rows), len(keys), title)
        for row, (name, (images, scale)) in enumerate(rows.items()):
            panels[row, 0].set_ylabel(name)
            for panel, image, key in zip(panels[row], images, keys, strict=True):
                _show(panel, image, scale, "" if row else _tail(key))
        for panel, error in zip(panels[-1], errors, strict=True):
            panel.set_xlabel("" if np.isnan(error) else f"error {error:.3g}", fontsize=8)
    return Path(path)


def draw_low_rank(
    path: Target, image: np.ndarray, rebuilt: np.ndarray, rank: int, levels: Levels, title: str
) -> Path:
    half = (levels[1] - levels[0]) / 2
    with drawing(path, _size(image, 1, 3, 3.8)) as figure:
        panels = _panels(figure, 1, 3, title)[0]
        _show(panels[0], image, levels, "original")
        _show(panels[1], rebuilt, levels, f"rank {rank:,}")
        _show(panels[2], image - rebuilt, (-half, half), "residual")
    return Path(path)


def draw_segments(
    path: Target, image: np.ndarray, labels: np.ndarray, painted: np.ndarray, levels: Levels, title: str
) -> Path:
    from matplotlib.colors import to_rgb

    palette = np.array(list(map(to_rgb, COLORS)), np.float32)
    with drawing(path, _size(image, 1, 3, 3.8)) as figure:
        panels = _panels(figure, 1, 3, title)[0]
        _show(panels[0], image, levels, "original")
        _show(panels[1], palette[labels % len(palette)], (0, 1), "regions")
        _show(panels[2], painted, levels, "each in its mean colour")
    return Path(path)
