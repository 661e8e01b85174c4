"""The command that finds outliers."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from x2vec.analysis.outliers.settings import METHODS
from x2vec.cli import files as writers
from x2vec.cli.new_inputs import NewFiles, new_input_options
from x2vec.cli.options import (
    command,
    flags,
    method_option,
    name_argument,
    open_store,
    optional_files_argument,
    show_option,
    showing,
    where_option,
)
from x2vec.cli.output import destination, emit, emit_batches, emit_result, say
from x2vec.core.errors import DataError, UsageError
from x2vec.core.options import flag, given
from x2vec.core.results import Hit
from x2vec.core.text import cell

if TYPE_CHECKING:
    import x2vec


@command()
@name_argument
@optional_files_argument
@method_option(METHODS)
@click.option("-k", type=click.IntRange(1), help="Show the k most unusual. Default: 10, or all of a file.")
@click.option("--all", "everything", is_flag=True, help="Show the score of every key, in their order.")
@click.option("--flagged", is_flag=True, help="Show only what is above the threshold.")
@click.option("--stored", is_flag=True, help="Use the stored scores instead of making them.")
@where_option
@show_option
@flags(METHODS.options())
@new_input_options
def outliers(name: str, files: tuple[str, ...], everything: bool, stored: bool, **options: Any) -> None:
    """Rank a space's most unusual keys, or score new rows.

    Without FILE, the scores are stored as the columns outlier_score and outlier, with a threshold. FILE
    is scored against that threshold; - scores the rows of standard input as they arrive.
    """
    k, where, flagged = (options.pop(option) for option in ("k", "where", "flagged"))
    if k and everything:
        raise UsageError("Give -k or --all, not both.")
    show = options.pop("show")
    if show and (files or everything):
        raise UsageError("--show is for the ranking of a space's own keys. `x2vec sql` shows all of them.")
    new_files, options = NewFiles.take(files, options, "FILE"), given(options)
    space = open_store()[name]
    new = new_files.arguments(space)
    if options and (files or stored):
        raise UsageError(
            f"{'New inputs are' if files else '--stored is'} scored by the stored detector. To change "
            f"{flag(next(iter(options)))}, first run `x2vec outliers {name}` with it."
        )
    if files and where:
        raise UsageError("--where filters a space's own keys. --rows filters new rows.")
    if new.get("sources") == [Path("-")] and not k and space.can_watch:
        del new["sources"]
        _watch(space, flagged, new)
        return
    if files or stored:
        found = space.score_outliers(**new) if files else space.stored_outliers()
    else:
        if where and "outlier" not in where.lower():
            space.count(where)  # a wrong filter is refused before the long work
        found = space.outliers(**options)
    most = max(len(found), 1) if flagged else 10
    k = k or (None if files or everything else most)
    if k is None:
        emit_result(found, where=where, flagged=flagged)
    else:
        hits = showing(space, found.top(k, where, flagged), show)
        emit(hits.rows(), found.to_dict(k, where, flagged) | hits.to_dict(), (*Hit._fields, "outlier"))
    summary = (
        f"{found.flagged.sum():,} of {len(found):,} score above the threshold of {cell(found.threshold)}."
    )
    say(summary + ("" if files or stored else f" {name} is at version {found.version}, with outlier_score."))


def _watch(space: x2vec.Snapshot, flagged: bool, options: dict[str, Any]) -> None:
    import pyarrow as pa

    counts = {"scored": 0, "flagged": 0, "faults": 0}

    def report(error: DataError) -> None:
        counts["faults"] += 1
        say(f"Skipped: {error.message}")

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
