"""The command that maps a space."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from x2vec.analysis.maps.settings import METHODS, is_page
from x2vec.analysis.plots.figure import checked_path
from x2vec.cli.info import print_section
from x2vec.cli.new_inputs import NewFiles, new_input_options
from x2vec.cli.options import (
    command,
    file_option,
    flags,
    method_option,
    name_argument,
    open_store,
)
from x2vec.cli.output import emit_batches, emit_result, say, wants_table
from x2vec.core.errors import UsageError
from x2vec.core.options import flag, given

if TYPE_CHECKING:
    from x2vec.analysis.maps.result import Map, Placed


@command("map")
@name_argument
@method_option(METHODS)
@file_option("--plot", help="Draw the map to a .png, .svg, .pdf or explorable .html file.")
@click.option("--color", metavar="COL", help="Colour the picture by a column, such as cluster.")
@click.option(
    "--show", multiple=True, metavar="COL", help='Also put this column in an .html page, or all for "*".'
)
@click.option("--labels", type=click.IntRange(0, 1000), metavar="N", help="Name up to N keys in the picture.")
@click.option("--title", help="The picture's title. Default: the space's name.")
@click.option("--stored", is_flag=True, help="Use the stored map instead of making one.")
@click.option("--update", is_flag=True, help="Place keys added since into the stored map, and store that.")
@file_option("--place", help="Show where the new inputs in a file belong on the stored map.")
@flags(METHODS.options())
@new_input_options
def map_(name: str, plot: str | None, stored: bool, update: bool, place: str | None, **options: Any) -> None:
    """Lay a space out in two dimensions, and draw it.

    --method pca is instant. The coordinates are stored as the columns map_x and map_y.
    """
    show = options.pop("show")
    look = given({option: options.pop(option) for option in ("color", "labels", "title")})
    if show:
        look["show"] = show
    files, options = NewFiles.take(place, options, "--place FILE"), given(options)
    reuse = [option for option, on in {"stored": stored, "update": update, "place": place}.items() if on]
    if reuse and options:
        raise UsageError(f"{flag(reuse[0])} uses the stored map, so it takes no {flag(next(iter(options)))}.")
    if look and plot is None:
        raise UsageError(f"{flag(next(iter(look)))} is for the picture. Add --plot FILE.")
    # Whatever can be refused is refused before the long work.
    method = options.pop("method", METHODS.default)
    METHODS.parse(method, options)
    if plot is not None:
        is_page(checked_path(plot, ".html"), show, has_picture_options="labels" in look or place is not None)
    space, columns = open_store()[name], [*show, *filter(None, [look.get("color")])]
    if existing := [column for column in columns if column.lower() not in ("*", "map_x", "map_y")]:
        space.attributes([], existing)

    if update:
        shown = space.update_map()
    elif reuse:
        shown = space.stored_map()
    else:
        shown = space.map(method, **options)
    placed: Placed | None = None
    if place is not None:
        table = shown.for_new(**files.arguments(space))
        keys, *coordinates = table.to_pydict().values()
        placed = keys, list(zip(*coordinates, strict=True))
        emit_batches(table.to_reader())
    elif wants_table():
        _describe(shown, stores=update or not reuse)
    else:
        emit_result(shown)
    if plot is not None:
        say(f"Wrote {shown.plot(plot, placed=placed, **look)}.")


def _describe(shown: Map, stores: bool) -> None:
    facts = {"method": shown.method, "keys": len(shown), "placed": shown.placed or None, **shown.report}
    for title, value in facts.items():
        if not isinstance(value, list):
            print_section(title, value)
    if stores:
        say(f"{shown.space} is at version {shown.version}, with the map in its columns map_x and map_y.")
    elif shown.placed:
        say(f"The placed keys are not stored. `x2vec map {shown.space} --update` stores them.")
