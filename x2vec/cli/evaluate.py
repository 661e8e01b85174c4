"""The command that scores a space."""

from typing import Any

from x2vec.cli.items import print_evaluation
from x2vec.cli.options import (
    command,
    flags,
    name_argument,
    open_store,
    optional_files_argument,
)
from x2vec.cli.output import emit, wants_table
from x2vec.core.options import given
from x2vec.kinds.options import evaluate_options


@command()
@name_argument
@optional_files_argument
@flags(evaluate_options())
def evaluate(name: str, files: tuple[str, ...], **options: Any) -> None:
    """Score words on analogy and word-pair files, or items against baselines."""
    space = open_store()[name]
    rows = space.evaluate(list(files) or None, **given(options))
    if "recommend" in space.abilities and wants_table():
        print_evaluation(rows)
    else:
        emit(rows)
