"""Commands that learn vectors."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from x2vec.api.kinds.registry import KINDS
from x2vec.cli.info import announce
from x2vec.cli.options import (
    command,
    files_argument,
    force_option,
    given,
    global_options,
    name_argument,
    open_store,
    scheduler_option,
    settings_options,
    stacked,
)
from x2vec.core.errors import UsageError, listed, quoted
from x2vec.core.lazy import load
from x2vec.embedding.registry import METHODS


class KindGroup(click.Group):
    """A subcommand for each kind of data, built when it is asked for."""

    def __init__(self, name: str, build: Callable[[str], click.Command], kinds: list[str], text: str) -> None:
        super().__init__(name, help=text)
        self._build, self._kinds = build, kinds
        global_options(self)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return self._kinds

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._kinds and not ctx.resilient_parsing:
            raise UsageError(
                f"{quoted(cmd_name)} is no kind of data. Use `x2vec {self.name} KIND NAME FILE...`, "
                f"where KIND is one of {listed(self._kinds)}."
            )
        return self._build(cmd_name) if cmd_name in self._kinds else None


def training_options(kind: str) -> Callable[[Any], Any]:
    methods = METHODS[kind]
    return stacked(
        name_argument,
        files_argument,
        click.option("--method", type=click.Choice(list(methods)), help=f"Default: {next(iter(methods))}."),
        settings_options(**{method: load(entry.settings) for method, entry in methods.items()}),
        settings_options(*map(load, KINDS[kind].readers)),
        scheduler_option,
        force_option,
    )


def _train(kind: str, name: str, files: tuple[str, ...], **options: Any) -> None:
    announce(open_store().train(kind, name, list(map(Path, files)), **given(options)), trained=True)


def _train_command(kind: str) -> click.Command:
    return command(kind, help=KINDS[kind].summary)(training_options(kind)(partial(_train, kind)))


train = KindGroup("train", _train_command, list(KINDS), "Learn a space from files, index it and publish it.")


def _tune(kind: str, name: str, files: tuple[str, ...], **options: Any) -> None:
    announce(open_store().tune(kind, name, list(map(Path, files)), **given(options)), trained=True)


def _tune_command(kind: str) -> click.Command:
    search = settings_options(
        load("embedding.settings:TuneSettings"), skip=() if kind == "words" else ("benchmark",)
    )
    text = f"Search the settings for {kind} on held-out data, and train the winner. Given options stay fixed."
    return command(kind, help=text)(stacked(search, training_options(kind))(partial(_tune, kind)))


tune = KindGroup(
    "tune", _tune_command, ["words", "items"], "Search for the best settings, and train with them."
)


@command()
@name_argument
@files_argument
@settings_options(load("embedding.settings:UpdateSettings"))
@settings_options(
    skip=("pretokenized", "keep_case", "keep_punctuation", "phrases", "phrase_threshold", "per_line"),
    **{kind: load(KINDS[kind].readers[0]) for kind in ("words", "items")},
)
@force_option
def update(name: str, files: tuple[str, ...], **options: Any) -> None:
    """Learn from new text or events, keeping the space's keys and orientation.

    The files are read with the options that the space was trained with, unless you give others. For
    words, the encoding, delimiter, sheet and header row are not carried over.
    """
    announce(open_store()[name].update(list(map(Path, files)), **given(options)), trained=True)
