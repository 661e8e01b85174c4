"""Commands that learn vectors."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from x2vec.cli.info import announce
from x2vec.cli.options import (
    Decorator,
    command,
    files_argument,
    flags,
    force_option,
    global_options,
    method_option,
    name_argument,
    open_store,
    scheduler_option,
    settings_options,
    stacked,
)
from x2vec.core.errors import UsageError, listed, quoted
from x2vec.core.options import given
from x2vec.embedding.settings import TuneSettings
from x2vec.kinds.base import Kind, kind_named, kinds_able_to
from x2vec.kinds.options import training_options, update_options


class KindGroup(click.Group):
    """A subcommand for each kind that has the ability of this name, built when it is asked for."""

    def __init__(self, ability: str, build: Callable[[Kind], click.Command], text: str) -> None:
        super().__init__(ability, help=text)
        self._ability, self._build = ability, build
        global_options(self)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [kind.name for kind in kinds_able_to(self._ability)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in (kinds := self.list_commands(ctx)):
            return self._build(kind_named(cmd_name))
        if ctx.resilient_parsing:
            return None
        raise UsageError(
            f"{quoted(cmd_name)} is no kind of data. Use `x2vec {self.name} KIND NAME FILE...`, "
            f"where KIND is one of {listed(kinds)}."
        )


def _training_arguments(kind: Kind) -> Decorator:
    options = method_option(kind.training().methods), flags(training_options(kind))
    return stacked(name_argument, files_argument, *options, scheduler_option, force_option)


def _train_command(kind: Kind) -> click.Command:
    @command(kind.name, help=kind.summary)
    @_training_arguments(kind)
    def run(name: str, files: tuple[str, ...], **options: Any) -> None:
        announce(open_store().train(kind.name, name, list(map(Path, files)), **given(options)), trained=True)

    return run


def _tune_command(kind: Kind) -> click.Command:
    text = f"Search the settings for {kind.name} on held-out data, and train the winner."

    @command(kind.name, help=f"{text} Given options stay fixed.")
    @settings_options(TuneSettings, skip=() if kind.holds_words else ("benchmark",))
    @_training_arguments(kind)
    def run(name: str, files: tuple[str, ...], **options: Any) -> None:
        announce(open_store().tune(kind.name, name, list(map(Path, files)), **given(options)), trained=True)

    return run


train = KindGroup("train", _train_command, "Learn a space from files, index it and publish it.")
tune = KindGroup("tune", _tune_command, "Search for the best settings, and train with them.")


@command()
@name_argument
@files_argument
@flags(update_options())
@force_option
def update(name: str, files: tuple[str, ...], **options: Any) -> None:
    """Learn from new text or events, keeping the space's keys and orientation.

    The files are read with the options that the space was trained with, unless you give others. For
    words, the encoding, delimiter, sheet and header row are not carried over.
    """
    announce(open_store()[name].update(list(map(Path, files)), **given(options)), trained=True)
