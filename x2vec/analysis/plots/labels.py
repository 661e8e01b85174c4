"""Writing names on a map so that none overlaps another, or hides a group."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from x2vec.analysis.plots.colors import Coloring
from x2vec.analysis.plots.figure import INK, MUTED, shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_GROUPS = 60
_MOST_HIDDEN = 0.4  # of a group's points, by one text
_FAR = 12  # typographic points; a name this far from its point is joined to it by a line
# Where a text may go: the offset of its centre from its point, in halves of its own width and height.
_BESIDE = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))
_UPON = ((0, 0), (0, 1), (0, -1), (0, 2), (0, -2), (1, 0), (-1, 0))


class Writer:
    """Fits texts into axes whose layout is final. One for which there is no room is left out."""

    def __init__(self, axes: Axes) -> None:
        self._axes = axes
        self._taken = np.empty((0, 4))  # left, bottom, right and top, in pixels
        self._per_point = axes.figure.dpi / 72
        self._pixels, self._groups = np.empty((0, 2)), np.empty(0, np.int64)
        self._sizes = np.empty(0, np.int64)

    def spare(self, points: np.ndarray, groups: np.ndarray) -> None:
        """Let no text hide much of any group. `groups` numbers them from 0, and is negative for none."""
        self._pixels, self._groups = self._axes.transData.transform(points[groups >= 0]), groups[groups >= 0]
        self._sizes = np.bincount(self._groups)

    def _hides(self, low: np.ndarray, high: np.ndarray) -> bool:
        (x, y), low, high = self._pixels.T, low - 2 * self._per_point, high + 2 * self._per_point
        under = np.bincount(self._groups[(x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1])])
        return bool((under > _MOST_HIDDEN * self._sizes[: len(under)]).any())

    def avoid(self, points: np.ndarray, radius: float) -> None:
        """Keep texts off the markers, of `radius` typographic points, at these places."""
        centres, reach = self._axes.transData.transform(points), radius * self._per_point
        self._taken = np.vstack([self._taken, np.hstack([centres - reach, centres + reach])])

    def write(
        self, text: str, point: np.ndarray, places: Sequence[tuple[int, int]], gap: float, **style: Any
    ) -> bool:
        """Put `text` at the first of `places` that is free, `gap` typographic points from `point`."""
        axes, anchor = self._axes, self._axes.transData.transform(point)
        artist = axes.text(point[0], point[1], text, ha="center", va="center", zorder=5, **style)
        half = np.divide(artist.get_window_extent().size, 2) + self._per_point * (
            3 if "fontweight" in style else 1
        )
        for place in places:
            centre = anchor + np.multiply(place, half + gap * self._per_point)
            low, high = centre - half, centre + half
            inside = (low >= axes.bbox.min).all() and (high <= axes.bbox.max).all()
            taken = ((low < self._taken[:, 2:]) & (high > self._taken[:, :2])).all(axis=1).any()
            if inside and not taken and not self._hides(low, high):
                self._taken = np.vstack([self._taken, [*low, *high]])
                to_data = axes.transData.inverted().transform
                artist.set_position(tuple(to_data(centre)))
                if gap >= _FAR:
                    axes.plot(
                        *np.array([point, to_data(anchor.clip(low, high))]).T, color=MUTED, lw=0.5, zorder=1
                    )
                return True
        artist.remove()
        return False


def _cells(points: np.ndarray, side: int) -> np.ndarray:
    """The number of each point's cell, in a grid of `side` x `side` squares."""
    shifted = points - points.min(axis=0)
    column, row = np.minimum(shifted / (shifted.max() or 1) * side, side - 1).astype(np.int64).T
    return row * side + column


def name_groups(writer: Writer, points: np.ndarray, coloring: Coloring) -> None:
    """Write each group's name where it is densest and least mixed with others, the largest first."""
    from scipy.ndimage import gaussian_filter

    side, sizes = 48, np.bincount(coloring.codes + 1, minlength=len(coloring.names) + 1)[1:]
    cells = _cells(points, side)

    def density(own: np.ndarray) -> np.ndarray:
        counts = np.bincount(own, minlength=side * side).reshape(side, side).astype(float)
        return gaussian_filter(counts, 2, mode="constant").ravel()

    everyone = density(cells)
    writer.spare(points, coloring.codes)
    for group in np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), _MOST_GROUPS)]:
        members = np.flatnonzero(coloring.codes == group)
        own = cells[members]
        centre = points[members[(density(own)[own] ** 2 / everyone[own]).argmax()]]
        box = {"boxstyle": "round,pad=0.22", "fc": "#ffffffe0", "ec": coloring.colors[group], "lw": 1.2}
        size = 9 if len(sizes) <= 20 else 7.5
        name, style = shown(coloring.names[group], 28), {"fontsize": size, "fontweight": "bold", "bbox": box}
        for places, gap in (_UPON, 0), (_BESIDE, _FAR), (_BESIDE, 2 * _FAR):
            if writer.write(name, centre, places, gap, **style):
                break


def name_points(
    writer: Writer, points: np.ndarray, names: Sequence[str], most: int, radius: float
) -> list[int]:
    """Name up to `most` points from all over the map, preferring the first, and return their rows."""
    side = max(int(1.3 * most**0.5), 1)
    spread = np.sort(np.unique(_cells(points, side), return_index=True)[1]).tolist()
    box = {"boxstyle": "round,pad=0.1", "fc": "#ffffffc8", "lw": 0}
    style = {"fontsize": 8, "color": INK, "bbox": box}
    gaps = (radius + 1, _FAR, 2 * _FAR) if len(points) <= most else (radius + 1,)
    named: list[int] = []
    for row in dict.fromkeys([*spread, *range(min(len(points), 3 * most))]):
        if len(named) == most:
            break
        if any(writer.write(shown(names[row], 26), points[row], _BESIDE, gap, **style) for gap in gaps):
            writer.avoid(points[row : row + 1], radius)
            named.append(row)
    return named
