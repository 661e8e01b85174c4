"""The picture of the scores of each number of clusters."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from x2vec.analysis.plots.figure import COLORS, FAINT, MUTED, drawing, shown

_MEASURES = {
    "inertia": "Inertia",
    "silhouette": "Silhouette (higher is better)",
    "bic": "BIC (lower is better)",
    "height": "Height of the next merge",
    "jump": "Its ratio to the last merge",
    "eigenvalue": "k-th lowest eigenvalue",
}


def draw_curve(
    path: str | os.PathLike[str],
    curve: Sequence[Mapping[str, Any]],
    chosen: int,
    title: str,
    report: Mapping[str, Any],
) -> None:
    """A panel for each measure in the rows, against k. `report` may give the `elbow` and the `curve_keys`."""
    from matplotlib.ticker import MaxNLocator

    measures = [name for name in _MEASURES if any(row.get(name) is not None for row in curve)]
    with drawing(path, (8, 1.9 + 2.3 * len(measures))) as figure:
        panels = figure.subplots(len(measures), sharex=True, squeeze=False)[:, 0]
        for axes, name in zip(panels, measures, strict=True):
            values = {row["k"]: row[name] for row in curve if row[name] is not None}
            axes.plot(list(values), list(values.values()), "o-", ms=3.5, lw=1.4)
            if chosen in values:
                axes.axvline(chosen, color=COLORS[1], lw=1, ls="--", zorder=1)
                axes.plot(chosen, values[chosen], "o", ms=8, color=COLORS[1], label=f"chosen: k = {chosen}")
            if name == "inertia" and (elbow := report.get("elbow")) in values:
                axes.plot(
                    elbow, values[elbow], "o", ms=12, mfc="none", mec=MUTED, label=f"elbow: k = {elbow}"
                )
            if thin := [row["k"] for row in curve if row.get("degenerate")]:
                axes.plot(thin, [values[k] for k in thin], "x", color=COLORS[3], label="too few keys in some")
            axes.set_ylabel(_MEASURES[name])
            axes.grid(axis="y", color=FAINT, lw=0.5)
        panels[0].set_title(shown(title, 70), fontweight="bold")
        if panels[0].get_legend_handles_labels()[0]:
            panels[0].legend()
        keys = report.get("curve_keys")
        panels[-1].set_xlabel("Clusters, k" + (f" (each tried on {keys:,} keys)" if keys else ""))
        panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        figure.align_ylabels()
