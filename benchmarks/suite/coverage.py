"""What x2vec registers that no case times."""

from collections.abc import Iterable, Iterator

from suite.case import Case

_CHOICES = ("--method", "--kind", "--linkage")
_SAME_WORK = ("index --kind auto",)  # which stands for flat or ivf


def _commands() -> Iterator[tuple[str, ...]]:
    """Each command, alone and with each of its methods. Tuning runs the methods of training."""
    import click

    from x2vec.cli.main import program

    def below(command: click.Command, *path: str) -> Iterator[tuple[str, ...]]:
        if isinstance(command, click.Group):
            context = click.Context(command)
            for name in command.list_commands(context):
                yield from below(command.get_command(context, name), *path, name)
            return
        yield (" ".join(path),)
        for option in command.params:
            if option.opts[0] in _CHOICES and path[0] != "tune":
                names = option.make_metavar(click.Context(command)).strip("[]").split("|")
                yield from ((" ".join(path), f"{option.opts[0]} {name}") for name in names)

    yield from below(program)


def missing(cases: Iterable[Case]) -> list[str]:
    from x2vec.server import analyses, routes

    cases = list(cases)
    lines = [f"{case.cli} " for case in cases if case.cli] + ["serve " for case in cases if case.http]
    absent = [
        " ".join(words)
        for words in _commands()
        if not any(line.startswith(f"{words[0]} ") and f"{words[-1]} " in line for line in lines)
    ]
    posted = {
        route.path.partition("{name}/")[2]
        for route in (*routes.router.routes, *analyses.router.routes)
        if "POST" in route.methods
    }
    posted -= {"analyses/cluster", "analyses/map"}  # the same work as under their short names
    unasked = sorted(posted - {"", *(case.http for case in cases)})
    return [name for name in absent if name not in _SAME_WORK] + [f"POST {route}" for route in unasked]
