"""The command that clusters a space."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from x2vec.analysis.clustering import registry
from x2vec.analysis.clustering.settings import CutSettings
from x2vec.analysis.plots.figure import checked_path
from x2vec.cli.info import print_section
from x2vec.cli.options import command, given, open_store, settings_options
from x2vec.cli.output import cell, destination, emit, emit_batches, print_table, say
from x2vec.core import progress
from x2vec.core.errors import UsageError
from x2vec.core.lazy import load
from x2vec.core.settings import flag
from x2vec.data.vectors.settings import ImportSettings

if TYPE_CHECKING:
    from x2vec.api.analyses.clustering_result import Clustering
    from x2vec.api.kinds.features import Inputs

_PLOTS = {"plot": "map", "plot_curve": "curve", "plot_tree": "tree"}
_MOST_ROWS = 100


@command()
@click.argument("name")
@click.option("--method", type=click.Choice(list(registry.METHODS)), help="Default: kmeans.")
@settings_options(skip=(), **{method: entry.settings for method, entry in registry.METHODS.items()})
@click.option("--compare", metavar="COL", help="Report the agreement with a column.")
@click.option("--plot", metavar="FILE", help="Draw the map, coloured by cluster, to a .png, .svg or .pdf.")
@click.option("--plot-curve", metavar="FILE", help="Draw the evidence by which k was chosen.")
@click.option("--plot-tree", metavar="FILE", help="[agglomerative] Draw the dendrogram with its cut.")
@click.option("--stored", is_flag=True, help="Use the stored clusters instead of making new ones.")
@click.option("--recut", is_flag=True, help="Cut the stored tree at another -k or --threshold.")
@click.option("--assign", metavar="FILE", help="Give the stored cluster of the new inputs in a file.")
@click.option("--vectors", is_flag=True, help="The --assign file holds vectors, not inputs to embed.")
@settings_options(ImportSettings)
def cluster(
    name: str, compare: str | None, stored: bool, recut: bool, assign: str | None, **options: Any
) -> None:
    """Group a space's keys, and describe the groups.

    The result is stored as the column cluster. CSV, JSON and files have the cluster of every key.
    """
    plots = given({kind: options.pop(option) for option, kind in _PLOTS.items()})
    reading = given({option: options.pop(option) for option in ImportSettings.model_fields})
    as_vectors, options = options.pop("vectors"), given(options)
    modes = [
        mode for mode, on in {"stored": stored, "recut": recut, "assign": assign is not None}.items() if on
    ]
    # Whatever can be refused is refused before the long work.
    if len(modes) > 1:
        raise UsageError(f"Give {flag(modes[0])} or {flag(modes[1])}, not both.")
    if assign is None and (reading or as_vectors):
        raise UsageError(f"{flag(next(iter(reading), 'vectors'))} is for the file of --assign.")
    if assign is not None and compare is not None:
        raise UsageError("--compare is for the space's own keys. Use it with --stored.")
    for option in options if modes else ():
        if not (recut and option in CutSettings.model_fields):
            raise UsageError(f"{flag(modes[0])} uses the stored clusters, so it takes no {flag(option)}.")
    method, kind = options.pop("method", "kmeans"), destination()[0]
    searches = registry.parse(method, {} if modes else options).k == "auto" and not options.get("bayesian")
    for picture, path in plots.items():
        checked_path(path)
        if not modes:
            load("api.analyses.clustering_result:check_plot")(
                picture, method, searches or method == "agglomerative"
            )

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
        _assign(found, load("api.analyses.result:read_new")(space._loaded, assign, as_vectors, reading))
    elif kind == "table":
        _describe(found)
    elif kind == "json":
        emit([], found.to_dict())
    else:
        emit_batches(found.to_arrow().to_reader(max_chunksize=65_536))
    if (recut or not modes) and kind == "table":
        say(f"{found.space} is at version {found.version}, with the clusters in its column {found.column}.")
    for picture, path in plots.items():
        say(f"Wrote {found.plot(path, picture)}.")


def _assign(found: Clustering, new: Inputs) -> None:
    confidence = None if found.confidence is None else found.memberships_of(new.vectors).max(axis=1)
    table = load("api.analyses.clustering_result:clusters_table")(
        new.keys, found.assign(new.vectors), confidence
    )
    emit_batches(table.to_reader())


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
    sampled = f" (sampled: {quality['sampled']:,} keys against all)" if quality["sampled"] else ""
    for title, note in (("silhouette", sampled), ("Dunn", sampled), ("Davies-Bouldin", "")):
        if (value := quality[title.lower().replace("-", "_")]) is not None:
            print(f"{title}: {cell(value)}{note}")
    if agreement := found.agreement:
        print(
            f"agreement with {cell(agreement['column'])} over {agreement['keys']:,} keys: "
            f"adjusted Rand {cell(agreement['adjusted_rand'])}, normalised mutual information "
            f"{cell(agreement['normalized_mutual_information'])}, purity {cell(agreement['purity'])}"
        )
