"""The command that scores a space."""

from typing import Any

from x2vec.cli.items import print_evaluation
from x2vec.cli.options import (
    command,
    given,
    name_argument,
    open_store,
    optional_files_argument,
    settings_options,
)
from x2vec.cli.output import (
    emit,
    wants_table,
)
from x2vec.query.settings import WordEvaluationSettings
from x2vec.recommend.settings import ItemEvaluationSettings


@command()
@name_argument
@optional_files_argument
@settings_options(words=WordEvaluationSettings, items=ItemEvaluationSettings)
def evaluate(name: str, files: tuple[str, ...], **options: Any) -> None:
    """Score words on analogy and word-pair files, or items against baselines."""
    space = open_store()[name]
    rows = space.evaluate(list(files) or None, **given(options))
    if space.kind == "items" and wants_table():
        print_evaluation(rows)
    else:
        emit(rows)
