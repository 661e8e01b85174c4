"""Commands that change a space without retraining it."""

from typing import Any

import click

from x2vec.cli.info import announce
from x2vec.cli.options import PATH, command, name_argument, open_store, settings_options
from x2vec.cli.output import emit
from x2vec.core.errors import UsageError
from x2vec.core.options import given
from x2vec.data.tables.settings import TableSettings
from x2vec.indexing.settings import IndexSettings


@command()
@name_argument
@click.argument("keys", nargs=-1, required=True, metavar="KEY...")
def remove(name: str, keys: tuple[str, ...]) -> None:
    """Take keys out of a space."""
    announce(open_store()[name].remove(keys))


@command()
@name_argument
@click.argument("file", type=PATH, required=False)
@click.option(
    "--drop", multiple=True, metavar="COL", help="Instead, take back all that you have set in this column."
)
@click.option("--key", metavar="COL", help="The column of keys. By default it is found by name or values.")
@settings_options(TableSettings)
def attributes(name: str, file: str | None, drop: tuple[str, ...], **options: Any) -> None:
    """Refresh columns such as stock or price, without retraining.

    Keys and columns that the file lacks keep their values.
    """
    if bool(drop) == (file is not None) or (drop and given(options)):
        raise UsageError("Give a FILE with its options, or else --drop COL.")
    space = open_store()[name]
    announce(space.drop_attributes(drop) if drop else space.set_attributes(file, **given(options)))


@command()
@name_argument
@click.argument("users", nargs=-1, required=True, metavar="USER...")
def forget(name: str, users: tuple[str, ...]) -> None:
    """Erase customers from every version, and keep them out of later ones."""
    announce(open_store()[name].forget(users))


@command("filter")
@name_argument
@click.argument("expression", required=False)
@click.option("--clear", is_flag=True, help="Remove the stored filter.")
def default_filter(name: str, expression: str | None, clear: bool) -> None:
    """Store a filter that every recommendation must pass."""
    if clear == (expression is not None):
        raise UsageError('Give a filter, such as "stock > 0", or --clear.')
    announce(open_store()[name].set_default_filter(expression))


@command()
@name_argument
@settings_options(IndexSettings)
@click.option("--compare", is_flag=True, help="Measure every kind instead, and store nothing.")
def index(name: str, compare: bool, **options: Any) -> None:
    """Build an index, tuned to the fastest setting that reaches a recall."""
    settings = IndexSettings.parse(given(options))
    if compare and options["kind"]:
        raise UsageError("--compare measures every kind, so it takes no --kind.")
    space = open_store()[name]
    if compare:
        emit(space.compare_indexes(settings.recall))
    else:
        announce(space.build_index(settings.kind, settings.recall))
