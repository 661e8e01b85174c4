"""The command that fills in a column."""

from typing import Any

import click

from x2vec.analysis.prediction.settings import METHODS
from x2vec.cli.options import command, given, open_store, settings_options
from x2vec.cli.outliers import new_input, new_input_options
from x2vec.cli.output import cell, destination, emit, emit_batches, say
from x2vec.core.errors import UsageError, quoted


@command()
@click.argument("name")
@click.argument("column")
@click.argument("files", nargs=-1, metavar="[FILE...]")
@click.option("--method", type=click.Choice(list(METHODS)), help="Default: neighbours.")
@click.option("--where", metavar="EXPR", help="Predict the keys that pass this filter, from the others.")
@click.option("--save", is_flag=True, help="Store the predictions as the column predicted_COLUMN.")
@settings_options(skip=(), **METHODS)
@new_input_options
def predict(name: str, column: str, files: tuple[str, ...], save: bool, **options: Any) -> None:
    """Fill in a column for the keys that lack it, or for new rows.

    The score is measured on labelled keys that were held out.
    """
    if save and files:
        raise UsageError("--save is for the space's own keys. -o writes the predictions for new rows.")
    space = open_store()[name]
    new = new_input(space, files, options)
    found = (space.save_prediction if save else space.predict)(column, **new, **given(options))
    if destination()[0] == "json":
        emit([], found.to_dict())
        return
    emit_batches(found.to_arrow().to_reader(max_chunksize=65_536))
    report = {name.replace("_", " "): value for name, value in found.report.items()}
    say(f"{found.column} by {found.method}: {cell(report)}.")
    if not len(found):
        wanted = "passes --where" if options["where"] else f"lacks {quoted(found.column)}"
        say(f"No key that could be predicted {wanted}.")
    if save:
        say(f"{name} is at version {space.version}, with the column predicted_{found.column}.")
