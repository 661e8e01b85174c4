"""Options that commands share, and options derived from settings models."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union, get_args, get_origin

import click

import x2vec
from x2vec.cli.output import destination
from x2vec.core.errors import X2VecError
from x2vec.core.lazy import load

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

    from x2vec.core.settings import Settings

Decorator = Callable[[Any], Any]

_METAVARS = {int: "N", float: "NUMBER", Path: "FILE"}

# This makes the shell complete a path. Whoever opens it says what is wrong with it.
PATH = click.Path(readable=False)


def _space_names(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    try:
        names = load("space.listing:store_folder")(context.meta.get("store")).names()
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
where_option = click.option("--where", metavar="EXPR", help='Only keys that pass this filter: "count > 100".')
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help='Run on this Dask cluster; "local" starts one on this machine.'
)
force_option = click.option(
    "--force", is_flag=True, help="Go ahead even if that loses what you have stored, or most rows or keys."
)
exact_option = click.option("--exact", is_flag=True, help="Compare with every key, without the index.")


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


def _plain_types(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from _plain_types(member)
    elif get_origin(annotation) is Annotated:
        yield from _plain_types(get_args(annotation)[0])
    elif annotation is not NoneType:
        yield annotation


def _help(fields: Mapping[str, FieldInfo], everywhere: bool) -> str:
    """A field's description, with its default for each method where they differ."""
    by_default: dict[str, list[str]] = {}
    for owner, field in fields.items():
        plain = isinstance(field.default, int | float | str) and not isinstance(field.default, bool)
        by_default.setdefault(str(field.default) if plain else "", []).append(owner)
    text = next((field.description for field in fields.values() if field.description), "")
    if not everywhere and all(fields):
        text = f"[{', '.join(fields)}] {text}"
    if len(by_default) == 1:
        defaults = next(iter(by_default))
    else:
        defaults = "; ".join(
            f"{value} for {', '.join(owners)}" for value, owners in by_default.items() if value
        )
    return f"{text} Default: {defaults}." if defaults else text


def settings_options(
    *shared: type[Settings], skip: tuple[str, ...] = (), **alternatives: type[Settings]
) -> Decorator:
    """An option for each field of the `shared` models, and of the `alternatives` (by method or kind).

    Values stay text, and None when not given: the settings model validates them and knows the defaults.
    """
    from x2vec.core.settings import flag

    fields: dict[str, dict[str, FieldInfo]] = {}
    for owner, model in (*(("", model) for model in shared), *alternatives.items()):
        # A model's own fields say most about it, so they come before those that it inherits.
        declared = [name for base in model.__mro__ for name in vars(base).get("__annotations__", ())]
        for name in dict.fromkeys([*declared, *model.model_fields]):
            if name in model.model_fields and name not in skip:
                fields.setdefault(name, {})[owner] = model.model_fields[name]
    options = []
    for name, owners in fields.items():
        kinds = [kind for each in owners.values() for kind in _plain_types(each.annotation)]
        spelling, attributes = flag(name), dict[str, Any](metavar=_METAVARS.get(kinds[0], "TEXT"))
        if all(kind is bool for kind in kinds):
            spelling, attributes = (
                f"{spelling}/--no-{spelling[2:]}"
                if any(each.default for each in owners.values())
                else spelling,
                {"is_flag": True},
            )
        elif all(get_origin(kind) is Literal for kind in kinds):
            choices = list(dict.fromkeys(str(choice) for kind in kinds for choice in get_args(kind)))
            attributes = {
                "metavar": f"[{'|'.join(choices)}]",
                "shell_complete": partial(_choice_names, choices),
            }
        elif kinds[0] is Path:
            attributes["type"] = PATH
        elif get_origin(kinds[0]) in (tuple, list):
            attributes |= {"multiple": True, "callback": lambda _, __, values: values or None}
        text = _help(owners, len(owners) == len(alternatives))
        options.append(click.option(spelling, name, default=None, help=text, **attributes))
    return stacked(*options)


def showing(space: x2vec.Snapshot, hits: x2vec.Hits, names: tuple[str, ...]) -> x2vec.Hits:
    """`hits` with the columns of --show."""
    return space.annotate(hits, *(() if "*" in names else names)) if names else hits


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were on the command line."""
    return {name: value for name, value in options.items() if value is not None}
