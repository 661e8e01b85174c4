"""Write reference.md from the commands' own help. A test fails when it is out of date."""

from collections.abc import Iterator
from pathlib import Path

import click

from x2vec.cli.main import program

INTRODUCTION = """# Command reference

Made from the commands' help by `make docs`. `--min-count` is `min_count` in Python and JSON. A name in
square brackets is a method that uses the option. Every command takes `--store DIR` and `--debug`, and those
that print results take `--format table|json|csv` and `-o FILE`.
"""
COMMON = {"store", "debug", "format", "output", "help"}


def sections(group: click.Group, parent: click.Context) -> Iterator[str]:
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        context = click.Context(command, parent, name)
        if isinstance(command, click.Group):
            yield from sections(command, context)
            continue
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)[1:]])
        yield f"\n## `{usage}`\n\n{' '.join(command.help.split())}\n"
        options = [
            each for each in command.params if isinstance(each, click.Option) and each.name not in COMMON
        ]
        if options:
            yield "\n| option | meaning |\n|---|---|\n"
        for flag, text in (option.get_help_record(context) for option in options):
            yield "| `{}` | {} |\n".format(*(part.replace("|", "\\|") for part in (flag, text)))


def reference() -> str:
    return INTRODUCTION + "".join(sections(program, click.Context(program, info_name="x2vec")))


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), encoding="utf-8")
