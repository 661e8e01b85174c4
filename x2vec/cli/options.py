"""Options that commands share, and options derived from settings models."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

import click

import x2vec
from x2vec.cli.output import destination
from x2vec.core.errors import X2VecError
from x2vec.core.options import Described, Offered, Query, flag, offered
from x2vec.space.options import Filter, SimilarMany

if TYPE_CHECKING:
    from x2vec.core.methods import Methods

Decorator = Callable[[Any], Any]

# By an option's name, or else by its type.
_METAVARS: dict[object, str] = {
    "where": "EXPR",
    "minus": "KEY",
    "exclude": "KEY",
    "compare": "COL",
    "scheduler": "ADDRESS",
    int: "N",
    float: "NUMBER",
    Path: "FILE",
}

# This makes the shell complete a path. Whoever opens it says what is wrong with it.
PATH = click.Path(readable=False)


def _space_names(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from x2vec.space.listing import store_folder

    try:
        names = store_folder(context.meta.get("store")).names()
    except (X2VecError, OSError):
        return []
    return [name for name in names if name.startswith(start)]


def _choice_names(choices: list[str], context: click.Context, _: click.Parameter, start: str) -> list[str]:
    return [choice for choice in choices if choice.startswith(start)]


def file_option(*names: str, **attributes: Any) -> Decorator:
    return click.option(*names, type=PATH, metavar="FILE", **attributes)


def remembered(*names: str, **attributes: Any) -> Decorator:
    """An option that is kept in the context's `meta` instead of being passed to the command."""

    def remember(context: click.Context, parameter: click.Parameter, value: Any) -> None:
        if value is not None:
            context.meta[str(parameter.name)] = value

    return click.option(*names, expose_value=False, callback=remember, **attributes)


def stacked(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


global_options = stacked(
    remembered(
        "--store", type=PATH, metavar="DIR", help="The store. Default: $X2VEC_STORE, or ./x2vec-store."
    ),
    remembered("--debug", is_flag=True, help="Show the traceback of an error."),
)
output_options = stacked(
    remembered("--format", type=click.Choice(["table", "json", "csv"]), help="How results are printed."),
    remembered(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Write results to a .csv, .tsv, .json, .jsonl or .parquet file.",
    ),
)
name_argument = click.argument("name", shell_complete=_space_names)
optional_name_argument = click.argument("name", required=False, shell_complete=_space_names)
file_argument = click.argument("file", type=PATH)
files_argument = click.argument("files", nargs=-1, required=True, metavar="FILE...", type=PATH)
optional_files_argument = click.argument("files", nargs=-1, metavar="[FILE]...", type=PATH)
show_option = click.option(
    "--show", multiple=True, metavar="COL", help='Also show this column of each key, or all for "*".'
)
force_option = click.option(
    "--force", is_flag=True, help="Go ahead even if that loses what you have stored, or most rows or keys."
)


class _Reporting(click.Command):
    def invoke(self, ctx: click.Context) -> Any:
        destination()  # a mistake in -o should not wait for the work to be done
        return super().invoke(ctx)


def command(name: str | None = None, **attributes: Any) -> Decorator:
    """`click.command`, with the options that every command has listed last."""

    def build(function: Callable[..., Any]) -> click.Command:
        return stacked(output_options, global_options)(
            click.command(name, _Reporting, **attributes)(function)
        )

    return build


def open_store() -> x2vec.Store:
    return x2vec.open(click.get_current_context().meta.get("store"))


def flags(options: Mapping[str, Offered], converted: bool = False) -> Decorator:
    """A flag for each option, which is None when not given.

    Values stay text for a settings model to validate, unless they are `converted`, as a `Query` needs.
    """
    return stacked(*(_flag(name, option, converted) for name, option in options.items()))


def _flag(name: str, option: Offered, converted: bool) -> Decorator:
    spelling, first = flag(name), option.types[0]
    attributes: dict[str, Any] = {"metavar": _METAVARS.get(name) or _METAVARS.get(first, "TEXT")}
    if option.types == [bool]:
        attributes = {"is_flag": True}
        if any(default is not False for default in option.defaults):
            spelling += f"/--no-{spelling[2:]}"
    elif all(get_origin(each) is Literal for each in option.types):
        choices = list(dict.fromkeys(str(choice) for each in option.types for choice in get_args(each)))
        attributes = {"metavar": f"[{'|'.join(choices)}]", "shell_complete": partial(_choice_names, choices)}
    elif first is Path:
        attributes["type"] = PATH
    elif get_origin(first) is tuple:
        attributes |= {"multiple": True, "callback": lambda _, __, values: values or None}
    elif converted:
        attributes["type"] = first
    return click.option(spelling, name, default=None, help=option.help, **attributes)


def settings_options(*models: type[Described], skip: Collection[str] = ()) -> Decorator:
    return flags(offered(*models, skip=skip), converted=issubclass(models[0], Query))


def method_option(methods: Methods[Any]) -> Decorator:
    return click.option("--method", type=click.Choice(list(methods)), help=f"Default: {methods.default}.")


where_option = settings_options(Filter)
scheduler_option = flags({"scheduler": offered(SimilarMany)["scheduler"]})


def showing(space: x2vec.Snapshot, hits: x2vec.Hits, names: tuple[str, ...]) -> x2vec.Hits:
    """`hits` with the columns of --show."""
    if "*" in names:
        return space.annotate(hits)
    return space.annotate(hits, *names) if names else hits
