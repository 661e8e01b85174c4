"""The picture of a tree of merges, with its cut."""

import os
from collections.abc import Callable, Sequence

import numpy as np

from x2vec.analysis.clustering.tree import tops
from x2vec.analysis.plots.figure import COLORS, INK, MUTED, drawing, shown

_EVERY_LEAF = 60  # a larger tree is shown from its top, down to some dozens of branches
_LEAST_BRANCHES, _MOST_BRANCHES = 30, 100


def draw_tree(
    path: str | os.PathLike[str],
    tree: np.ndarray,
    cut: float,
    clusters: np.ndarray,
    cluster_names: Sequence[str],
    leaf_name: Callable[[int], str],
    title: str,
) -> None:
    """Draw scipy's linkage matrix sideways, so that names can be read. `clusters` has one for each leaf."""
    count = len(tree) + 1
    wanted = int(np.clip(1.5 * len(cluster_names), _LEAST_BRANCHES, _MOST_BRANCHES))
    branches = count if count <= max(_EVERY_LEAF, wanted) else wanted
    above = tops(tree, branches)[:count]
    heights = np.concatenate([np.zeros(count), tree[:, 2]])
    order, pending = [], [2 * count - 2]
    while pending:
        if (node := pending.pop()) < 2 * count - branches:
            order.append(node)
        else:
            pending += [int(tree[node - count, 1]), int(tree[node - count, 0])]
    # Each drawn node's place down the page, and its cluster, or -1 if it has several.
    nodes, texts, sizes = {}, [], np.bincount(clusters + 1)[1:]
    for place, node in enumerate(order):
        leaves = np.flatnonzero(above == node)
        inside = np.setdiff1d(clusters[leaves], [-1])
        cluster = int(inside[0]) if len(inside) == 1 else -1
        nodes[node] = float(place), cluster
        whole = cluster >= 0 and len(leaves) >= sizes[cluster] and len(leaves) > 1
        name = shown(cluster_names[cluster] if whole else leaf_name(int(leaves[0])))
        if len(leaves) > 1:
            more = "" if whole else ", …"
            name = f"{len(leaves):,} keys" if name.isdecimal() else f"{name}{more} ({len(leaves):,})"
        texts.append(name)

    def color(cluster: int) -> str:
        return MUTED if cluster < 0 else COLORS[cluster % len(COLORS)]

    with drawing(path, (8, 1.5 + 0.18 * max(branches, 8))) as figure:
        axes = figure.subplots()
        for place, node in enumerate(order):
            axes.plot(
                [0, heights[node]], [place, place], color=color(nodes[node][1]), lw=4, solid_capstyle="butt"
            )
            axes.plot(0, place, "o", ms=4, color=color(nodes[node][1]), clip_on=False)
        for node in range(2 * count - branches, 2 * count - 1):
            children = tree[node - count, :2].astype(int).tolist()
            for child in children:
                level, cluster = nodes[child]
                axes.plot([heights[child], heights[node]], [level, level], color=color(cluster), lw=1.3)
            (upper, first), (lower, second) = (nodes[child] for child in children)
            nodes[node] = (upper + lower) / 2, first if first == second else -1
            axes.plot([heights[node]] * 2, [upper, lower], color=color(nodes[node][1]), lw=1.3)
        axes.axvline(cut, color=INK, lw=1, ls="--")
        axes.annotate(
            f"cut at {cut:.4g}", (cut, 1), (4, -2), ("data", "axes fraction"), "offset points", va="top"
        )
        axes.set(xlim=(0, 1.04 * max(heights.max(), cut) or 1), ylim=(branches - 0.3, -1.6))
        axes.set_yticks(range(branches), texts, fontsize=8.5, color=INK)
        axes.tick_params(axis="y", length=0, pad=6)
        axes.spines["left"].set_visible(False)
        axes.set_xlabel(
            "Distance at which clusters merge" + " (a thick bar is a folded branch)" * (branches < count)
        )
        figure.suptitle(shown(title, 70), x=0.01, ha="left", fontweight="bold")
