"""The command that finds outliers."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

import click

from x2vec.analysis.outliers.settings import METHODS, parse_method
from x2vec.cli import files as writers
from x2vec.cli.options import command, given, open_store, settings_options, stacked, where_option
from x2vec.cli.output import cell, destination, emit, emit_batches, say
from x2vec.core.errors import DataError, UsageError
from x2vec.core.lazy import load
from x2vec.core.settings import flag
from x2vec.data.images.settings import ArraySettings
from x2vec.data.tables.settings import TableSettings

if TYPE_CHECKING:
    import x2vec
    from x2vec.api.analyses.outliers_result import Outliers

new_input_options = stacked(
    click.option(
        "--vectors", is_flag=True, help="The file holds vectors, as for `import`, and not new inputs."
    ),
    settings_options(TableSettings, ArraySettings),
)


def new_input(space: x2vec.Snapshot, files: tuple[str, ...], options: dict[str, Any]) -> dict[str, Any]:
    """The arguments that pass `files` to the API, with their reading options, which leave `options`."""
    names = [*TableSettings.model_fields, *ArraySettings.model_fields]
    reading, vectors = given({name: options.pop(name) for name in names}), options.pop("vectors")
    if not files:
        for name in [*reading, *["vectors"] * vectors]:
            raise UsageError(f"{flag(name)} is for reading a file of new inputs, and none was given.")
        return {}
    if not vectors and space.kind != "imported":
        return {"sources": list(files), **reading}
    if len(files) > 1:
        raise UsageError("Give one file of vectors.")
    return {"vectors": files[0], **reading}


@command()
@click.argument("name")
@click.argument("files", nargs=-1, metavar="[FILE...]")
@click.option("--method", type=click.Choice(list(METHODS)), help="Default: neighbours.")
@click.option("-k", type=click.IntRange(1), help="Show the k most unusual. Default: 10, or all of a file.")
@click.option("--all", "everything", is_flag=True, help="Show the score of every key, in their order.")
@click.option("--flagged", is_flag=True, help="Show only what is above the threshold.")
@click.option("--stored", is_flag=True, help="Use the stored scores instead of making them.")
@where_option
@settings_options(skip=(), **METHODS)
@new_input_options
def outliers(name: str, files: tuple[str, ...], everything: bool, stored: bool, **options: Any) -> None:
    """Rank a space's most unusual keys, or score new rows.

    Without FILE, the scores are stored as the columns outlier_score and outlier, with a threshold. FILE
    is scored against that threshold; - scores the rows of standard input as they arrive.
    """
    k, where, flagged = (options.pop(option) for option in ("k", "where", "flagged"))
    if k and everything:
        raise UsageError("Give -k or --all, not both.")
    space = open_store()[name]
    new, options = new_input(space, files, options), given(options)
    if options and (files or stored):
        raise UsageError(
            f"{'New inputs are' if files else '--stored is'} scored by the stored detector. To change "
            f"{flag(next(iter(options)))}, first run `x2vec outliers {name}` with it."
        )
    if files and where:
        raise UsageError("--where filters a space's own keys. --rows filters new rows.")
    if (
        new.get("sources") == ["-"]
        and not k
        and load("api.analyses.outliers_stream:can_watch")(space._loaded)
    ):
        del new["sources"]
        _watch(space, flagged, new)
        return
    if files or stored:
        found = space.score_outliers(**new) if files else space.stored_outliers()
    else:
        method = options.pop("method", "neighbours")
        parse_method(METHODS, method, options)
        space._loaded.mask(where if where and "outlier" not in where.lower() else None)  # refuse it early
        found = space.outliers(method, **options)
    most = max(len(found), 1) if flagged else 10
    _show(found, k or (None if files or everything else most), where, flagged)
    summary = (
        f"{found.flagged.sum():,} of {len(found):,} score above the threshold of {cell(found.threshold)}."
    )
    say(summary + ("" if files or stored else f" {name} is at version {found.version}, with outlier_score."))


def _show(found: Outliers, k: int | None, where: str | None, flagged: bool) -> None:
    if k is None and destination()[0] != "json":
        emit_batches(found.to_arrow(where, flagged).to_reader(max_chunksize=65_536))
        return
    document = found.to_dict(k, where, flagged)
    emit(document.get("hits", ()), document, ("key", "score", "label", "outlier"))


def _watch(space: x2vec.Snapshot, flagged: bool, options: dict[str, Any]) -> None:
    import pyarrow as pa

    counts = {"scored": 0, "flagged": 0, "faults": 0}

    def report(error: DataError) -> None:
        counts["faults"] += 1
        say(f"Skipped: {error}")

    def batches() -> Iterator[pa.RecordBatch]:
        for found in space.watch_outliers(sys.stdin.buffer, report, **options):
            counts["scored"] += len(found)
            counts["flagged"] += int(found.flagged.sum())
            if len(table := found.to_arrow(flagged=flagged)):
                yield from table.combine_chunks().to_batches()
                sys.stdout.flush()

    rest, (kind, path) = batches(), destination()
    if (first := next(rest, None)) is not None:
        reader = pa.RecordBatchReader.from_batches(first.schema, chain([first], rest))
        if kind == "json" and path is None:  # an array would be no JSON until the stream ended
            writers.write_batches(reader, "jsonl", None)
        else:
            emit_batches(reader)
    elif path is not None:
        emit([], columns=("key", "score", "outlier"))
    say("{flagged:,} of {scored:,} score above the threshold.".format(**counts))
    if counts["faults"]:
        raise DataError(f"{counts['faults']:,} of the rows could not be read.")
