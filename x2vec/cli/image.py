"""Commands that draw images."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

import x2vec
from x2vec.analysis.image.settings import RankSettings, SegmentSettings
from x2vec.analysis.plots.figure import checked_path
from x2vec.cli.options import (
    command,
    file_argument,
    file_option,
    global_options,
    name_argument,
    open_store,
    settings_options,
    stacked,
)
from x2vec.cli.output import emit, say
from x2vec.core.errors import UsageError, quoted
from x2vec.core.options import given

Made = TypeVar("Made", "x2vec.LowRank", "x2vec.Segments")


@global_options
@click.group()
def image() -> None:
    """Draw a space's components; factorise or segment one image."""


@global_options
@click.command()
@name_argument
@file_option("--plot", required=True, help="The .png, .svg or .pdf file to draw to.")
@click.option("-k", default=15, help="How many components. Default: 15.")
def components(name: str, plot: str, k: int) -> None:
    """Draw the mean and leading components of a space of images, such as eigenfaces."""
    say(f"Wrote {open_store()[name].plot_components(plot, k)}.")


_one_image = stacked(
    file_argument,
    file_option("--plot", help="Draw the result beside the image: .png, .svg or .pdf."),
    file_option("--save", help="Write the result alone, at full size, as a .png."),
)


def _made(
    make: Callable[..., Made], file: str, plot: str | None, save: str | None, options: dict[str, Any]
) -> Made:
    from x2vec.analysis.image.result import checked_png

    for path in [check(name) for check, name in ((checked_path, plot), (checked_png, save)) if name]:
        if path.exists() and Path(file).exists() and path.samefile(file):
            raise UsageError(f"{quoted(path)} is the image itself. Name another file for the result.")
    found = make(file, **given(options))
    if plot:
        say(f"Wrote {found.plot(plot)}.")
    if save:
        say(f"Wrote {found.save(save)}.")
    return found


@command()
@_one_image
@settings_options(RankSettings)
def svd(file: str, plot: str | None, save: str | None, **options: Any) -> None:
    """Approximate one image by its largest singular values."""
    found = _made(x2vec.image_svd, file, plot, save, options)
    facts = found.summary()
    emit([facts], facts | {"singular_values": found.singular_values.tolist()})


@command()
@_one_image
@settings_options(SegmentSettings)
def segment(file: str, plot: str | None, save: str | None, **options: Any) -> None:
    """Split one image into regions by spectral clustering."""
    emit(_made(x2vec.segment_image, file, plot, save, options).rows())


for _command in components, svd, segment:
    image.add_command(_command)
