"""The picture of a map."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from x2vec.analysis.plots.colors import Coloring
from x2vec.analysis.plots.figure import COLORS, INK, MUTED, drawing, shown
from x2vec.analysis.plots.labels import Writer, name_groups, name_points

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_AS_SHAPES = 5000  # more points than this go into an SVG or PDF as one image
_FEW = 300  # labels keep clear of every point of a map this small


def draw_map(
    path: str | os.PathLike[str],
    points: np.ndarray,
    coloring: Coloring,
    title: str,
    caption: str,
    names: Sequence[str] = (),
    labels: int = 0,
    axis_titles: Sequence[str] = (),
    placed: tuple[Sequence[str], np.ndarray] | None = None,
) -> None:
    """Draw (n, 2) `points`, with up to `labels` of their `names`. `placed` are new points and their names.

    Without `axis_titles` the axes are not shown, as suits coordinates that have no units.
    """
    width, height = np.ptp(points, axis=0)
    keyed = coloring.scale is not None or _has_legend(coloring)
    size = 8 + 1.6 * keyed, 0.9 + 7.6 * float(np.clip(height / (width or 1), 0.45, 1))
    diameter = float(np.clip(300 / len(points) ** 0.5, 0.5, 6.5))
    with drawing(path, size) as figure:
        axes = figure.subplots()
        crowded_opacity = 0.4 if labels else 0.6
        _draw_points(axes, points, coloring, diameter, 0.85 if len(points) < 3000 else crowded_opacity)
        if placed is not None:
            axes.plot(*placed[1].T, "D", ms=5 if len(placed[1]) < _FEW else 2, mfc="white", mec=INK, zorder=4)
        axes.margins(0.07 if len(points) < _FEW else 0.03)
        axes.set_aspect("equal", adjustable="datalim")
        axes.set_title(shown(title, 70), fontweight="bold", pad=22)
        above: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points", "color": MUTED}
        axes.annotate(shown(caption, 100), (0, 1), (0, 7), **above)
        if axis_titles:
            axes.set(xlabel=axis_titles[0], ylabel=axis_titles[1])
        else:
            axes.set_axis_off()
        if coloring.scale is not None:
            _draw_scale(figure, axes, coloring)
        elif keyed:
            _draw_legend(axes, coloring, size[1])
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        axes.set_autoscale_on(False)
        writer, radius = Writer(axes), max(diameter, 2.5) / 2
        if placed is not None and len(placed[1]):
            name_points(writer, placed[1], placed[0], 30, 3.5)
        if coloring.on_map:
            name_groups(writer, points, coloring)
        if labels:
            if len(points) < _FEW:
                writer.avoid(points, radius)
            named = name_points(writer, points, names, labels, radius)
            if len(points) >= _FEW:
                axes.plot(*points[named].T, "o", ms=2 * radius + 0.5, mfc="none", mec=INK, mew=0.8, zorder=4)


def _draw_points(axes: Axes, points: np.ndarray, coloring: Coloring, diameter: float, alpha: float) -> None:
    """A colour at a time, which is fast, in several rounds, so that no colour buries the others."""
    count = len(points)
    style: dict[str, Any] = {
        "ms": diameter,
        "mew": 0,
        "alpha": alpha,
        "rasterized": count > _AS_SHAPES,
    }
    colors = sorted({coloring.color(code) for code in range(len(coloring.colors))})
    places = np.array([*(colors.index(color) for color in coloring.colors), -1])[coloring.codes]
    axes.plot(*points[places < 0].T, "o", color=coloring.color(-1), **style)
    rounds = np.random.default_rng(0).integers(1 if count < _FEW or len(colors) < 2 else 6, size=count)
    for turn in range(rounds.max() + 1):
        rows = np.flatnonzero((rounds == turn) & (places >= 0))
        for place in np.unique(places[rows]):
            axes.plot(*points[rows[places[rows] == place]].T, "o", color=colors[place], **style)


def _has_legend(coloring: Coloring) -> bool:
    return 0 < len(coloring.names) <= len(COLORS)


def _draw_legend(axes: Axes, coloring: Coloring, inches: float) -> None:
    from matplotlib.lines import Line2D

    sizes = np.bincount(coloring.codes + 1, minlength=len(coloring.names) + 1)
    entries = [
        (code, name) for code, name in [*enumerate(coloring.names), (-1, coloring.rest)] if sizes[code + 1]
    ]
    axes.legend(
        [Line2D([], [], ls="", marker="o", ms=7, mew=0, color=coloring.color(code)) for code, _ in entries],
        [f"{shown(name, 28)}  ({sizes[code + 1]:,})" for code, name in entries],
        title=shown(coloring.title, 28),
        title_fontproperties={"weight": "bold", "size": 9},
        alignment="left",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        handletextpad=0.2,
        labelspacing=0.5 if len(entries) < 3 * inches else 0.15,
    )


def _draw_scale(figure: Figure, axes: Axes, coloring: Coloring) -> None:
    from matplotlib.colors import LogNorm
    from matplotlib.dates import AutoDateFormatter, AutoDateLocator

    scale: Any = coloring.scale
    least, most = scale.get_array()
    extend = [["neither", "max"], ["min", "both"]][int(least < scale.norm.vmin)][int(most > scale.norm.vmax)]
    title = shown(coloring.title, 40) + (" (grey: no value)" if (coloring.codes < 0).any() else "")
    bar = figure.colorbar(scale, ax=axes, shrink=0.7, aspect=28, label=title, extend=extend)
    bar.outline.set_visible(False)
    if coloring.dates:
        bar.locator = locator = AutoDateLocator()
        bar.formatter = AutoDateFormatter(locator)
    elif isinstance(scale.norm, LogNorm):  # its own tick labels are formulas, which we do not typeset
        bar.ax.yaxis.set_major_formatter("{x:,.12g}")
        bar.minorticks_off()
