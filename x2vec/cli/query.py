"""Commands that ask a space for keys."""

from pathlib import Path
from typing import Any

import click

from x2vec.cli.options import (
    command,
    exact_option,
    file_option,
    name_argument,
    open_store,
    scheduler_option,
    show_option,
    showing,
    where_option,
)
from x2vec.cli.output import (
    emit,
    emit_batches,
    emit_hits,
    wants_table,
)
from x2vec.core.errors import UsageError, quoted
from x2vec.core.lazy import load
from x2vec.core.text import cell

k_option = click.option("-k", type=int, default=10, metavar="N", help="How many keys. Default: 10.")


@command()
@name_argument
@click.argument("keys", nargs=-1, metavar="[KEY]...")
@click.option("-k", type=int, metavar="N", help="How many keys. Default: 10, or all that reach --threshold.")
@click.option("--text", metavar="TEXT", help="Search words or documents by this free text.")
@click.option("--minus", multiple=True, metavar="KEY", help="Lead away from this key.")
@where_option
@click.option("--threshold", type=float, metavar="NUMBER", help="Only keys that score at least this well.")
@exact_option
@show_option
@click.option("--all", "every_key", is_flag=True, help="Answer for every key of the space.")
@file_option("--from", "source", help="Answer for each key or vector in this file.")
@click.option("--encoding", metavar="NAME", help="The encoding of the --from file. Default: UTF-8.")
@scheduler_option
def similar(
    name: str,
    keys: tuple[str, ...],
    text: str | None,
    minus: tuple[str, ...],
    every_key: bool,
    source: str | None,
    encoding: str | None,
    scheduler: str | None,
    show: tuple[str, ...],
    **options: Any,
) -> None:
    """The nearest keys; substitutes, for items.

    Several KEYs are averaged. --all and --from stream a row for each answer, best with -o FILE.
    """
    if bool(keys) + (text is not None) + every_key + (source is not None) != 1:
        raise UsageError(
            f"Give keys after the space {quoted(name)}, or one of --text, --all and --from FILE."
        )
    if (minus or show) and not keys and text is None:
        raise UsageError(
            f"{'--minus' if minus else '--show'} is for a single query, not for --all or --from."
        )
    if scheduler is not None and not every_key and source is None:
        raise UsageError("--scheduler is for --all or --from, not for a single query.")
    space = open_store()[name]
    if keys or text is not None:
        hits = space.similar(keys or None, text=text, minus=minus or None, **options)
        emit_hits(showing(space, hits, show))
        return
    names, queries = (
        (None, None) if source is None else load("api.query_file:read_queries")(space, Path(source), encoding)
    )
    emit_batches(space.similar_batches(queries, names=names, scheduler=scheduler, **options))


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
@k_option
@click.option(
    "--rule", type=click.Choice(["add", "mul"]), default="add", help="3CosAdd (default) or 3CosMul."
)
@where_option
@exact_option
@show_option
def analogy(name: str, a: str, b: str, c: str, show: tuple[str, ...], **options: Any) -> None:
    """A is to B as C is to what?"""
    space = open_store()[name]
    emit_hits(showing(space, space.analogy(a, b, c, **options), show))


@command()
@name_argument
@click.argument("text")
@click.option("-k", type=int, default=20, metavar="N", help="How many keys. Default: 20.")
@show_option
def find(name: str, text: str, k: int, show: tuple[str, ...]) -> None:
    """Look up keys by part of a key or label."""
    space = open_store()[name]
    emit_hits(showing(space, space.find(text, k), show))
