"""The command that rebuilds inputs from their vectors."""

from typing import Any

import click

from x2vec.analysis.plots.figure import checked_path
from x2vec.cli.new_inputs import NewFiles, new_input_options
from x2vec.cli.options import PATH, command, file_option, name_argument, open_store
from x2vec.cli.output import destination, emit_batches, emit_result, say
from x2vec.core.text import cell

_SHOWN = 20


@command()
@name_argument
@click.argument("chosen", nargs=-1, metavar="[KEY]...")
@file_option("--from", "files", multiple=True, help="Embed and rebuild new inputs, not keys.")
@click.option("--dim", type=int, metavar="N", help="Use only the first N components.")
@file_option("--plot", help="Draw the first ten images to a .png, .svg or .pdf file.")
@click.option("--images", type=PATH, metavar="DIR", help="Write each image to this folder as a PNG.")
@new_input_options
def reconstruct(
    name: str,
    chosen: tuple[str, ...],
    files: tuple[str, ...],
    plot: str | None,
    images: str | None,
    **options: Any,
) -> None:
    """Rebuild images, rows or windows from their vectors, with the error.

    By default, all keys are rebuilt.
    """
    if plot is not None:
        checked_path(plot)
    space, kind = open_store()[name], destination()[0]
    new = NewFiles.take(files, options, "--from FILE").arguments(space)
    found = space.reconstruct(chosen or None, dim=options["dim"], **new)
    if plot is not None:
        say(f"Wrote {found.plot(plot)}.")
    if images is not None:
        say(f"Wrote {len(found.save_images(images)):,} images to {images}.")
    if kind == "json":
        emit_result(found)
        return
    table = found.to_arrow()
    if kind == "table" and not chosen and len(table) > _SHOWN:
        say(f"The first {_SHOWN} of {len(table):,}; --format csv or -o gives all.")
        table = table[:_SHOWN]
    emit_batches(table.to_reader(max_chunksize=8192))
    facts = found.summary()
    error = "" if facts["error"] is None else f"Error {cell(facts['error'])} (root mean square). "
    say(
        error
        + "Compression {compression:,.1f}, or {compression_with_model:,.1f} with the model.".format(**facts)
    )
