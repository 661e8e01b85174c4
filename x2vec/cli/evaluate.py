"""The command that scores a space."""

from typing import Any

import click

from x2vec.cli.options import command, given, open_store, settings_options
from x2vec.cli.output import emit
from x2vec.query.settings import WordEvaluationSettings


@command()
@click.argument("name")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@settings_options(words=WordEvaluationSettings)
def evaluate(name: str, files: tuple[str, ...], **options: Any) -> None:
    """Score words on analogy and word-pair files, or items against baselines."""
    emit(open_store()[name].evaluate(list(files) or None, **given(options)))
