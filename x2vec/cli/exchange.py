"""Commands that move vectors in and out."""

from pathlib import Path
from typing import Any

import click

from x2vec.cli.info import announce
from x2vec.cli.options import (
    command,
    file_argument,
    files_argument,
    flags,
    force_option,
    global_options,
    name_argument,
    open_store,
    settings_options,
    where_option,
)
from x2vec.cli.output import emit_batches, say
from x2vec.core.options import given
from x2vec.data.vectors.settings import ExportSettings, ImportSettings
from x2vec.kinds.options import embed_options


@command("import")
@name_argument
@file_argument
@click.option(
    "--metric",
    type=click.Choice(["cosine", "dot", "euclidean"]),
    help="Default: the space's or the file's, or else cosine.",
)
@settings_options(ImportSettings)
@force_option
def import_(name: str, file: str, **options: Any) -> None:
    """Store and index vectors from another tool."""
    announce(open_store().import_vectors(name, file, **given(options)))


@command()
@name_argument
@file_argument
@click.option("--replace", is_flag=True, help="Let vectors that are keyed 0, 1, 2... overwrite those keys.")
@settings_options(ImportSettings)
def add(name: str, file: str, **options: Any) -> None:
    """Insert or replace vectors, from any file that `import` reads."""
    announce(open_store()[name].add(file, **given(options)))


@global_options
@click.command()
@name_argument
@file_argument
@where_option
@settings_options(ExportSettings)
def export(name: str, file: str, **options: Any) -> None:
    """Write a space for another tool, in the format that the suffix names."""
    paths = open_store()[name].export(file, **given(options))
    if file != "-":
        say(f"Wrote {' and '.join(map(str, paths))}.")


@command()
@name_argument
@files_argument
@flags(embed_options())
def embed(name: str, files: tuple[str, ...], **options: Any) -> None:
    """Vectors for new rows, texts, nodes or images, through the stored model."""
    found = open_store()[name].embed(list(map(Path, files)), **given(options))
    emit_batches(found.to_arrow().to_reader(max_chunksize=8192))
