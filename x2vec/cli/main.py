"""The `x2vec` program: finding a command, and turning errors into one line and an exit status."""

import gc
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, NoReturn

import click

import x2vec
from x2vec.cli.options import global_options
from x2vec.core.errors import UsageError, X2VecError, closest, did_you_mean, quoted
from x2vec.core.progress import show_progress
from x2vec.core.text import printable
from x2vec.registry import ANALYSES

# Each command's module is imported only when it runs. By section, in the order of `--help`.
COMMANDS = {
    "Make a space": {
        "demo": "demo:demo",
        "train": "train:train",
        "tune": "train:tune",
        "update": "train:update",
        "import": "exchange:import_",
    },
    "Ask": {
        "similar": "query:similar",
        "similarity": "query:similarity",
        "analogy": "query:analogy",
        "recommend": "items:recommend",
        "find": "query:find",
        "embed": "exchange:embed",
        "evaluate": "evaluate:evaluate",
        "sql": "store:sql",
        "export": "exchange:export",
    },
    "Analyse": {
        "cluster": "cluster:cluster",
        "map": "map:map_",
        "outliers": "outliers:outliers",
        "predict": "predict:predict",
        "reconstruct": "reconstruct:reconstruct",
        "image": "image:image",
    },
    "Serve": {"serve": "serve:serve"},
    "Change a space": {
        "add": "exchange:add",
        "remove": "edit:remove",
        "attributes": "edit:attributes",
        "filter": "edit:default_filter",
        "index": "edit:index",
        "forget": "edit:forget",
    },
    "Look after the store": {
        "list": "store:list_",
        "info": "info:info",
        "versions": "store:versions",
        "diff": "store:diff",
        "rollback": "store:rollback",
        "backup": "store:backup",
        "drop": "store:drop",
        "compact": "store:compact",
        "check": "store:check",
    },
    "Set up": {"completion": "completion:completion"},
}
_TARGETS = {name: target for section in COMMANDS.values() for name, target in section.items()}


class _Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_TARGETS | ANALYSES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _TARGETS:
            return resolve_name(f"x2vec.cli.{_TARGETS[cmd_name]}")
        if cmd_name in ANALYSES:
            from x2vec.cli.analysis import analysis_command

            return analysis_command(cmd_name)
        return None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not args[0].startswith("-") and not ctx.resilient_parsing:
            hint = did_you_mean(closest(args[0], names)) or " See `x2vec --help`."
            raise UsageError(f"There is no command {quoted(args[0])}.{hint}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            status = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:  # the reader has all that it wants
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        return status

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in COMMANDS.items():
            names = [*section, *(name for name in ANALYSES if title == "Analyse" and name not in _TARGETS)]
            commands = {name: self.get_command(ctx, name) for name in names}
            with formatter.section(title):
                formatter.write_dl([(name, c.get_short_help_str(200)) for name, c in commands.items() if c])


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(x2vec.__version__, prog_name="x2vec")
@global_options
def program() -> None:
    """Turn text, purchases and tables into vectors; store, index and query them.

    Start with `x2vec demo`.
    """


def _fail(message: str, status: int) -> int:
    print(f"Error: {printable(message)}", file=sys.stderr)
    return status


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    try:
        with show_progress():
            status = program.main(list(arguments), "x2vec", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        message = error.format_message()
        if isinstance(error, click.MissingParameter) and error.ctx is not None:
            message += f" {error.ctx.get_usage()}"
        return _fail(" ".join(message.split()), 2)
    except (click.Abort, KeyboardInterrupt):
        print("Interrupted.", file=sys.stderr)
        return 130
    except Exception as error:
        if "--debug" in arguments:
            raise
        if isinstance(error, X2VecError):
            return _fail(error.message, 2 if isinstance(error, UsageError) else 1)
        if isinstance(error, OSError):
            return _fail(str(error), 1)
        if isinstance(error, ModuleNotFoundError):
            return _fail(f"This needs {str(error.name).partition('.')[0]}, which is not installed.", 1)
        if isinstance(error, MemoryError):
            return _fail(f"There is not enough memory. {error}".strip(), 1)
        return _fail(f"x2vec failed with {type(error).__name__}: {error}. --debug shows where.", 1)
    return status if isinstance(status, int) else 0


class _AllButPandas(PathFinder):
    """pyarrow and DuckDB import pandas wherever it is installed. No command uses it, and it takes 0.1 s."""

    @classmethod
    def find_spec(
        cls, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname == "pandas" and "dask" not in sys.modules:  # Dask compares its packages with its workers'
            return None
        return super().find_spec(fullname, path, target)


def main() -> NoReturn:
    sys.meta_path[sys.meta_path.index(PathFinder)] = _AllButPandas
    # Importing numba makes a great many objects and no garbage; collecting them is a tenth of a short run.
    gc.set_threshold(200_000)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = run(sys.argv[1:])
    if status == 130:  # a worker thread may be in the middle of compiling, and is not waited for
        os._exit(status)
    gc.freeze()
    sys.exit(status)
