"""The command that fills in a column."""

from typing import Any

import click

from x2vec.analysis.prediction.settings import METHODS
from x2vec.cli.new_inputs import NewFiles, new_input_options
from x2vec.cli.options import (
    command,
    flags,
    method_option,
    name_argument,
    open_store,
    optional_files_argument,
)
from x2vec.cli.output import destination, emit_result, say
from x2vec.core.errors import UsageError, quoted
from x2vec.core.options import given
from x2vec.core.text import cell


@command()
@name_argument
@click.argument("column")
@optional_files_argument
@method_option(METHODS)
@click.option("--save", is_flag=True, help="Store the predictions as the column predicted_COLUMN.")
@flags({name: option for name, option in METHODS.options().items() if name != "column"})
@new_input_options
def predict(name: str, column: str, files: tuple[str, ...], save: bool, **options: Any) -> None:
    """Fill in a column for the keys that lack it, or for new rows.

    The score is measured on labelled keys that were held out.
    """
    if save and files:
        raise UsageError("--save is for the space's own keys. -o writes the predictions for new rows.")
    space = open_store()[name]
    new = NewFiles.take(files, options, "FILE").arguments(space)
    found = (space.save_prediction if save else space.predict)(column, **new, **given(options))
    emit_result(found)
    if destination()[0] == "json":
        return
    report = {name.replace("_", " "): value for name, value in found.report.items()}
    say(f"{found.column} by {found.method}: {cell(report)}.")
    if not len(found):
        wanted = "passes --where" if options["where"] else f"lacks {quoted(found.column)}"
        say(f"No key that could be predicted {wanted}.")
    if save:
        say(f"{name} is at version {space.version}, with the column predicted_{found.column}.")
