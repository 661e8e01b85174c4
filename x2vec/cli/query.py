"""Commands that ask a space for keys."""

from pathlib import Path
from typing import Any

import click

from x2vec.cli.options import (
    command,
    file_option,
    name_argument,
    open_store,
    settings_options,
    show_option,
    showing,
)
from x2vec.cli.output import emit, emit_batches, emit_hits, wants_table
from x2vec.core.errors import UsageError, quoted
from x2vec.core.options import flag, given
from x2vec.core.text import cell
from x2vec.space.options import Analogy, Find, Similar, SimilarMany


@command()
@name_argument
@click.argument("keys", nargs=-1, metavar="[KEY]...")
@settings_options(Similar, SimilarMany)
@show_option
@click.option("--all", "every_key", is_flag=True, help="Answer for every key of the space.")
@file_option("--from", "source", help="Answer for each key or vector in this file.")
@click.option("--encoding", metavar="NAME", help="The encoding of the --from file. Default: UTF-8.")
def similar(
    name: str,
    keys: tuple[str, ...],
    every_key: bool,
    source: str | None,
    encoding: str | None,
    show: tuple[str, ...],
    **options: Any,
) -> None:
    """The nearest keys; substitutes, for items.

    Several KEYs are averaged. --all and --from stream a row for each answer, best with -o FILE.
    """
    options = given(options)
    if bool(keys) + ("text" in options) + every_key + (source is not None) != 1:
        raise UsageError(
            f"Give keys after the space {quoted(name)}, or one of --text, --all and --from FILE."
        )
    is_single = bool(keys) or "text" in options
    for option in options.keys() - (Similar if is_single else SimilarMany).options().keys():
        raise UsageError(f"{flag(option)} is not for {'a single query' if is_single else '--all or --from'}.")
    if show and not is_single:
        raise UsageError("--show is not for --all or --from.")
    space = open_store()[name]
    if is_single:
        emit_hits(showing(space, space.similar(keys or None, **options), show))
        return
    names, queries = None, None
    if source is not None:
        from x2vec.cli.query_file import read_queries

        names, queries = read_queries(space, Path(source), encoding)
    emit_batches(space.similar_batches(queries, names, **options))


@command()
@name_argument
@click.argument("first", metavar="KEY")
@click.argument("second", metavar="KEY")
def similarity(name: str, first: str, second: str) -> None:
    """The score between two keys, in the space's metric."""
    space = open_store()[name]
    row = {"first": first, "second": second, "metric": space.metric, "score": space.similarity(first, second)}
    if wants_table():
        print(cell(row["score"]))
    else:
        emit([row], {"space": name, "version": space.version, **row})


@command()
@name_argument
@click.argument("a")
@click.argument("b")
@click.argument("c")
@settings_options(Analogy)
@show_option
def analogy(name: str, a: str, b: str, c: str, show: tuple[str, ...], **options: Any) -> None:
    """A is to B as C is to what?"""
    space = open_store()[name]
    emit_hits(showing(space, space.analogy(a, b, c, **given(options)), show))


@command()
@name_argument
@click.argument("text")
@settings_options(Find)
@show_option
def find(name: str, text: str, show: tuple[str, ...], **options: Any) -> None:
    """Look up keys by part of a key or label."""
    space = open_store()[name]
    emit_hits(showing(space, space.find(text, **given(options)), show))
