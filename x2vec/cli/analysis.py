"""The command of a registered analysis that has none of its own."""

from typing import Any

import click

from x2vec.analysis.base import analysis_named
from x2vec.cli.options import command, flags, method_option, name_argument, open_store
from x2vec.cli.output import emit_result
from x2vec.core.errors import UsageError
from x2vec.core.options import flag, given


def analysis_command(analysis: str) -> click.Command:
    methods = analysis_named(analysis).methods

    @command(analysis, help=analysis_named(analysis).__doc__)
    @name_argument
    @method_option(methods)
    @flags(methods.options())
    @click.option("--stored", is_flag=True, help="Use the stored result instead of making one.")
    def run(name: str, stored: bool, **options: Any) -> None:
        space = open_store()[name]
        for option in given(options) if stored else ():
            raise UsageError(f"--stored uses the stored result, so it takes no {flag(option)}.")
        emit_result(space.stored(analysis) if stored else space.analyse(analysis, **given(options)))

    return run
