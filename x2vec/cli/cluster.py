"""The command that clusters a space."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import click

from x2vec.analysis.clustering.settings import METHODS, CutSettings, check_plot
from x2vec.analysis.plots.figure import checked_path
from x2vec.cli.info import print_section
from x2vec.cli.new_inputs import NewFiles, new_input_options
from x2vec.cli.options import (
    command,
    file_option,
    flags,
    method_option,
    name_argument,
    open_store,
)
from x2vec.cli.output import destination, emit_batches, emit_result, print_table, say
from x2vec.core import progress
from x2vec.core.errors import UsageError
from x2vec.core.options import flag, given
from x2vec.core.text import cell

if TYPE_CHECKING:
    from x2vec.analysis.clustering.result import Clustering

_PLOTS: dict[str, Literal["map", "curve", "tree"]] = {
    "plot": "map",
    "plot_curve": "curve",
    "plot_tree": "tree",
}
_MOST_ROWS = 100


@command()
@name_argument
@method_option(METHODS)
@flags(METHODS.options())
@file_option("--plot", help="Draw the map, coloured by cluster, to a .png, .svg or .pdf.")
@file_option("--plot-curve", help="Draw the scores by which k was chosen.")
@file_option("--plot-tree", help="[agglomerative] Draw the dendrogram with its cut.")
@click.option("--stored", is_flag=True, help="Use the stored clusters instead of making new ones.")
@click.option("--recut", is_flag=True, help="Cut the stored tree at another -k or --threshold.")
@file_option("--assign", help="Give the stored cluster of the new inputs in a file.")
@new_input_options
def cluster(
    name: str, compare: str | None, stored: bool, recut: bool, assign: str | None, **options: Any
) -> None:
    """Group a space's keys, and describe the groups.

    The result is stored as the column cluster. CSV, JSON and files have the cluster of every key.
    """
    plots = {kind: path for option, kind in _PLOTS.items() if (path := options.pop(option)) is not None}
    new, options = NewFiles.take(assign, options, "--assign FILE"), given(options)
    modes = [
        mode for mode, on in {"stored": stored, "recut": recut, "assign": assign is not None}.items() if on
    ]
    # Whatever can be refused is refused before the long work.
    if len(modes) > 1:
        raise UsageError(f"Give {flag(modes[0])} or {flag(modes[1])}, not both.")
    if assign is not None and compare is not None:
        raise UsageError("--compare is for the space's own keys. Use it with --stored.")
    for option in options if modes else ():
        if not (recut and option in CutSettings.model_fields):
            raise UsageError(f"{flag(modes[0])} uses the stored clusters, so it takes no {flag(option)}.")
    method, kind = options.pop("method", METHODS.default), destination()[0]
    METHODS.parse(method, {} if modes else options)
    searches = options.get("k", "auto") == "auto" and not options.get("bayesian")
    for picture, path in plots.items():
        checked_path(path)
        if not modes:
            check_plot(picture, method, searches or "tree" in METHODS[method].abilities)

    space = open_store()[name]
    if recut:
        found = space.recut(compare=compare, **options)
    elif modes:
        found = space.stored_clustering().compared(compare)
        for text in found.notices:
            progress.notice(text)
    else:
        found = space.cluster(method, compare=compare, **options)
    if assign is not None:
        emit_batches(found.for_new(**new.arguments(space)).to_reader())
    elif kind == "table":
        _describe(found)
    else:
        emit_result(found)
    if (recut or not modes) and kind == "table":
        say(f"{found.space} is at version {found.version}, with the clusters in its column {found.column}.")
    for picture, path in plots.items():
        say(f"Wrote {found.plot(path, picture)}.")


def _describe(found: Clustering) -> None:
    rows, quality = found.summary(), found.quality
    print_table(rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        print(f"and {len(rows) - _MOST_ROWS:,} smaller clusters; --format json has them all")
    print()
    chosen = " (chosen)" if found.settings["k"] == "auto" and "threshold" not in found.settings else ""
    print(f"{found.method}, {found.settings['distance']} distance, k = {found.k:,}{chosen}")
    report = {name: value for name, value in found.report.items() if name not in ("converged", "curve_keys")}
    for title, value in report.items():
        print_section(title, value)
    sampled = f" (sampled: {quality['sampled']:,} keys)" if quality["sampled"] else ""
    for title, note in (("silhouette", sampled), ("Dunn", sampled), ("Davies-Bouldin", "")):
        if (value := quality[title.lower().replace("-", "_")]) is not None:
            print(f"{title}: {cell(value)}{note}")
    if agreement := found.agreement:
        print(
            f"agreement with {cell(agreement['column'])} over {agreement['keys']:,} keys: "
            f"adjusted Rand {cell(agreement['adjusted_rand'])}, normalised mutual information "
            f"{cell(agreement['normalized_mutual_information'])}, purity {cell(agreement['purity'])}"
        )
